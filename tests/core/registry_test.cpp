// Schemas, and the forms that derive from a row.

#include "core/registry.h"

#include "core/copy.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;
using Floats = std::vector<float>;

Tensor constant(Context& context, const Tensor& /*self*/, const Dims& size, double value) {
  Tensor result = context.empty(size, DType::Float32);
  fill(context, result, value);
  return result;
}

Tensor transposed(const Tensor& self) {
  return self.view_with(self.shape(), {self.stride(1), self.stride(0)}, 0);
}

constexpr std::array kRows{
    op<constant>("test::constant.size(Tensor self, int[] size, float value) -> Tensor")
        .in_place()
        .out("size_out"),
    op<transposed>("test::__flip__(Tensor self) -> Tensor").in_place(),
};
constexpr OpTable kTable{kRows};
const Registry registry(std::array{&kTable});

Tensor invoke(const std::string& name, const std::vector<Value>& arguments) {
  std::vector<const Value*> pointers;
  for (const Value& argument : arguments) pointers.push_back(&argument);
  Context context;
  Value result;
  registry.find(name)->invoke(context, Arguments(pointers), &result);
  return result.as_tensor();
}

TEST_CASE("a schema gives types, defaults and alias facts") {
  const Schema schema = Schema::parse(
      "aten::f.out(Tensor(a) self, int[2] stride=1, float eps=0, str mode=\"a,b\", *, "
      "ScalarType? dtype=long, Tensor(b!) out) -> (Tensor(b!), int[] sizes)");
  CHECK(schema.full_name() == "aten::f.out");
  REQUIRE(schema.arguments.size() == 6);
  CHECK(schema.arguments[0].may_alias);
  CHECK_FALSE(schema.arguments[0].is_written);
  CHECK(schema.arguments[1].default_value->repr() == "[1, 1]");
  CHECK(schema.arguments[2].default_value->is_float());
  CHECK(schema.arguments[3].default_value->as_str() == "a,b");
  CHECK(schema.arguments[4].type.str() == "Optional[int]");
  CHECK(schema.arguments[4].default_value->as_int() == static_cast<int>(DType::Int64));
  CHECK(schema.arguments[5].is_out());
  REQUIRE(schema.results.size() == 2);
  CHECK(schema.results[1].type.str() == "List[int]");

  CHECK(Schema::parse("aten::format(str self, ...) -> str").is_variadic);
  CHECK_ERROR(Schema::parse("aten::f(Tensor self)"), "expected '->'");
}

TEST_CASE("a row is listed under PyTorch's names for each of its forms") {
  CHECK(registry.names() ==
        std::vector<std::string>{"test::__flip__", "test::__iflip__", "test::constant.size",
                                 "test::constant.size_out", "test::constant_.size"});
  CHECK(registry.find("test::constant") == nullptr);
  CHECK(registry.find("test::constant_.size")->schema().arguments.front().is_written);
  CHECK(registry.find("test::constant.size_out")->schema().arguments.back().is_out());
  CHECK_ERROR(Registry(std::array{&kTable, &kTable}), "declared twice");
}

TEST_CASE("an in-place form stores into its first argument, if the shape and dtype allow") {
  const Tensor self = counting({2});
  CHECK(invoke("test::constant_.size", {self, ints({2}), 5.0}).is(self));
  CHECK(self.to_vector<float>() == Floats{5, 5});
  CHECK_ERROR(invoke("test::constant_.size", {self, ints({1}), 5.0}), "doesn't match");
  CHECK_ERROR(invoke("test::constant_.size", {self.to(DType::Int64), ints({2}), 5.0}),
              "float32 can't be cast to the desired output type int64");
}

TEST_CASE("an in-place form copes with a result that is a view of its argument") {
  CHECK(invoke("test::__iflip__", {counting({2, 2})}).to_vector<float>() == Floats{0, 2, 1, 3});
}

TEST_CASE("an out form resizes its destination and keeps that dtype") {
  const Tensor out = Tensor::empty({0}, DType::Float64);
  CHECK(invoke("test::constant.size_out", {counting({1}), ints({1, 2}), 5.0, out}).is(out));
  CHECK(out.dtype() == DType::Float64);
  CHECK(out.shape() == IntSpan{1, 2});
  CHECK(out.to_vector<float>() == Floats{5, 5});
}

}  // namespace
}  // namespace litevm
