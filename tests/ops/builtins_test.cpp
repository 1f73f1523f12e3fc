// TorchScript's built-ins. Expected text is what PyTorch 2.10 prints.

#include <limits>

#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;

TEST_CASE("int arithmetic wraps around") {
  using Limits = std::numeric_limits<int64_t>;
  CHECK(call("aten::add.int", {Limits::max(), 1}).as_int() == Limits::min());
  CHECK(call("aten::sub.int", {Limits::min(), 1}).as_int() == Limits::max());
  CHECK(call("aten::mul.int", {Limits::max(), 2}).as_int() == -2);
}

TEST_CASE("each int comparison tells less, equal and greater apart") {
  for (const auto& [name, expected] :
       {std::pair("eq", "010"), std::pair("ne", "101"), std::pair("lt", "100"),
        std::pair("le", "110"), std::pair("gt", "001"), std::pair("ge", "011")}) {
    std::string answers;
    for (const int a : {-1, 0, 1}) {
      answers += call(std::string("aten::") + name + ".int", {a, 0}).as_bool() ? '1' : '0';
    }
    CHECK(answers == expected);
  }
  CHECK(call("aten::__not__", {false}).as_bool());
}

TEST_CASE("a list grows in place and is indexed from either end") {
  const Value list = ints({5});
  CHECK(call("aten::__is__", {call("aten::append.t", {list, 6}), list}).as_bool());
  CHECK(call("aten::len.t", {list}).as_int() == 2);
  CHECK(call("aten::__getitem__.t", {list, -2}).as_int() == 5);
  CHECK_ERROR(call("aten::__getitem__.t", {list, 2}), "list index out of range");
  CHECK_ERROR(call("aten::__getitem__.t", {list, -3}), "list index out of range");
}

TEST_CASE("`is` compares numbers by value and everything else by identity") {
  const Tensor tensor = counting({1});
  CHECK(call("aten::__is__", {Value(), Value()}).as_bool());
  CHECK(call("aten::__is__", {7, 7}).as_bool());
  CHECK(call("aten::__is__", {tensor, call("prim::unchecked_cast", {tensor})}).as_bool());
  CHECK(call("aten::__isnot__", {tensor, Value()}).as_bool());
  CHECK(call("aten::__isnot__", {ints({1}), ints({1})}).as_bool());
}

TEST_CASE("format prints values as TorchScript does") {
  CHECK(call("aten::format", {"{} {} {} { }", 2.0, 0.1, ints({1, 2}), "spare"}).as_str() ==
        "2. 0.10000000000000001 [1, 2] { }");
  CHECK(call("aten::format", {"{}{}", "{}", Value::tuple({"a", true, Value()})}).as_str() ==
        "{}(a, True, None)");
  CHECK_ERROR(call("aten::format", {"{} {}", 1}), "Too few arguments");
}

TEST_CASE("formatting a list that holds itself is an error") {
  const Value list = Value::list(TypeKind::Any);
  list.as_list().items().push_back(list);
  CHECK_ERROR(call("aten::format", {"{}", list}), "nested over 200 deep");
  list.as_list().items().clear();
}

}  // namespace
}  // namespace litevm
