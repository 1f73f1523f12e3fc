#include "core/op_table.h"

#include "core/channel_slices.h"
#include "core/nested.h"

namespace litevm::detail {

Dims Boxing<Dims>::unbox(Context&, const Value& value) {
  Dims dims;
  for (const Value& item : value.as_list()) dims.push_back(item.as_int());
  return dims;
}

Value Boxing<Dims>::box(const Dims& dims) {
  return Value::list(TypeKind::Int, std::vector<Value>(dims.begin(), dims.end()));
}

MemoryFormat Boxing<MemoryFormat>::unbox(Context&, const Value& value) {
  const int64_t code = value.as_int();
  LITEVM_CHECK(code >= 0 && code <= static_cast<int64_t>(MemoryFormat::ChannelsLast3d),
               "{} is not a memory format", code);
  return static_cast<MemoryFormat>(code);
}

Activation Boxing<Activation>::unbox_at(Context& context, Arguments arguments, size_t index) {
  const Tensor& tensor = arguments[index].as_tensor();
  check_not_nested(tensor);
  if (is_relaid(tensor)) settle_if_overlapping(context, tensor, arguments);
  const Ownership ownership = arguments.ownership();
  if (ownership.is_updated(index)) return {tensor, Activation::Reuse::Intended};
  const bool is_spare =
      ownership.is_expiring(index) && has_one_owner(tensor) && !is_channel_slice(tensor);
  return {tensor, is_spare ? Activation::Reuse::Allowed : Activation::Reuse::No};
}

}  // namespace litevm::detail
