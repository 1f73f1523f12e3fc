#include "core/layout.h"

#include "core/copy.h"
#include "core/nested.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// Of the tensor that fills a relaid one's storage, which may itself have gone.
Dims whole_shape(const Tensor& relaid) {
  return {relaid.size(0), relaid.stride(3), relaid.size(2), relaid.size(3)};
}

}  // namespace

void detail::settle_layout(Context& context, const Tensor& tensor) {
  check_not_nested(tensor);
  if (!is_relaid(tensor)) return;
  const Tensor whole = tensor.view_with(whole_shape(tensor), tensor.strides(), 0);
  const Tensor settled = clone(context, whole, MemoryFormat::Contiguous);
  const TensorImpl& planes = TensorImpl::of(settled);
  for (TensorImpl* each = &TensorImpl::of(tensor); each->is_relaid;) {
    each->rebind(planes.storage, each->shape, planes.strides, each->offset * planes.strides[1]);
    each->previous_relaid = each;
    each = std::exchange(each->next_relaid, each);
  }
}

Dims apparent_strides(const Tensor& tensor) {
  if (!is_relaid(tensor)) return tensor.strides();
  const int64_t plane = tensor.size(2) * tensor.size(3);
  return {tensor.stride(3) * plane, plane, tensor.size(3), 1};
}

MemoryFormat apparent_format(const Tensor& tensor) {
  return is_relaid(tensor) ? MemoryFormat::Contiguous
                           : suggest_format(tensor.shape(), tensor.strides());
}

Tensor empty_channels_last(const Context& context, IntSpan shape, DType dtype,
                           MemoryFormat apparent) {
  Tensor result = context.empty(shape, dtype, MemoryFormat::ChannelsLast);
  appear_as(result, apparent);
  return result;
}

void appear_as(const Tensor& tensor, MemoryFormat apparent) {
  if (apparent == MemoryFormat::ChannelsLast) return;
  TensorImpl& impl = TensorImpl::of(tensor);
  if (impl.is_contiguous) {
    impl.strides = strides_for(impl.shape);  // With one channel or pixel the formats coincide.
  } else {
    impl.is_relaid = true;
  }
}

void hand_to_caller(Context& context, const Value& value) {
  std::vector<Value> objects;
  walk(value, Objects::Skip, [&](const Value& part) {
    if (part.is_object()) objects.push_back(part);
    if (!part.is_tensor()) return;
    settle_layout(context, part.as_tensor());
    storage_of(part.as_tensor()).expose();
  });
  if (objects.empty()) return;
  // The app cannot read an object, but another thread may free it, or pass it to another Module.
  walk(objects, Objects::Enter, [&](const Value& part) {
    if (part.is_tensor() && is_relaid(part.as_tensor())) settle_layout(context, part.as_tensor());
  });
}

}  // namespace litevm
