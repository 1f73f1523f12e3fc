// The only views that a relaid tensor has: ranges of its channels.
//
// Such a view is relaid too. It keeps the whole's strides, so its pixels lie stride(3) elements
// apart, and its offset is its first channel. All that share a storage are linked in a ring and are
// settled together, into the views of one new storage that they are in PyTorch. Only the Module
// that made them can reach them, so the ring needs no lock.
#pragma once

#include "core/layout.h"

namespace litevm {

inline bool is_channel_slice(const Tensor& tensor) {
  return is_relaid(tensor) && tensor.stride(3) != tensor.size(1);
}

int64_t apparent_offset(const Tensor& tensor);

// A tensor with the strides and offset that `tensor` has in PyTorch. If that is relaid, this one's
// elements mean nothing: it serves only for working out views and layouts.
Tensor stand_in(const Tensor& tensor);

// The relaid tensor that `view`, a view of stand_in(relaid), stands for. Undefined unless it is a
// range of channels.
Tensor as_channel_slice(const Tensor& relaid, const Tensor& view);

// clone() for a tensor that may be relaid, as the copy then is if PyTorch's would be contiguous.
Tensor clone_as_seen(const Context& context, const Tensor& tensor, MemoryFormat format);

// Settles `relaid` if another argument shares only some of its channels. Whether one of the two may
// be written, and what the other then reads, depends on PyTorch's layout.
void settle_if_overlapping(Context& context, const Tensor& relaid, Arguments arguments);

}  // namespace litevm
