#include "ops/kernels/transpose.h"

#include "core/copy.h"

namespace litevm::kernels {

void transpose(const Context& context, const float* from, int64_t batch, int64_t rows,
               int64_t columns, float* to) {
  const auto matrices = [&](const float* data, int64_t row_step, int64_t column_step) {
    return Tensor::from_memory(const_cast<float*>(data), DType::Float32, {batch, rows, columns},
                               {rows * columns, row_step, column_step});
  };
  copy_into(context, matrices(to, 1, rows), matrices(from, columns, 1));
}

}  // namespace litevm::kernels
