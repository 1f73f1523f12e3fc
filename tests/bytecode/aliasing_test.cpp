#include "bytecode/passes/mutation.h"
#include "runtime/state_copier.h"
#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

using Floats = std::vector<float>;

TEST_CASE("`is` tells a fresh list from the one that the last call made") {
  Assembled model(true, R"(
    method forward()
      fresh = make_list<List[int]> 1
      last = get_attr<0> self
      set_attr<0> self, fresh
      same = aten::__is__ fresh, last
      return same)",
                  {Value()});
  for (int call = 0; call < 2; ++call) CHECK_FALSE(model.forward().as_bool());
}

TEST_CASE("a fresh tensor is not a key of the dict that the last call made") {
  Assembled model(true, R"(
    method forward(looks)
      fresh = aten::neg $0
      jump_unless looks -> store
      last = get_attr<0> self
      found = get_item last, fresh
    store:
      table = make_dict<Dict[Tensor, int]> fresh, 1
      set_attr<0> self, table
      return None)",
                  {Value()}, {floats({1})});
  model.forward({false});
  CHECK_ERROR(model.forward({true}), "KeyError");
}

TEST_CASE("a weight that only __getstate__ writes is copied for each instance") {
  const Tensor weight = floats({1});
  Assembled model(true, R"(
    method forward()
      weight = get_attr<0> self
      negated = aten::neg weight
      copy = aten::neg negated
      return copy
    method __getstate__()
      weight = get_attr<0> self
      changed = aten::add_.Scalar weight, 1
      return None)",
                  {weight});
  model.run("__getstate__");
  CHECK(values_of(model.forward()) == Floats{2});
  CHECK(values_of(weight) == Floats{1});
}

TEST_CASE("a container is stable only if nothing at any depth inside it is written") {
  const Tensor written = floats({1, 2});
  const Value inner = Value::tuple({written.view_with({1}, {1}, 1)});
  const Value outer = Value::list(TypeKind::Any, {Value::list(TypeKind::Any, {inner})});
  const Value apart = Value::list(TypeKind::Any, {Value::tuple({floats({3})})});
  const Value with_object = Value::tuple({Value::tuple({object_with("__torch__.Cell", {})})});
  const Unit unit = assemble_top("", {outer, apart}, {with_object});
  const MutableState state(unit, std::vector<Value>{written});
  CHECK_FALSE(state.is_stable(inner));
  CHECK_FALSE(state.is_stable(outer));
  CHECK_FALSE(state.is_stable(with_object));
  CHECK(state.is_stable(apart));
}

TEST_CASE("the copy of a tuple that holds itself through a list is one tuple") {
  const Value list = Value::list(TypeKind::Any);
  const Value tuple = Value::tuple({list});
  list.as_list().items().push_back(tuple);
  const Context context;
  const Value copy = StateCopier(context, MutableState::everything()).copy(tuple);
  List& copied_list = copy.as_tuple()[0].as_list();
  CHECK(&copied_list != &list.as_list());
  CHECK(&copied_list[0].as_tuple() == &copy.as_tuple());
  for (List* cycle : {&copied_list, &list.as_list()}) cycle->items().clear();
}

TEST_CASE("isinstance judges a list inside a tuple by its declared type") {
  Assembled model(true, R"(
    method forward(x)
      fits = is_instance<Tuple[List[str]]> x
      return fits)");
  CHECK(model.forward({Value::tuple({Value::list(TypeKind::Str)})}).as_bool());
  CHECK_FALSE(model.forward({Value::tuple({Value::list(TypeKind::Int)})}).as_bool());
}

TEST_CASE("what is put into a frozen list can be changed by whoever reads that list") {
  const Tensor weight = floats({1});
  Assembled model(true, R"(
    method forward()
      list = get_attr<0> self
      fresh = aten::neg $0
      same = aten::append.t list, fresh
      also = aten::append.t list, $1
      return None
    method bump(index)
      list = get_attr<0> self
      item = aten::__getitem__.t list, index
      changed = aten::add_.Scalar item, 10
      return changed)",
                  {Value::list(TypeKind::Tensor)}, {floats({1}), weight});
  for (int call = 0; call < 2; ++call) model.forward();
  CHECK(values_of(model.run("bump", {0})) == Floats{9});
  CHECK(values_of(model.run("bump", {2})) == Floats{9});
  CHECK(values_of(model.run("bump", {1})) == Floats{11});
  CHECK(values_of(weight) == Floats{1});
}
