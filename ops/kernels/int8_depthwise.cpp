// Vectors run along the channels and read the image in place, two taps at a time. A tap in the
// padding reads a line of zero points, and the zero point's share of each sum comes off the bias.

#include "ops/kernels/int8_depthwise.h"

#include "ops/kernels/scratch.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/int8_depthwise.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/int8-inl.h"

#ifndef LITEVM_OPS_KERNELS_INT8_DEPTHWISE_ONCE
#define LITEVM_OPS_KERNELS_INT8_DEPTHWISE_ONCE
namespace litevm::kernels {
namespace {

// Neighbouring output pixels whose taps all move by `step` bytes from one to the next.
struct PixelRun {
  const uint8_t* const* taps;
  int64_t pairs;
  const int16_t* weights;  // [pair of taps][channel][2]
  int64_t channels;
  int64_t count;
  int64_t step;
  Int8Output output;
};

}  // namespace
}  // namespace litevm::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

void convolve_singly(const PixelRun& run) {
  const Int8Output& output = run.output;
  const Requantizer requantizer(output.zero_point, output.low);
  for (int64_t pixel = 0; pixel < run.count; ++pixel) {
    for (int64_t c = 0; c < run.channels; ++c) {
      const int64_t at = pixel * run.step + c;
      auto sum = static_cast<uint32_t>(output.bias[c]);
      for (int64_t pair = 0; pair < run.pairs; ++pair) {
        const int16_t* weights = run.weights + 2 * (pair * run.channels + c);
        sum += run.taps[2 * pair][at] * weights[0] + run.taps[2 * pair + 1][at] * weights[1];
      }
      requantizer.store(OneFloat(), hn::Set(hn::CappedTag<int32_t, 1>(), static_cast<int32_t>(sum)),
                        hn::Set(OneFloat(), output.scales[c]),
                        output.bytes + pixel * run.channels + c);
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
// Takes two vectors of D's channels at a time. Their bytes must fit in 128 bits, since that is the
// span within which lanes interleave. `FixedPairs` is 0, or run.pairs so that the loop unrolls.
template <class D, int FixedPairs>
HWY_NOINLINE void convolve_by_vectors(const PixelRun run) {
  using Ints = hn::Rebind<int32_t, D>;
  using Shorts = hn::Repartition<int16_t, D>;
  using Bytes = hn::Rebind<uint8_t, Shorts>;
  constexpr int64_t kHalf = kLanesOf<D>;
  const int64_t pairs = FixedPairs != 0 ? FixedPairs : run.pairs;
  const Int8Output& output = run.output;
  const Requantizer requantizer(output.zero_point, output.low);

  for (int64_t next = 0; next < run.channels; next += 2 * kHalf) {
    const int64_t c = vector_start<Shorts>(next, run.channels);
    for (int64_t pixel = 0; pixel < run.count; ++pixel) {
      const int64_t at = pixel * run.step + c;
      hn::Vec<Ints> sums[4] = {hn::Zero(Ints()), hn::Zero(Ints()), hn::Zero(Ints()),
                               hn::Zero(Ints())};
#pragma GCC unroll 5
      for (int64_t pair = 0; pair < pairs; ++pair) {
        const auto a = hn::LoadU(Bytes(), run.taps[2 * pair] + at);
        const auto b = hn::LoadU(Bytes(), run.taps[2 * pair + 1] + at);
        const int16_t* weights = run.weights + 2 * (pair * run.channels + c);
        sums[0] = hn::ReorderWidenMulAccumulate(
            Ints(), hn::PromoteTo(Shorts(), hn::InterleaveLower(Bytes(), a, b)),
            hn::LoadU(Shorts(), weights), sums[0], sums[1]);
        sums[2] = hn::ReorderWidenMulAccumulate(
            Ints(), hn::PromoteTo(Shorts(), hn::InterleaveUpper(Bytes(), a, b)),
            hn::LoadU(Shorts(), weights + 2 * kHalf), sums[2], sums[3]);
      }
      requantizer.store(
          D(),
          hn::Add(hn::RearrangeToOddPlusEven(sums[0], sums[1]), hn::LoadU(Ints(), output.bias + c)),
          hn::Add(hn::RearrangeToOddPlusEven(sums[2], sums[3]),
                  hn::LoadU(Ints(), output.bias + c + kHalf)),
          hn::LoadU(D(), output.scales + c), hn::LoadU(D(), output.scales + c + kHalf),
          output.bytes + pixel * run.channels + c);
    }
  }
}
#endif

void convolve_run(const PixelRun& run) {
#if HWY_TARGET != HWY_SCALAR
  using Wide = hn::CappedTag<float, 8>;
  using Narrow = hn::CappedTag<float, 4>;
  constexpr int kPairsIn3x3 = 5;
  if (run.channels >= 2 * kLanesOf<Wide>) {
    return run.pairs == kPairsIn3x3 ? convolve_by_vectors<Wide, kPairsIn3x3>(run)
                                    : convolve_by_vectors<Wide, 0>(run);
  }
  if (run.channels >= 2 * kLanesOf<Narrow>) return convolve_by_vectors<Narrow, 0>(run);
#endif
  convolve_singly(run);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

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
  *taps = padding;  // An odd number of taps has one more, whose weights are zero.
}

}  // namespace

PackedInt8Filter pack_int8_depthwise(const Context& context, const Int8FilterShape& shape,
                                     const int8_t* weights, const int32_t* zero_points) {
  const int64_t channels = shape.groups;
  const int64_t count = round_up(shape.taps, 2) * channels;
  PackedInt8Filter filter{context.simd(), shape, true,
                          context.allocate(count * sizeof(int16_t), Lifetime::Program),
                          context.allocate(channels * sizeof(int32_t), Lifetime::Program)};
  auto* packed = reinterpret_cast<int16_t*>(filter.weights->data());
  std::fill_n(packed, count, 0);
  for (int64_t c = 0; c < channels; ++c) {
    int64_t total = 0;
    for (int64_t tap = 0; tap < shape.taps; ++tap) {
      const auto weight = static_cast<int16_t>(weights[c * shape.taps + tap] - zero_points[c]);
      packed[2 * (tap / 2 * channels + c) + tap % 2] = weight;
      total += weight;
    }
    reinterpret_cast<int32_t*>(filter.totals->data())[c] = static_cast<int32_t>(total);
  }
  return filter;
}

void convolve_int8_depthwise(const Context& context, const PackedInt8Filter& filter,
                             const Int8Input& input, const Int8Output& output) {
  constexpr int64_t kBytesPerRun = 1 << 12;  // Of output. Its inputs then stay in cache.
  const int64_t channels = filter.shape.groups;
  const Axis& x = input.axes[2];
  const Scratch<int32_t> bias(context, channels);
  const auto* totals = reinterpret_cast<const int32_t*>(filter.totals->data());
  for (int64_t c = 0; c < channels; ++c)
    bias.get()[c] = static_cast<int32_t>(output.bias[c] - int64_t{input.zero_point} * totals[c]);
  const Scratch<uint8_t> padding(context, x.input * channels);
  std::fill_n(padding.get(), x.input * channels, input.zero_point);

  // Between these columns, no tap leaves the line.
  const int64_t inner_begin = divide_up(x.padding, x.stride);
  const int64_t inner_end = divide_up(x.input - x.source(0, x.kernel - 1), x.stride);
  const int64_t longest = divide_up(kBytesPerRun, channels);
  const int64_t lines = input.output_pixels() / x.output;
  const int64_t lines_per_task = divide_up(4 * longest, x.output);
  const Scratch<const uint8_t*> taps(context, filter.shape.taps + 1, context.thread_count());
  const auto kernel = LITEVM_DISPATCH(context.simd(), convolve_run);
  context.parallel_for(divide_up(lines, lines_per_task), [&](size_t task, size_t worker) {
    PixelRun run{taps.get(worker),
                 divide_up(filter.shape.taps, 2),
                 reinterpret_cast<const int16_t*>(filter.weights->data()),
                 channels,
                 0,
                 checked_mul(x.stride, channels),
                 output};
    run.output.bias = bias.get();
    const int64_t first = static_cast<int64_t>(task) * lines_per_task;
    for (int64_t line = first; line < std::min(first + lines_per_task, lines); ++line) {
      for (int64_t column = 0; column < x.output; column += run.count) {
        const bool is_inner = inner_begin <= column && column < inner_end;
        run.count = is_inner ? std::min({inner_end - column, x.output - column, longest}) : 1;
        run.output.bytes = output.bytes + (line * x.output + column) * channels;
        aim_taps(input, channels, line, column, padding.get(), taps.get(worker));
        kernel(run);
        context.check_deadline();
      }
    }
  });
}

}  // namespace litevm::kernels
#endif
