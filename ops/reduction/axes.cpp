#include "ops/reduction/axes.h"

#include "ops/tensor/views.h"

namespace litevm::reduction {

Axes Axes::of(const Tensor& tensor, const std::optional<Dims>& dims, bool keepdim) {
  if (!dims || dims->empty()) return all(keepdim);
  return {axis_set(*dims, tensor.rank()).to_ullong(), keepdim};
}

Axes Axes::of(const Tensor& tensor, int64_t dim, bool keepdim) {
  return {uint64_t{1} << wrap_dim(dim, tensor.rank()), keepdim};
}

Dims Axes::result_shape(IntSpan shape) const {
  Dims result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!has(axis) || keepdim_) result.push_back(has(axis) ? 1 : shape[axis]);
  }
  return result;
}

}  // namespace litevm::reduction
