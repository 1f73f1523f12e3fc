// Questions about a tensor that do not read its elements.

#include "core/op_table.h"

namespace litevm {
namespace {

int64_t dim(Activation self) {
  return static_cast<int64_t>(self->rank());
}

Dims size(Activation self) {
  return self->shape();
}

int64_t size_along(Activation self, int64_t dim) {
  LITEVM_CHECK_AS(Index, self->rank() > 0, "Dimension specified as {} but tensor has no dimensions",
                  dim);
  return self->size(wrap_dim(dim, self->rank()));
}

int64_t numel(Activation self) {
  return self->numel();
}

constexpr std::array kRows{
    op<dim>("aten::dim(Tensor self) -> int").with(Trait::ReturnsRank),
    op<size>("aten::size(Tensor self) -> int[]"),
    op<size_along>("aten::size.int(Tensor self, int dim) -> int"),
    op<numel>("aten::numel(Tensor self) -> int"),
};

}  // namespace

extern constinit const OpTable property_operators{kRows};

}  // namespace litevm
