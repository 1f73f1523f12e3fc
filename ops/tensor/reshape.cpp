#include "ops/tensor/reshape.h"

#include "core/copy.h"
#include "ops/tensor/destination.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

// Replaces a size of -1 with whatever makes the shape hold `numel` elements.
Dims infer_shape(const Dims& requested, int64_t numel) {
  Dims shape = requested;
  std::optional<size_t> inferred;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    LITEVM_CHECK(shape[axis] >= -1, "invalid shape dimension {}", shape[axis]);
    if (shape[axis] != -1) continue;
    LITEVM_CHECK(!inferred, "only one dimension can be inferred");
    inferred = axis;
    shape[axis] = 1;
  }
  const int64_t known = count_elements(shape);
  LITEVM_CHECK(known == numel || (inferred && known > 0 && numel % known == 0),
               "shape '{}' is invalid for input of size {}", requested, numel);
  if (!inferred) return shape;
  LITEVM_CHECK(known > 0,
               "cannot reshape tensor of 0 elements into shape {} because the unspecified "
               "dimension size -1 can be any value and is ambiguous",
               requested);
  shape[*inferred] = numel / known;
  return shape;
}

// The tensor's dimensions fall into groups that are evenly spaced in memory. A view may divide each
// group as it likes, but no new dimension may span two of them.
std::optional<Dims> view_strides(const Tensor& self, IntSpan shape) {
  if (self.numel() == 0 && self.shape() == shape) return Dims(self.strides());
  if (self.numel() == 0 || self.rank() == 0) return strides_for(shape);

  Dims strides(shape.size());
  size_t unassigned = shape.size();
  for (size_t axis = self.rank(); axis > 0;) {
    const int64_t spacing = self.stride(--axis);
    int64_t group = self.size(axis);
    while (axis > 0 &&
           (self.size(axis - 1) == 1 || self.stride(axis - 1) == checked_mul(group, spacing))) {
      group *= self.size(--axis);
    }
    int64_t covered = 1;
    while (unassigned > 0 && (covered < group || shape[unassigned - 1] == 1)) {
      strides[--unassigned] = checked_mul(covered, spacing);
      covered *= shape[unassigned];
    }
    if (covered != group) return std::nullopt;
  }
  return strides;
}

Tensor view(const Tensor& self, const Dims& size) {
  const Dims shape = infer_shape(size, self.numel());
  const std::optional<Dims> strides = view_strides(self, shape);
  LITEVM_CHECK(strides,
               "view size is not compatible with input tensor's size and stride: shape {} with "
               "strides {} cannot be viewed as {}. Use .reshape(...) instead.",
               self.shape(), self.strides(), shape);
  return make_view(self, shape, *strides, self.offset());
}

Tensor flatten(Context& context, const Tensor& self, int64_t start_dim, int64_t end_dim) {
  const size_t first = wrap_dim(start_dim, self.rank());
  const size_t last = wrap_dim(end_dim, self.rank());
  LITEVM_CHECK(first <= last, "flatten() has invalid args: start_dim cannot come after end_dim");
  if (self.rank() == 0) return reshape(context, self, {1});
  if (first == last) return self;

  const IntSpan sizes = self.shape();
  Dims shape(sizes.first(first));
  shape.push_back(count_elements(sizes.subspan(first, last - first + 1)));
  for (const int64_t size : sizes.subspan(last + 1)) shape.push_back(size);
  return reshape(context, self, shape);
}

Tensor unflatten(const Tensor& self, int64_t dim, const Dims& sizes) {
  const size_t axis = wrap_dim(dim, self.rank());
  LITEVM_CHECK(!sizes.empty(), "unflatten: sizes must be non-empty");
  LITEVM_CHECK(self.rank() > 0, "unflatten: expected at least one dimension, got a 0-d tensor");
  Dims shape(self.shape().first(axis));
  for (const int64_t size : infer_shape(sizes, self.size(axis))) shape.push_back(size);
  for (const int64_t size : self.shape().subspan(axis + 1)) shape.push_back(size);
  return view(self, shape);
}

Tensor view_as(const Tensor& self, Activation other) {
  return view(self, other->shape());
}

Tensor reshape_as(Context& context, const Tensor& self, Activation other) {
  return reshape(context, self, other->shape());
}

Tensor resize_to(Context& context, Activation self, const Dims& size,
                 std::optional<MemoryFormat> format) {
  LITEVM_CHECK(format != MemoryFormat::Preserve, "Unsupported memory format Preserve");
  check_no_channel_scales(self.tensor);
  count_elements(size);
  Tensor result = destination_for(context, self, MemoryFormat::Preserve);
  if (format || result.shape() != IntSpan(size)) {
    resize(context, result, size, strides_for(size, format.value_or(MemoryFormat::Contiguous)));
  }
  return result;
}

Tensor resize_as(Context& context, Activation self, Activation other,
                 std::optional<MemoryFormat> format) {
  if (format == MemoryFormat::Preserve) format = apparent_format(other.tensor);
  return resize_to(context, self, other->shape(), format);
}

constexpr std::array kRows{
    op<view>("aten::view(Tensor(a) self, SymInt[] size) -> Tensor(a)"),
    op<reshape>("aten::reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)"),
    op<flatten>(
        "aten::flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)"),
    op<unflatten>("aten::unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)"),
    op<view_as>("aten::view_as(Tensor(a) self, Tensor other) -> Tensor(a)"),
    op<reshape_as>("aten::reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)"),
    op<resize_to>(
        "aten::resize(Tensor self, SymInt[] size, *, MemoryFormat? memory_format=None) -> Tensor")
        .in_place()
        .out("out"),
    op<resize_as>("aten::resize_as(Tensor self, Tensor the_template, *, MemoryFormat? "
                  "memory_format=None) -> Tensor")
        .in_place()
        .out("out"),
};

}  // namespace

Tensor reshape(Context& context, const Tensor& self, const Dims& shape) {
  const Dims sizes = infer_shape(shape, self.numel());
  if (const std::optional<Dims> strides = view_strides(self, sizes)) {
    return make_view(self, sizes, *strides, self.offset());
  }
  return make_view(clone(context, self, MemoryFormat::Contiguous), sizes, strides_for(sizes), 0);
}

extern constinit const OpTable reshape_operators{kRows};

}  // namespace litevm
