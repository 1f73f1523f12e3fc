// What this layer promises beyond LibTorch, and what it refuses.

// A bridge's header may declare these, and Objective-C and Apple's headers take these names.
namespace at {
class Tensor;
}
namespace c10 {
struct IValue;
}
namespace torch::jit {
struct Module;
}
namespace torch::jit::mobile {
class Module;
}
#define check(condition) not usable
#define verify(condition) not usable
#define require(condition, label) not usable
#define nil not usable
#define Nil not usable
#define YES not usable
#define NO not usable
#include <LibTorch-Lite/LibTorch-Lite.h>
#include <LibTorch/LibTorch.h>
#include <Libtorch-Lite.h>
#include <Libtorch-Lite/Libtorch-Lite.h>
#undef check
#undef verify
#undef require
#undef nil
#undef Nil
#undef YES
#undef NO

#include <litevm/litevm.h>

#include "support.h"

TEST_CASE("a pointer into a result that nobody kept is good until the module's next call") {
  torch::jit::mobile::Module module = load_bridge();
  float memory[] = {1};
  bool is_freed = false;
  const float* result =
      module
          .run_method("change", torch::from_blob(memory, {1}, [&](void*) { is_freed = true; }),
                      Ints{})
          .toTensor()
          .data_ptr<float>();
  CHECK_FALSE(is_freed);
  CHECK(*result == 2);
  module.run_method("count");
  CHECK(is_freed);
}

TEST_CASE("tensors, values and modules convert to litevm's own and back, without copying") {
  const at::Tensor x = torch::tensor({3.0, 1.0});
  const at::Tensor rolled(
      litevm::call_operator("aten::roll", {x.native(), c10::IValue(Ints{1}).native()}).as_tensor());
  CHECK(floats_of(rolled) == Floats{1, 3});
  CHECK(c10::IValue(litevm::Value(x.native())).toTensor().is_same(x));

  litevm::Module native = litevm::load(fixture("bridge.ptl"));
  torch::jit::mobile::Module module(native);
  CHECK(native.run_method("count").as_int() == 1);
  CHECK(module.run_method("count").toInt() == 2);
  CHECK(module.native().run_method("count").as_int() == 3);
}

TEST_CASE("set_num_threads reaches a module that is already running") {
  torch::jit::mobile::Module module = load_bridge();
  at::set_num_threads(3);
  CHECK(module.run_method("count").toInt() == 1);
  CHECK(module.native().threads() == 3);
  caffe2::pthreadpool()->set_thread_count(1);
  CHECK(module.run_method("count").toInt() == 2);
  CHECK(module.native().threads() == 1);
}

TEST_CASE("what litevm cannot do, and what would crash LibTorch, is an error that says so") {
  const auto says = [](const char* words) { return doctest::Contains(words); };
  CHECK_THROWS_WITH_AS(torch::ones({1}).metal(), says("CPU only"), c10::Error);
  CHECK_THROWS_WITH_AS(torch::jit::load(fixture("bridge.ptl"), at::kVulkan), says("CPU only"),
                       c10::Error);
  CHECK_THROWS_WITH_AS(torch::jit::load(fixture("../../fixtures/tools/torchscript.pt")),
                       says("TorchScript"), c10::Error);
  CHECK_THROWS_WITH_AS(load_bridge().train(), says("training"), c10::Error);
  CHECK_THROWS_WITH_AS(torch::jit::mobile::Module().forward({}), says("no model"), c10::Error);
  CHECK_THROWS_WITH_AS(torch::from_blob(nullptr, {1}), says("null"), c10::Error);
  uint8_t byte = 0;
  CHECK_THROWS_WITH_AS(torch::from_blob(&byte, {1}, at::kQUInt8), says("needs a scale"),
                       c10::Error);
  const char* const no_path = nullptr;
  CHECK_THROWS_WITH_AS(torch::jit::_load_for_mobile(no_path), says("null"), c10::Error);
  CHECK_THROWS_WITH_AS(c10::ivalue::Tuple::create(1)->elements()[1], says("out of range"),
                       c10::Error);
  CHECK_THROWS_WITH_AS(torch::empty({1}, at::ScalarType::Undefined), says("undefined"), c10::Error);
}

TEST_CASE("an IValue whose tensor was moved out is passed on as None") {
  c10::IValue value = torch::ones({1});
  const at::Tensor taken = std::move(value.toTensor());
  CHECK_THROWS_WITH_AS(load_bridge().forward({value}), doctest::Contains("NoneType"), c10::Error);
  CHECK(c10::ivalue::Tuple::create(value, taken)->elements()[0].isNone());
  CHECK(printed(value) == "None");
}

TEST_CASE("reading only the extra files takes no seed") {
  torch::manual_seed(3);
  const at::Tensor expected = torch::rand({4});
  torch::manual_seed(3);
  torch::jit::ExtraFilesMap files{{"labels.txt", ""}};
  torch::jit::_load_extra_only_for_mobile(fixture("bridge.ptl"), c10::nullopt, files);
  CHECK(files.at("labels.txt") == "cat\ndog");
  CHECK(torch::rand({4}).equal(expected));
}

TEST_CASE("memory that from_blob refuses still belongs to the caller") {
  float memory[1] = {};
  bool is_freed = false;
  CHECK_THROWS_AS(torch::from_blob(memory, {-1}, [&](void*) { is_freed = true; }), c10::Error);
  CHECK_FALSE(is_freed);
}

TEST_CASE("an ExecuTorch program loads, unless its weights are in another file") {
  const std::string folder = fixture("../../fixtures/pte/");
  torch::jit::mobile::Module counter = torch::jit::_load_for_mobile(folder + "counter.pte");
  CHECK(floats_of(counter.forward({torch::ones({2})}).toTensor()) == Floats{22, 42});
  CHECK_THROWS_WITH_AS(torch::jit::load(folder + "net_external.pte"), doctest::Contains(".ptd"),
                       c10::Error);
}
