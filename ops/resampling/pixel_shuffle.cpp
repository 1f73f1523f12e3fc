// Shuffles: trading channels for resolution and back, and interleaving groups of channels.

#include "core/copy.h"
#include "core/layout.h"
#include "core/op_table.h"
#include "ops/tensor/checks.h"

namespace litevm {
namespace {

// Returns the axis of the channels.
size_t check_arguments(const Tensor& self, int64_t factor) {
  LITEVM_CHECK(self.rank() >= 3, "expected at least 3 dimensions, got shape {}", self.shape());
  LITEVM_CHECK(factor > 0, "expected a positive factor, got {}", factor);
  check_not_quantized(self);
  return self.rank() - 3;
}

// Views of the two sides with one shape: [..., channels, row in block, column in block, h, w].
std::pair<Tensor, Tensor> as_blocks(const Tensor& deep, const Tensor& wide, int64_t factor) {
  const size_t c = deep.rank() - 3;
  const auto ending = [c](IntSpan leading, IntSpan last) {
    Dims dims(leading.first(c));
    dims.append(last.begin(), last.end());
    return dims;
  };
  const auto times = [factor](int64_t stride) { return checked_mul(stride, factor); };
  const Dims shape =
      ending(deep.shape(), {wide.size(c), factor, factor, deep.size(c + 1), deep.size(c + 2)});
  const Dims deep_strides =
      ending(deep.strides(), {times(times(deep.stride(c))), times(deep.stride(c)), deep.stride(c),
                              deep.stride(c + 1), deep.stride(c + 2)});
  const Dims wide_strides =
      ending(wide.strides(), {wide.stride(c), wide.stride(c + 1), wide.stride(c + 2),
                              times(wide.stride(c + 1)), times(wide.stride(c + 2))});
  return {deep.view_with(shape, deep_strides, deep.offset()),
          wide.view_with(shape, wide_strides, wide.offset())};
}

Tensor pixel_shuffle(Context& context, const Tensor& self, int64_t factor) {
  const size_t c = check_arguments(self, factor);
  const int64_t block = checked_mul(factor, factor);
  LITEVM_CHECK(self.size(c) % block == 0, "expected channels divisible by {}, got shape {}", block,
               self.shape());
  Dims shape(self.shape());
  shape[c] /= block;
  for (const size_t axis : {c + 1, c + 2}) shape[axis] = checked_mul(shape[axis], factor);
  Tensor result = context.empty(shape, self.dtype(), suggest_format(self.shape(), self.strides()));
  if (result.numel() == 0) return result;
  const auto [from, to] = as_blocks(self, result, factor);
  copy_into(context, to, from);
  return result;
}

Tensor pixel_unshuffle(Context& context, const Tensor& self, int64_t factor) {
  const size_t c = check_arguments(self, factor);
  LITEVM_CHECK(self.size(c + 1) % factor == 0 && self.size(c + 2) % factor == 0,
               "expected a height and a width divisible by {}, got shape {}", factor, self.shape());
  if (self.numel() == 0) return clone(context, self);  // PyTorch keeps the shape, too.
  Dims shape(self.shape());
  shape[c] *= factor * factor;
  for (const size_t axis : {c + 1, c + 2}) shape[axis] /= factor;
  Tensor result = context.empty(shape, self.dtype(), suggest_format(self.shape(), self.strides()));
  const auto [to, from] = as_blocks(result, self, factor);
  copy_into(context, to, from);
  return result;
}

Tensor channel_shuffle(Context& context, Activation self, int64_t groups) {
  check_arguments(self.tensor, groups);
  LITEVM_CHECK(self->size(1) % groups == 0, "expected channels divisible by {}, got shape {}",
               groups, self->shape());
  Tensor result =
      is_relaid(self.tensor)
          ? empty_channels_last(context, self->shape(), self->dtype(), MemoryFormat::Contiguous)
          : context.empty(self->shape(), self->dtype(), apparent_format(self.tensor));
  if (result.numel() == 0) return result;
  const int64_t members = self->size(1) / groups;
  const auto by_group = [&](const Tensor& tensor, int64_t group_step, int64_t member_step) {
    Dims shape(tensor.shape());
    Dims strides(tensor.strides());
    shape[1] = groups;
    shape.insert_at(2, members);
    strides[1] = checked_mul(tensor.stride(1), group_step);
    strides.insert_at(2, checked_mul(tensor.stride(1), member_step));
    return tensor.view_with(shape, strides, tensor.offset());
  };
  copy_into(context, by_group(result, 1, groups), by_group(self.tensor, members, 1));
  return result;
}

constexpr std::array kRows{
    op<pixel_shuffle>("aten::pixel_shuffle(Tensor self, int upscale_factor) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pixel_unshuffle>("aten::pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<channel_shuffle>("aten::channel_shuffle(Tensor self, SymInt groups) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<channel_shuffle>("aten::native_channel_shuffle(Tensor self, SymInt groups) -> Tensor"),
};

}  // namespace

extern constinit const OpTable pixel_shuffle_operators = selected<kRows>();

}  // namespace litevm
