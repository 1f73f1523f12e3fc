// Runs part of a model on a backend of the app's own: calculate examples/delegate/calculate.pte

#include <litevm/litevm.h>

#include <functional>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Operation = std::function<float(float, float)>;

// One for each delegate of each Module. A real one would own its buffers on the device.
class DemoDelegate : public litevm::Delegate {
 public:
  explicit DemoDelegate(Operation operation) : operation_(std::move(operation)) {}

  std::vector<litevm::Value> execute(const litevm::DelegateCall& call) override {
    // The arguments come from a file, so they are checked like any input.
    if (call.arguments.size() != 3) throw std::invalid_argument("expected 2 inputs and 1 output");
    const litevm::Tensor& left = call.arguments[0].as_tensor();
    std::vector<float> values = left.to_vector<float>();
    const std::vector<float> right = call.arguments[1].as_tensor().to_vector<float>();
    if (values.size() != right.size()) throw std::invalid_argument("the inputs differ in size");
    for (size_t i = 0; i < values.size(); ++i) values[i] = operation_(values[i], right[i]);
    return {litevm::Tensor::from_values(values, left.shape())};
  }

 private:
  Operation operation_;
};

class DemoBackend : public litevm::DelegateBackend {
 public:
  std::unique_ptr<litevm::Delegate> init(const litevm::DelegateSpec& spec) override {
    const std::vector<uint8_t> bytes = spec.payload.as_tensor().to_vector<uint8_t>();
    const std::string payload(bytes.begin(), bytes.end());
    if (payload == "aten.add.Tensor") return std::make_unique<DemoDelegate>(std::plus());
    if (payload == "aten.mul.Tensor") return std::make_unique<DemoDelegate>(std::multiplies());
    throw std::invalid_argument("cannot run " + payload);
  }
};

litevm::Tensor row(const std::vector<float>& values) {
  return litevm::Tensor::from_values(values, {1, 3});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: calculate calculate.pte\n";
    return 2;
  }
  try {
    litevm::register_delegate("DemoBackend", std::make_shared<DemoBackend>());
    litevm::Module model = litevm::load(argv[1]);
    const litevm::Value result = model.forward({row({1, 2, 3}), row({4, 5, 6}), row({10, 10, 10})});
    for (const float value : result.as_tensor().to_vector<float>()) std::cout << value << '\n';
  } catch (const litevm::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
