// Normalisation and pooling, as the operators that a .ptl would name.

#include "serializer/pte/recompose/rules.h"

namespace litevm::pte {
namespace {

// What `scale` normalises, if it is rsqrt(mean(x * x) + epsilon) along the last dimension.
std::optional<WithNumber> as_inverse_rms(const Rewriter& code, Operand scale) {
  const Node* const inverse = code.sole_maker(scale, "aten::rsqrt");
  const Node* const sum = inverse ? code.maker(inverse->inputs[0]) : nullptr;
  const std::optional<WithNumber> shifted = sum ? as_shifted(code, *sum) : std::nullopt;
  if (!shifted) return std::nullopt;
  const Node* const mean = code.sole_maker(shifted->tensor, "aten::mean.dim");
  const Node* const square = mean ? code.maker(mean->inputs[0]) : nullptr;
  if (square == nullptr || code.flag(mean->inputs[2]) != true) return std::nullopt;
  const bool squares =
      square->name == "aten::square" ||
      (square->name == "aten::pow.Tensor_Scalar" && code.number(square->inputs[1]) == 2.0F) ||
      (square->name == "aten::mul.Tensor" && square->inputs[0] == square->inputs[1]);
  if (!squares) return std::nullopt;
  const std::optional<Shape> shape = code.shape(square->inputs[0]);
  const std::optional<Dims> dims = code.integers(mean->inputs[1]);
  if (!dims || dims->size() != 1 || !is_last_axis(shape, (*dims)[0])) return std::nullopt;
  return WithNumber{square->inputs[0], shifted->number};
}

}  // namespace

Match drop_extra_results(Rewriter& code, const Node& root) {
  const Operands& in = root.inputs;
  if (root.name == "aten::_native_batch_norm_legit_no_training") {
    const Operand no = code.constant(false);
    return code.call("aten::batch_norm", {in[0], in[1], in[2], in[3], in[4], no, in[5], in[6], no});
  }
  if (root.name == "aten::native_layer_norm") return code.call("aten::layer_norm", in);
  if (root.name == "aten::max_pool2d_with_indices") return code.call("aten::max_pool2d", in);
  if (root.name == "aten::native_group_norm")
    return code.call("aten::group_norm", {in[0], in[6], in[1], in[2], in[7]});
  return {};
}

Match rms_norm(Rewriter& code, const Node& root) {
  if (root.name != "aten::mul.Tensor") return {};
  for (const size_t side : {0, 1}) {
    const Operand tensor = root.inputs[side];
    const Operand scale = root.inputs[1 - side];
    const std::optional<Shape> shape = code.shape(tensor);
    if (!shape || shape->empty() || shape->back() < 0 || !code.is_float32(tensor)) continue;
    const Shape width{shape->back()};
    const std::optional<WithNumber> rms = as_inverse_rms(code, scale);
    if (rms && rms->tensor == tensor) {
      return code.call("aten::rms_norm", {tensor, code.list(width), code.constant({}),
                                          code.constant(static_cast<double>(rms->number))});
    }
    const Node* const norm = code.sole_maker(tensor, "aten::rms_norm");
    if (norm != nullptr && code.is_none(norm->inputs[2]) &&
        code.integers(norm->inputs[1]) == width && code.shape(scale) == width &&
        code.is_float32(scale))
      return code.call(norm->name, {norm->inputs[0], norm->inputs[1], scale, norm->inputs[3]});
  }
  return {};
}

}  // namespace litevm::pte
