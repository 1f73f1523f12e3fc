// Views, and the rows that derive an operator's other forms from its view.
//
// A view takes its input as a plain `const Tensor&`, so that a relaid tensor is settled first. Only
// a `slicing` row can avoid that.
#pragma once

#include <bitset>

#include "core/op_table.h"

namespace litevm {

// Scales that belong to one dimension would have to move with it, so this refuses them.
void check_no_channel_scales(const Tensor& self);
// Tensor::view_with, after that check.
Tensor make_view(const Tensor& self, IntSpan shape, IntSpan strides, int64_t offset);

// As wrap_dim, but a 0-d tensor accepts no dimension.
size_t existing_axis(const Tensor& self, int64_t dim);
// The axes that `dims` names. Throws if it names one twice.
std::bitset<kMaxRank> axis_set(IntSpan dims, size_t rank);

// Another handle to the same elements, which keeps its shape and parameters if `self` is changed.
Tensor alias(const Tensor& self);
Tensor unsqueeze(const Tensor& self, int64_t dim);
Tensor expand(const Tensor& self, const Dims& size);
Tensor narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length);
Tensor as_strided(const Tensor& self, const Dims& size, const Dims& stride,
                  std::optional<int64_t> storage_offset);

namespace detail {

using FinishView = void (*)(Context& context, const Tensor& self, Value& result);
void rebind_to_view(Context& context, const Tensor& self, Value& result);
void copy_view(Context& context, const Tensor& self, Value& result);

template <auto View, FinishView Finish>
void call_view(Context& context, Arguments arguments, Value* results) {
  boxed<View>(context, arguments, results);
  Finish(context, arguments[0].as_tensor(), *results);
}

void slice_or_settle(BoxedOperator view, Context& context, Arguments arguments, Value* results);

template <auto View>
void call_slicing(Context& context, Arguments arguments, Value* results) {
  if (!is_relaid(arguments[0].as_tensor())) return boxed<View>(context, arguments, results);
  slice_or_settle(boxed<View>, context, arguments, results);
}

}  // namespace detail

// A view, or a list of views, that leaves a relaid input as it is if each is a range of its
// channels.
template <auto View>
constexpr OpRow slicing(std::string_view schema) {
  return {schema, detail::call_slicing<View>, detail::UnboxerFor<View>::kSignature.data()};
}

// The `name_` form of a view, after which every handle to the input is that view.
template <auto View>
constexpr OpRow rebinding(std::string_view schema) {
  return {schema, detail::call_view<View, detail::rebind_to_view>,
          detail::UnboxerFor<View>::kSignature.data()};
}

// The `name_copy` form of a view or of a list of views, which is contiguous and shares nothing.
template <auto View>
constexpr OpRow copying(std::string_view schema) {
  return {schema, detail::call_view<View, detail::copy_view>,
          detail::UnboxerFor<View>::kSignature.data()};
}

}  // namespace litevm
