// scaled_dot_product_attention, which the exporter turns into some twenty calls.
//
// Its softmax gives zeros, not NaN, for a query that may see no key. Attention that an author wrote
// with a plain softmax does not, and so is left as it is.

#include <cmath>
#include <limits>

#include "serializer/pte/recompose/rules.h"

namespace litevm::pte {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

// The first input of the call that made `operand`, if that has this name.
Match under(const Rewriter& code, Match operand, std::string_view name) {
  const Node* const call = operand ? code.maker(*operand, name) : nullptr;
  return call != nullptr ? call->inputs[0] : Match();
}

// Takes any positive factor off `tensor`, and multiplies `scale` by it.
Operand unscaled(const Rewriter& code, Operand tensor, double& scale) {
  const Node* const call = code.maker(tensor);
  const std::optional<WithNumber> scaled = call ? as_scaled(code, *call) : std::nullopt;
  if (!scaled || !std::isnormal(scaled->number) || scaled->number < 0) return tensor;
  scale *= scaled->number;
  return scaled->tensor;
}

const Node* sole_product(const Rewriter& code, Operand operand) {
  const Node* const product = code.sole_maker(operand, "aten::matmul");
  return product != nullptr ? product : code.sole_maker(operand, "aten::bmm");
}

// The bool tensor that says which keys may be seen, if `mask` was made from one. Otherwise `mask`.
Operand as_given(const Rewriter& code, Operand mask) {
  const Node* const choice = code.maker(mask, "aten::where.self");
  const bool is_from_flags = choice != nullptr && code.dtype(choice->inputs[0]) == DType::Bool &&
                             code.number_beside(mask, choice->inputs[1]) == 0.0F &&
                             code.number_beside(mask, choice->inputs[2]) == kHidden;
  return is_from_flags ? choice->inputs[0] : mask;
}

// Whether it is a matrix of one row, or of one column, that holds 0, 1, 2...
bool counts_along(const Rewriter& code, Operand positions, size_t axis) {
  const std::optional<Shape> shape = code.shape(positions);
  Match line = under(code, positions, "aten::reshape");
  if (!line) line = under(code, positions, "aten::unsqueeze");
  const Node* const range = line ? code.maker(*line, "aten::arange.start_step") : nullptr;
  return range != nullptr && code.dtype(positions) == DType::Int64 &&
         code.integer(range->inputs[0]) == 0 && code.integer(range->inputs[2]) == 1 && shape &&
         shape->size() == 2 && (*shape)[1 - axis] == 1;
}

// Whether `flags` is the exporter's tril(ones(queries, keys)).
bool is_causal(const Rewriter& code, Operand flags, const Shape& scores) {
  const Node* const both = code.maker(flags, "aten::logical_and");
  if (both == nullptr) return false;
  const Node* const compare = code.maker(both->inputs[0], "aten::le.Scalar");
  const Node* const ones = code.maker(both->inputs[1], "aten::full");
  const Node* const gap = compare ? code.maker(compare->inputs[0], "aten::sub.Tensor") : nullptr;
  if (gap == nullptr || ones == nullptr || code.integer(compare->inputs[1]) != 0 ||
      code.integer(gap->inputs[2]) != 1 ||
      (code.flag(ones->inputs[1]) != true && code.integer(ones->inputs[1]) != 1) ||
      !counts_along(code, gap->inputs[0], 1) || !counts_along(code, gap->inputs[1], 0))
    return false;
  // A count that is shorter than the scores would be broadcast.
  const std::optional<Shape> shape = code.shape(gap->result());
  return shape && shape->size() == 2 && scores.size() >= 2 &&
         are_same(*shape, IntSpan(scores).last(2));
}

struct Scores {
  const Node* product = nullptr;
  double scale = 1;
  Match mask;
};

Scores find_scores(const Rewriter& code, Operand scores) {
  const auto unmasked = [&](Operand operand, Match mask) {
    Scores found{.mask = mask};
    found.product = sole_product(code, unscaled(code, operand, found.scale));
    return found;
  };
  const Node* const sum = code.sole_maker(scores, "aten::add.Tensor");
  if (sum == nullptr) return unmasked(scores, {});
  for (const size_t side : {0, 1}) {
    const Operand mask = sum->inputs[1 - side];
    const Scores found = unmasked(sum->inputs[side], mask);
    if (found.product != nullptr && code.number(sum->inputs[2]) == 1.0F && code.is_float32(mask))
      return found;
  }
  return {};
}

bool holds_matrices(const Rewriter& code, Operand tensor) {
  const std::optional<Shape> shape = code.shape(tensor);
  return shape && shape->size() >= 2 && code.is_float32(tensor);
}

Match attend(Rewriter& code, Operand weights, Operand values) {
  const Node* const expand = code.sole_maker(weights, "aten::expand");
  const Node* const softmax =
      code.sole_maker(expand != nullptr ? expand->inputs[0] : weights, "aten::_safe_softmax");
  const std::optional<Shape> shape = code.shape(weights);
  if (softmax == nullptr || !shape ||
      !is_last_axis(code.shape(softmax->result()), code.integer(softmax->inputs[1])))
    return {};
  Scores scores = find_scores(code, softmax->inputs[0]);
  if (scores.product == nullptr) return {};
  // A mask may make the scores no larger. Where sizes are dynamic, only the expand says so.
  if ((scores.mask || expand != nullptr) &&
      !have_same_shape(code, weights, scores.product->result()))
    return {};
  const Operand queries = unscaled(code, scores.product->inputs[0], scores.scale);
  const Operand keys = unscaled(code, scores.product->inputs[1], scores.scale);
  for (const Operand each : {queries, keys, values, weights}) {
    if (!holds_matrices(code, each)) return {};
  }
  const Match mask = scores.mask ? as_given(code, *scores.mask) : Match();
  const bool causal = mask && mask != scores.mask && is_causal(code, *mask, *shape);
  return code.call(
      "aten::scaled_dot_product_attention",
      {queries, transposed(code, keys), values, mask && !causal ? *mask : code.constant({}),
       code.constant(0.0), code.constant(causal), code.constant(scores.scale)});
}

}  // namespace

// where(not any(x != -inf), 0, softmax(x))
Match safe_softmax(Rewriter& code, const Node& root) {
  if (root.name != "aten::where.self") return {};
  const Node* softmax = code.maker(root.inputs[2], "aten::_softmax");
  if (softmax == nullptr) softmax = code.maker(root.inputs[2], "aten::softmax.int");
  const Match sees_any = under(code, root.inputs[0], "aten::logical_not");
  const Node* const any = sees_any ? code.maker(*sees_any, "aten::any.dim") : nullptr;
  if (softmax == nullptr || any == nullptr || code.flag(any->inputs[2]) != true) return {};
  const Match hidden = under(code, any->inputs[0], "aten::logical_not");
  const Node* const compare = hidden ? code.maker(*hidden, "aten::eq.Scalar") : nullptr;
  const Operand scores = softmax->inputs[0];
  if (compare == nullptr || compare->inputs[0] != scores ||
      code.number(compare->inputs[1]) != kHidden)
    return {};
  const std::optional<Shape> shape = code.shape(scores);
  const std::optional<size_t> axis = axis_in(shape, code.integer(softmax->inputs[1]));
  const Node* const zeros = code.maker(root.inputs[1], "aten::full_like");
  const bool is_zeros = zeros != nullptr && zeros->inputs[0] == root.inputs[2] &&
                        code.number(zeros->inputs[1]) == 0.0F && code.is_float32(root.inputs[1]);
  if (!axis || axis != axis_in(shape, code.integer(any->inputs[1])) || !is_zeros ||
      !code.is_float32(scores) || !code.is_float32(root.inputs[2]))
    return {};
  return code.call("aten::_safe_softmax", {scores, softmax->inputs[1]});
}

Match attention(Rewriter& code, const Node& root) {
  if (!is_any_of(root.name, {"aten::bmm", "aten::matmul"})) return {};
  const Node* const flatten = code.sole_maker(root.inputs[0], "aten::reshape");
  if (flatten == nullptr) return attend(code, root.inputs[0], root.inputs[1]);

  // The weights were flattened to [batch, queries, keys], and so the values must be unflattened.
  const std::optional<Shape> weights = code.shape(flatten->inputs[0]);
  const std::optional<Shape> flat = code.shape(root.inputs[0]);
  const std::optional<Shape> values = code.shape(root.inputs[1]);
  if (!weights || !flat || !values || weights->size() < 2 || flat->size() != 3 ||
      values->size() != 3 || !is_known(*weights) || !is_known(*values) ||
      (*flat)[0] != (*values)[0] || !are_same(IntSpan(*weights).last(2), IntSpan(*flat).last(2)))
    return {};
  const Match result =
      attend(code, flatten->inputs[0],
             reshaped(code, root.inputs[1], ending_in(*weights, {(*values)[1], (*values)[2]})));
  return result ? reshaped(code, *result, ending_in(*flat, {(*values)[2]})) : Match();
}

}  // namespace litevm::pte
