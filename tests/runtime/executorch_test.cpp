// Exported programs through the C++ API. tests/fixtures/pte/generate.py shows each model.

#include "tests/support/assembled.h"

namespace litevm::testing {
namespace {

using Floats = std::vector<float>;
using Names = std::vector<std::string>;

Source fixture(const std::string& name) {
  return Source::file(LITEVM_FIXTURES "/pte/" + name);
}

Module open(const std::string& name, const LoadOptions& options = {}) {
  return Module(Program::load(fixture(name), options), {.threads = 1});
}

Tensor times(const Tensor& x, double factor) {
  return call_operator("aten::mul.Scalar", {x, factor}).as_tensor();
}

Tensor times_into(const Tensor& x, double factor, const Tensor& out) {
  return call_operator("aten::copy_", {out, times(x, factor)}).as_tensor();
}

TEST_CASE("a program's methods may compute, or only give constants") {
  Module model = open("add.pte");
  const Tensor x = floats({1, 2, 3, 4}, {2, 2});
  CHECK(model.program().method("forward").str() ==
        "forward(input_0: Tensor, input_1: Tensor) -> Tensor");
  CHECK(values_of(model.forward({x, x})) == Floats{2, 4, 6, 8});
  CHECK(values_of(model.run_method("forward2", {x})) == Floats{2, 3, 4, 5});
  CHECK(model.run_method("get_int").as_int() == 42);
  CHECK(model.run_method("get_string").as_str() == "hello");
  CHECK(values_of(model.run_method("get_tensor")) == Floats{1, 2, 3});
  CHECK(model.program().operator_names() ==
        Names{"aten::add.out", "dim_order_ops::_to_dim_order_copy.out"});
}

TEST_CASE("a file can be described, and loaded a method at a time") {
  const ExecutorchFile file(fixture("add.pte"));
  const MethodInfo info = file.method_info("forward2");
  REQUIRE(info.inputs.size() == 1);
  const TensorInfo input = info.inputs[0].tensor.value();
  CHECK(input.sizes == std::vector<int64_t>{2, 2});
  CHECK(input.bytes == 16);
  CHECK(input.is_memory_planned);
  CHECK(!input.is_dynamic);
  CHECK(file.load({"forward2"}).methods().size() == 1);
  CHECK_ERROR(file.load({"backward"}), "Method 'backward' is not defined. The model has: forward");
  CHECK(ExecutorchFile(fixture("delegate.pte")).method_info("forward").backends ==
        Names{"backend_demo"});
  CHECK_ERROR(ExecutorchFile(fixture("net_external.ptd")), "it is a .ptd");
  CHECK_ERROR(ExecutorchFile(fixture("../c/worker.ptl")), "it is a .ptl");
}

TEST_CASE("an input is held to the dtype and the shape, or the bound, that it was exported for") {
  const Tensor square = counting({2, 2});
  Module fixed = open("add.pte");
  CHECK_ERROR(
      fixed.forward({square, counting({1, 2})}),
      "input 1 of forward has shape [1, 2], and the program was exported for exactly [2, 2]");
  CHECK_ERROR(fixed.forward({square.to(DType::Float64), square}),
              "input 0 of forward is a float64 tensor, and the program was exported for float32");

  Module bounded = open("dynamic.pte");
  for (const int64_t rows : {8, 1, 5})
    CHECK(bounded.forward({counting({rows, 3})}).as_tensor().shape() == IntSpan{3 * rows});
  CHECK_ERROR(bounded.forward({counting({9, 3})}),
              "input 0 of forward has shape [9, 3], which is outside its bound [8, 3]");
  CHECK_ERROR(bounded.forward({counting({3})}), "outside its bound [8, 3]");
}

TEST_CASE("each Module has buffers of its own, which start as the file says") {
  for (const bool optimize : kOptimizerOffAndOn) {
    const Tensor x = floats({1, 2});
    Module first = open("counter.pte", {.optimize = optimize});
    CHECK(values_of(first.forward({x})) == Floats{22, 44});
    CHECK(values_of(first.forward({x})) == Floats{24, 48});
    CHECK(values_of(Module(first.program()).forward({x})) == Floats{22, 44});
    CHECK(values_of(open("counter_unnamed.pte", {.optimize = optimize}).forward({x})) ==
          Floats{2, 4});
  }
}

TEST_CASE("methods that were exported to share a buffer do") {
  Module model = open("shared_state.pte");
  const Floats before = values_of(model.run_method("plus", {floats({0, 0})}));
  model.forward({floats({1, 2})});
  CHECK(values_of(model.run_method("plus", {floats({10, 10})})) ==
        Floats{before[0] + 11, before[1] + 12});
}

TEST_CASE("weights in a .ptd give what they do inside the program") {
  const Tensor image = random_floats({1, 3, 4, 4}, 1);
  const Source data = fixture("net_external.ptd");
  CHECK(values_of(open("net_external.pte", {.external_data = {data, data}}).forward({image})) ==
        values_of(open("net.pte").forward({image})));
  CHECK_ERROR(open("net_external.pte"), "in a .ptd file, and none was given");
  CHECK_ERROR(open("net_external.pte", {.external_data = {fixture("net_xnnpack_external.ptd")}}),
              "that no .ptd file given has");
  CHECK_ERROR(open("net_external.pte", {.external_data = {fixture("net.pte")}}), "not a .ptd");
  CHECK_ERROR(open("net_external.ptd"), "it is a .ptd");
  CHECK(!inspect(fixture("net_external.pte")).external_data.empty());
}

TEST_CASE("an error has the stack trace, if the file does") {
  for (const bool optimize : kOptimizerOffAndOn) {
    try {
      open("lookup.pte", {.optimize = optimize}).forward({floats({0, 3}).to(DType::Int64)});
      FAIL("there is no row 3");
    } catch (const Error& error) {
      REQUIRE(error.site().frames.size() >= 2);
      CHECK(error.site().frames[0].file == "lookup.py");
      CHECK(error.site().frames[0].line == 24);
      CHECK(std::string(error.what()).find("File \"lookup.py\", line 13") != std::string::npos);
    }
  }
}

TEST_CASE("an app's operator may be the out form that the file names, or a functional one") {
  const std::array operators{
      custom_operator<times>("app::scale(Tensor x, float factor) -> Tensor"),
      custom_operator<times_into>(
          "app::scale.out(Tensor x, float factor, *, Tensor(a!) out) -> Tensor(a!)")};
  for (const CustomOperator& each : operators)
    CHECK(values_of(open("custom.pte", {.operators = {each}}).forward({floats({1, 2})})) ==
          Floats{4, 7});
  CHECK_ERROR(open("custom.pte"), "lacks: app::scale.out");
}

TEST_CASE("a selection that has only the file's own operators runs it") {
  const Tensor image = random_floats({1, 3, 4, 4}, 1);
  Selection selection{inspect(fixture("net.pte")).operators};
  CHECK(open("net.pte", {.selection = selection}).forward({image}).as_tensor().shape() ==
        IntSpan{1, 3});
  selection.formats = {{"ptl-zip"}};
  CHECK_ERROR(open("net.pte", {.selection = selection}), "the format pte");
}

TEST_CASE("a program cannot be saved") {
  CHECK_ERROR(open("add.pte").save_to_buffer(), "litevm writes only .ptl files");
}

}  // namespace
}  // namespace litevm::testing
