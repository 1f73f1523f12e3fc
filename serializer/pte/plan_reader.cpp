#include "serializer/pte/plan_reader.h"

#include <algorithm>
#include <array>

#include "core/dtypes.h"

namespace litevm::pte {
namespace {

using Kind = StoredValue::Kind;

DType read_dtype(int code) {
  constexpr int kFirstForeign = 17;
  constexpr std::array<std::string_view, 13> kForeign{
      "quint2x4", "bits1x8",     "bits2x4",       "bits4x2",         "bits8",
      "bits16",   "float8_e5m2", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz",
      "uint16",   "uint32",      "uint64"};
  LITEVM_CHECK_AS(Load, code < kFirstForeign || code >= kFirstForeign + std::ssize(kForeign),
                  "it is a {} tensor, and litevm has no such dtype",
                  kForeign[code - kFirstForeign]);
  const DType dtype = dtype_from_code(code);
  LITEVM_CHECK_AS(Load, !is_quantized(dtype), "it is a {} tensor, with no scale or zero point",
                  dtype);
  return dtype;
}

uint64_t count_bytes(const TensorSpec& tensor) {
  if (std::count(tensor.sizes.begin(), tensor.sizes.end(), 0) > 0) return 0;
  auto bytes = static_cast<int64_t>(element_size(tensor.dtype));
  for (const int64_t size : tensor.sizes) {
    if (!__builtin_mul_overflow(bytes, size, &bytes)) continue;
    LITEVM_CHECK_AS(Load, !tensor.is_static(), "a tensor of shape {} is too large", tensor.sizes);
    return UINT64_MAX;
  }
  return bytes;
}

class PlanReader {
 public:
  PlanReader(const ProgramFile& file, const fb::Program& program, const fb::Method& method,
             FieldReader& fields)
      : file_(file), program_(program), method_(method), fields_(fields) {}

  Plan read() {
    plan_.name = fields_.string_of(method_.name(), "its name");
    plan_.arena_sizes = fields_.numbers(method_.arena_sizes());
    read_values();
    plan_.inputs = indices(method_.values_in());
    plan_.outputs = indices(method_.values_out());
    plan_.operators = fields_.read_all(method_.operators(), [&](const fb::Operator* each) {
      const std::string name = fields_.string_of(each->name(), "an operator's name");
      const std::string overload = fields_.string_or_empty(each->overload());
      return overload.empty() ? name : name + "." + overload;
    });
    plan_.delegates = fields_.read_all(
        method_.delegates(), [&](const fb::Delegate* each) { return read_delegate(*each); });
    read_code();
    find_integer_inputs();
    check_lists();
    return std::move(plan_);
  }

 private:
  ValueIndex index(int64_t stored) const {
    const uint32_t count = flatbuffers::VectorLength(method_.values());
    LITEVM_CHECK_AS(Load, stored >= 0 && stored < count, "there is no value {}; the method has {}",
                    stored, count);
    return static_cast<ValueIndex>(stored);
  }

  std::vector<ValueIndex> indices(const flatbuffers::Vector<int32_t>* stored) {
    return fields_.read_all(stored, [&](int32_t each) { return index(each); });
  }

  void read_values() {
    const auto& stored = present(method_.values(), "its table of values");
    plan_.values.reserve(stored.size());
    for (uint32_t i = 0; i < stored.size(); ++i) {
      try {
        plan_.values.push_back(read_value(*stored.Get(i)));
      } catch (const Error& error) {
        fail(ErrorKind::Load, "value {}: {}", i, error.message());
      }
    }
  }

  // An int that was exported as dynamic is stored as None. A real None input is never read.
  void find_integer_inputs() {
    std::vector<bool> is_read(plan_.values.size());
    for (const StoredInstruction& instruction : plan_.code) {
      for (const ValueIndex value : instruction.values) is_read[value] = true;
    }
    for (const StoredValue& list : plan_.values) {
      if (list.kind != Kind::IntList) continue;
      for (const ValueIndex item : list.items) is_read[item] = true;
    }
    for (const ValueIndex input : plan_.inputs) {
      StoredValue& value = plan_.values[input];
      if (is_read[input] && value.kind == Kind::Literal && value.literal.is_none())
        value.literal = 0;
    }
  }

  void check_lists() {
    for (size_t i = 0; i < plan_.values.size(); ++i) {
      StoredValue& list = plan_.values[i];
      for (ValueIndex& item : list.items) {
        LITEVM_CHECK_AS(Load, adopt_item(list.kind, item), "value {}: a {} cannot hold a {}", i,
                        plan_.type_of(static_cast<ValueIndex>(i)), plan_.type_of(item));
      }
    }
  }

  // Whether a list may hold it. Both ways of writing None become one.
  bool adopt_item(Kind list, ValueIndex& item) const {
    if (item == kNoValue) return true;
    const StoredValue& value = plan_.values[item];
    if (value.kind != Kind::Literal) return value.kind == Kind::Tensor && list != Kind::IntList;
    if (list == Kind::IntList) return value.literal.is_int();
    if (list != Kind::OptionalTensorList || !value.literal.is_none()) return false;
    item = kNoValue;
    return true;
  }

  StoredValue read_value(const fb::Value& stored) {
    const auto literal = [](Value value) { return StoredValue{.literal = std::move(value)}; };
    const auto list = [](Kind kind, std::vector<ValueIndex> items) {
      return StoredValue{.kind = kind, .items = std::move(items)};
    };
    if (stored.content_type() == fb::Content::Null) return {};
    LITEVM_CHECK_AS(Load, stored.content() != nullptr, "it is empty");
    switch (stored.content_type()) {
      case fb::Content::Int: return literal(stored.content_as_Int()->number());
      case fb::Content::Bool: return literal(stored.content_as_Bool()->flag());
      case fb::Content::Float: return literal(stored.content_as_Float()->number());
      case fb::Content::Text:
        return literal(fields_.string_or_empty(stored.content_as_Text()->text()));
      case fb::Content::Tensor:
        return {.kind = Kind::Tensor, .tensor = read_tensor(*stored.content_as_Tensor())};
      case fb::Content::FloatList: {
        const std::vector<double> items = fields_.numbers(stored.content_as_FloatList()->numbers());
        return literal(Value::list(TypeKind::Float, {items.begin(), items.end()}));
      }
      case fb::Content::BoolList:
        return literal(
            Value::list(TypeKind::Bool, fields_.read_all(stored.content_as_BoolList()->flags(),
                                                         [](uint8_t x) { return Value(x != 0); })));
      case fb::Content::IntList: {
        std::vector<ValueIndex> items;
        for (const int64_t each : fields_.numbers(stored.content_as_IntList()->items()))
          items.push_back(index(each));
        return list(Kind::IntList, std::move(items));
      }
      case fb::Content::TensorList:
        return list(Kind::TensorList, indices(stored.content_as_TensorList()->items()));
      case fb::Content::OptionalTensorList:
        return list(Kind::OptionalTensorList,
                    fields_.read_all(stored.content_as_OptionalTensorList()->items(),
                                     [&](int32_t x) { return x == -1 ? kNoValue : index(x); }));
      default:
        fail(ErrorKind::Load, "it is of kind {}, which this library does not know",
             static_cast<int>(stored.content_type()));
    }
  }

  TensorSpec read_tensor(const fb::Tensor& stored) {
    TensorSpec tensor{.dtype = read_dtype(stored.dtype()), .data_index = stored.data()};
    LITEVM_CHECK_AS(Load, stored.layout() == 0, "it is a sparse tensor");
    LITEVM_CHECK_AS(Load, stored.storage_offset() == 0, "its storage offset is {}, and must be 0",
                    stored.storage_offset());
    LITEVM_CHECK_AS(
        Load, stored.dynamism() >= 0 && stored.dynamism() <= static_cast<int>(Dynamism::Unbounded),
        "its shape is of kind {}, which this library does not know", int{stored.dynamism()});
    tensor.dynamism = static_cast<Dynamism>(stored.dynamism());
    read_shape(stored, tensor);
    if (const fb::TensorExtras* extras = stored.extras()) {
      tensor.name = fields_.string_or_empty(extras->name());
      tensor.is_external = extras->is_external();
      tensor.mutable_segment = extras->mutable_segment();
      LITEVM_CHECK_AS(Load, !tensor.is_external || !tensor.name.empty(),
                      "it is an external tensor with no name");
    }
    if (stored.place() != nullptr) tensor.place = read_place(*stored.place(), tensor.bytes);
    if (tensor.has_data() && !tensor.is_external) file_.data_of(tensor);
    return tensor;
  }

  void read_shape(const fb::Tensor& stored, TensorSpec& tensor) {
    const uint32_t rank = flatbuffers::VectorLength(stored.sizes());
    LITEVM_CHECK_AS(Load, rank <= kMaxRank && flatbuffers::VectorLength(stored.dim_order()) == rank,
                    "it has {} dimensions, and an order for {}", rank,
                    flatbuffers::VectorLength(stored.dim_order()));
    for (const int32_t size : fields_.numbers(stored.sizes())) tensor.sizes.push_back(size);
    for (const uint8_t axis : fields_.numbers(stored.dim_order())) tensor.dim_order.push_back(axis);
    uint64_t seen = 0;
    for (size_t i = 0; i < rank; ++i) {
      LITEVM_CHECK_AS(Load, tensor.sizes[i] >= 0, "its shape is {}", tensor.sizes);
      const int64_t axis = tensor.dim_order[i];
      LITEVM_CHECK_AS(Load, axis < rank && (seen >> axis & 1U) == 0,
                      "{} is not an order of dimensions", tensor.dim_order);
      seen |= uint64_t{1} << axis;
    }
    tensor.bytes = count_bytes(tensor);
  }

  Extent read_place(const fb::Place& stored, uint64_t bytes) const {
    const uint32_t arena = stored.arena();
    LITEVM_CHECK_AS(Load, arena >= 1 && arena < plan_.arena_sizes.size(), "there is no arena {}",
                    arena);
    const uint64_t begin = uint64_t{stored.offset_high()} << 32 | stored.offset_low();
    const auto room = static_cast<uint64_t>(std::max<int64_t>(plan_.arena_sizes[arena], 0));
    LITEVM_CHECK_AS(Load, begin <= room && bytes <= room - begin,
                    "it takes {} bytes from offset {} of an arena of {}", bytes, begin, room);
    return {arena, begin, begin + bytes};
  }

  DelegateSpec read_delegate(const fb::Delegate& stored) {
    const fb::PayloadPlace& place = present(stored.payload(), "a delegate's payload");
    const auto read_spec = [&](const fb::CompileSpec* spec) {
      const std::vector<uint8_t> bytes = fields_.numbers(spec->bytes());
      return std::pair(fields_.string_or_empty(spec->key()),
                       std::string(bytes.begin(), bytes.end()));
    };
    return {fields_.string_of(stored.backend(), "a delegate's backend"),
            place.is_segment() ? file_.segment(place.index())
                               : inline_part(file_.source(), entry(program_.inline_payloads(),
                                                                   place.index(), "payload")),
            fields_.read_all(stored.compile_specs(), read_spec)};
  }

  void read_code() {
    LITEVM_CHECK_AS(Load, flatbuffers::VectorLength(method_.chains()) == 1,
                    "it has {} chains of instructions, and must have one",
                    flatbuffers::VectorLength(method_.chains()));
    const auto* const stored = method_.chains()->Get(0)->instructions();
    const uint32_t count = flatbuffers::VectorLength(stored);
    plan_.code.reserve(count);
    for (uint32_t i = 0; i < count; ++i) {
      try {
        plan_.code.push_back(read_instruction(*stored->Get(i), count));
      } catch (const Error& error) {
        fail(ErrorKind::Load, "instruction {}: {}", i, error.message());
      }
    }
  }

  StoredInstruction read_instruction(const fb::Instruction& stored, size_t code_size) {
    using Action = StoredInstruction::Kind;
    const auto below = [](size_t count, int32_t position, std::string_view what) {
      LITEVM_CHECK_AS(Load, position >= 0 && static_cast<size_t>(position) < count,
                      "there is no {} {}", what, position);
      return static_cast<uint32_t>(position);
    };
    if (const fb::KernelCall* call = stored.action_as_KernelCall()) {
      return {Action::Kernel, below(plan_.operators.size(), call->operator_index(), "operator"),
              indices(call->arguments())};
    }
    if (const fb::DelegateCall* call = stored.action_as_DelegateCall()) {
      return {Action::Delegate, below(plan_.delegates.size(), call->delegate_index(), "delegate"),
              indices(call->arguments())};
    }
    if (const fb::Move* move = stored.action_as_Move())
      return {Action::Move, 0, {index(move->value_from()), index(move->value_to())}};
    if (const fb::JumpUnless* jump = stored.action_as_JumpUnless()) {
      return {Action::JumpUnless,
              below(code_size + 1, jump->target(), "instruction"),
              {index(jump->value())}};
    }
    if (const fb::Free* free = stored.action_as_Free())
      return {Action::Free, 0, {index(free->value())}};
    fail(ErrorKind::Load, "it is empty, or of a kind that this library does not know ({})",
         static_cast<int>(stored.action_type()));
  }

  const ProgramFile& file_;
  const fb::Program& program_;
  const fb::Method& method_;
  FieldReader& fields_;
  Plan plan_;
};

}  // namespace

Plan read_plan(const ProgramFile& file, const fb::Program& program, const fb::Method& method,
               FieldReader& fields) {
  return PlanReader(file, program, method, fields).read();
}

FilePart inline_part(const Source& source, const fb::Buffer& buffer) {
  const auto* const bytes = buffer.bytes();
  if (bytes == nullptr) return {source, {}};
  return {source, {reinterpret_cast<const std::byte*>(bytes->data()), bytes->size()}};
}

}  // namespace litevm::pte
