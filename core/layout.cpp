#include "core/layout.h"

#include "core/copy.h"
#include "core/nested.h"
#include "core/value_walk.h"

namespace litevm {

void detail::settle_layout(Context& context, const Tensor& tensor) {
  check_not_nested(tensor);
  if (!is_relaid(tensor)) return;
  const Tensor settled = clone(context, tensor, MemoryFormat::Contiguous);
  const TensorImpl& view = TensorImpl::of(settled);
  TensorImpl::of(tensor).rebind(view.storage, view.shape, view.strides, 0);
}

Dims apparent_strides(const Tensor& tensor) {
  return is_relaid(tensor) ? strides_for(tensor.shape()) : Dims(tensor.strides());
}

MemoryFormat apparent_format(const Tensor& tensor) {
  return is_relaid(tensor) ? MemoryFormat::Contiguous
                           : suggest_format(tensor.shape(), tensor.strides());
}

Tensor empty_channels_last(const Context& context, IntSpan shape, DType dtype,
                           MemoryFormat apparent) {
  Tensor result = context.empty(shape, dtype, MemoryFormat::ChannelsLast);
  if (apparent == MemoryFormat::ChannelsLast) return result;
  TensorImpl& impl = TensorImpl::of(result);
  if (impl.is_contiguous) {
    impl.strides = strides_for(shape);  // With one channel or one pixel the two formats coincide.
  } else {
    impl.is_relaid = true;
  }
  return result;
}

void hand_to_caller(Context& context, const Value& value) {
  walk(value, Objects::Skip, [&](const Value& part) {
    if (!part.is_tensor()) return;
    settle_layout(context, part.as_tensor());
    storage_of(part.as_tensor()).expose();
  });
}

}  // namespace litevm
