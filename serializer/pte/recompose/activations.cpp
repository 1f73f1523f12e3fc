// Activation functions that the exporter spells out, each of which a layer can apply as it stores.

#include <cmath>

#include "core/epilogue.h"
#include "serializer/pte/recompose/rules.h"

namespace litevm::pte {
namespace {

constexpr float kSixth = 1.0F / 6;

// Empty unless it clamps a float32 tensor between constants.
std::optional<Clamp> as_clamp(const Rewriter& code, const Node* call) {
  if (call == nullptr || !is_any_of(call->name, {"aten::relu", "aten::clamp", "aten::hardtanh"}) ||
      !code.is_float32(call->inputs[0]))
    return std::nullopt;
  if (call->name == "aten::relu") return Clamp{.low = 0};
  const auto bound = [&](size_t input, float absent) {
    return code.is_none(call->inputs[input]) ? absent : code.number(call->inputs[input]);
  };
  const std::optional<float> low = bound(1, Clamp().low);
  const std::optional<float> high = bound(2, Clamp().high);
  if (!low || !high || std::isnan(*low) || std::isnan(*high)) return std::nullopt;
  return Clamp{*low, *high};
}

// The x of which this is relu6(x + 3).
Match under_ramp(const Rewriter& code, Operand ramp) {
  const Node* const clamp = code.maker(ramp);
  const std::optional<Clamp> range = as_clamp(code, clamp);
  if (!range || range->low != 0 || range->high != 6) return {};
  const Node* const sum = code.maker(clamp->inputs[0]);
  const std::optional<WithNumber> shifted = sum ? as_shifted(code, *sum) : std::nullopt;
  return shifted && shifted->number == 3 ? shifted->tensor : Match();
}

std::optional<WithNumber> with_number(const Rewriter& code, const Node& call, bool commutes) {
  for (size_t side = 0; side < (commutes ? 2 : 1); ++side) {
    const Operand tensor = call.inputs[side];
    if (const std::optional<float> number = code.number_beside(tensor, call.inputs[1 - side]))
      return WithNumber{tensor, *number};
  }
  return std::nullopt;
}

}  // namespace

std::optional<WithNumber> as_scaled(const Rewriter& code, const Node& call) {
  if (is_any_of(call.name, {"aten::mul.Tensor", "aten::mul.Scalar"}))
    return with_number(code, call, true);
  if (!is_any_of(call.name, {"aten::div.Tensor", "aten::div.Scalar"})) return std::nullopt;
  const std::optional<WithNumber> quotient = with_number(code, call, false);
  if (!quotient || quotient->number == 0) return std::nullopt;
  return WithNumber{quotient->tensor, 1 / quotient->number};
}

std::optional<WithNumber> as_shifted(const Rewriter& code, const Node& call) {
  const bool adds = is_any_of(call.name, {"aten::add.Tensor", "aten::add.Scalar"}) &&
                    code.number(call.inputs[2]) == 1.0F;
  return adds ? with_number(code, call, true) : std::nullopt;
}

Match merge_clamps(Rewriter& code, const Node& root) {
  const std::optional<Clamp> outer = as_clamp(code, &root);
  const Node* const first = outer ? code.maker(root.inputs[0]) : nullptr;
  const std::optional<Clamp> inner = as_clamp(code, first);
  if (!outer || !inner) return {};
  const double low = std::max(inner->low, outer->low);
  const double high = std::min(inner->high, outer->high);
  if (low > high) return {};
  return code.call("aten::clamp", {first->inputs[0], code.constant(low), code.constant(high)});
}

// relu6(x + 3) / 6, and x times that with the division last.
Match hard_curves(Rewriter& code, const Node& root) {
  const std::optional<WithNumber> scaled = as_scaled(code, root);
  if (!scaled || scaled->number != kSixth) return {};
  if (const Match x = under_ramp(code, scaled->tensor)) return code.call("aten::hardsigmoid", {*x});
  const Node* const product = code.maker(scaled->tensor, "aten::mul.Tensor");
  if (product == nullptr) return {};
  for (const size_t side : {0, 1}) {
    if (under_ramp(code, product->inputs[side]) == product->inputs[1 - side])
      return code.call("aten::hardswish", {product->inputs[1 - side]});
  }
  return {};
}

// x * sigmoid(x) and x * hardsigmoid(x).
Match gated_curves(Rewriter& code, const Node& root) {
  if (root.name != "aten::mul.Tensor") return {};
  for (const size_t side : {0, 1}) {
    const Operand x = root.inputs[side];
    const Node* const gate = code.maker(root.inputs[1 - side]);
    if (gate == nullptr || !is_any_of(gate->name, {"aten::sigmoid", "aten::hardsigmoid"}) ||
        gate->inputs[0] != x || !code.is_float32(x))
      continue;
    return code.call(gate->name == "aten::sigmoid" ? "aten::silu" : "aten::hardswish", {x});
  }
  return {};
}

}  // namespace litevm::pte
