#include "vm/interpreter.h"

#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

TEST_CASE("a loop runs until its limit or its condition ends it") {
  const auto source = R"(
    method forward(limit, most)
      trip = move 0
      total = move 0
    again:
      small = aten::lt.int total, most
      next = loop trip, limit, small -> done
      total = aten::add.int total, trip
      trip = move next
      jump -> again
    done:
      return total)";
  for (const bool optimize : kOptimizerOffAndOn) {
    Assembled model(optimize, source);
    CHECK(model.forward({5, 100}).as_int() == 0 + 1 + 2 + 3 + 4);
    CHECK(model.forward({100, 5}).as_int() == 0 + 1 + 2 + 3);
    CHECK(model.forward({0, 5}).as_int() == 0);
  }
}

TEST_CASE("containers are built and taken apart") {
  Assembled model(false, R"(
    method forward(key, index)
      table = make_dict<Dict[str, int]> 'a', 1, 'b', 2
      found = get_item table, key
      all = make_tuple 0, found, 5
      tail = slice_tuple all, 1, 2
      first, second = unpack tail
      chosen = get_item all, index
      is_int = is_instance<int> chosen
      result = make_tuple first, second, chosen, is_int
      return result)");
  CHECK(model.forward({"b", -1}).repr() == "(2, 5, 5, True)");
  CHECK_ERROR(model.forward({"c", 0}), "KeyError: c");
  CHECK_ERROR(model.forward({"a", 3}), "index out of range");
}

TEST_CASE("a raise carries its message and class, and the model can be called again") {
  Assembled model(true, R"(
    method forward(fails)
      jump_unless fails -> fine
      raise 'bad input', 'builtins.ValueError'
    fine:
      return 1)");
  try {
    model.forward({true});
    FAIL("nothing was raised");
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::Script);
    CHECK(error.message() == "bad input");
    CHECK(error.site().raised_class == "builtins.ValueError");
    CHECK(error.site().method == "forward");
  }
  CHECK(model.forward({false}).as_int() == 1);
}

TEST_CASE("an interface call runs the method of the object's own class, to a limited depth") {
  const auto source = R"(
    method forward(n)
      child = get_attr<0> self
      result = call_method 'count', child, n
      return result
    function __torch__.Child.count(n)
      more = aten::gt.int n, 0
      jump_unless more -> bottom
      less = aten::sub.int n, 1
      below = call_method 'count', self, less
      total = aten::add.int below, 2
      return total
    bottom:
      base = get_attr<0> self
      return base)";
  for (const bool optimize : kOptimizerOffAndOn) {
    Assembled model(optimize, source, {object_with("__torch__.Child", {7})});
    CHECK(model.forward({500}).as_int() == 1007);
    CHECK_ERROR(model.forward({5000}), "calls are nested more than 1000 deep");
  }
}

TEST_CASE("a value of the wrong kind is an error that quotes the call") {
  Assembled model(true, "method forward(x)\n y = aten::relu x\n return y");
  CHECK_ERROR(model.forward({"text"}), "aten::relu: expected a Tensor, got str");
  CHECK_ERROR(model.forward({"text"}), "aten::relu('text')");
}

TEST_CASE("an endless loop stops at the deadline") {
  const Unit unit = assemble_top("method forward()\n again:\n jump -> again");
  Context context({.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(5)});
  CHECK_ERROR(Interpreter(unit, unit.constants).run(context, unit.functions[0], {unit.root}),
              "time limit");
}

TEST_CASE("an object that a model returned cannot be passed to a model") {
  Assembled model(true, "method forward(x)\n return self");
  CHECK_ERROR(model.forward({Value::tuple({model.forward({1})})}), "cannot take a module");
}
