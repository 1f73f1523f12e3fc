// The short-time Fourier transform and its inverse.
//
// Both accept what torch 1.13 did and 2.10 does not: stft without `return_complex`, and istft of
// real and imaginary parts in a last dimension.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/linalg/batches.h"
#include "ops/resampling/padding.h"
#include "ops/spectral/transform.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/views.h"

namespace litevm::spectral {
namespace {

using MaybeBool = std::optional<bool>;
using MaybeInt = std::optional<int64_t>;
using MaybeTensor = std::optional<Tensor>;

struct Framing {
  Framing(int64_t n_fft, MaybeInt hop_length, MaybeInt win_length, const MaybeTensor& window)
      : size(n_fft), hop(hop_length.value_or(n_fft / 4)), width(win_length.value_or(n_fft)) {
    LITEVM_CHECK(size > 0, "expected n_fft > 0, but got n_fft={}", size);
    LITEVM_CHECK(hop > 0, "expected hop_length > 0, but got hop_length={}", hop);
    LITEVM_CHECK(width > 0 && width <= size,
                 "expected 0 < win_length <= n_fft, but got win_length={} and n_fft={}", width,
                 size);
    LITEVM_CHECK(!window || window->shape() == IntSpan{width},
                 "expected a 1D window tensor of size equal to win_length={}, but got shape {}",
                 width, window->shape());
  }

  int64_t margin() const { return (size - width) / 2; }

  // The window, or ones, in the middle of a frame of zeros.
  Tensor weights(const Context& context, const MaybeTensor& window, DType dtype) const {
    Tensor frame = context.empty({size}, dtype);
    if (width < size) fill(context, frame, 0);
    const Tensor middle = narrow(frame, 0, margin(), width);
    window ? copy_into(context, middle, *window) : fill(context, middle, 1);
    return frame;
  }

  int64_t size;
  int64_t hop;
  int64_t width;
};

Tensor stft_centred(Context& context, const Tensor& self, int64_t n_fft, MaybeInt hop_length,
                    MaybeInt win_length, const MaybeTensor& window, bool center,
                    const std::string& pad_mode, bool normalized, MaybeBool onesided,
                    MaybeBool return_complex, MaybeBool align_to_window) {
  const DType dtype = window ? promote_types(self.dtype(), window->dtype()) : self.dtype();
  LITEVM_CHECK(is_floating(self.dtype()) || is_complex(self.dtype()),
               "expected a tensor of floating point or complex values, got {}", self.dtype());
  LITEVM_CHECK(arithmetic_dtype(dtype) == dtype, "Unsupported dtype {}", dtype);
  LITEVM_CHECK(self.rank() == 1 || self.rank() == 2, "expected a 1D or 2D tensor, got shape {}",
               self.shape());
  LITEVM_CHECK(!center || !align_to_window, "align_to_window may be set only when center=False");
  LITEVM_CHECK(!is_complex(dtype) || !onesided.value_or(false),
               "Cannot have onesided output if window or input is complex");
  const Framing framing(n_fft, hop_length, win_length, window);

  Tensor signals = self.rank() == 1 ? unsqueeze(self, 0) : self;
  const auto extend = [&](int64_t before, int64_t after) {
    const Tensor padded = pad(context, unsqueeze(signals, 0), {before, after}, pad_mode, {});
    signals = squeeze_dim(padded, 0);
  };
  if (center) extend(n_fft / 2, n_fft / 2);
  LITEVM_CHECK(n_fft <= signals.size(1), "expected 0 < n_fft <= {}, but got n_fft={}",
               signals.size(1), n_fft);
  if (align_to_window.value_or(false))
    extend(framing.margin(), n_fft - framing.width - framing.margin());

  const int64_t count = 1 + (signals.size(1) - n_fft) / framing.hop;
  const int64_t step = signals.stride(1);
  const auto frames_of = [&](const Tensor& rows) {
    return rows.view_with({rows.size(0), count, n_fft},
                          {rows.stride(0), count > 1 ? checked_mul(framing.hop, step) : step, step},
                          rows.offset());
  };
  const Divisor divisor = normalized ? Divisor::RootOfLength : Divisor::One;
  Tensor spectra;
  if (is_complex(dtype)) {
    const Tensor weighted =
        elementwise::mul(context, frames_of(signals), framing.weights(context, window, dtype));
    spectra = complex_to_complex(context, weighted, {2}, Direction::Forward, divisor);
  } else {
    const Tensor weights = framing.weights(context, window, DType::Float64);
    spectra =
        real_to_complex(context, cast(context, frames_of(signals), dtype), {2}, Direction::Forward,
                        divisor, onesided.value_or(true), weights.data<double>());
  }
  spectra = linalg::with_axes(spectra, self.rank() == 1 ? Dims{2, 1} : Dims{0, 2, 1});
  return return_complex.value_or(is_complex(dtype)) ? spectra : view_as_real(spectra);
}

Tensor stft(Context& context, const Tensor& self, int64_t n_fft, MaybeInt hop_length,
            MaybeInt win_length, const MaybeTensor& window, bool normalized, MaybeBool onesided,
            MaybeBool return_complex, MaybeBool align_to_window) {
  return stft_centred(context, self, n_fft, hop_length, win_length, window, false, "constant",
                      normalized, onesided, return_complex, align_to_window);
}

// Adds up overlapping `frames` [batch, count, size], each times `weights`, and divides by the
// squared weights. `result` gets `length` samples from `start` on. All are contiguous.
template <class T>
void overlap_add(const Context& context, const Tensor& frames, const Tensor& weights, int64_t hop,
                 int64_t start, int64_t length, const Tensor& result) {
  const int64_t count = frames.size(1);
  const int64_t size = frames.size(2);
  const T* window = weights.data<T>();
  const auto accumulate = [&](const T* frame, int64_t frame_step, T* sums) {
    for (int64_t index = 0; index < count; ++index, frame += frame_step) {
      context.check_deadline();
      const int64_t first = index * hop - start;
      const int64_t end = std::min(size, length - first);
      for (int64_t i = std::max<int64_t>(-first, 0); i < end; ++i)
        sums[first + i] += frame[i] * window[i];
    }
  };
  const Tensor envelope = context.empty({length}, result.dtype());
  T* energy = envelope.data<T>();
  std::fill_n(energy, length, T{});
  accumulate(window, 0, energy);
  constexpr double kLeastEnergy = 1e-11;
  for (int64_t i = 0; i < length; ++i) {
    LITEVM_CHECK(!(std::abs(energy[i]) < kLeastEnergy),
                 "window overlap add min: the windows leave sample {} without weight", i);
  }
  context.parallel_for(frames.size(0), [&](size_t row, size_t) {
    T* signal = result.data<T>() + row * result.size(1);
    std::fill_n(signal, result.size(1), T{});
    accumulate(frames.data<T>() + row * count * size, size, signal);
    for (int64_t i = 0; i < length; ++i) signal[i] /= energy[i];
  });
}

Tensor istft(Context& context, const Tensor& self, int64_t n_fft, MaybeInt hop_length,
             MaybeInt win_length, const MaybeTensor& window, bool center, bool normalized,
             MaybeBool onesided, MaybeInt length, bool return_complex) {
  const Tensor given = is_complex(self.dtype())
                           ? self
                           : view_as_complex(clone(context, self, MemoryFormat::Contiguous));
  LITEVM_CHECK((given.rank() == 2 || given.rank() == 3) && given.numel() > 0,
               "expected a complex tensor of 2 or 3 dimensions that is not empty, got shape {}",
               given.shape());
  const Framing framing(n_fft, hop_length, win_length, window);
  LITEVM_CHECK(framing.hop <= framing.width,
               "expected 0 < hop_length <= win_length, but got {} and {}", framing.hop,
               framing.width);
  const Tensor spectra = linalg::transposed(given.rank() == 2 ? unsqueeze(given, 0) : given);
  const bool is_onesided = onesided.value_or(spectra.size(2) != n_fft);
  const int64_t frequencies = is_onesided ? n_fft / 2 + 1 : n_fft;
  LITEVM_CHECK(spectra.size(2) == frequencies, "expected {} frequencies for n_fft={}, but got {}",
               frequencies, n_fft, spectra.size(2));
  LITEVM_CHECK(!return_complex || !is_onesided,
               "Cannot have onesided output if window or input is complex");
  LITEVM_CHECK(return_complex || !window || !is_complex(window->dtype()),
               "Complex windows are incompatible with return_complex=False");

  const int64_t whole = checked_add(n_fft, checked_mul(framing.hop, spectra.size(1) - 1));
  const int64_t start = center ? n_fft / 2 : 0;
  const int64_t wanted = length.value_or(whole - 2 * start);
  LITEVM_CHECK(wanted > 0, "expected a signal of at least one sample, got length {}", wanted);

  const Divisor divisor = normalized ? Divisor::RootOfLength : Divisor::Length;
  const Tensor frames =
      return_complex ? complex_to_complex(context, spectra, {2}, Direction::Backward, divisor)
                     : complex_to_real(context, spectra, {2}, Direction::Backward, divisor, n_fft);
  const DType dtype = window ? promote_types(frames.dtype(), window->dtype()) : frames.dtype();
  const DType working = return_complex ? DType::Complex128 : dtype;
  const Tensor result = context.empty({spectra.size(0), wanted}, working);
  dispatch(Elements<float, double, std::complex<double>>(), working, [&]<class T>() {
    overlap_add<T>(context, contiguous(context, frames, working),
                   framing.weights(context, window, working), framing.hop, start,
                   std::min(wanted, whole - start), result);
  });
  return cast(context, given.rank() == 2 ? squeeze_dim(result, 0) : result, dtype);
}

constexpr std::array kRows{
    op<stft>("aten::stft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, "
             "Tensor? window=None, bool normalized=False, bool? onesided=None, "
             "bool? return_complex=None, bool? align_to_window=None) -> Tensor"),
    op<stft_centred>(
        "aten::stft.center(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, "
        "Tensor? window=None, bool center=True, str pad_mode=\"reflect\", bool normalized=False, "
        "bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor"),
    op<istft>("aten::istft(Tensor self, int n_fft, int? hop_length=None, int? win_length=None, "
              "Tensor? window=None, bool center=True, bool normalized=False, bool? onesided=None, "
              "int? length=None, bool return_complex=False) -> Tensor"),
};

}  // namespace
}  // namespace litevm::spectral

namespace litevm {

extern constinit const OpTable short_time_operators = selected<spectral::kRows>();

}  // namespace litevm
