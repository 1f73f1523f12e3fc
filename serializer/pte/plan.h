// One method of an ExecuTorch program as its file has it. Every index in here is in range.
#pragma once

#include <litevm/value.h>

#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"
#include "serializer/pte/file_part.h"

namespace litevm::pte {

// A position in Plan::values.
using ValueIndex = uint32_t;
// In a list of optional tensors.
constexpr ValueIndex kNoValue = UINT32_MAX;

// The bytes that the memory plan gives a tensor.
struct Extent {
  uint32_t arena = 0;
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool contains(const Extent& other) const {
    return arena == other.arena && begin <= other.begin && other.end <= end;
  }
  friend bool operator==(const Extent&, const Extent&) = default;
};

enum class Dynamism : uint8_t { Static, Bounded, Unbounded };

struct TensorSpec {
  bool is_static() const { return dynamism == Dynamism::Static; }
  // Whether the file, or a .ptd, holds its elements. They are only the first ones if it has a
  // place.
  bool has_data() const { return is_external || data_index > 0; }

  DType dtype = DType::Float32;
  Dims sizes;          // The largest, unless it is static.
  Dims dim_order;      // From the outermost dimension in memory to the innermost.
  uint64_t bytes = 0;  // UINT64_MAX if a dynamic tensor's bound is past counting.
  Dynamism dynamism = Dynamism::Static;
  std::optional<Extent> place;
  std::string name;  // Of a parameter or a buffer, if the file gives it.
  bool is_external = false;
  uint32_t data_index = 0;
  uint64_t mutable_segment = 0;
};

// The strides of a dense tensor. `dim_order` has each dimension once.
Dims strides_in_order(IntSpan sizes, IntSpan dim_order);

struct StoredValue {
  enum class Kind : uint8_t { Literal, Tensor, IntList, TensorList, OptionalTensorList };

  Kind kind = Kind::Literal;
  Value literal;  // For a number, only what it starts as: kernels overwrite them.
  std::optional<TensorSpec> tensor;
  std::vector<ValueIndex> items;  // Of a list. They are of its kind.
};

struct StoredInstruction {
  enum class Kind : uint8_t { Kernel, Delegate, Move, JumpUnless, Free };

  Kind kind = Kind::Free;
  uint32_t index = 0;  // Of the operator, of the delegate, or of the instruction to jump to.
  // A call's arguments, a move's source and target, a jump's condition, or what is freed.
  std::vector<ValueIndex> values;
};

struct DelegateSpec {
  std::string backend;
  FilePart payload;
  std::vector<std::pair<std::string, std::string>> compile_specs;
};

struct Plan {
  // Null if the value is no tensor.
  const TensorSpec* tensor(ValueIndex index) const {
    const std::optional<TensorSpec>& spec = values[index].tensor;
    return spec ? &*spec : nullptr;
  }
  // What a caller passes or is given for it.
  Type type_of(ValueIndex index) const;

  std::string name;
  std::vector<StoredValue> values;
  std::vector<ValueIndex> inputs;
  std::vector<ValueIndex> outputs;
  std::vector<StoredInstruction> code;  // A jump may go to its end.
  std::vector<std::string> operators;   // "aten::add.out"
  std::vector<DelegateSpec> delegates;
  std::vector<int64_t> arena_sizes;  // The first is not used.
};

}  // namespace litevm::pte
