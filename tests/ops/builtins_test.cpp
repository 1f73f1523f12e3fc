// TorchScript's built-ins. tests/oracle compares them with PyTorch; most cases here are those in
// which it crashes or is wrong, and their expected values follow from arithmetic or from Python.

#include <cmath>
#include <limits>

#include "core/budget.h"
#include "core/generator.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;
using Limits = std::numeric_limits<int64_t>;

std::string shown(const std::string& name, std::vector<Value> arguments) {
  return call(name, std::move(arguments)).repr();
}

TEST_CASE("int arithmetic wraps around") {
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

TEST_CASE("int division is defined at its edges") {
  for (const char* name : {"floordiv", "remainder", "divmod", "__round_to_zero_floordiv"}) {
    CHECK_ERROR(call(std::string("aten::") + name + ".int", {1, 0}), "division by 0");
  }
  CHECK(call("aten::floordiv.int", {Limits::min(), -1}).as_int() == Limits::min());
  CHECK(call("aten::remainder.int", {Limits::min(), -1}).as_int() == 0);
  CHECK(call("aten::remainder.int", {5, Limits::max()}).as_int() == 5);
  CHECK(call("aten::remainder.int", {-5, Limits::max()}).as_int() == Limits::max() - 5);
  CHECK(call("aten::gcd.int", {Limits::min(), 12}).as_int() == 4);
  CHECK(call("aten::factorial.int", {Limits::max()}).as_int() == 0);
  CHECK(call("aten::__range_length", {Limits::min(), Limits::max(), 4}).as_int() == 1LL << 62);
}

TEST_CASE("an int keeps all of its 64 bits") {
  constexpr int64_t kLarge = (1LL << 53) + 1;
  for (const char* name :
       {"aten::floor.int", "aten::ceil.Scalar", "aten::Int.Scalar", "prim::abs.Scalar"}) {
    CHECK(call(name, {kLarge}).as_int() == kLarge);
  }
  CHECK(call("aten::sum.int", {ints({kLarge, 1})}).as_int() == kLarge + 1);
  CHECK(call("aten::Complex.int_int", {1LL << 40, 0}).as_complex() == 0x1p40);
  CHECK(call("aten::ldexp", {1.0, Limits::min()}).as_float() == 0);
  CHECK_ERROR(call("aten::floor.float", {0x1p63}), "Cannot convert float");
}

TEST_CASE("operators that PyTorch's lite interpreter breaks on do what their names say") {
  const Value pairs =
      Value::list({TypeKind::Tuple, {TypeKind::Str, TypeKind::Int}},
                  {Value::tuple({"a", 1}), Value::tuple({"b", 2}), Value::tuple({"a", 3})});
  CHECK(shown("aten::dict.str", {pairs}) == "{'a': 3, 'b': 2}");
  CHECK(call("aten::dict.str", {pairs}).type().str() == "Dict[str, int]");
  CHECK(call("aten::device.with_index", {"cuda", 1}).as_device() == "cuda:1");
  CHECK(call("aten::isnan.float", {std::nan("")}).as_bool());
  CHECK_FALSE(call("aten::isnan.float", {HUGE_VAL}).as_bool());
  CHECK(call("aten::isinf.float", {-HUGE_VAL}).as_bool());
  const Value z = std::complex(1.0, 2.0);
  CHECK(shown("aten::sum.complex", {Value::list(TypeKind::Complex, {z, z})}) == "(2+4j)");
  const Value list = ints({1, 2});
  CHECK(shown("aten::add_.t", {list, list}) == "[1, 2, 1, 2]");
  CHECK(shown("aten::mul.left_t", {list, -1}) == "[]");
  CHECK(shown("aten::center", {"a", -1}) == "'a'");
}

TEST_CASE("an empty pattern is found between characters") {
  CHECK(call("aten::count", {"abc", ""}).as_int() == 4);
  CHECK(call("aten::replace", {"aé", "", "-"}).as_str() == "-a-é-");
  CHECK(call("aten::replace", {"abc", "", "-", 2}).as_str() == "-a-bc");
  CHECK_ERROR(call("aten::rsplit", {"abc", ""}), "empty separator");
}

TEST_CASE("splitting and stripping leave characters whole") {
  CHECK(shown("aten::split.str", {"voilà Å\u2029x\u0085y"}) == "['voilà', 'Å', 'x', 'y']");
  CHECK(shown("aten::splitlines", {"“è”\u2028…"}) == "['“è”', '…']");
  CHECK(call("aten::strip", {"“…”", "“”"}).as_str() == "…");
  CHECK(call("aten::chr", {0x3B1}).as_str() == "α");
  CHECK(call("aten::chr", {0x8A9E}).as_str() == "語");
  CHECK(call("aten::chr", {0x1D11E}).as_str() == "𝄞");
}

TEST_CASE("a search that would be quadratic finishes") {
  const std::string run(1 << 20, 'a');
  const Value text = run + run + run;
  for (const char* name : {"aten::find", "aten::rfind"}) {
    CHECK(call(name, {text, run + 'b' + run}).as_int() == -1);
  }
  CHECK(call("aten::rfind", {"xb" + run, "b"}).as_int() == 1);
}

TEST_CASE("sorting is stable and counts NaN as the largest number") {
  const Value list = Value::list(TypeKind::Float, {0.0, std::nan(""), -0.0, 1.0, -1.0});
  CHECK(shown("aten::sorted.float", {list}) == "[-1.0, 0.0, -0.0, 1.0, nan]");
  call("aten::sort.float", {list, true});
  CHECK(list.repr() == "[nan, 1.0, 0.0, -0.0, -1.0]");
}

TEST_CASE("a sort that fails leaves the list as it was") {
  const Value list = Value::list(TypeKind::Any, {2, 1, "a"});
  CHECK_ERROR(call("aten::sort.any", {list}), "expected a str");
  CHECK(list.repr() == "[2, 1, 'a']");
}

TEST_CASE("a result past the size limit is refused") {
  for (const int64_t size : {int64_t{1} << 27, (int64_t{1} << 32) + 2, Limits::max()}) {
    CHECK_ERROR(call("aten::mul.left_t", {ints({1, 2, 3, 4}), size}), "at most 16777216 items");
    CHECK_ERROR(call("prim::rangelist", {size}), "at most 16777216 items");
    CHECK_ERROR(call("aten::ljust", {"", size}), "at most 67108864 bytes");
    CHECK_ERROR(call("aten::expandtabs", {"a\t", size}), "at most 67108864 bytes");
  }
  CHECK_ERROR(call("aten::str", {counting({1}).view_with({PTRDIFF_MAX}, {0}, 0)}),
              "at most 67108864");
  CHECK(shown("aten::mul.left_t", {ints({}), Limits::max()}) == "[]");
  CHECK_ERROR(call("aten::mul.left_t", {ints(std::vector<int64_t>(256)), 1 << 24}), "at most");
}

TEST_CASE("a position or a hash keeps all its 64 bits") {
  constexpr int64_t kWrapsToOne = (int64_t{1} << 32) + 1;
  CHECK(call("aten::find", {"abc", "b", kWrapsToOne}).as_int() == -1);
  CHECK(call("aten::find", {"abc", "c", 0, kWrapsToOne}).as_int() == 2);
  CHECK(call("aten::count", {"aaa", "a", 0, kWrapsToOne}).as_int() == 3);
  CHECK(call("aten::endswith", {"abc", "c", 0, kWrapsToOne}).as_bool());
  CHECK(shown("aten::slice.t", {ints({1, 2, 3}), 0, 3, kWrapsToOne}) == "[1]");
  CHECK(call("aten::hash.generic", {kWrapsToOne}).as_int() == kWrapsToOne);
  CHECK(call("aten::hash.generic", {-2}).as_int() == -2);
}

TEST_CASE("tuples that are deep, or that unfold exponentially, are refused") {
  Value deep = 0;
  Value wide = 0;
  for (int i = 0; i < 1000; ++i) deep = Value::tuple({deep});
  for (int i = 0; i < 64; ++i) wide = Value::tuple({wide, wide});
  for (const Value& tuple : {deep, wide}) {
    CHECK_ERROR(call("aten::hash.generic", {tuple}), "cannot hash");
    CHECK_ERROR(call("aten::sorted.any", {Value::list(TypeKind::Any, {tuple, tuple})}),
                "cannot compare");
  }
}

TEST_CASE("manual_seed restarts the Module's generator") {
  Generator generator(1);
  Context context({.generator = &generator});
  call(context, "aten::manual_seed", {5489});
  CHECK(generator.next32() == 3499211612U);  // The first output of the reference MT19937.
}

TEST_CASE("id tells containers apart") {
  const Value list = ints({1});
  CHECK(call("prim::id", {list}).as_int() == call("prim::id", {list}).as_int());
  CHECK(call("prim::id", {list}).as_int() != call("prim::id", {ints({1})}).as_int());
  CHECK(call("prim::id", {Value()}).as_int() == 0);
}

TEST_CASE("comparing long strings or tensors in a list looks at the time") {
  const Value words = Value::list(TypeKind::Str, {std::string(1000, 'a')});
  const Value tensors = Value::list(TypeKind::Tensor, {floats({1})});
  const Value word = words.as_list()[0];
  const Value tuples = Value::list(TypeKind::Any, {Value::tuple({word}), Value::tuple({word})});
  const litevm::Limits limits{.time = 0};
  const Budget budget(limits);
  CHECK_ERROR(call("aten::count.str", {words, word}), "the time limit");
  CHECK_ERROR(call("aten::eq.Tensor_list", {tensors, tensors}), "the time limit");
  CHECK_ERROR(call("aten::sort.any", {tuples}), "the time limit");
}

}  // namespace
}  // namespace litevm
