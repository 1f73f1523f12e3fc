#include "ops/kernels/elementwise.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/support/helpers.h"

namespace litevm::kernels {
namespace {

using Floats = std::vector<float>;
using Limits = std::numeric_limits<float>;

double larger(double a, double b) {
  return std::isnan(a) || a >= b ? a : b;
}

double smaller(double a, double b) {
  return -larger(-a, -b);
}

struct Case {
  std::string name;
  ElementLoop (*loop)(SimdTarget);
  double (*plain)(double, double, double);
  double ulps;
};

using D = double;
const std::vector<Case> kExact{
    {"abs", abs_loop, [](D x, D, D) { return std::fabs(x); }, 0},
    {"neg", neg_loop, [](D x, D, D) { return -x; }, 0},
    {"relu", relu_loop, [](D x, D, D) { return larger(x, 0); }, 0},
    {"add", add_loop, [](D a, D b, D) { return a + b; }, 0},
    {"sub", sub_loop, [](D a, D b, D) { return a - b; }, 0},
    {"mul", mul_loop, [](D a, D b, D) { return a * b; }, 0},
    {"div", div_loop, [](D a, D b, D) { return a / b; }, 0},
    {"maximum", maximum_loop, [](D a, D b, D) { return larger(a, b); }, 0},
    {"minimum", minimum_loop, [](D a, D b, D) { return smaller(a, b); }, 0},
    {"clamp", clamp_loop, [](D x, D low, D high) { return smaller(larger(x, low), high); }, 0},
    {"add_scaled", add_scaled_loop, [](D a, D b, D scale) { return a + b * scale; }, 0},
    {"square", square_loop, [](D x, D, D) { return x * x; }, 0},
    {"sqrt", sqrt_loop, [](D x, D, D) { return std::sqrt(x); }, 0},
    {"reciprocal", reciprocal_loop, [](D x, D, D) { return 1 / x; }, 0},
    {"where", where_loop, [](D mask, D a, D b) { return mask != 0 ? a : b; }, 0},
    {"masked_fill", masked_fill_loop, [](D x, D mask, D value) { return mask != 0 ? value : x; },
     0},
};
const std::vector<Case> kApproximate{
    {"exp", exp_loop, [](D x, D, D) { return std::exp(x); }, 2},
    {"expm1", expm1_loop, [](D x, D, D) { return std::expm1(x); }, 2},
    {"log", log_loop, [](D x, D, D) { return std::log(x); }, 1},
    {"log1p", log1p_loop, [](D x, D, D) { return std::log1p(x); }, 2},
    {"sin", sin_loop, [](D x, D, D) { return std::sin(x); }, 2},
    {"cos", cos_loop, [](D x, D, D) { return std::cos(x); }, 2},
    {"log_sigmoid", log_sigmoid_loop,
     [](D x, D, D) {
       return smaller(x, 0) - static_cast<float>(std::log1p(std::exp(-std::fabs(x))));
     },
     3},
    {"tanh", tanh_loop, [](D x, D, D) { return std::tanh(x); }, 3},
    {"erf", erf_loop, [](D x, D, D) { return std::erf(x); }, 2},
    {"rsqrt", rsqrt_loop, [](D x, D, D) { return 1 / std::sqrt(x); }, 1},
    {"cube", cube_loop, [](D x, D, D) { return x * x * x; }, 1},
    {"floor", floor_loop, [](D x, D, D) { return std::floor(x); }, 0},
    {"ceil", ceil_loop, [](D x, D, D) { return std::ceil(x); }, 0},
    {"trunc", trunc_loop, [](D x, D, D) { return std::trunc(x); }, 0},
    {"round", round_loop, [](D x, D, D) { return std::nearbyint(x); }, 0},
    // As in PyTorch, the result is 0 once the exponential overflows a float.
    {"sigmoid", sigmoid_loop,
     [](D x, D, D) { return std::exp(-x) > Limits::max() ? 0 : 1 / (1 + std::exp(-x)); }, 3},
};

bool is_close(float got, float want, double ulps) {
  if (std::isnan(want)) return std::isnan(got);
  if (std::signbit(got) != std::signbit(want)) return false;
  return std::abs(std::bit_cast<int32_t>(got) - std::bit_cast<int32_t>(want)) <= ulps;
}

void check_loop(const Case& test, const Floats& a, const Floats& b, const Floats& c) {
  for (const SimdTarget target : supported_simd_targets()) {
    INFO(test.name, " on ", std::string(simd_target_name(target)), ", length ", a.size());
    constexpr float kGuard = 12345;
    Floats out(a.size() + 1, kGuard);
    test.loop(target)({out.data(), {a.data(), b.data(), c.data()}, a.size()});
    CHECK(out.back() == kGuard);
    for (size_t i = 0; i < a.size(); ++i) {
      const auto want = static_cast<float>(test.plain(a[i], b[i], c[i]));
      if (is_close(out[i], want, test.ulps)) continue;
      FAIL("from ", a[i], ", ", b[i], " and ", c[i], " got ", out[i], ", expected ", want);
    }
  }
}

// Multiples of 1/64, so that a product is exact and a fused multiply-add changes nothing.
Floats random_values(int64_t length, uint32_t seed) {
  Floats values = testing::random_floats({length}, seed).to_vector<float>();
  for (float& value : values) value = std::round(value * 512) / 64;
  return values;
}

void check_every_loop(const Floats& a, const Floats& b, const Floats& c) {
  for (const Case& test : kExact) check_loop(test, a, b, c);
  for (const Case& test : kApproximate) check_loop(test, a, b, c);
}

TEST_CASE("element-wise kernels match plain loops at lengths with odd tails") {
  for (const int length : {0, 1, 3, 7, 9, 15, 16, 17, 33, 1021}) {
    check_every_loop(random_values(length, length), random_values(length, length + 1),
                     random_values(length, length + 2));
  }
}

TEST_CASE("element-wise kernels follow IEEE rules for NaN, infinities and signed zeros") {
  const Floats special{
      Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), 0.0F, -0.0F, 200, -200};
  std::array<Floats, 3> inputs;
  for (size_t i = 0, n = special.size(); i < n * n * n; ++i) {
    inputs[0].push_back(special[i % n]);
    inputs[1].push_back(special[i / n % n]);
    inputs[2].push_back(special[i / n / n]);
  }
  check_every_loop(inputs[0], inputs[1], inputs[2]);
}

TEST_CASE("functions of one element are accurate across the whole range of floats") {
  Floats values;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 20011) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  for (const Case& test : kApproximate) check_loop(test, values, values, values);
}

TEST_CASE("sines and cosines keep their relative accuracy beside their zeros") {
  Floats values;
  for (int quarter = 1; quarter < 6000; ++quarter) {
    values.push_back(static_cast<float>(quarter * std::numbers::pi / 2));
  }
  for (const Case& test : kApproximate) check_loop(test, values, values, values);
}

}  // namespace
}  // namespace litevm::kernels
