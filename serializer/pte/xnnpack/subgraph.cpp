#include "serializer/pte/xnnpack/subgraph.h"

#include <xnnpack_generated.h>

#include <cmath>
#include <map>

#include "core/tensor_impl.h"
#include "serializer/flatbuffer_fields.h"

namespace litevm::pte::xnnpack {
namespace {

constexpr uint32_t kNoId = UINT32_MAX;
constexpr uint32_t kIsInput = 1;
constexpr uint32_t kIsOutput = 2;
// These ask for TensorFlow's padding, flattening or resizing, or transpose a first operand.
constexpr uint32_t kForeignFlags = 0x06;

// Where the fields of a payload's header lie. An old payload is only the graph.
constexpr size_t kMark = 4;
constexpr size_t kGraphOffset = 10;
constexpr size_t kGraphSize = 14;
constexpr size_t kConstantsOffset = 18;
constexpr size_t kConstantsSize = 22;

enum class Table : uint8_t {
  Unary,
  Binary,
  Curve,
  Dense,
  Shaped,
  Resize,
  Pad,
  Slice,
  Join,
  Attention,
  Convolution,
  Pooling,
  ArgMaxPooling,
};

struct KindInfo {
  char name[21];
  Table table;
  bool heeds_bounds;
};

constexpr KindInfo kKinds[] = {
#define LITEVM_NODE(name, table, heeds_bounds) {#name, Table::table, heeds_bounds},
#include "serializer/pte/xnnpack/nodes.def"
#undef LITEVM_NODE
};

// The verifier checks each node as the table that is then read.
#define LITEVM_NODE(name, table, ...)                                                           \
  static_assert(static_cast<int>(fb::Operation::name) == static_cast<int>(NodeKind::name) + 1); \
  static_assert(                                                                                \
      std::is_same_v<decltype(std::declval<fb::Node>().operation_as_##name()), const fb::table*>);
#include "serializer/pte/xnnpack/nodes.def"
#undef LITEVM_NODE

Datatype datatype_of(int16_t code) {
  LITEVM_CHECK_AS(Load, code > 0 && code <= static_cast<int>(Datatype::BFloat16),
                  "its datatype has the unknown code {}", code);
  return static_cast<Datatype>(code);
}

DType element_of(Datatype datatype) {
  switch (datatype) {
    case Datatype::Float16: return DType::Float16;
    case Datatype::BFloat16: return DType::BFloat16;
    case Datatype::QInt8:
    case Datatype::ChannelInt8:
    case Datatype::DynamicInt8:
    case Datatype::PackedDynamicInt8: return DType::Int8;
    case Datatype::QUInt8:
    case Datatype::ChannelInt4:
    case Datatype::GroupInt4: return DType::UInt8;
    case Datatype::QInt32:
    case Datatype::ChannelInt32:
    case Datatype::Int32: return DType::Int32;
    default: return DType::Float32;
  }
}

template <class Stored>
Window window_in(const Stored& stored) {
  return {.before = {stored.top(), stored.left()},
          .after = {stored.bottom(), stored.right()},
          .kernel = {stored.height(), stored.width()}};
}

class Reader {
 public:
  Reader(const FilePart& flatbuffer, std::optional<FilePart> constants, DataStore& data)
      : flatbuffer_(flatbuffer),
        aligned_(data.storage(flatbuffer)),
        constants_(std::move(constants)),
        data_(data),
        fields_(flatbuffer.size()) {
    LITEVM_CHECK_AS(Load,
                    flatbuffer.has_text_at(kMark, "XN00") || flatbuffer.has_text_at(kMark, "XN01"),
                    "it is damaged, or of a later version than XN01");
    flatbuffers::Verifier verifier = verifier_for({aligned_->data(), flatbuffer.size()});
    LITEVM_CHECK_AS(Load, fb::VerifyGraphBuffer(verifier), "it is truncated or damaged");
    stored_ = fb::GetGraph(aligned_->data());
  }

  Subgraph read() {
    const auto& values = present(stored_->values(), "its list of values");
    for (uint32_t i = 0; i < values.size(); ++i) {
      try {
        read_value(*values.Get(i));
      } catch (const Error& error) {
        fail(ErrorKind::Load, "value {}: {}", i, error.message());
      }
    }
    const auto& nodes = present(stored_->nodes(), "its list of nodes");
    for (uint32_t i = 0; i < nodes.size(); ++i) {
      try {
        graph_.nodes.push_back(read_node(*nodes.Get(i)));
      } catch (const Error& error) {
        fail(ErrorKind::Load, "node {}: {}", i, error.message());
      }
    }
    settle_arguments();
    return std::move(graph_);
  }

 private:
  Dims dims_of(const flatbuffers::Vector<uint32_t>* stored) {
    LITEVM_CHECK_AS(Load, flatbuffers::VectorLength(stored) <= kMaxRank,
                    "it has {} dimensions, and the most is {}", stored->size(), kMaxRank);
    const std::vector<uint32_t> numbers = fields_.numbers(stored);
    return {numbers.begin(), numbers.end()};
  }

  Ref<Storage> constant_bytes(uint32_t index, uint64_t size) {
    const auto check_size = [&](uint64_t stored) {
      LITEVM_CHECK_AS(Load, size <= stored, "it needs {} bytes, and constant {} has {}", size,
                      index, stored);
    };
    if (!constants_) {
      const auto& bytes =
          present(entry(stored_->inline_constants(), index, "constant").bytes(), "its data");
      check_size(bytes.size());
      const auto offset = reinterpret_cast<const std::byte*>(bytes.data()) - aligned_->data();
      return data_.storage(flatbuffer_.part(static_cast<uint64_t>(offset), size, "its data"));
    }
    const fb::Constant& constant = entry(stored_->constants(), index, "constant");
    check_size(constant.size());
    const std::string name = fields_.string_or_empty(constant.name());
    if (!name.empty()) return data_.named(name, size);
    return data_.storage(constants_->part(constant.offset(), size, "its data"));
  }

  Tensor constant(uint32_t index, DType dtype, IntSpan shape) {
    const int64_t size =
        checked_mul(count_elements(shape), static_cast<int64_t>(element_size(dtype)));
    return TensorImpl::make(constant_bytes(index, static_cast<uint64_t>(size)), dtype, shape,
                            strides_for(shape));
  }

  Tensor scales(const flatbuffers::Vector<float>* listed, uint32_t index, DType dtype,
                int64_t count) {
    if (index != 0) return constant(index, dtype, {count});
    const std::vector<float> numbers = fields_.numbers(listed);
    return Tensor::from_values(numbers, {std::ssize(numbers)});
  }

  Quantization read_quantization(const fb::QuantizedValue& stored) {
    using Kind = Quantization::Kind;
    if (const fb::PerTensor* const each = stored.parameters_as_PerTensor())
      return {.kind = Kind::PerTensor, .scale = each->scale(), .zero_point = each->zero_point()};
    if (stored.parameters_as_Dynamic() != nullptr) return {.kind = Kind::Dynamic};
    if (const fb::PerChannel* const each = stored.parameters_as_PerChannel()) {
      return {
          .kind = Kind::PerChannel,
          .scales = scales(each->scales(), each->scale_data(), DType::Float32, each->scale_count()),
          .channel_dim = each->channel_dim()};
    }
    const fb::PerGroup& each = present(stored.parameters_as_PerGroup(), "its quantization");
    return {.kind = Kind::PerGroup,
            .scales = scales(each.scales(), each.scale_data(), DType::BFloat16, each.scale_count()),
            .channel_dim = each.channel_dim(),
            .group_size = each.group_size()};
  }

  void read_value(const fb::ValueEntry& wrapper) {
    const fb::QuantizedValue* const quantized = wrapper.content_as_QuantizedValue();
    const fb::Value& stored = present(
        quantized != nullptr ? quantized->value() : wrapper.content_as_Value(), "its description");
    GraphValue value{.datatype = datatype_of(stored.datatype()), .dims = dims_of(stored.dims())};
    value.dtype = element_of(value.datatype);
    if (value.dims.empty()) value.dims = {1};
    count_elements(value.dims);
    if (stored.implied_datatype() != 0)
      value.implied_datatype = datatype_of(stored.implied_datatype());
    if (quantized != nullptr) value.quantization = read_quantization(*quantized);
    if (stored.data() != 0) {
      Dims shape = value.dims;
      if (value.datatype == Datatype::ChannelInt4 || value.datatype == Datatype::GroupInt4)
        shape.back() = (shape.back() + 1) / 2;
      value.data = constant(stored.data(), value.dtype, shape);
    }

    const auto id = static_cast<ValueId>(graph_.values.size());
    LITEVM_CHECK_AS(Load, ids_.emplace(stored.id(), id).second, "another value has its id, {}",
                    stored.id());
    const bool is_input = (stored.flags() & kIsInput) != 0;
    if (is_input) {
      LITEVM_CHECK_AS(Load, !value.is_constant(), "it is both a constant and an input");
      graph_.inputs.push_back({id, stored.argument()});
    } else if ((stored.flags() & kIsOutput) != 0) {
      LITEVM_CHECK_AS(Load, outputs_.emplace(stored.argument(), id).second,
                      "another value is the output at argument {}", stored.argument());
    }
    is_written_.push_back(is_input || value.is_constant());
    graph_.values.push_back(std::move(value));
  }

  ValueId find(uint32_t id) const {
    const auto found = ids_.find(id);
    LITEVM_CHECK_AS(Load, found != ids_.end(), "no value has the id {}", id);
    return found->second;
  }

  ValueId write(uint32_t id) {
    const ValueId value = find(id);
    LITEVM_CHECK_AS(Load, !graph_.values[value].is_constant(),
                    "it writes the value with id {}, which is a constant", id);
    is_written_[value] = true;
    return value;
  }

  void connect(Node& node, std::span<const uint32_t> inputs, uint32_t output, uint32_t flags) {
    for (const uint32_t id : inputs) {
      node.inputs.push_back(find(id));
      LITEVM_CHECK_AS(Load, is_written_[node.inputs.back()],
                      "it reads the value with id {} before anything writes it", id);
    }
    LITEVM_CHECK_AS(Load, (flags & kForeignFlags) == 0,
                    "it has the flags {}, which ExecuTorch's exporter never writes", flags);
    node.output = write(output);
    node.flags = flags;
  }

  enum class Last : uint8_t { Required, Optional };

  template <class Stored>
  void connect(Node& node, const Stored& stored, std::initializer_list<uint32_t> inputs,
               Last last = Last::Required) {
    const bool lacks_last = last == Last::Optional && *(inputs.end() - 1) == kNoId;
    connect(node, {inputs.begin(), inputs.size() - (lacks_last ? 1 : 0)}, stored.output(),
            stored.flags());
  }

  void read_join(Node& node, const fb::Join& stored) {
    const std::array inputs{stored.first(), stored.second(), stored.third(), stored.fourth(),
                            stored.fifth()};
    const size_t count = node.kind == NodeKind::Concatenate2   ? 2
                         : node.kind == NodeKind::Concatenate3 ? 3
                         : node.kind == NodeKind::Concatenate4 ? 4
                                                               : 5;
    node.first = {static_cast<int32_t>(stored.axis())};
    connect(node, std::span(inputs).first(count), stored.output(), stored.flags());
  }

  void read_convolution(Node& node, const fb::Convolution& stored) {
    node.window = window_in(stored);
    node.window.stride = {stored.stride_y(), stored.stride_x()};
    node.window.dilation = {stored.dilation_y(), stored.dilation_x()};
    node.window.adjustment = {stored.adjustment_y(), stored.adjustment_x()};
    node.window.groups = stored.groups();
    node.window.group_inputs = stored.group_inputs();
    node.window.group_outputs = stored.group_outputs();
    connect(node, stored, {stored.input(), stored.filter(), stored.bias()}, Last::Optional);
  }

  void read_pooling(Node& node, const fb::Pooling& stored) {
    node.window = window_in(stored);
    node.window.stride = {stored.stride_y(), stored.stride_x()};
    if (node.kind == NodeKind::MaxPooling2d)
      node.window.dilation = {stored.dilation_y(), stored.dilation_x()};
    connect(node, stored, {stored.input()});
  }

  void read_operation(Node& node, Table table, const void* operation) {
    switch (table) {
      case Table::Unary: {
        const auto& stored = *static_cast<const fb::Unary*>(operation);
        return connect(node, stored, {stored.input()});
      }
      case Table::Binary: {
        const auto& stored = *static_cast<const fb::Binary*>(operation);
        return connect(node, stored, {stored.left(), stored.right()});
      }
      case Table::Curve: {
        const auto& stored = *static_cast<const fb::Curve*>(operation);
        node.number = stored.number();
        return connect(node, stored, {stored.input()});
      }
      case Table::Dense: {
        const auto& stored = *static_cast<const fb::Dense*>(operation);
        return connect(node, stored, {stored.input(), stored.filter(), stored.bias()},
                       Last::Optional);
      }
      case Table::Shaped: {
        const auto& stored = *static_cast<const fb::Shaped*>(operation);
        node.first = dims_of(stored.numbers());
        // A 0-d tensor is one of shape [1].
        if (node.first.empty()) node.first = {node.kind == NodeKind::Reshape ? 1 : 0};
        return connect(node, stored, {stored.input()});
      }
      case Table::Resize: {
        const auto& stored = *static_cast<const fb::Resize*>(operation);
        node.first = {stored.height(), stored.width()};
        return connect(node, stored, {stored.input()});
      }
      case Table::Pad: {
        const auto& stored = *static_cast<const fb::Pad*>(operation);
        node.first = dims_of(stored.before());
        node.second = dims_of(stored.after());
        node.number = stored.number();
        return connect(node, stored, {stored.input()});
      }
      case Table::Slice: {
        const auto& stored = *static_cast<const fb::Slice*>(operation);
        node.first = dims_of(stored.offsets());
        node.second = dims_of(stored.sizes());
        return connect(node, stored, {stored.input()});
      }
      case Table::Attention: {
        const auto& stored = *static_cast<const fb::Attention*>(operation);
        return connect(
            node, stored,
            {stored.query(), stored.key(), stored.value(), stored.scale(), stored.mask()},
            Last::Optional);
      }
      case Table::ArgMaxPooling: {
        const auto& stored = *static_cast<const fb::ArgMaxPooling*>(operation);
        node.window = window_in(stored);
        node.window.stride = node.window.kernel;
        connect(node, stored, {stored.input()});
        node.indices = write(stored.indices());
        return;
      }
      case Table::Join: return read_join(node, *static_cast<const fb::Join*>(operation));
      case Table::Pooling: return read_pooling(node, *static_cast<const fb::Pooling*>(operation));
      case Table::Convolution:
        return read_convolution(node, *static_cast<const fb::Convolution*>(operation));
    }
  }

  Node read_node(const fb::Node& stored) {
    const auto tag = static_cast<size_t>(stored.operation_type());
    LITEVM_CHECK_AS(Load, tag >= 1 && tag <= std::size(kKinds),
                    "it is of kind {}, and this library knows kinds 1 to {}", tag,
                    std::size(kKinds));
    LITEVM_CHECK_AS(Load, stored.operation() != nullptr, "its description is missing");
    const KindInfo& info = kKinds[tag - 1];
    Node node{.kind = static_cast<NodeKind>(tag - 1)};
    read_operation(node, info.table, stored.operation());
    if (info.heeds_bounds && stored.bounds() != nullptr) {
      const Bounds bounds{stored.bounds()->low(), stored.bounds()->high()};
      LITEVM_CHECK_AS(Load, !std::isnan(bounds.min) && !std::isnan(bounds.max),
                      "a bound of its output is not a number");
      node.bounds = bounds;
    }
    return node;
  }

  // An input that nothing reads has no value, so only the outputs tell where the inputs end.
  void settle_arguments() {
    const uint32_t count = stored_->argument_count();
    LITEVM_CHECK_AS(Load, outputs_.size() <= count, "it has {} output(s) among {} argument(s)",
                    outputs_.size(), count);
    graph_.input_count = count - outputs_.size();
    for (const auto& [argument, value] : outputs_) {
      LITEVM_CHECK_AS(Load, argument == graph_.input_count + graph_.outputs.size(),
                      "argument {} is an output, and those must be the last {} of {}", argument,
                      outputs_.size(), count);
      LITEVM_CHECK_AS(Load, is_written_[value], "nothing writes the output at argument {}",
                      argument);
      graph_.outputs.push_back(value);
    }
    for (const Subgraph::Input& input : graph_.inputs) {
      LITEVM_CHECK_AS(Load, input.argument < graph_.input_count,
                      "argument {} is an input, and those must be the first {} of {}",
                      input.argument, graph_.input_count, count);
    }
  }

  const FilePart& flatbuffer_;
  Ref<Storage> aligned_;
  std::optional<FilePart> constants_;
  DataStore& data_;
  FieldReader fields_;
  const fb::Graph* stored_ = nullptr;
  Subgraph graph_;
  std::map<uint32_t, ValueId> ids_;
  std::map<uint32_t, ValueId> outputs_;  // By argument.
  std::vector<bool> is_written_;
};

}  // namespace

std::string_view name_of(NodeKind kind) {
  return kKinds[static_cast<size_t>(kind)].name;
}

Subgraph read_subgraph(const FilePart& payload, DataStore& data) {
  if (!payload.has_text_at(kMark, "XH00")) return Reader(payload, std::nullopt, data).read();
  const auto field = [&](size_t at) { return payload.number_at<uint32_t>(at, "its header"); };
  const auto constants_size = payload.number_at<uint64_t>(kConstantsSize, "its header");
  const FilePart flatbuffer = payload.part(field(kGraphOffset), field(kGraphSize), "the graph");
  const FilePart constants = payload.part(field(kConstantsOffset), constants_size, "its data");
  return Reader(flatbuffer, constants, data).read();
}

}  // namespace litevm::pte::xnnpack
