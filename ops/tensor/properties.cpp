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

constexpr std::array kRows{
    op<dim>("aten::dim(Tensor self) -> int").with(Trait::ReturnsRank),
    op<size>("aten::size(Tensor self) -> int[]"),
};

}  // namespace

extern constinit const OpTable property_operators{kRows};

}  // namespace litevm
