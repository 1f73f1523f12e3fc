// The exporter flattens every product to mm, addmm or bmm, between views. These rules give back
// linear and matmul, with no view between them and the activation or residual that follows.

#include <algorithm>

#include "serializer/pte/recompose/rules.h"

namespace litevm::pte {
namespace {

bool has_rank(const Rewriter& code, Operand tensor, size_t rank) {
  const std::optional<Shape> shape = code.shape(tensor);
  return shape && shape->size() == rank;
}

bool is_bias_for(const Rewriter& code, Operand product, Operand bias) {
  const std::optional<Shape> shape = code.shape(product);
  const std::optional<Shape> own = code.shape(bias);
  return shape && own && !shape->empty() && are_same(*own, Shape{shape->back()}) &&
         code.is_float32(product) && code.is_float32(bias);
}

// What was expanded to give `factor`, if a product with `other` would broadcast it just so.
Operand unexpanded(const Rewriter& code, Operand factor, Operand other) {
  const Node* const expand = code.maker(factor, "aten::expand");
  if (expand == nullptr) return factor;
  const std::optional<Shape> small = code.shape(expand->inputs[0]);
  const std::optional<Shape> large = code.shape(factor);
  const std::optional<Shape> beside = code.shape(other);
  if (!small || !large || !beside || std::min({small->size(), large->size(), beside->size()}) < 2)
    return factor;
  const bool is_implied = are_same(IntSpan(*small).last(2), IntSpan(*large).last(2)) &&
                          are_same(ending_in(*large, {1, 1}), ending_in(*beside, {1, 1}));
  return is_implied ? expand->inputs[0] : factor;
}

Operand multiply(Rewriter& code, Operand left, Operand right) {
  right = unexpanded(code, right, left);
  left = unexpanded(code, left, right);
  if (has_rank(code, right, 2)) return code.call("aten::linear", {left, transposed(code, right)});
  return code.call("aten::matmul", {left, right});
}

Match unflatten_linear(Rewriter& code, const Node& linear, const Shape& shape) {
  const std::optional<Shape> weight = code.shape(linear.inputs[1]);
  const std::optional<Shape> input = code.shape(linear.inputs[0]);
  const Operand bias = linear.inputs[2];
  if (!input || input->empty() || !weight || weight->empty() || input->back() != weight->back())
    return {};
  if (shape.empty() || weight->size() != 2 || (*weight)[0] != shape.back() || (*weight)[0] <= 0 ||
      (*weight)[1] <= 0 || !(code.is_none(bias) || has_rank(code, bias, 1)) ||
      std::count(shape.begin(), shape.end(), kUnknownSize) > 1)
    return {};
  const Operand rows = reshaped(code, linear.inputs[0], ending_in(shape, {(*weight)[1]}));
  return code.call(linear.name, {rows, linear.inputs[1], bias});
}

Match unflatten_batch(Rewriter& code, const Node& product, const Shape& shape) {
  const std::optional<Shape> left = code.shape(product.inputs[0]);
  const std::optional<Shape> right = code.shape(product.inputs[1]);
  if (!left || !right || left->size() != 3 || right->size() != 3 || shape.size() < 3 ||
      !is_known(*left) || !is_known(*right) || (*left)[0] != (*right)[0] || !is_known(shape) ||
      ending_in(shape, {(*left)[1], (*right)[2]}) != shape)
    return {};
  const Operand rows = reshaped(code, product.inputs[0], ending_in(shape, {(*left)[2]}));
  const Operand columns =
      reshaped(code, product.inputs[1], ending_in(shape, {(*right)[1], (*right)[2]}));
  return multiply(code, rows, columns);
}

}  // namespace

Match simplify_product(Rewriter& code, const Node& root) {
  const Operands& in = root.inputs;
  if (root.name == "aten::addmm") {
    if (code.number(in[3]) != 1.0F || code.number(in[4]) != 1.0F ||
        !is_bias_for(code, root.result(), in[0]))
      return {};
    return code.call("aten::linear", {in[1], transposed(code, in[2]), in[0]});
  }
  if (!is_any_of(root.name, {"aten::mm", "aten::bmm", "aten::matmul"}) ||
      !code.is_float32(root.result()))
    return {};
  const bool gains = has_rank(code, in[1], 2) || unexpanded(code, in[1], in[0]) != in[1] ||
                     unexpanded(code, in[0], in[1]) != in[0];
  return gains ? multiply(code, in[0], in[1]) : Match();
}

// Moves a reshape of a product to its inputs, where it often cancels another.
Match unflatten_product(Rewriter& code, const Node& root) {
  if (root.name != "aten::reshape" || !root.is_final || !code.is_float32(root.result())) return {};
  const std::optional<Shape> shape = code.shape(root.result());
  if (!shape) return {};
  if (const Node* const linear = code.sole_maker(root.inputs[0], "aten::linear"))
    return unflatten_linear(code, *linear, *shape);
  for (const std::string_view name : {"aten::bmm", "aten::matmul"}) {
    if (const Node* const product = code.sole_maker(root.inputs[0], name))
      return unflatten_batch(code, *product, *shape);
  }
  return {};
}

Match add_bias(Rewriter& code, const Node& root) {
  if (root.name != "aten::add.Tensor" || code.number(root.inputs[2]) != 1.0F) return {};
  for (const size_t side : {0, 1}) {
    const Node* const linear = code.sole_maker(root.inputs[side], "aten::linear");
    const Operand bias = root.inputs[1 - side];
    // One that varies would keep the layer from being prepared.
    if (linear != nullptr && code.is_none(linear->inputs[2]) && bias.is_constant() &&
        has_rank(code, linear->inputs[1], 2) && is_bias_for(code, linear->result(), bias))
      return code.call(linear->name, {linear->inputs[0], linear->inputs[1], bias});
  }
  return {};
}

}  // namespace litevm::pte
