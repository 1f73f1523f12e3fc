// Dropout, which does nothing unless the model was saved in training mode.

#include "core/copy.h"
#include "core/generator.h"
#include "core/op_table.h"
#include "ops/elementwise/arithmetic.h"

namespace litevm {
namespace {

// Each element is 0 with probability `p`, and otherwise 1 / (1 - p).
Tensor scaled_mask(Context& context, const Tensor& input, double p) {
  Generator& generator = context.generator();
  const Dims strides = apparent_strides(input);
  const Tensor mask = context.empty_strided(
      input.shape(), dense_strides_like(input.shape(), {&strides, 1}), DType::Float64);
  const double keep = 1 - p;
  std::generate_n(mask.data<double>(), mask.numel(),
                  [&] { return generator.next_double() < keep ? 1 / keep : 0; });
  return cast(context, mask, input.dtype());
}

Tensor dropout(Context& context, Activation input, double p, bool train) {
  LITEVM_CHECK(p >= 0 && p <= 1, "dropout probability has to be between 0 and 1, but got {}", p);
  if (!train || p == 0 || input->numel() == 0) return input.tensor;
  if (p == 1) return elementwise::mul(context, input, scalar_tensor(context, 0, input->dtype()));
  LITEVM_CHECK(is_floating(input->dtype()), "expected a floating-point tensor, got {}",
               input->dtype());
  return elementwise::mul(context, input, scaled_mask(context, input.tensor, p));
}

constexpr std::array kRows{
    op<dropout>("aten::dropout(Tensor input, float p, bool train) -> Tensor")
        .in_place()
        .with(Trait::MayReturnInput)
        .with(Trait::Trains),
};

}  // namespace

extern constinit const OpTable dropout_operators{kRows};

}  // namespace litevm
