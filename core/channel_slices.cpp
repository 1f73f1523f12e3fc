#include "core/channel_slices.h"

#include "core/copy.h"

namespace litevm {
namespace {

int64_t plane_size(const Tensor& image) {
  return image.size(2) * image.size(3);
}

}  // namespace

int64_t apparent_offset(const Tensor& tensor) {
  return is_relaid(tensor) ? tensor.offset() * plane_size(tensor) : tensor.offset();
}

Tensor stand_in(const Tensor& tensor) {
  if (!is_relaid(tensor)) return tensor;
  return tensor.view_with(tensor.shape(), apparent_strides(tensor), apparent_offset(tensor));
}

Tensor as_channel_slice(const Tensor& relaid, const Tensor& view) {
  if (view.rank() != 4 || view.size(1) == 0 ||
      without(view.shape(), 1) != without(relaid.shape(), 1) ||
      view.strides() != IntSpan(apparent_strides(relaid)))
    return {};
  const int64_t first = view.offset() / plane_size(relaid);
  if (view.offset() % plane_size(relaid) != 0 || view.size(1) > relaid.stride(3) - first) return {};

  Tensor slice = relaid.view_with(view.shape(), relaid.strides(), first);
  TensorImpl& added = TensorImpl::of(slice);
  TensorImpl& previous = TensorImpl::of(relaid);
  added.is_relaid = true;
  added.previous_relaid = &previous;
  added.next_relaid = std::exchange(previous.next_relaid, &added);
  added.next_relaid->previous_relaid = &added;
  return slice;
}

Tensor clone_as_seen(const Context& context, const Tensor& tensor, MemoryFormat format) {
  Tensor copy = empty_like(context, stand_in(tensor), tensor.dtype(), format);
  if (is_relaid(tensor) && tensor.size(1) > 1 &&
      copy.strides() == IntSpan(strides_for(copy.shape()))) {
    TensorImpl& impl = TensorImpl::of(copy);
    impl.rebind(impl.storage, impl.shape, strides_for(impl.shape, MemoryFormat::ChannelsLast), 0);
    impl.is_relaid = true;
  }
  copy_into(context, copy, tensor);
  return copy;
}

void settle_if_overlapping(Context& context, const Tensor& relaid, Arguments arguments) {
  const auto channels_of = [](const Tensor& tensor) {
    return std::pair(tensor.offset(), tensor.offset() + tensor.size(1));
  };
  const auto ours = channels_of(relaid);
  for (const Value* argument : arguments.pointers()) {
    if (!argument->is_tensor()) continue;
    const Tensor& other = argument->as_tensor();
    if (!is_relaid(other) || &storage_of(other) != &storage_of(relaid)) continue;
    const auto theirs = channels_of(other);
    if (ours != theirs && ours.first < theirs.second && theirs.first < ours.second)
      return settle_layout(context, relaid);
  }
}

}  // namespace litevm
