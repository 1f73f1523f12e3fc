// Keeps activations channels-last between convolutions without a model being able to tell.
//
// A *relaid* tensor is 4-D and channels-last in memory, where PyTorch's would be planar. Its
// strides are true, so reading it is always right, but it may have gaps: see core/channel_slices.h.
// Any other view, or returning it, would give it away. So it is *settled* (given PyTorch's strides,
// under the same handle) before it leaves a call or reaches an operator that takes a plain
// `const Tensor&`. An operator that is as happy either way takes an Activation instead.
#pragma once

#include <litevm/operator.h>
#include <litevm/tensor.h>

#include "core/context.h"
#include "core/tensor_impl.h"

namespace litevm {

using detail::settle_layout;

// A tensor argument that may be relaid, and whose memory the operator may be allowed to take.
struct Activation {
  enum class Reuse : uint8_t {
    No,
    Allowed,   // Nothing can read it after this call, so it may become the result.
    Intended,  // This is an in-place call. Returning it updated saves the caller a copy.
  };

  Activation(const Tensor& tensor, Reuse reuse = Reuse::No) : tensor(tensor), reuse(reuse) {}
  const Tensor* operator->() const { return &tensor; }

  const Tensor& tensor;
  Reuse reuse;
};

inline bool is_relaid(const Tensor& tensor) {
  return TensorImpl::of(tensor).is_relaid;
}

// The strides that the tensor has in PyTorch, and the format that PyTorch would suggest from them.
Dims apparent_strides(const Tensor& tensor);
MemoryFormat apparent_format(const Tensor& tensor);

// A new 4-D tensor that is channels-last in memory, and that a model sees as having the format
// `apparent`. An operator returns one that is relaid only if its input was, or if it was prepared
// with Layout::Free; otherwise it calls settle_layout on the result.
Tensor empty_channels_last(const Context& context, IntSpan shape, DType dtype,
                           MemoryFormat apparent);

// The same for a dense channels-last tensor that has just been made.
void appear_as(const Tensor& tensor, MemoryFormat apparent);

// Readies for the app every tensor that can be reached from `value`: settles it, and keeps its
// memory where it is.
void hand_to_caller(Context& context, const Value& value);

}  // namespace litevm
