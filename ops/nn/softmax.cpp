// Softmax and its logarithm along any dimension.

#include "ops/kernels/softmax.h"

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/nn/plain.h"

namespace litevm {
namespace {

template <bool AsLogarithm>
Tensor softmax(Context& context, Activation self, int64_t dim, std::optional<DType> dtype) {
  const DType result_dtype = dtype.value_or(self->dtype());
  const size_t axis = wrap_dim(dim, self->rank());
  if (self->numel() == 0) return context.empty(self->shape(), result_dtype);
  LITEVM_CHECK(is_floating(result_dtype), "not implemented for {} tensors", result_dtype);

  const DType working = arithmetic_dtype(result_dtype);
  const Tensor input = contiguous(context, contiguous(context, self.tensor, result_dtype), working);
  const Tensor result = context.empty(self->shape(), working);
  const int64_t length = self->rank() == 0 ? 1 : self->size(axis);
  const int64_t outer = count_elements(self->shape().first(axis));
  const int64_t inner = self->numel() / outer / length;
  if (working == DType::Float32) {
    kernels::softmax(context, input.data<float>(), outer, length, inner, AsLogarithm,
                     result.data<float>());
  } else {
    nn::plain_softmax(context, input.data<double>(), outer, length, inner, AsLogarithm,
                      result.data<double>());
  }
  return contiguous(context, result, result_dtype);
}

constexpr std::array kRows{
    op<softmax<true>>(
        "aten::log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor")
        .out("int_out"),
    op<softmax<false>>("aten::softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor")
        .out("int_out"),
};

}  // namespace

extern constinit const OpTable softmax_operators{kRows};

}  // namespace litevm
