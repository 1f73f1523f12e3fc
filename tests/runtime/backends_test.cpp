// What needs an engine of the test's own: one that is wrong, one that fails, one that cannot run.

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "tests/support/helpers.h"

using namespace litevm;
using namespace litevm::testing;

namespace {

const std::filesystem::path kNet = LITEVM_FIXTURES "/pte/net.pte";

// Takes only linear layers, and adds `error` to each of their results.
class Plain final : public Engine {
 public:
  explicit Plain(float error, bool is_supported = true)
      : error_(error), is_supported_(is_supported) {}

  bool supports_this_cpu() override { return is_supported_; }
  bool takes(const LayerSpec& layer) override { return layer.kind == LayerSpec::Kind::Linear; }
  std::unique_ptr<LayerKernel> prepare(const LayerSpec& layer, const float* weight,
                                       const float* bias) override {
    if (error_ < 0) throw std::runtime_error("no room for the weights");
    ++prepared;
    auto kernel = std::make_unique<Product>();
    kernel->weight.assign(weight, weight + layer.input_channels * layer.output_channels);
    for (int64_t i = 0; i < layer.output_channels; ++i) kernel->bias.push_back(bias[i] + error_);
    return kernel;
  }

  std::atomic<int> prepared = 0;

 private:
  struct Product final : LayerKernel {
    void run(const LayerCall& call) override {
      const size_t depth = weight.size() / bias.size();
      for (size_t at = 0; at < static_cast<size_t>(call.batch) * bias.size(); ++at) {
        const size_t column = at % bias.size();
        call.output[at] = bias[column];
        for (size_t i = 0; i < depth; ++i)
          call.output[at] += call.input[at / bias.size() * depth + i] * weight[column * depth + i];
      }
    }

    std::vector<float> weight;
    std::vector<float> bias;
  };

  float error_;
  bool is_supported_;
};

Plain& right_engine() {
  static const auto engine = [] {
    register_backend("wrong", std::make_shared<Plain>(1.0F));
    register_backend("failing", std::make_shared<Plain>(-1.0F));
    register_backend("foreign", std::make_shared<Plain>(0.0F, false));
    auto right = std::make_shared<Plain>(0.0F);
    register_backend("right", right);
    return right;
  }();
  return *engine;
}

std::vector<Value> net_input() {
  const MethodInfo method = ExecutorchFile(Source::file(kNet)).method_info("forward");
  return {random_floats(method.inputs[0].tensor.value().sizes, 1)};
}

}  // namespace

TEST_CASE("an engine prepares a layer once, when it first runs, for all Modules") {
  const int before = right_engine().prepared;
  const Program program = Program::load(kNet, {.backend = "right"});
  CHECK(program.backend() == "right");
  CHECK(right_engine().prepared == before);
  Module(program).forward(net_input());
  Module(program).forward(net_input());
  CHECK(right_engine().prepared == before + 1);
  CHECK(backend_share(Source::file(kNet), "right").operators == 1);
}

TEST_CASE("an engine's exception fails the call, and names the backend") {
  right_engine();
  CHECK_ERROR(load(kNet, {.backend = "failing"}).forward(net_input()),
              "the backend 'failing' failed: no room for the weights");
}

TEST_CASE("a backend that does not support the CPU is refused, not replaced") {
  right_engine();
  const Choice choice = choose_backend(kNet, {.backend = "foreign"});
  CHECK(choice.refusal == Refusal::UnsupportedArchitecture);
  CHECK(choice.reason == "the backend 'foreign' does not support this CPU");
  CHECK(!choice.program);
  CHECK_ERROR(load(kNet, {.backend = "foreign"}), "does not support this CPU");
}

TEST_CASE("a backend's name may not be taken") {
  right_engine();
  for (const char* name : {"native", "reference", "auto", "right"})
    CHECK_ERROR(register_backend(name, std::make_shared<Plain>(0.0F)), "already a backend");
}

TEST_CASE("tuning drops the backends that disagree with the reference, or fail") {
  right_engine();
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("litevm-tuning-" + std::to_string(getpid()));
  std::vector<size_t> progress;
  size_t total = 0;
  const auto note = [&](size_t done, size_t steps) {
    progress.push_back(done);
    total = steps;
  };
  const Tuning tuning =
      tune(Source::file(kNet), file, {.arguments = net_input(), .threads = {1}, .progress = note});
  const Choice choice = choose_backend(kNet, {.tuning = file});
  std::filesystem::remove(file);

  std::map<std::string, std::string> faults;
  for (const Trial& trial : tuning.dropped) faults[trial.backend] = trial.fault;
  CHECK(faults.size() == 3);
  CHECK(faults["wrong"].find("where reference gave") != std::string::npos);
  CHECK(faults["failing"].find("no room") != std::string::npos);
  CHECK(faults["foreign"].find("does not support this CPU") != std::string::npos);
  REQUIRE(tuning.ranking.size() == 3);
  CHECK(std::ranges::is_sorted(tuning.ranking, {}, &Trial::milliseconds));
  CHECK(choice.backend == tuning.ranking[0].backend);
  CHECK(progress.size() == total + 1);
  CHECK(progress.back() == total);
}
