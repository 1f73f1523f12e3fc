#include "bytecode/verifier.h"

#include "bytecode/assembly.h"
#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

TEST_CASE("the verifier names what is wrong with a function") {
  const std::pair<const char*, const char*> cases[] = {
      {"y = move x", "runs off the end"},
      {"return y", "may read register 2 before writing it"},
      {"jump_unless x -> end \n y = move 1 \n end: \n return y", "before writing it"},
      {"top: \n z = move y \n y = move x \n jump -> top", "before writing it"},
      {"return $7", "constant 7 is out of range"},
      {"y = aten::relu x, x \n return y", "aten::relu takes 1 argument(s), not 2"},
      {"y, z = aten::relu x \n return y", "aten::relu gives 1 result(s), not 2"},
      {"return x, x", "(return): cannot have 2 input(s)"},
      {"y = make_list<int> x \n return y", "cannot build a value of type int"},
      {"y = make_dict<Dict[int, int]> x \n return y", "a key has no value"},
      {"y = get_attr<-1> self \n return y", "index 4294967295 is out of range"},
      {"y = try_prepared<0> x -> end \n end: \n return x", "index 0 is out of range"},
      {"jump -> end \n end:", "outside the function"},
  };
  for (const auto& each : cases) {
    CHECK_ERROR(verify(assemble_top(std::string("method forward(x)\n") + each.first)), each.second);
  }
}

TEST_CASE("a listing assembles to the code that it came from") {
  const std::string listing = R"(method forward(r1, r2)
  r3 = get_attr<0> self
  r4 = make_list<List[Optional[int]]> -3, None
  r5 = make_tuple r4, 'it\'s # text', 2.5, True, [1, 2]
L3:
  r6 = aten::add.Tensor r1, $0, 1  # $0 = float32[2]
  jump_unless r2 -> L3
  r7, r8 = unpack r5!
  return r6
)";
  const Unit unit = assemble_top(listing, {}, {floats({1, 2})});
  verify(unit);
  CHECK(disassemble(unit, unit.functions[0]) == listing);
}

TEST_CASE("the assembler names a mistake") {
  CHECK_ERROR(assemble_top("method forward()\n fly"), "there is no instruction 'fly'");
  CHECK_ERROR(assemble_top("method forward()\n jump -> away"), "there is no label 'away'");
  CHECK_ERROR(assemble_top("method forward(x)\n y = aten::add.Tensor x"), "without 'other'");
}

TEST_CASE("a missing operator blocks loading only if a method cannot return without it") {
  const auto source = R"(
    method forward(x, rare)
      training = get_attr<0> self
      jump_unless training -> eval
      y = absent::train x
      z = absent::also y
    eval:
      jump_unless rare -> done
      w = absent::rare x
    done:
      return x)";
  for (const bool optimize : kOptimizerOffAndOn) {
    CHECK_ERROR(
        Assembled(optimize, source, {true}),
        "needs 3 operator(s) that this build lacks: absent::also, absent::rare, absent::train");
    Assembled model(optimize, source, {false});
    CHECK(model.forward({1, false}).as_int() == 1);
    CHECK_ERROR(model.forward({1, true}), "absent::rare: this operator is not in this build");
  }
}

TEST_CASE("a path that raises does not excuse a missing operator") {
  CHECK_ERROR(Assembled(true, R"(
    method forward(x)
      jump_unless x -> fine
      raise 'no', None
    fine:
      y = absent::needed x
      return y)"),
              "absent::needed");
}

TEST_CASE("values may stay alive across any number of statements that do not mention them") {
  constexpr int kCount = 7000;  // Its square is past the limit on live values.
  std::string source = "method forward(flag)\n total = move 0\n";
  for (int i = 0; i < kCount; ++i) source += text("v{} = make_list<List[bool]> flag\n", i);
  for (int i = 0; i < kCount; ++i) {
    source += text(
        "jump_unless flag -> skip{0}\n n{0} = aten::len.t v{0}\n"
        "total = aten::add.int total, n{0}\n skip{0}:\n",
        i);
  }
  Assembled model(false, source + "return total");
  CHECK(model.forward({true}).as_int() == kCount);
  CHECK(model.forward({false}).as_int() == 0);
}

TEST_CASE("so may values inside a branch or a loop") {
  constexpr int kCount = 7000;
  std::string values = "method forward(flag, trips)\n total = move 0\n trip = move 0\n";
  std::string statements;
  for (int i = 0; i < kCount; ++i) {
    values += text("v{} = make_list<List[bool]> flag\n", i);
    statements += text(
        "jump_unless flag -> skip{0}\n n{0} = aten::len.t v{0}\n"
        "total = aten::add.int total, n{0}\n skip{0}:\n",
        i);
  }
  Assembled branch(false,
                   values + "jump_unless flag -> done\n" + statements + "done:\n return total");
  CHECK(branch.forward({true, 0}).as_int() == kCount);
  CHECK(branch.forward({false, 0}).as_int() == 0);

  Assembled loop(false, values + "again:\n next = loop trip, trips, True -> done\n" + statements +
                            "trip = move next\n jump -> again\n done:\n return total");
  CHECK(loop.forward({true, 2}).as_int() == 2 * kCount);
}

TEST_CASE("a value that passes through statements must still be written on every path") {
  constexpr auto kSource = R"(
    method forward(flag, count)
      kept = move count
      {}
      kept = aten::add.int kept, 1
      late = move kept
    first:
      trip = move 0
    again:
      next = loop trip, count, True -> done
      trip = move next
      jump -> again
    done:
      copy = move trip
      jump_unless flag -> last
      copy = move 0
    last:
      all = make_tuple late, copy, count
      return all)";
  CHECK_ERROR(Assembled(false, text(kSource, "jump_unless flag -> first")), "before writing it");
  for (const bool optimize : kOptimizerOffAndOn)
    CHECK(Assembled(optimize, text(kSource, "")).forward({false, 3}).repr() == "(4, 3, 3)");
}
