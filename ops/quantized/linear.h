// LinearPackedParamsBase: a linear layer whose weights are qint8, or float16 held as float32.
#pragma once

#include "core/object.h"
#include "core/prepared_op.h"
#include "core/schema_text.h"
#include "ops/quantized/integer_layer.h"

namespace litevm::quantized {

inline constexpr Literal kLinearClass = "__torch__.torch.classes.quantized.LinearPackedParamsBase";

class PackedLinear final : public NativeState {
 public:
  // `weight` is [outputs, inputs], and qint8 or float32.
  PackedLinear(const Context& context, const Tensor& weight, const std::optional<Tensor>& bias);

  // Shared with other threads, so a model may be given only copies.
  const Tensor& weight() const { return weight_; }
  std::tuple<Tensor, std::optional<Tensor>> unpack(const Context& context) const;

  // From a quantized input to a quantized result.
  Tensor run(Context& context, const Tensor& input, QParams output, bool rectifies) const;
  // From float32 to float32. With qint8 weights, the input is first quantized by its own range.
  Tensor run_dynamic(Context& context, const Tensor& input, bool rectifies = false) const;

  std::optional<Value> call_method(Context& context, std::string_view name) const override;

 private:
  Dims result_shape(const Tensor& input) const;

  Tensor weight_;
  std::optional<Tensor> bias_;
  std::optional<IntegerLayer> integers_;
  std::unique_ptr<PreparedOp> reals_;  // Null if there are integers, or no weights.
};

}  // namespace litevm::quantized
