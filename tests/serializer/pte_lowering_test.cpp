// What the memory plan and the five instructions mean, on programs that are written by hand.

#include "tests/serializer/pte_builder.h"
#include "tests/support/assembled.h"

namespace litevm::testing {
namespace {

using Floats = std::vector<float>;

constexpr auto kBool = static_cast<int8_t>(DType::Bool);
constexpr auto kInt64 = static_cast<int8_t>(DType::Int64);

void with_each_module(const Source& source, FunctionRef<void(Module&)> check) {
  for (const bool optimize : kOptimizerOffAndOn) {
    CAPTURE(optimize);
    Module module(Program::load(source, {.optimize = optimize}), {.threads = 1});
    check(module);
  }
}

TEST_CASE("a tensor that nothing writes is a view of what was last written in its place") {
  PteBuilder program;
  const int x = program.tensor({{2, 2}, 0});
  const int negated = program.tensor({{2, 2}, 16});
  const int first_view = program.tensor({{4}, 16});
  const int squares = program.tensor({{4}, 0});
  const int second_view = program.tensor({{4, 1}, 0});
  program.call("aten::neg.out", {x, negated, negated});
  program.call("aten::mul.out", {first_view, first_view, squares, squares});
  with_each_module(program.finish({x}, {first_view, second_view}), [](Module& module) {
    const Value result = module.forward({floats({1, 2, 3, 4}, {2, 2})});
    CHECK(values_of(result.as_tuple()[0]) == Floats{-1, -2, -3, -4});
    CHECK(values_of(result.as_tuple()[1]) == Floats{1, 4, 9, 16});
    CHECK(result.as_tuple()[1].as_tensor().shape() == IntSpan{4, 1});
  });
}

TEST_CASE("a view may be of part of a tensor, but not of more, or of another dtype") {
  const auto with_view = [](const PlannedTensor& view) {
    PteBuilder program;
    const int x = program.tensor({{2, 3}, 16});
    return program.finish({x}, {program.tensor(view)});
  };
  with_each_module(with_view({{2}, 28}), [](Module& module) {
    CHECK(values_of(module.forward({counting({2, 3})})) == Floats{3, 4});
  });
  CHECK_ERROR(Program::load(with_view({{2}, 36})), "is no view of value 0");
  CHECK_ERROR(Program::load(with_view({{2}, 18})), "is no view of value 0");
  CHECK_ERROR(Program::load(with_view({{3}, 16, 0, kInt64})), "is no view of value 0");
}

TEST_CASE("a tensor of no elements hides nothing that is in its place") {
  PteBuilder program;
  const int x = program.tensor({{2}, 0});
  const int nothing = program.tensor({{0}, 0});
  const int view = program.tensor({{1, 2}, 0});
  with_each_module(program.finish({x, nothing}, {view}), [](Module& module) {
    CHECK(values_of(module.forward({floats({5, 6}), Tensor::empty({0})})) == Floats{5, 6});
  });
}

TEST_CASE("a tensor that is read before its place is written lasts from call to call") {
  PteBuilder program;
  const int total = program.tensor({{2}, 0});
  const int x = program.tensor({{1, 2}, 16});
  const int view = program.tensor({{1, 2}, 0});
  const int sum = program.tensor({{1, 2}, 0});
  // The sum lands on the buffer itself, with no copy_.
  program.call("aten::add.out", {view, x, program.integer(1), sum, sum});
  with_each_module(program.finish({x}, {total}), [](Module& module) {
    const Value first = module.forward({floats({1, 2}, {1, 2})});
    CHECK(values_of(module.forward({floats({10, 20}, {1, 2})})) == Floats{11, 22});
    CHECK(values_of(first) == Floats{1, 2});
    CHECK(values_of(Module(module.program()).forward({floats({3, 4}, {1, 2})})) == Floats{3, 4});
  });
}

TEST_CASE("a write through a view of a buffer reaches the buffer") {
  PteBuilder program;
  const int buffer = program.tensor({{2, 2}, 0});
  const int x = program.tensor({{4}, 16});
  const int view = program.tensor({{4}, 0});
  program.call("aten::add_.Tensor", {view, x, program.integer(1), view});
  with_each_module(program.finish({x}, {buffer}), [](Module& module) {
    module.forward({counting({4})});
    CHECK(values_of(module.forward({counting({4})})) == Floats{0, 2, 4, 6});
  });
}

TEST_CASE("the caller sees a write to an input only if the plan gives that no place") {
  for (const bool is_planned : {true, false}) {
    PteBuilder program;
    const int x = program.tensor({{2}, is_planned ? std::optional<uint32_t>(0) : std::nullopt});
    program.call("aten::neg_", {x, x});
    with_each_module(program.finish({x}, {x}), [&](Module& module) {
      const Tensor given = floats({1, 2});
      CHECK(values_of(module.forward({given})) == Floats{-1, -2});
      CHECK(given.to_vector<float>() == (is_planned ? Floats{1, 2} : Floats{-1, -2}));
    });
  }
}

TEST_CASE("a result shares memory with no input, no constant and no other result") {
  PteBuilder program;
  const int x = program.tensor({{2}, 0});
  const int weight = program.tensor({{2}, {}, program.inline_data({7, 8})});
  const int y = program.tensor({{2}, 16});
  program.call("aten::neg.out", {x, y, y});
  with_each_module(program.finish({x}, {x, weight, y, y}), [](Module& module) {
    const Tensor given = floats({1, 2});
    const Value first = module.forward({given});
    for (const size_t i : {0, 1, 2}) first.as_tuple()[i].as_tensor().data<float>()[0] = 100;
    CHECK(values_of(first.as_tuple()[3]) == Floats{-1, -2});
    CHECK(given.to_vector<float>() == Floats{1, 2});
    CHECK(values_of(module.forward({given}).as_tuple()[1]) == Floats{7, 8});
  });
}

TEST_CASE("a dim order says how a constant is stored, and how a result is laid out") {
  const std::vector<uint8_t> by_columns{1, 0};
  PteBuilder program;
  const uint32_t data = program.inline_data({0, 3, 1, 4, 2, 5});
  const int weight = program.tensor({.sizes = {2, 3}, .data = data, .dim_order = by_columns});
  const int rows = program.tensor({{2, 3}, 0});
  const int columns = program.tensor({.sizes = {2, 3}, .offset = 32, .dim_order = by_columns});
  program.call("aten::neg.out", {weight, rows, rows});
  program.call("aten::neg.out", {rows, columns, columns});
  with_each_module(program.finish({}, {rows, columns}), [](Module& module) {
    const Value result = module.forward();
    CHECK(result.as_tuple()[0].as_tensor().strides() == IntSpan{3, 1});
    CHECK(result.as_tuple()[1].as_tensor().strides() == IntSpan{1, 2});
    CHECK(values_of(result.as_tuple()[1]) == Floats{0, 1, 2, 3, 4, 5});
  });
}

TEST_CASE("a list of ints is read afresh at each use, and starts afresh at each call") {
  PteBuilder program;
  const int count = program.integer(1);
  const int sizes = program.int_list({count});
  const int first = program.tensor({.sizes = {4}, .offset = 0, .dynamism = 1});
  const int second = program.tensor({.sizes = {4}, .offset = 16, .dtype = kInt64, .dynamism = 1});
  program.call("aten::ones.out", {sizes, first, first});
  program.call("executorch_prim::add.Scalar", {count, program.integer(2), count});
  program.call("aten::ones.out", {sizes, second, second});
  with_each_module(program.finish({}, {first, second}), [](Module& module) {
    for (int call = 0; call < 2; ++call) {
      const Value result = module.forward();
      CHECK(values_of(result.as_tuple()[0]) == Floats{1});
      CHECK(values_of(result.as_tuple()[1]) == Floats{1, 1, 1});
      CHECK(result.as_tuple()[1].as_tensor().dtype() == DType::Int64);
    }
  });
}

TEST_CASE("a jump is taken if any element of its condition is false") {
  PteBuilder program;
  const int condition = program.tensor({{2}, 0, 0, kBool});
  const int chosen = program.integer(-1);
  program.jump_unless(condition, 3);
  program.move(program.integer(10), chosen);
  program.jump_unless(program.flag(false), 5);
  program.move(program.integer(20), chosen);
  program.free(condition);
  with_each_module(program.finish({condition}, {chosen}), [](Module& module) {
    CHECK(module.forward({floats({1, 1}).to(DType::Bool)}).as_int() == 10);
    CHECK(module.forward({floats({1, 0}).to(DType::Bool)}).as_int() == 20);
    CHECK(module.forward({floats({0, 1}).to(DType::Bool)}).as_int() == 20);
  });
}

TEST_CASE("None in a list of optional tensors may be spelled either way") {
  for (const bool is_a_value : {true, false}) {
    PteBuilder program;
    const int x = program.tensor({{2, 2}, 0});
    const int column = program.tensor({{1}, 16, 0, kInt64});
    const int y = program.tensor({{2, 1}, 32});
    const int indices = program.optional_list({is_a_value ? program.none() : -1, column});
    program.call("aten::index.Tensor_out", {x, indices, y, y});
    with_each_module(program.finish({x, column}, {y}), [](Module& module) {
      CHECK(values_of(module.forward({counting({2, 2}), floats({1}).to(DType::Int64)})) ==
            Floats{1, 3});
    });
  }
}

TEST_CASE("a number that the code reads may be any, and one that it does not must be as exported") {
  PteBuilder program;
  const int symbolic = program.integer(0);
  const int fixed = program.integer(3);
  const int doubled = program.integer(0);
  program.call("executorch_prim::mul.Scalar", {symbolic, program.integer(2), doubled});
  with_each_module(program.finish({symbolic, fixed}, {doubled}), [](Module& module) {
    CHECK(module.forward({21, 3}).as_int() == 42);
    CHECK_ERROR(module.forward({21, 4}),
                "input 1 of forward is 4, and the program was exported for 3");
  });
}

TEST_CASE("a result that outgrows its bound is an error") {
  PteBuilder program;
  const int count = program.integer(0);
  const int y = program.tensor({.sizes = {4}, .offset = 0, .dynamism = 1});
  program.call("aten::ones.out", {program.int_list({count}), y, y});
  with_each_module(program.finish({count}, {y}), [](Module& module) {
    CHECK(module.forward({4}).as_tensor().numel() == 4);
    CHECK_ERROR(module.forward({5}), "has shape [5], and the program was exported for at most [4]");
  });
}

TEST_CASE("a method may have any name") {
  for (const char* name : {"encoder.forward", "__setstate__", ""}) {
    PteBuilder program;
    with_each_module(program.finish({}, {program.integer(7)}, name), [&](Module& module) {
      CHECK(module.program().methods().at(0).name == name);
      CHECK(module.run_method(name).as_int() == 7);
    });
  }
}

TEST_CASE("every operator that is missing is named, whatever memory it uses") {
  PteBuilder program;
  const int x = program.tensor({{2}, 0});
  const int scratch = program.tensor({{64}, 0, 0, kBool});
  const int y = program.tensor({{2}, 64});
  const int z = program.tensor({{2}, 80});
  program.call("vendor::first.out", {x, scratch, y, z, program.tensor_list({y, z})});
  program.call("vendor::second.out", {z, x, x});
  const Source source = program.finish({x}, {x});
  CHECK_ERROR(Program::load(source), "lacks: vendor::first.out, vendor::second.out");
  CHECK(inspect(source).missing_operators.size() == 2);
}

TEST_CASE("a method that contradicts itself is refused, with the place") {
  const auto error_of = [](FunctionRef<void(PteBuilder&)> write) {
    PteBuilder program;
    program.tensor({{2}, 0});
    write(program);
    return error_text([&] { Program::load(program.finish({0}, {0})); });
  };
  const auto check = [&](FunctionRef<void(PteBuilder&)> write, std::string_view part) {
    const std::string error = error_of(write);
    CHECK_MESSAGE(error.find(part) != std::string::npos, error);
  };
  using P = PteBuilder&;
  check([](P p) { p.tensor({{-1}}); }, "method forward: value 1: its shape is [-1]");
  check([](P p) { p.tensor({{1 << 30, 1 << 30, 1 << 30}}); }, "is too large");
  check([](P p) { p.tensor({.sizes = {1, 1}, .dim_order = {{1, 1}}}); }, "not an order");
  check([](P p) { p.tensor({.sizes = {1, 1}, .dim_order = {{0}}}); }, "an order for 1");
  check([](P p) { p.tensor({{1}, {}, 0, 27}); }, "uint16");
  check([](P p) { p.tensor({{1}, {}, 0, 99}); }, "99");
  check([](P p) { p.tensor({{1}, 1021}); }, "4 bytes from offset 1021 of an arena of 1024");
  check([](P p) { p.tensor({{1}, {}, 1}); }, "there is no constant 1");
  check([](P p) { p.tensor({{2}, {}, p.inline_data({1})}); }, "takes 8 bytes from offset 0 of 4");
  check([](P p) { p.int_list({0}); }, "a List[int] cannot hold a Tensor");
  check([](P p) { p.tensor_list({1}); }, "a List[Tensor] cannot hold a List[Tensor]");
  check([](P p) { p.move(0, 1); }, "instruction 0: there is no value 1");
  check([](P p) { p.jump_unless(0, 2); }, "there is no instruction 2");
  check([](P p) { p.call("aten::neg.out", {0}); }, "takes 2 argument(s), not 1");
  check([](P p) { p.call("litevm::store", {0, 0}); }, "no file may call");
}

TEST_CASE("a long list that is used many times over is refused, and not spelled out") {
  PteBuilder program;
  const int x = program.tensor({{1}, 0});
  const int many = program.tensor_list(PteBuilder::Indices(20000, x));
  const int dim = program.integer(0);
  for (int i = 0; i < 2000; ++i) program.call("aten::cat.out", {many, dim, x, x});
  CHECK_ERROR(Program::load(program.finish({x}, {x})), "too many times");
}

TEST_CASE("so is a long name that very many inputs have") {
  PteBuilder program;
  const std::string name(10000, 'a');
  const int x = program.tensor({.sizes = {1}, .name = name.c_str()});
  CHECK_ERROR(Program::load(program.finish(PteBuilder::Indices(1000, x), {x})), "too many times");
}

TEST_CASE("a minimal check leaves a damaged method to be found when it is asked for") {
  PteBuilder program;
  const Source source = program.finish({}, {program.tensor({{-1}})});
  CHECK_ERROR(ExecutorchFile(source), "its shape is [-1]");
  const ExecutorchFile file(source, Verification::Minimal);
  CHECK(file.method_names() == std::vector<std::string>{"forward"});
  CHECK_ERROR(file.method_info("forward"), "its shape is [-1]");
  CHECK_ERROR(file.load({"forward"}), "its shape is [-1]");
}

}  // namespace
}  // namespace litevm::testing
