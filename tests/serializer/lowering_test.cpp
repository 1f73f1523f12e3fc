#include "serializer/lowering.h"

#include "ops/builtin.h"
#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

using S = StackOpcode;

namespace {

Value run(StackFunction function, std::vector<Value> arguments, bool optimize = true) {
  function.name = "__torch__.Top.forward";
  function.register_count = 16;
  const ModelFile file{.bytecode_version = 8,
                       .operator_version = 10,
                       .functions = {std::move(function)},
                       .root = object_with("__torch__.Top", {})};
  const Executable executable =
      compile(lower(file, builtin_registry()), {}, {.optimize = optimize});
  return Instance(executable, {.threads = 1})
      .run(executable.unit.functions[0], std::move(arguments));
}

}  // namespace

TEST_CASE("a value under an `if` stays on the stack while the branches push another") {
  // return x - (1 if flag else 2)
  const StackFunction function{.code = {{S::StoreN, 1, 3},
                                        {S::Move, 2, 0},
                                        {S::Move, 3, 0},
                                        {S::JumpIfFalse, 3, 0},
                                        {S::LoadConstant, 0, 0},
                                        {S::Jump, 2, 0},
                                        {S::LoadConstant, 1, 0},
                                        {S::Op, 0, 0},
                                        {S::Return, 0, 0}},
                               .operators = {{"aten::sub", "int", 2}},
                               .constants = {1, 2}};
  CHECK(run(function, {10, true}).as_int() == 9);
  CHECK(run(function, {10, false}).as_int() == 8);
}

TEST_CASE("values carried round a loop change places all at once") {
  // a, b = 1, 2; for _ in range(n): a, b = b, a; return a, b
  const StackFunction function{.code = {{S::StoreN, 1, 2},
                                        {S::LoadConstant, 0, 0},
                                        {S::Move, 2, 0},
                                        {S::LoadConstant, 3, 0},
                                        {S::LoadConstant, 1, 0},
                                        {S::LoadConstant, 2, 0},
                                        {S::Loop, 6, 4},
                                        {S::StoreN, 3, 3},
                                        {S::LoadConstant, 3, 0},
                                        {S::Move, 5, 0},
                                        {S::Move, 4, 0},
                                        {S::Jump, -5, 0},
                                        {S::TupleConstruct, 2, 0},
                                        {S::Return, 0, 0}},
                               .constants = {0, 1, 2, true}};
  for (const bool optimize : kOptimizerOffAndOn) {
    CHECK(run(function, {0}, optimize).repr() == "(1, 2)");
    CHECK(run(function, {3}, optimize).repr() == "(2, 1)");
    CHECK(run(function, {4}, optimize).repr() == "(1, 2)");
  }
}

TEST_CASE("omitted defaults go in beneath an out argument") {
  const StackFunction function{.code = {{S::StoreN, 1, 3},
                                        {S::Load, 2, 0},
                                        {S::Load, 2, 0},
                                        {S::Load, 3, 0},
                                        {S::Op, 0, 0},
                                        {S::Return, 0, 0}},
                               .operators = {{"aten::add", "out", 3}}};
  const Tensor out = floats({0, 0});
  run(function, {floats({1, 2}), out});
  CHECK(values_of(out) == std::vector<float>{2, 4});
}

TEST_CASE("missing operators are all named, whether or not the file says how to call them") {
  for (const int32_t specified : {1, -1}) {
    const StackFunction function{
        .code =
            {{S::Store, 1, 0}, {S::Load, 1, 0}, {S::Op, 0, 0}, {S::Op, 1, 0}, {S::Return, 0, 0}},
        .operators = {{"absent::one", "", specified}, {"absent::two", "x", specified}}};
    CHECK_ERROR(run(function, {}), "absent::one, absent::two.x");
  }
}

TEST_CASE("malformed stack code is refused with the instruction and the cause") {
  const std::pair<std::vector<StackInstruction>, const char*> cases[] = {
      {{{S::Drop, 0, 0}, {S::Return, 0, 0}},
       "instruction 1: it takes 1 value(s) from a stack of 0"},
      {{{S::LoadConstant, 5, 0}}, "there is no constant 5"},
      {{{S::Op, -1, 0}}, "there is no operator -1"},
      {{{S::Store, 17, 0}}, "there is no register 17"},
      {{{S::Load, 3, 0}}, "register 3 is read before it is stored"},
      {{{S::Jump, INT32_MAX, 0}}, "jumps outside the function"},
      {{{S::TupleConstruct, -2, 0}}, "it takes -2 value(s)"},
      {{{S::ListUnpack, INT32_MAX, 0}}, "too many for a function of this length"},
      {{{S::Store, 1, 0}}, "runs off the end"},
      {{{S::LoadConstant, 0, 0}, {S::Jump, -1, 0}},
       "a loop starts with 1 values on the stack and repeats with 2"},
      {{{S::LoadConstant, 0, 0}, {S::JumpIfFalse, 2, 0}, {S::Drop, 0, 0}, {S::Return, 0, 0}},
       "paths meet with"},
  };
  for (const auto& each : cases)
    CHECK_ERROR(run({.code = each.first, .constants = {true}}, {}), each.second);
}

TEST_CASE("prim::RaiseException is read with and without a class name") {
  const StackInstruction message{S::LoadConstant, 0, 0};
  for (const int32_t specified : {1, -1}) {
    CHECK_ERROR(run({.code = {{S::Store, 1, 0}, message, {S::Op, 0, 0}},
                     .operators = {{"prim::RaiseException", "", specified}},
                     .constants = {"It failed."}},
                    {}),
                "It failed.");
  }
  for (const int32_t specified : {2, -1}) {
    CHECK_ERROR(run({.code = {{S::Store, 1, 0}, message, {S::LoadConstant, 1, 0}, {S::Op, 0, 0}},
                     .operators = {{"prim::RaiseException", "", specified}},
                     .constants = {"It failed.", "builtins.ValueError"}},
                    {}),
                "It failed.");
  }
}

TEST_CASE("a module that was lowered to a backend is refused by that backend's name") {
  CHECK_ERROR(
      run({.code = {{S::Return, 0, 0}}, .types = {"__torch__.torch.classes.__backends__.coreml"}},
          {}),
      "the backend 'coreml'");
}
