// Vectors run along the channels and read the image in place, a word's worth of taps at a time. A
// tap in the padding reads a line of zero points, whose share of each sum comes off the bias.
//
// Channels go in *chunks* of one vector of bytes: as many of the widest as fit, then narrower ones,
// of which the last may step back. Weights, scales and biases are kept by chunk, in block order.

#include "ops/kernels/int8_depthwise.h"

#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/int8_depthwise.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8_dot-inl.h"

#ifndef LITEVM_OPS_KERNELS_INT8_DEPTHWISE_ONCE
#define LITEVM_OPS_KERNELS_INT8_DEPTHWISE_ONCE
namespace litevm::kernels {
namespace {

constexpr int64_t kBlockBytes = 16;

// Neighbouring output pixels whose taps all move by `step` bytes from one to the next.
struct PixelRun {
  const uint8_t* const* taps;  // Padded to whole words.
  int64_t tap_count;
  const int32_t* weights;  // [chunk][word of taps][channel]
  int64_t channels;
  int64_t count;
  int64_t step;
  Int8Output output;
};

struct Chunking {
  int64_t widest;
  int32_t quad_flip;
};

}  // namespace
}  // namespace litevm::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

Chunking chunking() {
  return {kStrip, Quads::kFlip};
}

// The chunk starts at channel `first`, and at `slot` in the arrays that are kept by chunk.
// `FixedTaps` is 0, or run.tap_count so that the loop unrolls.
template <class Dot, class D, int FixedTaps>
HWY_INLINE void convolve_chunk(D d, const PixelRun& run, int64_t first, int64_t slot) {
  constexpr int64_t kWidth = kLanesOf<D>;
  constexpr int64_t kFixedWords = divide_up(FixedTaps, Dot::kValues);
  const int64_t words = FixedTaps != 0 ? kFixedWords : divide_up(run.tap_count, Dot::kValues);
  // Copies, since a store of bytes could otherwise change them as far as the compiler knows.
  const uint8_t* fixed[FixedTaps + 1] = {};
  LITEVM_UNROLLED
  for (int tap = 0; tap < FixedTaps; ++tap) fixed[tap] = run.taps[tap];
  const uint8_t* const* taps = run.taps;
  const int32_t* weights = run.weights + slot * words;
  const hn::Rebind<float, D> floats;
  hn::Vec<D> biases[4];
  hn::Vec<decltype(floats)> scales[4];
  LITEVM_UNROLLED
  for (int i = 0; i < 4; ++i) {
    biases[i] = hn::LoadU(d, run.output.bias + slot + i * kWidth);
    scales[i] = hn::LoadU(floats, run.output.scales + slot + i * kWidth);
  }
  const Narrower narrower(run.output.zero_point, run.output.low);
  const int64_t step = run.step;
  const int64_t channels = run.channels;
  uint8_t* const to = run.output.bytes + first;

  for (int64_t pixel = 0, count = run.count; pixel < count; ++pixel) {
    typename Dot::template Sums<D> sums[4];
    LITEVM_UNROLLED
    for (int i = 0; i < 4; ++i) sums[i].start(biases[i]);
    const auto add_word = [&](int64_t word) HWY_ATTR {
      const uint8_t* runs[Dot::kValues];
      LITEVM_UNROLLED
      for (int i = 0; i < Dot::kValues; ++i) {
        const int64_t tap = word * Dot::kValues + i;
        runs[i] = FixedTaps != 0 ? fixed[tap < FixedTaps ? tap : FixedTaps - 1] : taps[tap];
      }
      hn::Vec<D> inputs[4];
      spread<Dot>(d, runs, first + pixel * step, Dot::kFlip, inputs);
      LITEVM_UNROLLED
      for (int i = 0; i < 4; ++i)
        sums[i].add(inputs[i], load_words(d, weights + (4 * word + i) * kWidth));
    };
    if constexpr (FixedTaps != 0) {
      LITEVM_UNROLLED
      for (int64_t word = 0; word < kFixedWords; ++word) add_word(word);
    } else {
      for (int64_t word = 0; word < words; ++word) add_word(word);
    }
    hn::Vec<D> steps[4];
    LITEVM_UNROLLED
    for (int i = 0; i < 4; ++i) steps[i] = rescale(d, sums[i].total(), scales[i]);
    narrower.store_blocks(d, steps, to + pixel * channels);
  }
}

template <class Dot, int FixedTaps, class D = Ints>
HWY_NOINLINE HWY_FLATTEN void convolve_chunks(const PixelRun& run, int64_t slot) {
  constexpr int64_t kWidth = 4 * kLanesOf<D>;
  constexpr bool kIsNarrowest = kWidth <= kBlockBytes;
  for (; slot + (kIsNarrowest ? 1 : kWidth) <= run.channels; slot += kWidth)
    convolve_chunk<Dot, D, FixedTaps>(D(), run, std::min(slot, run.channels - kWidth), slot);
  if constexpr (!kIsNarrowest) {
    if (slot < run.channels) convolve_chunks<Dot, FixedTaps, hn::Half<D>>(run, slot);
  }
}

void convolve_run(const PixelRun& run, bool has_quads) {
  if (run.tap_count == 9)
    return (has_quads ? convolve_chunks<Quads, 9> : convolve_chunks<Pairs, 9>)(run, 0);
  (has_quads ? convolve_chunks<Quads, 0> : convolve_chunks<Pairs, 0>)(run, 0);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

// An image with too few channels for one chunk is widened to this.
int64_t working_channels(const PackedInt8Filter& filter) {
  return std::max(filter.shape.groups, kBlockBytes);
}

// Calls visit(channel, first slot of its chunk, place in that chunk, chunk's width) for each slot.
template <class Visit>
void for_each_slot(const PackedInt8Filter& filter, const Visit& visit) {
  const int64_t channels = working_channels(filter);
  const int64_t last = filter.shape.groups - 1;
  int64_t width = LITEVM_DISPATCH(filter.target, chunking)().widest;
  const int64_t block = std::min(width, kBlockBytes);
  const int64_t lanes = block / 4;
  for (int64_t slot = 0; slot < channels; slot += width) {
    while (width > block && slot + width > channels) width /= 2;
    const int64_t first = std::min(slot, channels - width);
    int64_t place = 0;
    for (int64_t vector = 0; vector < block; vector += lanes) {
      for (int64_t at = first + vector; at < first + width; at += block) {
        for (int64_t lane = 0; lane < lanes; ++lane)
          visit(std::min(at + lane, last), slot, place++, width);
      }
    }
  }
}

// Points each tap at what it reads for the pixel at `column` of output line `line`.
void aim_taps(const Int8Input& input, int64_t channels, int64_t line, int64_t column,
              const uint8_t* padding, const uint8_t** taps) {
  const auto& [z, y, x] = input.axes;
  const int64_t plane = line / y.output;
  const int64_t image = plane / z.output;
  for (int64_t tap_z = 0; tap_z < z.kernel; ++tap_z) {
    const int64_t from_z = z.source(plane % z.output, tap_z);
    for (int64_t tap_y = 0; tap_y < y.kernel; ++tap_y) {
      const int64_t from_y = y.source(line % y.output, tap_y);
      const bool is_inside = z.contains(from_z) && y.contains(from_y);
      const int64_t first =
          is_inside ? ((image * z.input + from_z) * y.input + from_y) * x.input : 0;
      for (int64_t tap_x = 0; tap_x < x.kernel; ++tap_x) {
        const int64_t from_x = x.source(column, tap_x);
        *taps++ =
            is_inside && x.contains(from_x) ? input.data + (first + from_x) * channels : padding;
      }
    }
  }
}

// `output` has its scales and biases by slot.
void convolve_lines(const Context& context, const PackedInt8Filter& filter, const Int8Input& input,
                    const Int8Output& output) {
  constexpr int64_t kBytesPerRun = 1 << 12;  // Of output. Its inputs then stay in cache.
  const int64_t channels = working_channels(filter);
  const int64_t tap_count = filter.shape.taps;
  const Axis& x = input.axes[2];
  const Scratch<uint8_t> padding(context, x.input * channels);
  std::fill_n(padding.get(), x.input * channels, input.zero_point);

  // Between these columns, no tap leaves the line.
  const int64_t inner_begin = divide_up(x.padding, x.stride);
  const int64_t inner_end = divide_up(x.input - x.source(0, x.kernel - 1), x.stride);
  const int64_t longest = divide_up(kBytesPerRun, channels);
  const int64_t lines = input.output_pixels() / x.output;
  const int64_t lines_per_task = divide_up(2 * longest, x.output);
  const Scratch<const uint8_t*> taps(context, round_up(tap_count, 4), context.thread_count());
  const auto kernel = LITEVM_DISPATCH(context.simd(), convolve_run);
  context.parallel_for(divide_up(lines, lines_per_task), [&](size_t task, size_t worker) {
    // The taps that fill the last word have weights of zero.
    std::fill(taps.get(worker) + tap_count, taps.get(worker) + round_up(tap_count, 4),
              padding.get());
    PixelRun run{taps.get(worker),
                 tap_count,
                 filter.weights->as<int32_t>(),
                 channels,
                 0,
                 checked_mul(x.stride, channels),
                 output};
    const int64_t first = static_cast<int64_t>(task) * lines_per_task;
    for (int64_t line = first; line < std::min(first + lines_per_task, lines); ++line) {
      for (int64_t column = 0; column < x.output; column += run.count) {
        const bool is_inner = inner_begin <= column && column < inner_end;
        run.count = is_inner ? std::min({inner_end - column, x.output - column, longest}) : 1;
        run.output.bytes = output.bytes + (line * x.output + column) * channels;
        aim_taps(input, channels, line, column, padding.get(), taps.get(worker));
        kernel(run, filter.method == Int8Method::Quads);
        context.check_deadline();
      }
    }
  });
}

void convolve_widened(const Context& context, const PackedInt8Filter& filter, Int8Input input,
                      Int8Output output) {
  const int64_t channels = filter.shape.groups;
  const int64_t pixels = input.input_pixels();
  const Scratch<uint8_t> from(context, checked_mul(pixels, kBlockBytes));
  const Scratch<uint8_t> to(context, checked_mul(input.output_pixels(), kBlockBytes));
  for (int64_t i = 0; i < pixels; ++i)
    std::memcpy(from.get() + i * kBlockBytes, input.data + i * channels, channels);
  input.data = from.get();
  uint8_t* bytes = std::exchange(output.bytes, to.get());
  convolve_lines(context, filter, input, output);
  for (int64_t i = 0, count = input.output_pixels(); i < count; ++i)
    std::memcpy(bytes + i * channels, to.get() + i * kBlockBytes, channels);
}

}  // namespace

void pack_int8_depthwise(const Context& context, const Int8Weights& weights,
                         PackedInt8Filter& filter) {
  const int64_t taps = filter.shape.taps;
  const int64_t slots = round_up(filter.shape.groups, kBlockBytes);
  const int bits = filter.method == Int8Method::Quads ? 8 : 16;
  const int64_t words = divide_up(taps, 32 / bits);
  filter.weights = context.allocate(slots * words * sizeof(int32_t), Lifetime::Program);
  filter.totals = context.allocate(slots * sizeof(int32_t), Lifetime::Program);
  for_each_slot(filter, [&](int64_t channel, int64_t slot, int64_t place, int64_t width) {
    const int32_t zero_point = weights.zero_points != nullptr ? weights.zero_points[channel] : 0;
    uint32_t total = 0;
    for (int64_t i = 0, tap = 0; i < words; ++i) {
      uint32_t word = 0;
      for (int bit = 0; bit < 32 && tap < taps; bit += bits, ++tap) {
        const auto weight = static_cast<uint32_t>(weights.data[channel * taps + tap] - zero_point);
        word |= (weight & ((1U << bits) - 1)) << bit;
        total += weight;
      }
      filter.weights->as<uint32_t>()[slot * words + i * width + place] = word;
    }
    filter.totals->as<uint32_t>()[slot + place] = total;
  });
}

void convolve_int8_depthwise(const Context& context, const PackedInt8Filter& filter,
                             const Int8Input& input, const Int8Output& output) {
  const int64_t slots = round_up(filter.shape.groups, kBlockBytes);
  const Scratch<int32_t> biases(context, slots);
  const Scratch<float> scales(context, slots);
  const int64_t zero_point =
      input.zero_point - (filter.method == Int8Method::Quads
                              ? LITEVM_DISPATCH(filter.target, chunking)().quad_flip
                              : 0);
  Int8Output by_slot = output;
  by_slot.bias = biases.get();
  by_slot.scales = scales.get();
  for_each_slot(
      filter, [&, bias = biases.get(), scale = scales.get(), totals = filter.totals->as<int32_t>()](
                  int64_t channel, int64_t slot, int64_t place, int64_t) {
        const int64_t at = slot + place;
        bias[at] = static_cast<int32_t>(output.bias[channel] - zero_point * totals[at]);
        scale[at] = output.scales[channel];
      });
  if (filter.shape.groups < kBlockBytes) return convolve_widened(context, filter, input, by_slot);
  convolve_lines(context, filter, input, by_slot);
}

}  // namespace litevm::kernels
#endif
