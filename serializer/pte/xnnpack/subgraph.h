// An XNNPACK graph as its file has it, and the reading of one.
//
// Every id in here is in range, every value is written before it is read, and a constant has all
// its elements. Nothing else is promised: sizes may contradict each other.
#pragma once

#include <litevm/tensor.h>

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "serializer/pte/data_store.h"

namespace litevm::pte::xnnpack {

// A position in Subgraph::values.
using ValueId = uint32_t;

// In the order of their codes.
enum class Datatype : uint8_t {
  None,
  Float32,
  Float16,
  QInt8,
  QUInt8,
  QInt32,
  ChannelInt8,
  ChannelInt32,
  ChannelInt4,
  DynamicInt8,
  GroupInt4,
  PackedDynamicInt8,
  Int32,
  PackedFloat32,
  BFloat16,
};

struct Quantization {
  enum class Kind : uint8_t { None, PerChannel, PerTensor, Dynamic, PerGroup };

  Kind kind = Kind::None;
  float scale = 0;  // PerTensor.
  int32_t zero_point = 0;
  Tensor scales;  // PerChannel and PerGroup: 1-D, Float32 or BFloat16, of any length.
  int32_t channel_dim = 0;
  int32_t group_size = 0;
};

struct GraphValue {
  bool is_constant() const { return data.defined(); }
  // It may still lack its parameters, or have the wrong kind.
  bool is_quantized() const {
    return datatype >= Datatype::QInt8 && datatype <= Datatype::PackedDynamicInt8;
  }

  Datatype datatype = Datatype::Float32;
  DType dtype = DType::Float32;  // Of one stored element. UInt8 for 4 bits.
  // The largest, outermost in memory first. A 0-d tensor has [1]. Their product does not overflow.
  Dims dims;
  // Contiguous, with `dims` and `dtype`. For 4 bits the last size is halved, rounding up.
  Tensor data;
  Quantization quantization;
  // In old files, what a float value is quantized to at run time with no Convert node.
  Datatype implied_datatype = Datatype::None;
};

enum class NodeKind : uint8_t {
#define LITEVM_NODE(name, ...) name,
#include "serializer/pte/xnnpack/nodes.def"
#undef LITEVM_NODE
};

std::string_view name_of(NodeKind kind);

// Each flag means something to only some kinds of node.
constexpr uint32_t kTransposeWeights = 0x01;  // FullyConnected, and BatchMatrixMultiply's second.
constexpr uint32_t kAlignCorners = 0x08;
constexpr uint32_t kKeepDims = 0x40;

struct Bounds {
  float min = 0;  // Either may be infinite.
  float max = 0;
};

// Of a convolution or a pooling. Each pair is a height and a width.
struct Window {
  using Pair = std::array<int64_t, 2>;

  Pair before{};
  Pair after{};
  Pair kernel{};
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair adjustment{};  // What PyTorch calls output padding.
  int64_t groups = 1;
  int64_t group_inputs = 0;
  int64_t group_outputs = 0;
};

struct Node {
  bool has(uint32_t flag) const { return (flags & flag) != 0; }

  NodeKind kind = NodeKind::Copy;
  // As many as the kind takes, in the file's order. An absent bias or mask is left out.
  SmallVector<ValueId, 5> inputs;
  ValueId output = 0;
  std::optional<ValueId> indices;  // The second output of ArgMaxPooling2d.
  uint32_t flags = 0;
  std::optional<Bounds> bounds;  // Of the result. Only for the kinds that heed them.
  Window window;
  // A permutation, a new shape or size, an axis, or the padding or offset before each dimension.
  Dims first;
  Dims second;       // The padding after each dimension, or the sizes of a slice.
  float number = 0;  // A padding's value, a slope, or an alpha.
};

struct Subgraph {
  struct Input {
    ValueId value;
    uint32_t argument;
  };

  std::vector<GraphValue> values;
  std::vector<Node> nodes;  // In the order in which they run.
  size_t input_count = 0;
  std::vector<Input> inputs;  // An argument may be in none of these, or in several.
  std::vector<ValueId> outputs;
};

// Throws ErrorKind::Load. The constants are views of the file wherever that is aligned.
Subgraph read_subgraph(const FilePart& payload, DataStore& data);

}  // namespace litevm::pte::xnnpack
