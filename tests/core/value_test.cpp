// Values and their types.

#include "core/budget.h"
#include "core/value_walk.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;

TEST_CASE("a value is read only as its own kind") {
  CHECK(Value(3).as_int() == 3);
  CHECK(Value("text").as_str() == "text");
  CHECK(Value(Tensor()).is_none());
  CHECK_ERROR(Value(3).as_float(), "expected a float, got int");
  CHECK_ERROR(ints({1}).as_tensor(), "expected a Tensor, got List[int]");
}

TEST_CASE("copies of a value name one list, and a value may be replaced by its own item") {
  Value list = Value::list(TypeKind::Str);
  Value(list).as_list().items().emplace_back("kept");
  REQUIRE(list.as_list().size() == 1);
  list = list.as_list()[0];
  CHECK(list.as_str() == "kept");
}

TEST_CASE("repr shows values as Python does") {
  const Value value = Value::tuple(
      {Value(), true, 2.0, "it's\n", ints({1, 2}), Value::tuple({1}), counting({2, 3})});
  CHECK(value.repr() == R"((None, True, 2.0, 'it\'s\n', [1, 2], (1,), float32[2, 3]))");
}

TEST_CASE("a dict keeps the order in which its keys were first set") {
  const Value value = Value::dict(TypeKind::Str, TypeKind::Int);
  Dict& dict = value.as_dict();
  for (const char* key : {"z", "a", "m"}) dict.set(key, 1);
  dict.set("z", 2);
  CHECK(dict.erase("a"));
  CHECK_FALSE(dict.erase("a"));
  CHECK(dict.find("a") == nullptr);
  dict.set("a", 3);
  CHECK(value.repr() == "{'z': 2, 'm': 1, 'a': 3}");
  CHECK_ERROR(dict.set(ints({}), 1), "cannot be a dict key");
  CHECK(dict.size() == 3);
}

TEST_CASE("a list nested a million deep is walked, shown and freed without recursion") {
  const Value innermost = Value::list(TypeKind::Any);
  Value nested = innermost;
  for (int depth = 0; depth < 1'000'000; ++depth) nested = Value::list(TypeKind::Any, {nested});
  int visits = 0;
  walk(nested, Objects::Skip, [&](const Value&) { ++visits; });
  CHECK(visits == 1'000'001);
  CHECK(nested.repr().find("...") != std::string::npos);

  nested.reset();
  CHECK(innermost.as_list().has_one_owner());
}

TEST_CASE("a list that holds itself is visited once") {
  const Value list = Value::list(TypeKind::Any);
  list.as_list().items().push_back(list);
  int visits = 0;
  walk(list, Objects::Skip, [&](const Value&) { ++visits; });
  CHECK(visits == 1);
  list.as_list().items().clear();
}

TEST_CASE("a type prints as the annotation it was read from") {
  for (const std::string annotation : {"Tensor", "Dict[str, List[Optional[int]]]", "Tuple[()]",
                                       "Union[int, str]", "__torch__.models.Net"}) {
    CHECK(Type::parse(annotation).str() == annotation);
  }
  const Type point = Type::parse("__torch__.Point[NamedTuple, [[x, int],[y, float]]]");
  REQUIRE(point.field_names().size() == 2);
  CHECK(point.field_names()[1] == "y");
  CHECK(point.arguments()[1].kind() == TypeKind::Float);
}

TEST_CASE("checking a type stops at the time limit, though shared items unfold without end") {
  Value value = 1;
  Type type = TypeKind::Int;
  for (int level = 0; level < 60; ++level) {
    value = Value::list(type, {value, value});
    type = Type(TypeKind::List, {type});
  }
  const Limits limits{.time = 0.01};
  const Budget budget(limits);
  CHECK_ERROR(type.accepts(value), "the time limit was reached");
}

TEST_CASE("the type of a tuple that repeats a long tuple is held to the limit on memory") {
  const Value row = Value::tuple(std::vector<Value>(10'000, 1));
  const Value rows = Value::tuple(std::vector<Value>(100, row));
  const Limits limits{.memory = 1'000'000};
  const Budget budget(limits);
  CHECK_ERROR(rows.type(), "memory limit");
}

TEST_CASE("an empty dict has no oldest entry") {
  const Value dict = Value::dict(TypeKind::Int, TypeKind::Int);
  CHECK_ERROR(dict.as_dict().front(), "the dict is empty");
}

TEST_CASE("a malformed annotation is refused") {
  CHECK_ERROR(Type::parse("List[int"), "expected ','");
  CHECK_ERROR(Type::parse("Dict[str]"), "cannot have 1 argument");
  CHECK_ERROR(Type::parse("int int"), "the end of the type");
  std::string deep;
  for (int depth = 0; depth < 1000; ++depth) deep += "List[";
  CHECK_ERROR(Type::parse(deep), "levels of nesting");
}

TEST_CASE("a type accepts a value only if everything inside it fits") {
  CHECK(Type::parse("List[int]").accepts(ints({1, 2})));
  CHECK_FALSE(Type::parse("List[float]").accepts(ints({1, 2})));
  CHECK(Type::parse("Optional[Tensor]").accepts(Value()));
  CHECK(Type::parse("Union[int, str]").accepts("text"));
  CHECK_FALSE(Type::parse("int").accepts(true));
  CHECK(Type::parse("Tuple[int, str]").accepts(Value::tuple({1, "a"})));
  CHECK_FALSE(Type::parse("Tuple[int, str]").accepts(Value::tuple({1})));
}

}  // namespace
}  // namespace litevm
