// Selections along one dimension, and the operators that read them.
#pragma once

#include "ops/indexing/selection.h"

namespace litevm::indexing {

// Whole slices of `self`, with the dimensions of `index` in the place of `axis`.
Selection select_slices(const Context& context, const Tensor& self, size_t axis,
                        const Tensor& index, ErrorKind error, bool counts_from_end = false);
// One element for each index, at the index's own position in the other dimensions. Neither tensor
// is 0-d.
Selection select_elements(const Context& context, const Tensor& self, size_t axis,
                          const Tensor& index);
// One element for each index, which counts through `self` in row-major order.
Selection select_flat(const Context& context, const Tensor& self, const Tensor& index);

// Throws unless `index` fits inside `tensor` in every dimension but `free_axis`.
void check_covers(const Tensor& tensor, std::string_view name, const Tensor& index,
                  std::optional<size_t> free_axis);

Tensor index_select(Context& context, const Tensor& self, int64_t dim, const Tensor& index);
Tensor gather(Context& context, const Tensor& self, int64_t dim, const Tensor& index,
              bool sparse_grad = false);

}  // namespace litevm::indexing
