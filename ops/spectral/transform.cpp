#include "ops/spectral/transform.h"

#include <bit>
#include <kissfft/kissfft.hh>
#include <numbers>
#include <numeric>

#include "core/copy.h"
#include "ops/creation/factory.h"
#include "ops/kernels/fourier.h"
#include "ops/kernels/scratch.h"
#include "ops/linalg/batches.h"

namespace litevm::spectral {
namespace {

using Complex = std::complex<double>;
using kernels::Scratch;

// The standard operator checks every product for NaN.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// exp(-2 pi i step / steps)
Complex root_of_unity(int64_t step, int64_t steps) {
  return std::polar(1.0,
                    -2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(steps));
}

// KissFFT spends length * p on a prime factor p.
bool has_large_factor(int64_t length) {
  constexpr int64_t kLargestDirectFactor = 47;
  for (int64_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

// The forward transform of one length. It has scratch memory, so it serves one thread.
//
// A length with a large prime factor becomes a convolution with a chirp, which is computed with
// transforms of a power of two (Bluestein's algorithm).
class ComplexPlan {
 public:
  ComplexPlan(const Context& context, int64_t length)
      : length_(length),
        padded_(has_large_factor(length) ? std::bit_ceil<uint64_t>(2 * length - 1) : length),
        arrays_(context, padded_, padded_ == length ? 0 : kArrayCount),
        twiddle_allowance_(context, padded_),
        fft_(padded_, false) {
    if (padded_ == length_) return;
    Complex* chirp = arrays_.get(kChirp);
    Complex* filter = arrays_.get(kSignal);
    std::fill_n(filter, padded_, 0);
    // The squares are kept modulo the period, so that the angles stay exact.
    for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i + 1) % (2 * length), ++i) {
      chirp[i] = root_of_unity(square, 2 * length);
      filter[i] = std::conj(chirp[i]) / static_cast<double>(padded_);
      filter[(padded_ - i) % padded_] = filter[i];
    }
    fft_.transform(filter, arrays_.get(kFilterSpectrum));
  }

  // `input` and `output` do not overlap.
  void run(const Complex* input, Complex* output) const {
    if (padded_ == length_) return fft_.transform(input, output);
    const Complex* chirp = arrays_.get(kChirp);
    const Complex* filter = arrays_.get(kFilterSpectrum);
    Complex* signal = arrays_.get(kSignal);
    Complex* spectrum = arrays_.get(kSpectrum);
    for (int64_t i = 0; i < length_; ++i) signal[i] = times(input[i], chirp[i]);
    std::fill(signal + length_, signal + padded_, 0);
    fft_.transform(signal, spectrum);
    for (int64_t i = 0; i < padded_; ++i) spectrum[i] = std::conj(times(spectrum[i], filter[i]));
    fft_.transform(spectrum, signal);
    for (int64_t i = 0; i < length_; ++i) output[i] = times(std::conj(signal[i]), chirp[i]);
  }

 private:
  enum Array : uint8_t { kChirp, kFilterSpectrum, kSignal, kSpectrum, kArrayCount };

  int64_t length_;
  int64_t padded_;
  Scratch<Complex> arrays_;
  // Never touched: it counts KissFFT's own table against the call's budget.
  Scratch<Complex> twiddle_allowance_;
  kissfft<double> fft_;
};

// One transform of every line along an axis. The dtypes of its tensors say which kind it is.
struct Pass {
  size_t axis;
  int64_t length;
  Direction direction;
  Divisor divisor;
  const double* window = nullptr;

  double scale() const {
    const auto count = static_cast<double>(length);
    if (divisor == Divisor::One) return 1;
    return 1 / (divisor == Divisor::Length ? count : std::sqrt(count));
  }
};

// One line of a tensor.
struct Line {
  std::byte* data;
  int64_t step;  // In bytes.
};

// Carries out a pass one line at a time, on one thread.
//
// Only the forward transform is planned, since conjugating both its input and its output gives the
// backward one. A real line of even length is transformed as half as many complex numbers.
class LineTransformer {
 public:
  LineTransformer(const Context& context, const Pass& pass, DType from, DType to, int64_t outputs)
      : pass_(pass),
        outputs_(outputs),
        reads_real_(!is_complex(from)),
        writes_real_(!is_complex(to)),
        is_halved_((reads_real_ || writes_real_) && pass.length % 2 == 0),
        scale_(pass.scale()),
        read_(converter(linalg::wide_dtype(from), from)),
        write_(converter(to, linalg::wide_dtype(to))),
        buffers_(context, checked_add(pass.length, 1), 2),
        twiddles_(context, is_halved_ ? pass.length / 4 + 1 : 0),
        plan_(context, is_halved_ ? pass.length / 2 : pass.length) {
    for (int64_t i = 0; is_halved_ && i <= pass.length / 4; ++i)
      twiddles_.get()[i] = root_of_unity(i, pass.length);
  }

  void run(Line from, Line to) const {
    if (writes_real_) return run_to_real(from, to);
    reads_real_ ? transform_real(from) : transform_complex(from);
    if (scale_ != 1 || is_backward()) {
      const double imaginary_scale = is_backward() ? -scale_ : scale_;
      Complex* values = output();
      for (int64_t i = 0; i < outputs_; ++i)
        values[i] = {values[i].real() * scale_, values[i].imag() * imaginary_scale};
    }
    write(to, output());
  }

 private:
  Complex* input() const { return buffers_.get(0); }
  Complex* output() const { return buffers_.get(1); }
  bool is_backward() const { return pass_.direction == Direction::Backward; }

  template <class T>
  void read(Line line, T* values, int64_t count) const {
    read_(reinterpret_cast<std::byte*>(values), sizeof(T), line.data, line.step, count);
  }
  template <class T>
  void write(Line line, const T* values) const {
    write_(line.data, line.step, reinterpret_cast<const std::byte*>(values), sizeof(T), outputs_);
  }

  void read_complex(Line line, Complex* values, int64_t count) const {
    read(line, values, count);
    if (!is_backward()) return;
    for (int64_t i = 0; i < count; ++i) values[i] = std::conj(values[i]);
  }

  // Fills in the second half of a real signal's spectrum.
  void mirror(Complex* spectrum, int64_t count) const {
    for (int64_t i = pass_.length / 2 + 1; i < count; ++i)
      spectrum[i] = std::conj(spectrum[pass_.length - i]);
  }

  void transform_complex(Line line) const {
    read_complex(line, input(), pass_.length);
    plan_.run(input(), output());
  }

  // The butterfly between the spectrum of a real signal and that of its pairs taken as complex
  // numbers. It is the same in both directions, but for a factor.
  void untangle(Complex* values, double factor) const {
    const int64_t half = pass_.length / 2;
    const Complex* twiddles = twiddles_.get();
    for (int64_t i = 0; i <= half / 2; ++i) {
      const Complex low = values[i] * factor;
      const Complex high = std::conj(values[half - i]) * factor;
      const Complex even = low + high;
      const Complex odd = times({low.imag() - high.imag(), high.real() - low.real()}, twiddles[i]);
      values[half - i] = std::conj(even - odd);
      values[i] = even + odd;
    }
  }

  void transform_real(Line line) const {
    const int64_t length = pass_.length;
    auto* samples = reinterpret_cast<double*>(is_halved_ ? input() : output());
    read(line, samples, length);
    if (const double* window = pass_.window) {
      for (int64_t i = 0; i < length; ++i) samples[i] *= window[i];
    }
    if (!is_halved_) std::copy_n(samples, length, input());
    Complex* spectrum = output();
    plan_.run(input(), spectrum);
    if (is_halved_) {
      spectrum[length / 2] = spectrum[0];
      untangle(spectrum, 0.5);
      spectrum[length / 2].imag(0);
    }
    spectrum[0].imag(0);
    mirror(spectrum, outputs_);
  }

  void run_to_real(Line from, Line to) const {
    const int64_t length = pass_.length;
    Complex* spectrum = input();
    read_complex(from, spectrum, length / 2 + 1);
    spectrum[0].imag(0);
    auto* samples = reinterpret_cast<double*>(output());
    if (is_halved_) {
      spectrum[length / 2].imag(0);
      untangle(spectrum, scale_);
      plan_.run(spectrum, output());
      for (int64_t i = 1; i < length; i += 2) samples[i] = -samples[i];
    } else {
      mirror(spectrum, length);
      plan_.run(spectrum, output());
      for (int64_t i = 0; i < length; ++i) samples[i] = samples[2 * i] * scale_;
    }
    write(to, samples);
  }

  Pass pass_;
  int64_t outputs_;
  bool reads_real_;
  bool writes_real_;
  bool is_halved_;
  double scale_;
  ConvertRun read_;
  ConvertRun write_;
  Scratch<Complex> buffers_;
  Scratch<Complex> twiddles_;
  ComplexPlan plan_;
};

// `output` may be `input`.
void run_pass(const Context& context, const Pass& pass, const Tensor& input, const Tensor& output) {
  constexpr int64_t kValuesPerTask = 1 << 13;
  if (output.numel() == 0) return;
  const Dims batch = without(output.shape(), pass.axis);
  const int64_t lines = count_elements(batch);
  const int64_t tasks = (lines - 1) / std::max<int64_t>(kValuesPerTask / pass.length, 1) + 1;
  const auto lines_of = [&](const Tensor& tensor) {
    const auto size = static_cast<int64_t>(element_size(tensor.dtype()));
    return [&batch, size, first = static_cast<std::byte*>(tensor.raw_data()),
            strides = without(tensor.strides(), pass.axis),
            step = tensor.size(pass.axis) > 1 ? tensor.stride(pass.axis) * size : 0](int64_t line) {
      return Line{first + linalg::offset_of(line, batch, strides) * size, step};
    };
  };
  const auto from = lines_of(input);
  const auto to = lines_of(output);
  if (input.dtype() == DType::Float32 && pass.direction == Direction::Forward && lines > 1 &&
      kernels::suits_real_spectra(pass.length) && output.size(pass.axis) == pass.length / 2 + 1 &&
      output.stride(pass.axis) == 1) {
    return kernels::real_spectra(
        context, {lines, pass.length, input.stride(pass.axis), pass.window, pass.scale()},
        [&](int64_t line) {
          return kernels::SignalAndSpectrum{reinterpret_cast<const float*>(from(line).data),
                                            reinterpret_cast<std::complex<float>*>(to(line).data)};
        });
  }
  std::vector<std::optional<LineTransformer>> transformers(context.thread_count());
  context.parallel_for(tasks, [&](size_t task, size_t worker) {
    std::optional<LineTransformer>& transformer = transformers[worker];
    if (!transformer)
      transformer.emplace(context, pass, input.dtype(), output.dtype(), output.size(pass.axis));
    const kernels::Range part = kernels::even_part(lines, tasks, static_cast<int64_t>(task));
    for (int64_t line = part.begin; line < part.end; ++line) transformer->run(from(line), to(line));
  });
}

// Like `input`, with `length` along the last of `axes`. The other dimensions come first in memory,
// and then `axes`, of which the first `sorted` keep the input's order in memory.
Tensor empty_result(const Context& context, const Tensor& input, IntSpan axes, size_t sorted,
                    int64_t length, DType dtype) {
  Dims order(input.rank());
  std::iota(order.begin(), order.end(), 0);
  int64_t* transformed = std::partition(order.begin(), order.end(), [&](int64_t axis) {
    return std::find(axes.begin(), axes.end(), axis) == axes.end();
  });
  std::copy(axes.begin(), axes.end(), transformed);
  const auto is_slower = [&](int64_t a, int64_t b) { return input.stride(a) > input.stride(b); };
  std::sort(order.begin(), transformed, is_slower);
  std::sort(transformed, transformed + sorted, is_slower);

  Dims shape = input.shape();
  shape[axes.back()] = length;
  return context.empty_strided(shape, creation::strides_in_order(shape, order), dtype);
}

// Runs `first` from `input` into `result`, and then transforms the rest of `axes` in place.
void run_passes(const Context& context, const Pass& first, IntSpan axes, const Tensor& input,
                const Tensor& result) {
  run_pass(context, first, input, result);
  for (const size_t axis : axes.first(axes.size() - 1))
    run_pass(context, {axis, result.size(axis), first.direction, first.divisor}, result, result);
}

}  // namespace

Tensor complex_to_complex(const Context& context, const Tensor& input, IntSpan axes,
                          Direction direction, Divisor divisor) {
  const DType dtype = linalg::complex_dtype(input.dtype());
  if (axes.empty()) {
    Tensor result = empty_like(context, input, dtype);
    copy_into(context, result, input);
    return result;
  }
  const size_t axis = axes.back();
  Tensor result = empty_result(context, input, axes, axes.size(), input.size(axis), dtype);
  run_passes(context, {axis, input.size(axis), direction, divisor}, axes, input, result);
  return result;
}

Tensor real_to_complex(const Context& context, const Tensor& input, IntSpan axes,
                       Direction direction, Divisor divisor, bool onesided, const double* window) {
  const size_t axis = axes.back();
  const int64_t length = input.size(axis);
  Tensor result =
      empty_result(context, input, axes, axes.size() - 1, onesided ? length / 2 + 1 : length,
                   linalg::complex_dtype(input.dtype()));
  run_passes(context, {axis, length, direction, divisor, window}, axes, input, result);
  return result;
}

Tensor complex_to_real(const Context& context, const Tensor& input, IntSpan axes,
                       Direction direction, Divisor divisor, int64_t length) {
  const Tensor lines =
      axes.size() == 1
          ? input
          : complex_to_complex(context, input, axes.first(axes.size() - 1), direction, divisor);
  Tensor result =
      empty_result(context, lines, axes.last(1), 0, length, linalg::real_dtype(input.dtype()));
  run_pass(context, {static_cast<size_t>(axes.back()), length, direction, divisor}, lines, result);
  return result;
}

}  // namespace litevm::spectral
