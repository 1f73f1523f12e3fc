#include "core/out.h"

#include "core/copy.h"
#include "core/layout.h"

namespace litevm {

Tensor store_out(Context& context, const Tensor& out, const Tensor& result) {
  if (out.is(result)) return out;
  LITEVM_CHECK(can_cast(result.dtype(), out.dtype()),
               "result type {} can't be cast to the desired output type {}", result.dtype(),
               out.dtype());
  LITEVM_CHECK(
      out.dtype() == result.dtype() || !(is_quantized(out.dtype()) || is_quantized(result.dtype())),
      "a {} result cannot be stored in a {} tensor", result.dtype(), out.dtype());
  const Tensor source = &storage_of(result) == &storage_of(out) ? clone(context, result) : result;
  if (out.shape() != source.shape()) {
    const Dims strides = apparent_strides(source);
    const bool is_usable = is_dense(source.shape(), strides);
    settle_layout(context, out);
    resize(context, out, source.shape(),
           is_usable ? strides : dense_strides_like(source.shape(), {&strides, 1}));
  }
  if (is_quantized(out.dtype()))
    TensorImpl::of(out).quantization = TensorImpl::of(source).quantization;
  copy_into(context, out, source);
  return out;
}

}  // namespace litevm
