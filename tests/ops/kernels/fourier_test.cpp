#include "ops/kernels/fourier.h"

#include <numbers>

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

TEST_CASE("the spectra of windowed frames are the sums that define them, for every radix") {
  for (const int64_t length : {2, 4, 6, 10, 16, 18, 64, 120, 400}) {
    CAPTURE(length);
    REQUIRE(kernels::suits_real_spectra(length));
    Draw draw(static_cast<uint32_t>(length));
    const int64_t count = length == 400 ? 43 : draw.between(1, 19);
    const int64_t step = draw.between(1, 2);
    const int64_t bins = length / 2 + 1;
    const std::vector<float> signal = draw.floats(count + (length - 1) * step);
    const std::vector<float> weights = draw.floats(length);
    const std::vector<double> window(weights.begin(), weights.end());
    const double turn = -2 * std::numbers::pi / static_cast<double>(length);
    std::vector<std::complex<double>> roots;
    for (int64_t i = 0; i < length; ++i)
      roots.push_back(std::polar(0.5, turn * static_cast<double>(i)));
    std::vector<double> expected;
    for (int64_t at = 0; at < count * bins; ++at) {
      std::complex<double> sum;
      for (int64_t i = 0; i < length; ++i)
        sum += signal[at / bins + i * step] * window[i] * roots[i * (at % bins) % length];
      expected.insert(expected.end(), {sum.real(), sum.imag()});
    }
    on_every_target([&](Context& context) {
      std::vector<float> result(expected.size());
      auto* spectra = reinterpret_cast<std::complex<float>*>(result.data());
      kernels::real_spectra(context, {count, length, step, window.data(), 0.5}, [&](int64_t i) {
        return kernels::SignalAndSpectrum{&signal[i], spectra + i * bins};
      });
      CHECK(relative_error(result, expected) < 1e-7);
    });
  }
}

}  // namespace
}  // namespace litevm::testing
