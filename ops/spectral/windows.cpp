// The windows that a short-time Fourier transform takes.

#include <numbers>

#include "core/copy.h"
#include "ops/creation/factory.h"
#include "ops/elementwise/special_math.h"
#include "ops/linalg/batches.h"

namespace litevm::spectral {
namespace {

using creation::factory;
using creation::MaybeDType;

// A place in a window. Its arithmetic rounds where PyTorch's does, which shows at the ends, where
// terms cancel.
struct Position {
  double index;
  double steps;
  bool is_single;

  double round(double x) const { return is_single ? static_cast<float>(x) : x; }
  // How far along the window this is, if its end is `whole`.
  double share_of(double whole) const { return round(index * round(whole / steps)); }
  double wave(double amplitude, double turns) const {
    return round(round(amplitude) * round(std::cos(share_of(2 * std::numbers::pi * turns))));
  }
};

// A periodic window stops a step short of its end.
Tensor make_window(const Context& context, MaybeDType asked, int64_t length, bool periodic,
                   FunctionRef<double(Position)> shape) {
  const DType dtype = asked.value_or(DType::Float32);
  LITEVM_CHECK(is_floating(dtype) || is_complex(dtype), "expected a floating point dtype, got {}",
               dtype);
  LITEVM_CHECK(length >= 0, "expected a non-negative window_length, got {}", length);
  const Tensor window = context.empty({length}, DType::Float64);
  double* values = window.data<double>();
  const auto steps = static_cast<double>(periodic ? length : length - 1);
  const bool is_single = linalg::real_dtype(dtype) != DType::Float64;
  for (int64_t i = 0; i < length; ++i) {
    if (i % 4096 == 0) context.check_deadline();
    values[i] = length == 1 ? 1 : shape({static_cast<double>(i), steps, is_single});
  }
  return cast(context, window, dtype);
}

Tensor hamming(Context& context, MaybeDType dtype, int64_t length, bool periodic = true,
               double alpha = 0.54, double beta = 0.46) {
  return make_window(context, dtype, length, periodic,
                     [&](Position at) { return at.round(alpha) - at.wave(beta, 1); });
}

Tensor kaiser(Context& context, MaybeDType dtype, int64_t length, bool periodic = true,
              double beta = 12) {
  const double peak = special::bessel_i0(beta);
  return make_window(context, dtype, length, periodic, [&](Position at) {
    const double x = at.index / at.steps;
    return special::bessel_i0(2 * beta * std::sqrt(x * (1 - x))) / peak;
  });
}

// Each overload of a window gives more of its arguments.
template <class... Given>
struct Overload {
  static Tensor hamming_window(Context& context, MaybeDType dtype, int64_t length, Given... given) {
    return hamming(context, dtype, length, given...);
  }
  static Tensor kaiser_window(Context& context, MaybeDType dtype, int64_t length, Given... given) {
    return kaiser(context, dtype, length, given...);
  }
  template <double (*Shape)(Position)>
  static Tensor fixed(Context& context, MaybeDType dtype, int64_t length, Given... periodic) {
    return make_window(context, dtype, length, (periodic && ...),
                       [](Position at) { return Shape(at); });
  }
};

double hann(Position at) {
  return 0.5 - at.wave(0.5, 1);
}
double blackman(Position at) {
  return at.round(at.wave(0.08, 2) - at.wave(0.5, 1)) + at.round(0.42);
}
double bartlett(Position at) {
  return std::min(at.share_of(2), 2 - at.share_of(2));
}

template <Literal Name, auto Plain, auto Periodic>
constexpr auto kWindow =
    join(factory<Plain, Name, kSchema<Name, ".out">, "int window_length, *">,
         factory<Periodic, kSchema<Name, ".periodic">, kSchema<Name, ".periodic_out">,
                 "int window_length, bool periodic, *">);

template <Literal Name, double (*Shape)(Position)>
constexpr auto kFixedWindow = kWindow<Name, Overload<>::fixed<Shape>, Overload<bool>::fixed<Shape>>;

constexpr auto kRows = join(
    kFixedWindow<"aten::hann_window", hann>, kFixedWindow<"aten::blackman_window", blackman>,
    kFixedWindow<"aten::bartlett_window", bartlett>,
    kWindow<"aten::hamming_window", Overload<>::hamming_window, Overload<bool>::hamming_window>,
    kWindow<"aten::kaiser_window", Overload<>::kaiser_window, Overload<bool>::kaiser_window>,
    factory<Overload<bool, double>::hamming_window, "aten::hamming_window.periodic_alpha",
            "aten::hamming_window.periodic_alpha_out",
            "int window_length, bool periodic, float alpha, *">,
    factory<hamming, "aten::hamming_window.periodic_alpha_beta",
            "aten::hamming_window.periodic_alpha_beta_out",
            "int window_length, bool periodic, float alpha, float beta, *">,
    factory<kaiser, "aten::kaiser_window.beta", "aten::kaiser_window.beta_out",
            "int window_length, bool periodic, float beta, *">);

}  // namespace
}  // namespace litevm::spectral

namespace litevm {

extern constinit const OpTable window_operators = selected<spectral::kRows>();

}  // namespace litevm
