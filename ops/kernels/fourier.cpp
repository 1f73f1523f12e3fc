#include "ops/kernels/fourier.h"

#include <numbers>

#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/fourier.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

using Root = std::complex<double>;
using Doubles = hn::ScalableTag<double>;
constexpr int64_t kSignals = kLanesOf<Doubles>;

int64_t signals_at_once() {
  return kSignals;
}

// A complex number for each signal. In memory, the real parts are followed by the imaginary ones.
struct Point {
  // On arm64, GCC cannot inline a vector's constructor into an implicit one.
  HWY_INLINE Point() {}
  HWY_INLINE Point(hn::Vec<Doubles> real, hn::Vec<Doubles> imaginary) : re(real), im(imaginary) {}

  hn::Vec<Doubles> re;
  hn::Vec<Doubles> im;
};

HWY_INLINE Point load(const double* points, int64_t at) {
  const double* from = points + 2 * at * kSignals;
  return {hn::Load(Doubles(), from), hn::Load(Doubles(), from + kSignals)};
}

HWY_INLINE void store(const Point& point, double* points, int64_t at) {
  hn::Store(point.re, Doubles(), points + 2 * at * kSignals);
  hn::Store(point.im, Doubles(), points + (2 * at + 1) * kSignals);
}

HWY_INLINE Point plus(const Point& a, const Point& b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}

HWY_INLINE Point minus(const Point& a, const Point& b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}

// a * factor + b
HWY_INLINE Point scaled_plus(const Point& a, double factor, const Point& b) {
  const auto lanes = hn::Set(Doubles(), factor);
  return {hn::MulAdd(a.re, lanes, b.re), hn::MulAdd(a.im, lanes, b.im)};
}

HWY_INLINE Point turned(const Point& a, const Root& root) {
  const auto re = hn::Set(Doubles(), root.real());
  const auto im = hn::Set(Doubles(), root.imag());
  return {hn::NegMulAdd(a.im, im, hn::Mul(a.re, re)), hn::MulAdd(a.re, im, hn::Mul(a.im, re))};
}

// sum := a + ib, difference := a - ib
HWY_INLINE void cross(const Point& a, const Point& b, Point& sum, Point& difference) {
  sum = {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
  difference = {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
}

// The transform of `Radix` points. roots[k * step] is exp(-2 pi i k / Radix).
template <int Radix>
HWY_INLINE void butterfly(const Point (&x)[Radix], const Root* roots, int64_t step,
                          Point (&y)[Radix]) {
  if constexpr (Radix == 2) {
    y[0] = plus(x[0], x[1]);
    y[1] = minus(x[0], x[1]);
  } else if constexpr (Radix == 4) {
    y[0] = plus(plus(x[0], x[2]), plus(x[1], x[3]));
    y[2] = minus(plus(x[0], x[2]), plus(x[1], x[3]));
    cross(minus(x[0], x[2]), minus(x[1], x[3]), y[3], y[1]);
  } else {
    y[0] = x[0];
    LITEVM_UNROLLED for (int k = 1; k <= Radix / 2; ++k) {
      y[0] = plus(y[0], plus(x[k], x[Radix - k]));
      Point even = x[0];
      Point odd{hn::Zero(Doubles()), hn::Zero(Doubles())};
      LITEVM_UNROLLED for (int j = 1; j <= Radix / 2; ++j) {
        const Root& root = roots[j * k % Radix * step];
        even = scaled_plus(plus(x[j], x[Radix - j]), root.real(), even);
        odd = scaled_plus(minus(x[j], x[Radix - j]), root.imag(), odd);
      }
      cross(even, odd, y[k], y[Radix - k]);
    }
  }
}

// One pass of Stockham's algorithm over `done` interleaved transforms of `left` points each.
// `roots` has twice as many steps to the circle as there are points in all.
template <int Radix>
void split_by(const double* from, int64_t left, int64_t done, const Root* roots, double* to) {
  const int64_t part = left / Radix;
  for (int64_t p = 0; p < part; ++p) {
    for (int64_t q = 0; q < done; ++q) {
      Point x[Radix];
      Point y[Radix];
      LITEVM_UNROLLED for (int j = 0; j < Radix; ++j) x[j] = load(from, q + done * (p + j * part));
      butterfly(x, roots, 2 * part * done, y);
      LITEVM_UNROLLED for (int k = 0; k < Radix; ++k) {
        store(k == 0 || p == 0 ? y[k] : turned(y[k], roots[2 * p * k * done]), to,
              q + done * (Radix * p + k));
      }
    }
  }
}

// Pairs of samples are transformed as complex numbers, and then their spectrum is untangled.
// Each buffer has room for length / 2 + 1 points.
void transform_signals(const RealSpectra& job, const SignalAndSpectrum* lines, int64_t count,
                       const Root* roots, double* points, double* spare) {
  const int64_t half = job.length / 2;
  const float* signals[kSignals];
  for (int64_t lane = 0; lane < kSignals; ++lane)
    signals[lane] = lines[std::min(lane, count - 1)].signal;
  for (int64_t i = 0; i < job.length; ++i) {
    const double weight = job.window != nullptr ? job.window[i] : 1;
    LITEVM_UNROLLED for (int64_t lane = 0; lane < kSignals; ++lane) {
      points[i * kSignals + lane] = signals[lane][i * job.signal_step] * weight;
    }
  }

  for (int64_t left = half; left > 1; std::swap(points, spare)) {
    const int64_t radix = left % 4 == 0 ? 4 : left % 2 == 0 ? 2 : left % 3 == 0 ? 3 : 5;
    static constexpr decltype(&split_by<2>) kPasses[] = {split_by<2>, split_by<3>, split_by<4>,
                                                         split_by<5>};
    kPasses[radix - 2](points, left, half / left, roots, spare);
    left /= radix;
  }

  const Doubles d;
  const auto factor = hn::Set(d, job.scale / 2);
  for (int64_t i = 0; i <= half / 2; ++i) {
    const Point low = load(points, i);
    const Point high = load(points, i == 0 ? 0 : half - i);
    const Point even{hn::Add(low.re, high.re), hn::Sub(low.im, high.im)};
    const Point odd = turned({hn::Add(low.im, high.im), hn::Sub(high.re, low.re)}, roots[i]);
    store({hn::Mul(hn::Sub(even.re, odd.re), factor), hn::Mul(hn::Sub(odd.im, even.im), factor)},
          spare, half - i);
    store({hn::Mul(hn::Add(even.re, odd.re), factor), hn::Mul(hn::Add(even.im, odd.im), factor)},
          spare, i);
  }
  for (int64_t lane = 0; lane < count; ++lane) {
    std::complex<float>* spectrum = lines[lane].spectrum;
    for (int64_t i = 0; i <= half; ++i) {
      spectrum[i] = {static_cast<float>(spare[2 * i * kSignals + lane]),
                     static_cast<float>(spare[(2 * i + 1) * kSignals + lane])};
    }
    spectrum[0].imag(0);
    spectrum[half].imag(0);
  }
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

bool suits_real_spectra(int64_t length) {
  constexpr int64_t kLongest = 1 << 14;
  if (length % 2 != 0 || length < 2 || length > kLongest) return false;
  for (const int64_t factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

void real_spectra(const Context& context, const RealSpectra& job,
                  FunctionRef<SignalAndSpectrum(int64_t index)> line_at) {
  constexpr int64_t kSamplesPerTask = 1 << 13;
  const int64_t half = job.length / 2;
  const Scratch<std::complex<double>> table(context, job.length);
  std::complex<double>* roots = table.get();
  for (int64_t i = 0; i < half; ++i) {
    const double angle = -std::numbers::pi * static_cast<double>(i) / static_cast<double>(half);
    roots[i] = 2 * i > half ? -std::conj(roots[half - i]) : std::polar(1.0, angle);
    roots[half + i] = -roots[i];
  }

  const int64_t lanes = LITEVM_DISPATCH(context.simd(), signals_at_once)();
  const auto kernel = LITEVM_DISPATCH(context.simd(), transform_signals);
  const int64_t groups = divide_up(job.count, lanes);
  const int64_t tasks = std::clamp<int64_t>(job.count * job.length / kSamplesPerTask, 1, groups);
  const Scratch<double> points(context, (job.length + 2) * lanes, 2 * context.thread_count());
  const Scratch<SignalAndSpectrum> lines(context, lanes, context.thread_count());
  context.parallel_for(tasks, [&](size_t task, size_t worker) {
    const Range part = even_part(groups, tasks, static_cast<int64_t>(task));
    for (int64_t first = part.begin * lanes; first < part.end * lanes; first += lanes) {
      const int64_t count = std::min(lanes, job.count - first);
      for (int64_t i = 0; i < count; ++i) lines.get(worker)[i] = line_at(first + i);
      kernel(job, lines.get(worker), count, roots, points.get(2 * worker),
             points.get(2 * worker + 1));
    }
  });
}

}  // namespace litevm::kernels
#endif
