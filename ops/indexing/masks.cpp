#include "ops/indexing/masks.h"

#include "core/copy.h"
#include "ops/indexing/selection.h"
#include "ops/tensor/views.h"

namespace litevm::indexing {
namespace {

// One row for each element, stored column by column as in PyTorch.
Tensor nonzero(Context& context, const Tensor& self) {
  const Tensor mask = contiguous(context, self, DType::Bool);
  const auto* const flags = static_cast<const uint8_t*>(mask.raw_data());
  const int64_t total = mask.numel();
  const int64_t count = total - std::count(flags, flags + total, 0);
  const IntSpan shape = self.shape();
  Tensor result = context.empty_strided({count, std::ssize(shape)}, {1, count}, DType::Int64);

  auto* const columns = result.data<int64_t>();
  Dims position(shape.size());
  for (int64_t i = 0, row = 0; row < count; ++i) {
    if (flags[i] != 0) {
      for (size_t axis = 0; axis < shape.size(); ++axis)
        columns[axis * count + row] = position[axis];
      ++row;
    }
    for (size_t axis = shape.size(); axis-- > 0 && ++position[axis] == shape[axis];) {
      position[axis] = 0;
    }
  }
  return result;
}

Tensor masked_select(Context& context, const Tensor& self, const Tensor& mask) {
  LITEVM_CHECK(mask.dtype() == DType::Bool, "masked_select: expected BoolTensor for mask, got {}",
               mask.dtype());
  Dims shape = broadcast_shapes(mask.shape(), self.shape());
  if (shape.empty()) shape.push_back(1);
  const Tensor source = expand(self, shape);
  const std::vector<Tensor> positions = nonzero_positions(context, expand(mask, shape));
  const Tensor offsets = zero_offsets(context, positions.front().shape());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    add_offsets(context, offsets, positions[axis], {axis, shape[axis], source.stride(axis)});
  }
  return take(context, {make_view(self, offsets.shape(), {0}, self.offset()), offsets}, {1});
}

constexpr std::array kRows{
    op<nonzero>("aten::nonzero(Tensor self) -> Tensor").out("out"),
    op<nonzero_positions>("aten::nonzero_numpy(Tensor self) -> Tensor[]"),
    op<nonzero_positions>("aten::where(Tensor condition) -> Tensor[]"),
    op<masked_select>("aten::masked_select(Tensor self, Tensor mask) -> Tensor").out("out"),
};

}  // namespace

std::vector<Tensor> nonzero_positions(Context& context, const Tensor& self) {
  const Tensor rows = nonzero(context, self.rank() == 0 ? unsqueeze(self, 0) : self);
  std::vector<Tensor> columns;
  for (int64_t axis = 0; axis < rows.size(1); ++axis) {
    columns.push_back(rows.view_with({rows.size(0)}, {1}, axis * rows.size(0)));
  }
  return columns;
}

}  // namespace litevm::indexing

namespace litevm {

extern constinit const OpTable mask_operators{indexing::kRows};

}  // namespace litevm
