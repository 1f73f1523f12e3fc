// Views of a part of a tensor, for operators that are built from them.
#pragma once

#include <litevm/tensor.h>

#include <optional>

namespace litevm {

Tensor select(const Tensor& self, int64_t dim, int64_t index);
Tensor slice(const Tensor& self, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step);
Tensor diagonal(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2);

}  // namespace litevm
