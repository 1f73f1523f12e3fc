#include "ops/resampling/padding.h"

#include "core/channel_slices.h"
#include "core/copy.h"
#include "core/layout.h"
#include "core/op_table.h"
#include "ops/resampling/separable.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

enum class Border : uint8_t { Reflect, Replicate, Circular };

// One dimension, and what is added to each end of it.
struct Margins {
  Margins() = default;
  Margins(const Tensor& self, IntSpan pad, size_t axis)
      : size(self.size(axis)),
        before(pad[2 * (self.rank() - 1 - axis)]),
        after(pad[2 * (self.rank() - 1 - axis) + 1]) {}

  int64_t padded() const { return checked_add(checked_add(size, before), after); }
  // What negative amounts leave of the input: its length, then where it starts.
  int64_t kept() const {
    return checked_add(size + std::min<int64_t>(before, 0), std::min<int64_t>(after, 0));
  }
  int64_t first_kept() const { return -std::min<int64_t>(before, 0); }

  int64_t size = 0;
  int64_t before = 0;
  int64_t after = 0;
};

void check_pairs(const Tensor& self, IntSpan pad) {
  LITEVM_CHECK(pad.size() % 2 == 0, "Padding length must be divisible by 2, got {}", pad);
  LITEVM_CHECK(pad.size() / 2 <= self.rank(), "padding {} is too long for shape {}", pad,
               self.shape());
  check_not_quantized(self);
}

Tensor constant_pad(Context& context, Activation input, const Dims& pad, Scalar value) {
  const Tensor& self = input.tensor;
  check_pairs(self, pad);
  if (std::all_of(pad.begin(), pad.end(), [](int64_t amount) { return amount == 0; }))
    return clone_as_seen(context, self, MemoryFormat::Preserve);
  const bool only_crops = *std::max_element(pad.begin(), pad.end()) <= 0;
  if (only_crops) settle_layout(context, self);
  const size_t first = self.rank() - pad.size() / 2;
  Tensor kept = self;
  Dims shape(self.shape());
  for (size_t axis = first; axis < self.rank(); ++axis) {
    const Margins margins(self, pad, axis);
    LITEVM_CHECK(margins.kept() >= 0, "padding {} removes more than shape {} has", pad,
                 self.shape());
    kept = narrow(kept, static_cast<int64_t>(axis), margins.first_kept(), margins.kept());
    shape[axis] = margins.padded();
  }
  if (only_crops) return clone(context, kept);

  Tensor result = is_relaid(self)
                      ? empty_channels_last(context, shape, self.dtype(), MemoryFormat::Contiguous)
                      : context.empty(shape, self.dtype(), apparent_format(self));
  check_fits(value, self.dtype());
  Tensor middle = result;
  for (size_t axis = first; axis < self.rank(); ++axis) {
    const auto dim = static_cast<int64_t>(axis);
    const int64_t start = std::max<int64_t>(Margins(self, pad, axis).before, 0);
    const int64_t end = start + kept.size(axis);
    fill(context, narrow(middle, dim, 0, start), value);
    fill(context, narrow(middle, dim, end, shape[axis] - end), value);
    middle = narrow(middle, dim, start, kept.size(axis));
  }
  copy_into(context, middle, kept);
  return result;
}

void check_margins(Border border, const Margins& margins) {
  const int64_t widest = std::max(margins.before, margins.after);
  LITEVM_CHECK(border != Border::Reflect || widest < margins.size,
               "Padding size should be less than the corresponding input dimension, but got "
               "padding ({}, {}) for size {}",
               margins.before, margins.after, margins.size);
  LITEVM_CHECK(border != Border::Circular || std::max<int64_t>(widest, 0) <= margins.kept(),
               "Padding value causes wrapping around more than once: ({}, {}) for size {}",
               margins.before, margins.after, margins.size);
}

int64_t source_of(Border border, const Margins& margins, int64_t position) {
  if (border == Border::Circular) {
    const int64_t kept = margins.kept();
    return margins.first_kept() + (position - std::max<int64_t>(margins.before, 0) + kept) % kept;
  }
  const int64_t last = margins.size - 1;
  const int64_t source = checked_add(position, checked_mul(margins.before, -1));
  if (border == Border::Replicate) return std::clamp<int64_t>(source, 0, last);
  return source > last ? last - (source - last) : std::abs(source);
}

Tensor pad_from_input(Context& context, Border border, const Tensor& self, IntSpan pad) {
  check_pairs(self, pad);
  const size_t axes = pad.size() / 2;
  const size_t first = self.rank() - axes;
  LITEVM_CHECK(axes >= 1 && axes <= 3 && (first == 1 || first == 2),
               "expected 1 to 3 padded dimensions after 1 or 2 others, got padding {} for shape {}",
               pad, self.shape());
  Dims shape(self.shape());
  std::array<Margins, 3> margins;
  for (size_t axis = first; axis < self.rank(); ++axis) {
    margins[axis - first] = Margins(self, pad, axis);
    check_margins(border, margins[axis - first]);
    shape[axis] = margins[axis - first].padded();
  }
  MemoryFormat format = MemoryFormat::Contiguous;
  if (border != Border::Circular) {
    LITEVM_CHECK(self.dtype() != DType::Bool, "not implemented for {} tensors", self.dtype());
    LITEVM_CHECK(count_elements(self.shape().subspan(first - 1)) > 0,
                 "only the batch may be empty, got shape {}", self.shape());
    LITEVM_CHECK(*std::max_element(shape.begin() + first, shape.end()) > 0,
                 "padding {} leaves nothing of shape {}", pad, self.shape());
    format = apparent_format(self);
  }
  const auto source = [&](size_t axis, int64_t position) {
    const Margins& each = margins[axis - first];
    const bool is_inside = each.before >= 0 && each.after >= 0 && position >= each.before &&
                           position - each.before < each.size;
    return is_inside ? position - each.before : source_of(border, each, position);
  };
  if (first == 2) return resampling::pick(context, self, shape, format, axes, source);
  // Without a batch, the dimension that a channels-last layout puts last is itself padded.
  settle_layout(context, self);
  const Tensor result =
      resampling::pick(context, self, shape, MemoryFormat::Contiguous, axes, source);
  return contiguous(context, result, format);
}

template <Border B, size_t Axes>
Tensor pad_axes(Context& context, Activation self, const Dims& padding) {
  LITEVM_CHECK(padding.size() == 2 * Axes, "padding size is expected to be {}, got {}", 2 * Axes,
               padding);
  return pad_from_input(context, B, self.tensor, padding);
}

Border border_named(const std::string& mode) {
  if (mode == "reflect") return Border::Reflect;
  if (mode == "replicate") return Border::Replicate;
  LITEVM_CHECK(mode == "circular", "Unrecognised padding mode {}", mode);
  return Border::Circular;
}

Tensor pad_circular(Context& context, Activation self, const Dims& amounts) {
  return pad_from_input(context, Border::Circular, self.tensor, amounts);
}

Tensor pad_numbered(Context& context, Activation self, const Dims& amounts, int64_t mode,
                    std::optional<double> value) {
  constexpr std::array kModes{"reflect", "replicate", "circular", "constant"};
  LITEVM_CHECK(mode >= 0 && mode < std::ssize(kModes), "Unrecognised padding mode {}", mode);
  return pad(context, self, amounts, kModes[mode], value);
}

constexpr std::array kRows{
    op<pad>(
        "aten::pad(Tensor self, SymInt[] pad, str mode=\"constant\", float? value=None) -> Tensor"),
    op<pad_numbered>(
        "aten::_pad_enum(Tensor self, SymInt[] pad, int mode, float? value=None) -> Tensor"),
    op<pad_circular>("aten::_pad_circular(Tensor self, SymInt[] pad) -> Tensor"),
    op<constant_pad>("aten::constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pad_axes<Border::Reflect, 1>>(
        "aten::reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pad_axes<Border::Reflect, 2>>(
        "aten::reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pad_axes<Border::Reflect, 3>>(
        "aten::reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pad_axes<Border::Replicate, 1>>(
        "aten::replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pad_axes<Border::Replicate, 2>>(
        "aten::replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pad_axes<Border::Replicate, 3>>(
        "aten::replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

Tensor pad(Context& context, Activation self, const Dims& amounts, const std::string& mode,
           std::optional<double> value) {
  if (mode == "constant") return constant_pad(context, self, amounts, value.value_or(0));
  const Border border = border_named(mode);
  LITEVM_CHECK(value.value_or(0) == 0, "Padding mode \"{}\" doesn't take in value argument", mode);
  return pad_from_input(context, border, self.tensor, amounts);
}

extern constinit const OpTable padding_operators = selected<kRows>();

}  // namespace litevm
