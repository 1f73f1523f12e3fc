// Gives a model an operator of the app's own: brighten examples/custom_operator/brighten.ptl

#include <litevm/litevm.h>

#include <cmath>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace {

litevm::Tensor correct_gamma(const litevm::Tensor& image, double exponent) {
  std::vector<float> values = image.to_vector<float>();
  for (float& value : values) {
    if (value < 0) throw std::domain_error("a pixel is negative");
    value = std::pow(value, static_cast<float>(exponent));
  }
  return litevm::Tensor::from_values(values, image.shape());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: brighten brighten.ptl\n";
    return 2;
  }
  litevm::LoadOptions options;
  options.operators = {litevm::custom_operator<correct_gamma>(
      "app::gamma(Tensor image, float exponent=0.5) -> Tensor")};

  try {
    litevm::Module model = litevm::load(argv[1], options);
    const litevm::Tensor pixels = litevm::Tensor::from_values<float>({0, 4, 25, 100}, {2, 2});
    for (const float pixel : model.forward({pixels}).as_tensor().to_vector<float>())
      std::cout << pixel << '\n';
  } catch (const litevm::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
