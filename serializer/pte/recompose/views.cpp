// An exported program has no views, only copies. These rules make views of them again, and keep
// only those that do something.

#include <algorithm>
#include <numeric>

#include "serializer/pte/recompose/rules.h"

namespace litevm::pte {
namespace {

// Each takes the same arguments as its view.
constexpr std::pair<std::string_view, std::string_view> kViews[] = {
    {"aten::view_copy", "aten::reshape"},
    {"aten::permute_copy", "aten::permute"},
    {"aten::transpose_copy.int", "aten::transpose.int"},
    {"aten::t_copy", "aten::t"},
    {"aten::expand_copy", "aten::expand"},
    {"aten::slice_copy.Tensor", "aten::slice.Tensor"},
    {"aten::select_copy.int", "aten::select.int"},
    {"aten::narrow_copy", "aten::narrow"},
    {"aten::squeeze_copy", "aten::squeeze"},
    {"aten::squeeze_copy.dim", "aten::squeeze.dim"},
    {"aten::squeeze_copy.dims", "aten::squeeze.dims"},
    {"aten::unsqueeze_copy", "aten::unsqueeze"},
    {"aten::split_copy.Tensor", "aten::split.Tensor"},
    {"aten::split_with_sizes_copy", "aten::split_with_sizes"},
    {"aten::unbind_copy.int", "aten::unbind.int"},
    {"aten::diagonal_copy", "aten::diagonal"},
    {"aten::unfold_copy", "aten::unfold"},
};

std::string_view view_of(std::string_view name) {
  for (const auto& [copy, view] : kViews) {
    if (name == copy) return view;
  }
  return name;
}

Dims axes_in_order(size_t rank) {
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Operand permuted(Rewriter& code, Operand tensor, Dims order) {
  const Node* const inner = code.maker(tensor, "aten::permute");
  const std::optional<Dims> first = inner ? order_in(code, inner->inputs[1]) : std::nullopt;
  if (first && first->size() == order.size()) {
    for (int64_t& axis : order) axis = (*first)[static_cast<size_t>(axis)];
    tensor = inner->inputs[0];
  }
  if (order == axes_in_order(order.size())) return tensor;

  // Moving only dimensions of size 1 is a reshape, which more rules can see through.
  const std::optional<Shape> shape = code.shape(tensor);
  if (shape && shape->size() == order.size() && is_known(*shape)) {
    Shape sizes;
    Dims long_axes;
    for (const int64_t axis : order) {
      sizes.push_back((*shape)[static_cast<size_t>(axis)]);
      if (sizes.back() != 1) long_axes.push_back(axis);
    }
    if (std::is_sorted(long_axes.begin(), long_axes.end())) return reshaped(code, tensor, sizes);
  }
  return code.call("aten::permute", {tensor, code.list(order)});
}

Match swapped(Rewriter& code, Operand tensor, std::optional<int64_t> dim,
              std::optional<int64_t> other_dim) {
  const std::optional<Shape> shape = code.shape(tensor);
  const std::optional<size_t> first = axis_in(shape, dim);
  const std::optional<size_t> second = axis_in(shape, other_dim);
  if (!shape || !first || !second) return {};
  Dims order = axes_in_order(shape->size());
  std::swap(order[*first], order[*second]);
  return permuted(code, tensor, order);
}

bool is_whole_slice(const Rewriter& code, const Node& slice) {
  const Operands& inputs = slice.inputs;
  return code.integer(inputs[4]) == 1 &&
         (code.is_none(inputs[2]) || code.integer(inputs[2]) == 0) &&
         (code.is_none(inputs[3]) || code.integer(inputs[3]) == INT64_MAX);
}

// What was reshaped to give `tensor`, unless that could fail where a reshape to `shape` would not.
Operand before_reshape(const Rewriter& code, Operand tensor, const Shape& shape) {
  const Node* const inner = code.maker(tensor, "aten::reshape");
  const std::optional<Shape> between = code.shape(tensor);
  if (inner == nullptr || !between) return tensor;
  const std::optional<Shape> first = code.shape(inner->inputs[0]);
  const bool is_implied =
      implies_count(code, shape, *between) || (first && implies_count(code, *first, *between));
  return is_implied ? inner->inputs[0] : tensor;
}

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const Size size : shape) {
    if (size != 1) rest.push_back(size);
  }
  return rest;
}

}  // namespace

Operand reshaped(Rewriter& code, Operand tensor, const Shape& shape) {
  const auto fits = [&] {
    const std::optional<Shape> own = code.shape(tensor);
    return own && are_same(*own, shape);
  };
  if (fits()) return tensor;
  tensor = before_reshape(code, tensor, shape);
  return fits() ? tensor : code.call("aten::reshape", {tensor, code.list(shape)});
}

Operand transposed(Rewriter& code, Operand tensor) {
  if (const Match result = swapped(code, tensor, -2, -1)) return *result;
  return code.call("aten::transpose.int", {tensor, code.constant(-2), code.constant(-1)});
}

// Strides mean nothing to the program, so neither does a change of dim order.
Match drop_copy(Rewriter& code, const Node& root) {
  if (!root.is_final) return {};
  if (is_any_of(root.name, {"aten::clone", "dim_order_ops::_clone_dim_order", "aten::alias_copy",
                            "aten::detach_copy", "aten::lift_fresh_copy"}))
    return root.inputs[0];
  const bool converts =
      is_any_of(root.name, {"aten::_to_copy", "dim_order_ops::_to_dim_order_copy"});
  const bool overwrites =
      root.name == "aten::copy" && have_same_shape(code, root.inputs[0], root.inputs[1]);
  if (!converts && !overwrites) return {};
  const Operand source = root.inputs[converts ? 0 : 1];
  const std::optional<DType> dtype = code.dtype(source);
  if (!dtype || dtype != code.dtype(root.result())) return {};
  if (overwrites) code.pin(root.inputs[0]);
  return source;
}

Match merge_views(Rewriter& code, const Node& root) {
  if (!root.is_final || root.inputs.empty()) return {};
  const std::string_view view = view_of(root.name);
  const Operand tensor = root.inputs[0];
  if (view == "aten::permute") {
    const std::optional<Dims> order = order_in(code, root.inputs[1]);
    return order ? permuted(code, tensor, *order) : Match();
  }
  if (view == "aten::transpose.int")
    return swapped(code, tensor, code.integer(root.inputs[1]), code.integer(root.inputs[2]));
  if (view == "aten::t") return swapped(code, tensor, 0, -1);
  if (view == "aten::slice.Tensor")
    return is_whole_slice(code, root) || have_same_shape(code, tensor, root.result()) ? tensor
                                                                                      : Match();

  if (!is_any_of(view, {"aten::reshape", "aten::expand", "aten::unsqueeze", "aten::squeeze",
                        "aten::squeeze.dim", "aten::squeeze.dims"}))
    return {};
  const std::optional<Shape> from = code.shape(tensor);
  const std::optional<Shape> to = code.shape(root.result());
  if (to && is_known(*to)) {
    const bool repeats =
        view == "aten::expand" && !(from && without_ones(*from) == without_ones(*to));
    return repeats ? Match() : reshaped(code, tensor, *to);
  }
  if (view != "aten::reshape" || !to) return {};
  const Operand source = before_reshape(code, tensor, *to);
  return source != tensor ? code.call(view, {source, root.inputs[1]}) : Match();
}

Match copy_as_view(Rewriter& code, const Node& root) {
  const std::string_view view = view_of(root.name);
  return root.is_final && view != root.name ? code.call(view, root.inputs) : Match();
}

}  // namespace litevm::pte
