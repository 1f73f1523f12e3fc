// XNNPACK graphs that are written by hand, most of them wrongly, and what exported ones become.

#include <xnnpack_generated.h>

#include <cmath>
#include <cstring>

#include "tests/serializer/pte_builder.h"
#include "tests/support/assembled.h"

namespace litevm::testing {
namespace {

namespace xnn = pte::xnnpack::fb;
using xnn::Operation;
using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;
using Numbers = std::vector<uint32_t>;

constexpr uint32_t kNone = UINT32_MAX;
constexpr uint32_t kInput = 1;
constexpr uint32_t kOutput = 2;

struct ValueSpec {
  Numbers dims;
  uint32_t data = 0;
  uint32_t flags = 0;
  uint32_t argument = kNone;
  int16_t datatype = 1;
  std::optional<uint32_t> id{};  // Otherwise its position.
};

// A graph from value 0, its first argument, to value 1, its second.
struct Graph {
  static constexpr uint32_t kIn = 0;
  static constexpr uint32_t kOut = 1;
  static constexpr size_t kHeaderSize = 32;

  Graph(const Numbers& input, const Numbers& output)
      : input_sizes(input.begin(), input.end()),
        output_sizes(output.begin(), output.end()),
        values{{input, 0, kInput, 0}, {output, 0, kOutput, 1}} {}

  uint32_t value(const Numbers& dims, uint32_t data = 0) {
    values.push_back({dims, data});
    return static_cast<uint32_t>(values.size() - 1);
  }
  uint32_t constant(const Numbers& dims, const Floats& numbers) {
    places.emplace_back(elements.size() * sizeof(float), numbers.size() * sizeof(float));
    elements.insert(elements.end(), numbers.begin(), numbers.end());
    return value(dims, static_cast<uint32_t>(places.size() - 1));
  }

  template <class Table>
  void node(Operation kind, flatbuffers::Offset<Table> table,
            flatbuffers::Offset<xnn::Bounds> bounds = 0) {
    nodes.push_back(xnn::CreateNode(out, kind, table.Union(), bounds));
  }
  void unary(Operation kind, uint32_t from = kIn, uint32_t to = kOut, uint32_t flags = 0) {
    node(kind, xnn::CreateUnary(out, from, to, flags));
  }
  void add(uint32_t other) { node(Operation::Add, xnn::CreateBinary(out, kIn, other, kOut)); }
  void shaped(Operation kind, const Numbers& numbers) {
    node(kind, xnn::CreateShapedDirect(out, &numbers, kIn, kOut));
  }
  // Of one input channel and one output channel.
  void convolution(uint32_t filter, uint32_t size, uint32_t stride = 1, uint32_t groups = 1) {
    node(Operation::Conv2d,
         xnn::CreateConvolution(out, 0, 0, 0, 0, size, size, stride, stride, 1, 1, 1, 1, groups, 0,
                                0, kIn, filter, kNone, kOut));
  }

  Bytes payload() {
    std::vector<flatbuffers::Offset<xnn::ValueEntry>> entries;
    for (const ValueSpec& each : values) {
      const uint32_t id = each.id.value_or(static_cast<uint32_t>(entries.size()));
      const auto stored = xnn::CreateValueDirect(out, each.datatype, &each.dims, each.data,
                                                 each.argument, each.flags, id);
      entries.push_back(xnn::CreateValueEntry(out, xnn::AnyValue::Value, stored.Union()));
    }
    std::vector<flatbuffers::Offset<xnn::Constant>> constants;
    for (const auto& [offset, size] : places)
      constants.push_back(xnn::CreateConstant(out, offset, size));
    out.Finish(xnn::CreateGraphDirect(out, &nodes, &entries, argument_count, nullptr, &constants),
               version);

    const uint32_t graph_size = out.GetSize();
    const size_t data_size = elements.size() * sizeof(float);
    const std::array<uint32_t, 5> header{kHeaderSize, graph_size,
                                         static_cast<uint32_t>(kHeaderSize + graph_size),
                                         static_cast<uint32_t>(data_size), 0};
    Bytes bytes{0, 0, 0, 0, 'X', 'H', '0', '0', 30};
    bytes.resize(kHeaderSize + graph_size + data_size);
    std::memcpy(&bytes[10], header.data(), sizeof header);
    std::memcpy(&bytes[kHeaderSize], out.GetBufferPointer(), graph_size);
    std::memcpy(&bytes[kHeaderSize + graph_size], elements.data(), data_size);
    return bytes;
  }

  Source program(const Bytes& bytes) const {
    PteBuilder builder;
    const int x = builder.tensor({input_sizes, 0});
    const int y = builder.tensor({output_sizes, 512});
    builder.delegate("XnnpackBackend", bytes, {x, y});
    return builder.finish({x}, {y});
  }
  Source program() { return program(payload()); }

  std::vector<int32_t> input_sizes;
  std::vector<int32_t> output_sizes;
  std::vector<ValueSpec> values;
  std::vector<std::pair<uint64_t, uint64_t>> places{{0, 0}};  // Each an offset and a size.
  Floats elements{0};
  uint32_t argument_count = 2;
  const char* version = "XN01";
  flatbuffers::FlatBufferBuilder out;
  std::vector<flatbuffers::Offset<xnn::Node>> nodes;
};

constexpr uint32_t kIn = Graph::kIn;
constexpr uint32_t kOut = Graph::kOut;

void check_result(Graph& graph, const Tensor& input, const Floats& expected) {
  const Source source = graph.program();
  for (const bool optimize : kOptimizerOffAndOn) {
    CAPTURE(optimize);
    Module module(Program::load(source, {.optimize = optimize}), {.threads = 1});
    CHECK(values_of(module.forward({input})) == expected);
  }
}

// `write` is given a graph with no nodes whose input and output have `dims`.
void check_refusal(const std::string& cause, FunctionRef<void(Graph&)> write,
                   const Numbers& dims = {2, 3}) {
  CAPTURE(cause);
  Graph graph(dims, dims);
  write(graph);
  CHECK_ERROR(Program::load(graph.program()), cause);
}

size_t count(const std::string& listing, std::string_view part) {
  size_t found = 0;
  for (size_t at = listing.find(part); at != std::string::npos; at = listing.find(part, at + 1))
    ++found;
  return found;
}

TEST_CASE("a convolution reads its image and its filter with the channels last") {
  Graph graph({1, 2, 1, 2}, {1, 1, 1, 1});
  const uint32_t filter = graph.constant({1, 2, 1, 2}, {1, 10, 100, 1000});
  graph.node(Operation::Conv2d, xnn::CreateConvolution(graph.out, 0, 0, 0, 0, 2, 1, 1, 1, 1, 1, 2,
                                                       1, 1, 0, 0, kIn, filter, kNone, kOut));
  check_result(graph, floats({1, 2, 3, 4}, {1, 2, 1, 2}), {4321});
}

TEST_CASE("a bound that the file leaves out is 0") {
  Graph graph({3}, {3});
  const auto sum = xnn::CreateBinary(graph.out, kIn, graph.constant({1}, {1}), kOut);
  graph.node(Operation::Add, sum, xnn::CreateBounds(graph.out, 0, 5));
  check_result(graph, floats({-3, 1, 7}), {0, 2, 5});
}

TEST_CASE("a node finds its values by id, not by position") {
  Graph graph({2}, {2});
  graph.values[kIn].id = 70;
  graph.values[kOut].id = 0;
  graph.unary(Operation::Negate, 70, 0);
  check_result(graph, floats({1, -2}), {-1, 2});
}

TEST_CASE("a graph whose values are not written in order is refused") {
  check_refusal("node 0: it reads the value with id 2 before anything writes it", [](Graph& graph) {
    const uint32_t ahead = graph.value({2, 3});
    graph.add(ahead);
    graph.unary(Operation::Abs, kOut, ahead);
  });
  check_refusal("reads the value with id 1 before", [](Graph& graph) { graph.add(kOut); });
  check_refusal("nothing writes the output at argument 1", [](Graph&) {});
  check_refusal("writes the value with id 2, which is a constant",
                [](Graph& graph) { graph.unary(Operation::Abs, kIn, graph.constant({1}, {1})); });
}

TEST_CASE("a graph with a wrong id or argument is refused") {
  const auto after_abs = [](const char* cause, FunctionRef<void(Graph&)> change) {
    check_refusal(cause, [&](Graph& graph) {
      graph.unary(Operation::Abs);
      change(graph);
    });
  };
  after_abs("node 1: no value has the id 9", [](Graph& graph) { graph.add(9); });
  after_abs("no value has the id 4294967295", [](Graph& graph) { graph.add(kNone); });
  after_abs("no value has the id 9", [](Graph& graph) { graph.unary(Operation::Abs, kIn, 9); });
  after_abs("value 1: another value has its id, 0", [](Graph& graph) { graph.values[1].id = 0; });
  after_abs("argument 1 is an input", [](Graph& graph) { graph.values[kIn].argument = 1; });
  after_abs("argument 7 is an output", [](Graph& graph) { graph.values[kOut].argument = 7; });
  after_abs("1 output(s) among 0", [](Graph& graph) { graph.argument_count = 0; });
  after_abs("is called with 2 argument(s)", [](Graph& graph) {
    graph.argument_count = kNone;
    graph.values[kOut].argument = kNone - 1;
  });
  after_abs("another value is the output at argument 1",
            [](Graph& graph) { graph.values.push_back(graph.values[kOut]); });
}

TEST_CASE("a constant that does not lie inside its data is refused") {
  const auto at = [](const char* cause, uint64_t offset, uint64_t size) {
    check_refusal(cause, [&](Graph& graph) {
      graph.add(graph.constant({3}, {1, 2, 3}));
      graph.places[1] = {offset, size};
    });
  };
  at("value 2: it needs 12 bytes, and constant 1 has 8", 4, 8);
  at("its data takes 12 bytes from offset 8 of 16", 8, 12);
  at("its data takes 12 bytes from offset 18446744073709551612", UINT64_MAX - 3, 12);
  check_refusal("there is no constant 5", [](Graph& graph) { graph.add(graph.value({3}, 5)); });
  check_refusal("value 2: ", [](Graph& graph) { graph.constant({kNone, kNone, 4}, {1}); });
  check_refusal("value 2: ", [](Graph& graph) { graph.constant({1U << 31, 1U << 31}, {1}); });
  check_refusal("both a constant and an input",
                [](Graph& graph) { graph.values[graph.constant({1}, {1})].flags = kInput; });
}

TEST_CASE("a graph with something unknown is refused") {
  check_refusal("it is of kind 200", [](Graph& graph) { graph.unary(Operation{200}); });
  check_refusal("unknown code 99", [](Graph& graph) { graph.values[kIn].datatype = 99; });
  check_refusal("of a later version than XN01", [](Graph& graph) { graph.version = "XN02"; });
  check_refusal("it has the flags 4",
                [](Graph& graph) { graph.unary(Operation::Abs, kIn, kOut, 4); });
  check_refusal("its description is missing", [](Graph& graph) {
    graph.node(Operation::Abs, flatbuffers::Offset<xnn::Unary>());
  });
  check_refusal("a bound of its output is not a number", [](Graph& graph) {
    const auto clamp = xnn::CreateUnary(graph.out, kIn, kOut);
    graph.node(Operation::Clamp, clamp, xnn::CreateBounds(graph.out, NAN, 1));
  });
}

TEST_CASE("a node that does not suit its shapes is refused") {
  check_refusal("it has 1000 dimensions", [](Graph& graph) { graph.value(Numbers(1000, 1)); });
  check_refusal("argument 0: it has shape [2, 3] in the program, and [6]", [](Graph& graph) {
    graph.values[kIn].dims = {6};
    graph.unary(Operation::Abs);
  });
  check_refusal("node 0 (Abs): its result has 2 dimension(s)", [](Graph& graph) {
    graph.values[kOut].dims = {6};
    graph.unary(Operation::Abs);
  });
  for (const Numbers& order : {Numbers{0, 0}, Numbers{0, 2}, Numbers{0}, Numbers{2, 1, 0}}) {
    check_refusal("is not an order of the dimensions",
                  [&](Graph& graph) { graph.shaped(Operation::Transpose, order); });
  }
  check_refusal("more than one size to be inferred", [](Graph& graph) {
    graph.shaped(Operation::Reshape, {0, 0});
  });
  const auto slice = [](const char* cause, const Numbers& offsets, const Numbers& sizes) {
    check_refusal(cause, [&](Graph& graph) {
      graph.node(Operation::Slice, xnn::CreateSliceDirect(graph.out, &offsets, &sizes, kIn, kOut));
    });
  };
  slice("do not suit the dimensions", {0}, {2, 3});
  slice("it takes 2 elements from position 2 of dimension 1", {0, 2}, {2, 2});
  slice("it takes 2 elements from position 4294967295", {0, kNone}, {2, 2});
  check_refusal("node 0 (Concatenate2)", [](Graph& graph) {
    graph.node(Operation::Concatenate2, xnn::CreateJoin(graph.out, 2, kIn, kIn, 0, 0, kOut));
  });
  check_refusal("expected a filter of 2 dimensions", [](Graph& graph) {
    const uint32_t filter = graph.constant({3}, {1, 2, 3});
    graph.node(Operation::FullyConnected, xnn::CreateDense(graph.out, kIn, filter, kNone, kOut));
  });
  check_refusal("expected images",
                [](Graph& graph) { graph.unary(Operation::GlobalAvgPooling2d); });
}

TEST_CASE("a convolution whose numbers contradict each other is refused") {
  const auto with = [](const char* cause, const Numbers& image, uint32_t size, uint32_t stride,
                       uint32_t groups) {
    const auto write = [&](Graph& graph) {
      graph.convolution(graph.constant({1, 1, 1, 1}, {2}), size, stride, groups);
    };
    check_refusal(cause, write, image);
  };
  const Numbers image{1, 2, 2, 1};
  with("expected an image of 4 dimensions", {2, 2}, 1, 1, 1);
  with("expected a filter of shape [1, 3, 3, 1]", image, 3, 1, 1);
  with("expected a filter of shape [0, 1, 1, 1]", image, 1, 1, 0);
  with("with stride [0, 0]", image, 1, 0, 1);
  with("it has a window of [4294967295, 4294967295]", image, kNone, 1, 1);
}

TEST_CASE("sizes that contradict each other are an error of the operator that meets them") {
  Graph graph({2, 3}, {2, 3});
  graph.add(graph.constant({2}, {1, 2}));
  const Source source = graph.program();
  for (const bool optimize : kOptimizerOffAndOn) {
    Module module(Program::load(source, {.optimize = optimize}), {.threads = 1});
    CHECK_ERROR(module.forward({counting({2, 3})}), "aten::add");
  }
}

TEST_CASE("a payload that is cut short is refused") {
  Graph graph({3}, {3});
  graph.add(graph.constant({3}, {1, 2, 3}));
  const Bytes whole = graph.payload();
  for (auto end = whole.begin(); end != whole.end(); ++end)
    CHECK_ERROR(Program::load(graph.program({whole.begin(), end})), "its XNNPACK graph: ");
}

TEST_CASE("an exported network has no transpositions left, and its layers are prepared") {
  const Source source = Source::file(LITEVM_FIXTURES "/pte/net_xnnpack.pte");
  const std::string listing = disassemble(source, "forward", /*optimized=*/true);
  CAPTURE(listing);
  CHECK(count(listing, "aten::permute") == 0);
  CHECK(count(listing, "try_prepared") == 2);

  const Tensor image = random_floats({1, 3, 4, 4}, 1);
  const Floats delegated = values_of(Module(Program::load(source)).forward({image}));
  const Floats portable = values_of(load(LITEVM_FIXTURES "/pte/net.pte").forward({image}));
  REQUIRE(delegated.size() == portable.size());
  for (size_t i = 0; i < portable.size(); ++i) CHECK(delegated[i] == doctest::Approx(portable[i]));
}

}  // namespace
}  // namespace litevm::testing
