#include "ops/elementwise/out.h"

#include "core/copy.h"
#include "core/layout.h"

namespace litevm {

Tensor elementwise::store_out(Context& context, const Tensor& out, const Tensor& result) {
  LITEVM_CHECK(can_cast(result.dtype(), out.dtype()),
               "result type {} can't be cast to the desired output type {}", result.dtype(),
               out.dtype());
  if (out.shape() != result.shape()) {
    settle_layout(context, out);
    resize(context, out, result.shape(), apparent_strides(result));
  }
  copy_into(context, out, result);
  return out;
}

}  // namespace litevm
