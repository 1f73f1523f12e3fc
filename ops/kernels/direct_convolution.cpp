#include "ops/kernels/direct_convolution.h"

#include "ops/kernels/gemm.h"
#include "ops/kernels/parallel.h"
#include "ops/kernels/scratch.h"

namespace litevm::kernels {
namespace {

// An image in which each tap reads `run_length` floats for each group.
struct Source {
  const float* data;
  Windows windows;
  int64_t pixel_stride;
  int64_t run_length;
  const float* zeros;  // What a tap in the padding reads.

  int64_t taps() const { return windows.y.kernel * windows.x.kernel; }
};

// Fills runs[tap][pixel] for some output pixels, a stretch of one output row at a time.
void point_at_taps(const Source& source, Range pixels, const float** runs) {
  const Axis y = source.windows.y;
  const Axis x = source.windows.x;
  const int64_t pixel_stride = source.pixel_stride;
  const int64_t step = std::min(x.stride, x.input) * pixel_stride;
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t row = pixel / x.output;
    const int64_t first = pixel % x.output;
    const int64_t count = std::min(x.output - first, pixels.end - pixel);
    const float* image = source.data + row / y.output * y.input * x.input * pixel_stride;
    const float** next = runs + (pixel - pixels.begin);
    for (int64_t ky = 0; ky < y.kernel; ++ky) {
      const int64_t line = y.source(row % y.output, ky);
      for (int64_t kx = 0; kx < x.kernel; ++kx, next += pixels.size()) {
        Range inside{0, y.contains(line) ? count : 0};
        while (inside.size() > 0 && x.source(first + inside.begin, kx) < 0) ++inside.begin;
        while (inside.size() > 0 && x.source(first + inside.end - 1, kx) >= x.input) --inside.end;
        std::fill(next, next + inside.begin, source.zeros);
        std::fill(next + inside.end, next + count, source.zeros);
        if (inside.size() == 0) continue;
        const float* tap =
            image + (line * x.input + x.source(first + inside.begin, kx)) * pixel_stride;
        for (int64_t i = 0; i < inside.size(); ++i) next[inside.begin + i] = tap + i * step;
      }
    }
    pixel += count;
  }
}

// The pixels that pass over each panel together. Small weights stay in the first-level cache, so
// the pixels should too. Large ones are fetched again for each block, so blocks should be few.
int64_t pixels_per_block(const FilterShape& shape) {
  constexpr int64_t kSmallWeights = 4 << 10;
  constexpr int64_t kBlockFloats = 48 << 10;
  if (shape.outputs * shape.inputs * shape.taps() <= kSmallWeights) return 8 * kTileRows;
  return std::clamp<int64_t>(kBlockFloats / shape.inputs / kTileRows, 10, 36) * kTileRows;
}

void multiply_blocks(const Context& context, const PackedFilter& filter, const Source& source,
                     const Output& output) {
  const FilterShape& shape = filter.shape;
  const PanelShape panel = panel_shape(context.simd());
  const int64_t pixels = source.windows.output_pixels();
  const int64_t block_size = std::min(pixels_per_block(shape), pixels);
  const int64_t blocks = divide_up(pixels, block_size);
  const int64_t group_panels = panel.count(shape.outputs);
  const int64_t panels = shape.groups * group_panels;
  // With too few blocks to keep the threads busy, they share out the panels as well.
  const auto threads = static_cast<int64_t>(context.thread_count());
  const int64_t shares = threads == 1 ? 1 : std::min(divide_up(4 * threads, blocks), panels);
  const Scratch<const float*> runs(context, checked_mul(source.taps(), block_size), threads);

  context.parallel_for(blocks * shares, [&](size_t task, size_t worker) {
    const Range block = even_part(pixels, blocks, static_cast<int64_t>(task) / shares);
    const Range share = even_part(panels, shares, static_cast<int64_t>(task) % shares);
    point_at_taps(source, block, runs.get(worker));
    for (int64_t index = share.begin; index < share.end; ++index) {
      const int64_t group = index / group_panels;
      const Range columns = panel.columns_of(index % group_panels, shape.outputs);
      const int64_t packed_column = group * panel.padded(shape.outputs) + columns.begin;
      const int64_t channel = group * shape.outputs + columns.begin;
      multiply_panel(
          context.simd(),
          {.runs = runs.get(worker),
           .rows = block.size(),
           .run_count = source.taps(),
           .run_length = source.run_length,
           .offset = group * shape.inputs,
           .weights = filter.weights->as<float>() + packed_column * shape.taps() * shape.inputs,
           .bias = filter.bias->as<float>() + packed_column,
           .columns = columns.size(),
           .output = output + (block.begin * shape.output_channels() + channel),
           .output_stride = shape.output_channels()});
    }
  });
}

// Copies row `row` of the whole batch, channels-last, between margins of zeros.
void pad_row(Images input, const Windows& windows, int64_t channels, int64_t row, float* to) {
  const int64_t height = windows.y.input;
  const int64_t width = windows.x.input;
  const int64_t margin = windows.x.padding * channels;
  to = std::fill_n(to, margin, 0.0F);
  std::fill_n(to + width * channels, margin, 0.0F);
  if (!input.is_planar) {
    std::copy_n(input.data + row * width * channels, width * channels, to);
    return;
  }
  const int64_t plane = height * width;
  const float* from = input.data + row / height * channels * plane + row % height * width;
  const auto interleave = [&](auto count) {
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < count; ++c) to[x * count + c] = from[c * plane + x];
    }
  };
  // Knowing that there are three colours lets the compiler vectorise.
  channels == 3 ? interleave(std::integral_constant<int64_t, 3>()) : interleave(channels);
}

}  // namespace

void pack_panel(const Filter& filter, Range channels, int64_t width, float* panel) {
  const FilterShape& shape = filter.shape;
  if (channels.size() < width) std::fill_n(panel, shape.taps() * shape.inputs * width, 0.0F);
  // A few inputs at a time, so that both what is read and what is written stay in cache.
  constexpr int64_t kInputsAtOnce = 16;
  const auto [output_stride, input_stride, row_stride, column_stride] = filter.strides;
  for (int64_t first = 0; first < shape.inputs; first += kInputsAtOnce) {
    const int64_t count = std::min(kInputsAtOnce, shape.inputs - first);
    for (int64_t channel = channels.begin; channel < channels.end; ++channel) {
      const double scale = filter.scale(channel);
      float* to = panel + first * width + (channel - channels.begin);
      for (int64_t y = 0; y < shape.height; ++y) {
        for (int64_t x = 0; x < shape.width; ++x) {
          const float* from = filter.weights + channel * output_stride + first * input_stride +
                              y * row_stride + x * column_stride;
          float* tap = to + (y * shape.width + x) * shape.inputs * width;
          for (int64_t i = 0; i < count; ++i)
            tap[i * width] = static_cast<float>(from[i * input_stride] * scale);
        }
      }
    }
  }
}

Ref<Storage> pack_bias(const Context& context, const Filter& filter, int64_t padded_outputs,
                       Lifetime lifetime) {
  const FilterShape& shape = filter.shape;
  Ref<Storage> bias = allocate_floats(context, {shape.groups, padded_outputs}, lifetime);
  float* to = bias->as<float>();
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t i = 0; i < padded_outputs; ++i)
      *to++ = i < shape.outputs ? filter.folded_bias(group * shape.outputs + i) : 0;
  }
  return bias;
}

PackedFilter pack_direct(const Context& context, const Filter& filter, Lifetime lifetime) {
  const FilterShape& shape = filter.shape;
  const PanelShape panel = panel_shape(context.simd());
  const int64_t padded = panel.padded(shape.outputs);
  const int64_t depth = shape.taps() * shape.inputs;
  const int64_t panels = panel.count(shape.outputs);
  Ref<Storage> weights = allocate_floats(context, {shape.groups, padded, depth}, lifetime);
  context.parallel_for(shape.groups * panels, [&](size_t task, size_t) {
    const int64_t group = static_cast<int64_t>(task) / panels;
    const Range columns = panel.columns_of(static_cast<int64_t>(task) % panels, shape.outputs);
    const int64_t first = group * shape.outputs;
    pack_panel(filter, {first + columns.begin, first + columns.end}, panel.padded(columns.size()),
               weights->as<float>() + (group * padded + columns.begin) * depth);
  });
  return {context.simd(), Algorithm::Direct, shape, weights,
          pack_bias(context, filter, padded, lifetime)};
}

void convolve_direct(const Context& context, const PackedFilter& filter, const Windows& windows,
                     const float* input, const Output& output) {
  const int64_t channels = filter.shape.input_channels();
  const Scratch<float> zeros(context, channels);
  std::fill_n(zeros.get(), channels, 0.0F);
  multiply_blocks(context, filter, {input, windows, channels, filter.shape.inputs, zeros.get()},
                  output);
}

bool is_shallow(const FilterShape& shape, const Windows& windows) {
  constexpr int64_t kShallowInputs = 8;
  return shape.groups == 1 && shape.inputs <= kShallowInputs && shape.width > 1 &&
         windows.x.dilation == 1 && windows.x.padding < shape.width;
}

void convolve_shallow(const Context& context, const PackedFilter& filter, const Windows& windows,
                      Images input, const Output& output) {
  const int64_t channels = filter.shape.inputs;
  Windows padded = windows;
  padded.x.input += 2 * windows.x.padding;
  padded.x.padding = 0;
  padded.x.kernel = 1;
  const int64_t rows = windows.batch * windows.y.input;
  const int64_t row_length = padded.x.input * channels;
  // One more row, of zeros, stands for the padding above and below.
  const Scratch<float> image(context, checked_mul(rows + 1, row_length));
  float* zeros = image.get() + rows * row_length;
  std::fill_n(zeros, row_length, 0.0F);
  parallel_rows(context, rows, row_length, [&](Range part) {
    for (int64_t row = part.begin; row < part.end; ++row)
      pad_row(input, windows, channels, row, image.get() + row * row_length);
  });
  multiply_blocks(context, filter,
                  {image.get(), padded, channels, filter.shape.width * channels, zeros}, output);
}

}  // namespace litevm::kernels
