#include "ops/kernels/int8_windows.h"

#include "ops/kernels/parallel.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/int8_windows.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8_dot-inl.h"

#ifndef LITEVM_OPS_KERNELS_INT8_WINDOWS_ONCE
#define LITEVM_OPS_KERNELS_INT8_WINDOWS_ONCE
namespace litevm::kernels {
namespace {

// Gathering writes whole vectors, and the product reads whole words, so both may run past the end.
constexpr int64_t kSlackBytes = 64;

struct Block {
  const PackedInt8Filter& filter;
  const Int8Matrices& matrices;
  const Int8Input& input;
  int64_t group;
  Range pixels;
  std::byte* rows;
};

struct PaddedLines {
  const Int8Input& input;
  int64_t channels;
  int64_t height;
  int64_t width;
  Range lines;
  std::byte* image;
};

// The input position that `tap` reads for output position `at`, or -1 if there is none.
inline int64_t source_of(const Axis& axis, int64_t at, int64_t tap, bool is_transposed) {
  int64_t position = 0;
  if (!is_transposed) {
    position = axis.source(at, tap);
  } else {
    position = at + axis.padding - tap * axis.dilation;
    position = position % axis.stride == 0 ? position / axis.stride : -1;
  }
  return axis.contains(position) ? position : -1;
}

bool is_pointwise(const Axis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
}

bool is_pointwise(const Int8Input& input) {
  return is_pointwise(input.axes[0]) && is_pointwise(input.axes[1]) && is_pointwise(input.axes[2]);
}

}  // namespace
}  // namespace litevm::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

int32_t quad_flip() {
  return Quads::kFlip;
}

// Copies runs of the input as the values that `Dot` multiplies. It reads nothing from `end` on, but
// short of that a run may spoil what follows it, so runs go in order.
template <class Dot>
class RowWriter {
 public:
  using Value = typename Dot::Value;

  HWY_INLINE RowWriter(int32_t zero_point, const uint8_t* end)
      : end_(end), zero_point_(static_cast<uint8_t>(zero_point)) {}

  HWY_INLINE Value convert(uint8_t byte) const {
    return static_cast<Value>(Dot::kValues == 2 ? byte - zero_point_ : byte ^ Dot::kFlip);
  }
  HWY_INLINE Value zero() const { return convert(zero_point_); }

  HWY_INLINE Value* copy(const uint8_t* from, int64_t count, Value* to) const {
    const int64_t by_vectors = std::min(count, end_ - from - kStep + 1);
    int64_t i = 0;
    for (; i < by_vectors; i += kStep) {
      const auto bytes = hn::LoadU(hn::Rebind<uint8_t, D>(), from + i);
      if constexpr (Dot::kValues == 2) {
        hn::StoreU(hn::Sub(hn::PromoteTo(D(), bytes), hn::Set(D(), zero_point_)), D(), to + i);
      } else {
        hn::StoreU(hn::Xor(bytes, hn::Set(D(), Dot::kFlip)), D(), to + i);
      }
    }
    for (; i < count; ++i) to[i] = convert(from[i]);
    return to + count;
  }

  HWY_INLINE Value* clear(int64_t count, Value* to) const {
    for (int64_t i = 0; i < count; i += kStep) hn::StoreU(hn::Set(D(), zero()), D(), to + i);
    return to + count;
  }

 private:
  using D = hn::ScalableTag<Value>;
  static constexpr int64_t kStep = kLanesOf<D>;
  static_assert(kStep * sizeof(Value) <= kSlackBytes);

  const uint8_t* end_;
  uint8_t zero_point_;
};

template <class Dot>
void pad_with(const PaddedLines& job) {
  const Axis y = job.input.axes[1];
  const Axis x = job.input.axes[2];
  const int64_t size = job.width * job.channels;
  const int64_t before = std::min(x.padding, job.width) * job.channels;
  const int64_t inside = std::min(x.input * job.channels, size - before);
  int64_t image = job.lines.begin / job.height;
  int64_t from_y = job.lines.begin % job.height - y.padding;
  for (int64_t line = job.lines.begin; line < job.lines.end; ++line) {
    auto* const first = reinterpret_cast<typename Dot::Value*>(job.image) + line * size;
    const bool is_inside = y.contains(from_y);
    const uint8_t* from =
        job.input.data + (is_inside ? (image * y.input + from_y) * x.input * job.channels : 0);
    const RowWriter<Dot> writer(job.input.zero_point, from + inside);
    auto* to = first;
    if (is_inside) to = writer.copy(from, inside, std::fill_n(to, before, writer.zero()));
    std::fill(to, first + size, writer.zero());
    if (++from_y < job.height - y.padding) continue;
    from_y = -y.padding;
    ++image;
  }
}

void pad_lines(const PaddedLines& job, bool has_quads) {
  (has_quads ? pad_with<Quads> : pad_with<Pairs>)(job);
}

// What pads a run to whole words is left as it is, since its weights are zero.
template <class Dot>
void gather_with(const Block& block) {
  using Value = typename Dot::Value;
  const Int8FilterShape shape = block.filter.shape;
  const int64_t channels = shape.groups * shape.inputs;
  const int64_t run_size = block.matrices.run_words * Dot::kValues;
  const RowWriter<Dot> writer(block.input.zero_point,
                              block.input.data + block.input.input_pixels() * channels);
  const uint8_t* data = block.input.data + block.group * shape.inputs;
  auto* run = reinterpret_cast<Value*>(block.rows);
  if (run_size == channels && shape.groups == 1 && is_pointwise(block.input)) {
    writer.copy(data + block.pixels.begin * channels, block.pixels.size() * channels, run);
    return;
  }

  const Axis z = block.input.axes[0];
  const Axis y = block.input.axes[1];
  const Axis x = block.input.axes[2];
  const bool taps_adjoin = shape.groups == 1 && x.dilation == 1 && !shape.is_transposed;
  int64_t at_x = block.pixels.begin % x.output;
  int64_t at_y = block.pixels.begin / x.output % y.output;
  int64_t at_z = block.pixels.begin / x.output / y.output % z.output;
  int64_t image = block.pixels.begin / x.output / y.output / z.output;
  for (int64_t row = 0; row < block.pixels.size(); ++row) {
    const bool is_one_run =
        taps_adjoin && x.source(at_x) >= 0 && x.source(at_x, x.kernel - 1) < x.input;
    for (int64_t tap_z = 0; tap_z < z.kernel; ++tap_z) {
      const int64_t from_z = source_of(z, at_z, tap_z, shape.is_transposed);
      for (int64_t tap_y = 0; tap_y < y.kernel; ++tap_y) {
        const int64_t from_y = source_of(y, at_y, tap_y, shape.is_transposed);
        Value* to = run;
        run += run_size;
        if (from_z < 0 || from_y < 0) {
          writer.clear(x.kernel * shape.inputs, to);
          continue;
        }
        const uint8_t* line =
            data + ((image * z.input + from_z) * y.input + from_y) * x.input * channels;
        if (is_one_run) {
          writer.copy(line + x.source(at_x) * channels, x.kernel * channels, to);
          continue;
        }
        for (int64_t tap_x = 0; tap_x < x.kernel; ++tap_x) {
          const int64_t from_x = source_of(x, at_x, tap_x, shape.is_transposed);
          to = from_x < 0 ? writer.clear(shape.inputs, to)
                          : writer.copy(line + from_x * channels, shape.inputs, to);
        }
      }
    }
    if (++at_x < x.output) continue;
    at_x = 0;
    if (++at_y < y.output) continue;
    at_y = 0;
    if (++at_z < z.output) continue;
    at_z = 0;
    ++image;
  }
}

void gather(const Block& block) {
  (block.filter.method == Int8Method::Quads ? gather_with<Quads> : gather_with<Pairs>)(block);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

// How many positions the windows cover, from the start of the padding.
int64_t reach_of(const Axis& axis) {
  return checked_add(checked_mul(axis.output - 1, axis.stride),
                     checked_add(checked_mul(axis.kernel - 1, axis.dilation), 1));
}

}  // namespace

Int8Windows::Int8Windows(const Context& context, const PackedInt8Filter& filter,
                         const Int8Matrices& matrices, const Int8Input& input, int64_t most_rows)
    : filter_(filter),
      matrices_(matrices),
      input_(input),
      zero_point_(filter.method == Int8Method::Quads
                      ? input.zero_point - LITEVM_DISPATCH(filter.target, quad_flip)()
                      : 0),
      pixel_bytes_(filter.shape.inputs * kWordBytes / matrices.word_values),
      height_(input.axes[1].input),
      width_(input.axes[2].input),
      source_(choose_source()),
      pointers_(context, most_rows, context.thread_count()),
      offsets_(context, filter.shape.taps) {
  offsets_.get()[0] = 0;
  if (source_ == Source::Gathered) {
    const int64_t bytes = checked_mul(most_rows, matrices.words() * kWordBytes);
    copy_.emplace(context, checked_add(bytes, kSlackBytes), context.thread_count());
    return;
  }
  if (source_ == Source::Padded) pad(context);
  // A row of the window is one span, unless dilation parts its taps.
  const Axis& y = input.axes[1];
  const Axis& x = input.axes[2];
  const int64_t across = x.dilation == 1 ? 1 : x.kernel;
  spans_ = 0;
  for (int64_t tap_y = 0; tap_y < y.kernel; ++tap_y) {
    for (int64_t tap_x = 0; tap_x < across; ++tap_x)
      offsets_.get()[spans_++] = (tap_y * y.dilation * width_ + tap_x * x.dilation) * pixel_bytes_;
  }
}

Int8Windows::Source Int8Windows::choose_source() const {
  const Int8FilterShape& shape = filter_.shape;
  const auto& [z, y, x] = input_.axes;
  const bool has_whole_words = pixel_bytes_ % kWordBytes == 0;
  if (shape.groups > 1 || shape.is_transposed || !is_pointwise(z) ||
      (x.dilation > 1 && !has_whole_words))
    return Source::Gathered;
  const bool needs_no_conversion =
      filter_.method == Int8Method::Quads && zero_point_ == input_.zero_point;
  const bool stays_inside =
      y.padding == 0 && x.padding == 0 && reach_of(y) <= y.input && reach_of(x) <= x.input;
  if (needs_no_conversion && has_whole_words && stays_inside) return Source::Input;
  // Dilation can make the padding dwarf both the image and the filter.
  constexpr double kMostSwelling = 16;
  if (static_cast<double>(reach_of(y)) * static_cast<double>(reach_of(x)) >
      kMostSwelling * static_cast<double>(y.input * x.input + shape.taps))
    return Source::Gathered;
  // Padding pays when windows overlap.
  const auto growth = [](const Axis& axis) {
    return static_cast<double>(reach_of(axis)) / static_cast<double>(axis.output * axis.kernel);
  };
  return growth(y) * growth(x) < 1 ? Source::Padded : Source::Gathered;
}

void Int8Windows::pad(const Context& context) {
  height_ = reach_of(input_.axes[1]);
  width_ = reach_of(input_.axes[2]);
  const int64_t lines = checked_mul(input_.batch * input_.axes[0].input, height_);
  const int64_t line_bytes = checked_mul(width_, pixel_bytes_);
  copy_.emplace(context, checked_add(checked_mul(lines, line_bytes), kSlackBytes));
  const auto kernel = LITEVM_DISPATCH(filter_.target, pad_lines);
  parallel_rows(context, lines, line_bytes / kWordBytes, [&](Range part) {
    kernel({input_, filter_.shape.inputs, height_, width_, part, copy_->get()},
           filter_.method == Int8Method::Quads);
  });
}

void Int8Windows::aim_at_image(const std::byte* image, Range pixels, const std::byte** rows) const {
  const Axis y = input_.axes[1];
  const Axis x = input_.axes[2];
  const int64_t pixel_bytes = pixel_bytes_;
  int64_t at_x = pixels.begin % x.output;
  int64_t at_y = pixels.begin / x.output % y.output;
  int64_t plane = pixels.begin / x.output / y.output;
  for (int64_t left = pixels.size(); left > 0; at_x = 0) {
    const std::byte* line = image + (plane * height_ + at_y * y.stride) * width_ * pixel_bytes;
    const int64_t end = std::min(x.output, at_x + left);
    left -= end - at_x;
    for (; at_x < end; ++at_x) *rows++ = line + at_x * x.stride * pixel_bytes;
    if (++at_y < y.output) continue;
    at_y = 0;
    ++plane;
  }
}

Int8Rows Int8Windows::rows(Range pixels, int64_t group, size_t worker) const {
  const std::byte** rows = pointers_.get(worker);
  const int64_t row_bytes = matrices_.words() * kWordBytes;
  if (source_ == Source::Gathered) {
    std::byte* first = copy_->get(worker);
    LITEVM_DISPATCH(filter_.target, gather)({filter_, matrices_, input_, group, pixels, first});
    for (int64_t row = 0; row < pixels.size(); ++row) rows[row] = first + row * row_bytes;
  } else {
    aim_at_image(copy_ ? copy_->get() : reinterpret_cast<const std::byte*>(input_.data), pixels,
                 rows);
  }
  return {{rows, static_cast<size_t>(pixels.size())},
          {offsets_.get(), static_cast<size_t>(spans_)},
          row_bytes / spans_};
}

}  // namespace litevm::kernels
#endif
