#include "ops/kernels/direct_convolution.h"

#include "ops/kernels/gemm.h"
#include "ops/kernels/parallel.h"
#include "ops/kernels/scratch.h"

namespace litevm::kernels {
namespace {

// Weights that stay in the first-level cache.
constexpr int64_t kSmallWeights = 4 << 10;
// The inputs that stay in the second-level cache while every panel passes over them.
constexpr int64_t kBlockFloats = 56 << 10;

// Fills runs[tap][pixel] for some output pixels, a stretch of one output line at a time.
void point_at_taps(const TapSource& source, Range pixels, const float** runs) {
  const Axis y = source.windows.y;
  const Axis x = source.windows.x;
  const int64_t pixel_stride = source.lines.pixel_stride;
  const int64_t step = std::min(x.stride, x.input) * pixel_stride;
  const int64_t first_line = quotient(pixels.begin, x.output);
  int64_t image = quotient(first_line, y.output);
  int64_t row = first_line - image * y.output;
  int64_t first = pixels.begin - first_line * x.output;
  for (int64_t pixel = pixels.begin; pixel < pixels.end; first = 0) {
    const int64_t count = std::min(x.output - first, pixels.end - pixel);
    const float** next = runs + (pixel - pixels.begin);
    for (int64_t ky = 0; ky < y.kernel; ++ky) {
      const int64_t at = y.source(row, ky);
      const float* line = y.contains(at) ? source.lines[image * y.input + at] : nullptr;
      for (int64_t kx = 0; kx < x.kernel; ++kx, next += pixels.size()) {
        Range inside{0, line != nullptr ? count : 0};
        while (inside.size() > 0 && x.source(first + inside.begin, kx) < 0) ++inside.begin;
        while (inside.size() > 0 && x.source(first + inside.end - 1, kx) >= x.input) --inside.end;
        std::fill(next, next + inside.begin, source.zeros);
        std::fill(next + inside.end, next + count, source.zeros);
        if (inside.size() == 0) continue;
        const float* tap = line + x.source(first + inside.begin, kx) * pixel_stride;
        for (int64_t i = 0; i < inside.size(); ++i) next[inside.begin + i] = tap + i * step;
      }
    }
    pixel += count;
    if (++row < y.output) continue;
    row = 0;
    ++image;
  }
}

// Multiplies the `rows` pixels that `runs` points at by some panels, counted through the groups.
// Long rows are taken a part at a time, so that many of them fit in cache. `inputs` are fetched
// meanwhile.
void multiply_runs(const PackedFilter& filter, const TapSource& source, const float* const* runs,
                   int64_t rows, Range panels, const Output& output, Prefetch inputs = {}) {
  const FilterShape& shape = filter.shape;
  const PanelShape panel = panel_shape(filter.target);
  const int64_t group_panels = panel.count(shape.outputs);
  const int64_t padded = panel.padded(shape.outputs);
  const int64_t depth = shape.taps() * shape.inputs;
  const int64_t parts = source.taps() == 1 && panels.size() > 1 && shape.groups == 1
                            ? std::min(divide_up(rows * depth, kBlockFloats), depth)
                            : 1;
  // About as much of the next panel as the matrix kernel takes at once.
  constexpr int64_t kSliceDepth = 256;
  const bool is_large = shape.weight_count() > kSmallWeights;
  const auto product_of = [&](int64_t index, Range part) {
    const int64_t group = shape.groups == 1 ? 0 : quotient(index, group_panels);
    const Range columns = panel.columns_of(index - group * group_panels, shape.outputs);
    const int64_t packed_column = group * padded + columns.begin;
    const Output place = output + (group * shape.outputs + columns.begin);
    return PanelProduct{.runs = runs,
                        .rows = rows,
                        .run_count = source.taps(),
                        .run_length = part.size(),
                        .offset = group * shape.inputs + part.begin,
                        .weights = filter.weights + packed_column * depth +
                                   part.begin * panel.padded(columns.size()),
                        .bias = part.begin == 0 ? filter.bias + packed_column : nullptr,
                        .columns = columns.size(),
                        .output = part.end == source.run_length ? place : Output{place.data},
                        .output_stride = shape.output_channels()};
  };
  for (int64_t pass = 0; pass < parts; ++pass) {
    const Range part = even_part(source.run_length, parts, pass);
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      PanelProduct product = product_of(index, part);
      if (parts == 1 && inputs.bytes > 0) {
        product.upcoming = inputs.share(index - panels.begin, panels.size());
      } else if (is_large && index + 1 < panels.end) {
        const PanelProduct next = product_of(index + 1, part);
        product.upcoming = {next.weights,
                            std::min(source.taps() * part.size(), kSliceDepth) * next.columns};
      }
      multiply_panel(filter.target, product);
    }
  }
}

// What the block after `pixels` will be the first to read, if the weights leave time to fetch it.
Prefetch inputs_after(const FilterShape& shape, const TapSource& source, Range pixels) {
  constexpr int64_t kCachedWeights = 32 << 10;
  const auto& [batch, y, x] = source.windows;
  if (shape.weight_count() > kCachedWeights || pixels.end == source.windows.output_pixels() ||
      y.stride != 1 || x.stride != 1)
    return {};
  const int64_t line = quotient(pixels.end, x.output);
  const int64_t image = quotient(line, y.output);
  const int64_t row = y.source(line - image * y.output, y.kernel - 1);
  const int64_t column = pixels.end - line * x.output;
  if (!y.contains(row) || !x.contains(column)) return {};
  const int64_t stride = source.lines.pixel_stride;
  const int64_t left = (batch * y.input - image * y.input - row) * x.input - column;
  return {source.lines[image * y.input + row] + column * stride,
          std::min(pixels.size(), left - 1) * stride};
}

int64_t panel_count(const PackedFilter& filter) {
  return filter.shape.groups * panel_shape(filter.target).count(filter.shape.outputs);
}

// The tasks of a product: blocks of pixels by shares of the panels. A thread starts with
// neighbouring tasks, so they are ordered to spare it reading all of the larger matrix. There are
// several for each thread, in case one is slower.
struct Tasks {
  Tasks(const PackedFilter& filter, int64_t pixels, int64_t threads)
      : blocks(divide_up(pixels, pixels_per_block(filter.shape))),
        is_by_share(filter.shape.outputs * filter.shape.taps() > pixels) {
    if (threads == 1) return;
    constexpr int64_t kTasksOfThread = 4;
    const int64_t panels = panel_count(filter);
    if (!is_by_share || panels < kTasksOfThread * threads)
      blocks = std::min(round_up(blocks, threads), divide_up(pixels, kTileRows));
    shares = std::min(divide_up(kTasksOfThread * threads, blocks), panels);
  }

  int64_t count() const { return blocks * shares; }
  int64_t block_of(int64_t task) const {
    return is_by_share ? task % blocks : quotient(task, shares);
  }
  int64_t share_of(int64_t task) const {
    return is_by_share ? quotient(task, blocks) : task % shares;
  }

  int64_t blocks;
  int64_t shares = 1;
  bool is_by_share;
};

void multiply_blocks(const Context& context, const PackedFilter& filter, const TapSource& source,
                     const Output& output) {
  const int64_t pixels = source.windows.output_pixels();
  const Tasks tasks(filter, pixels, static_cast<int64_t>(context.thread_count()));
  const Scratch<const float*> runs(
      context, checked_mul(source.taps(), divide_up(pixels, tasks.blocks)), context.thread_count());
  context.parallel_for(tasks.count(), [&](size_t index, size_t worker) {
    const auto task = static_cast<int64_t>(index);
    const Range block = even_part(pixels, tasks.blocks, tasks.block_of(task));
    point_at_taps(source, block, runs.get(worker));
    multiply_runs(filter, source, runs.get(worker), block.size(),
                  even_part(panel_count(filter), tasks.shares, tasks.share_of(task)),
                  output + block.begin * filter.shape.output_channels(),
                  inputs_after(filter.shape, source, block));
  });
}

void convolve_shallow(const Context& context, const PackedFilter& filter, const Windows& windows,
                      Images input, const Output& output) {
  const PaddedLines padded(filter.shape, windows);
  const int64_t lines = windows.batch * windows.y.input;
  // One more line, of zeros, stands for the padding above and below.
  const Scratch<float> image(context, checked_mul(lines + 1, padded.line_length));
  float* zeros = image.get() + lines * padded.line_length;
  std::fill_n(zeros, padded.line_length, 0.0F);
  parallel_rows(context, lines, padded.line_length, [&](Range part) {
    for (int64_t line = part.begin; line < part.end; ++line)
      padded.copy(input, line, image.get() + line * padded.line_length);
  });
  multiply_blocks(context, filter, padded.source(image.get(), lines, zeros), output);
}

}  // namespace

PaddedLines::PaddedLines(const FilterShape& shape, const Windows& windows)
    : windows(windows),
      channels(shape.inputs),
      line_length((windows.x.input + 2 * windows.x.padding) * channels) {}

void PaddedLines::copy(Images input, int64_t line, float* to) const {
  const int64_t height = windows.y.input;
  const int64_t width = windows.x.input;
  const int64_t margin = windows.x.padding * channels;
  to = std::fill_n(to, margin, 0.0F);
  std::fill_n(to + width * channels, margin, 0.0F);
  if (!input.is_planar) {
    const Lines lines = lines_of(input, channels, width);
    const int64_t run = lines.pixel_stride == channels ? width : 1;
    for (int64_t x = 0; x < width; x += run)
      std::copy_n(lines[line] + x * lines.pixel_stride, run * channels, to + x * channels);
    return;
  }
  const int64_t plane = height * width;
  const float* from = input.data + line / height * channels * plane + line % height * width;
  const auto interleave = [&](auto count) {
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t c = 0; c < count; ++c) to[x * count + c] = from[c * plane + x];
    }
  };
  // Knowing that there are three colours lets the compiler vectorise.
  channels == 3 ? interleave(std::integral_constant<int64_t, 3>()) : interleave(channels);
}

TapSource PaddedLines::source(const float* data, int64_t kept, const float* zeros) const {
  Windows padded = windows;
  padded.x.input += 2 * windows.x.padding;
  padded.x.padding = 0;
  padded.x.kernel = 1;
  return {{data, channels, line_length, kept}, padded, windows.x.kernel * channels, zeros};
}

// Small weights stay in the first-level cache, so the pixels should too. Large ones are fetched
// again for each block, so blocks should be few.
int64_t pixels_per_block(const FilterShape& shape) {
  constexpr int64_t kMostTiles = 36;
  if (shape.outputs * shape.inputs * shape.taps() <= kSmallWeights) return 12 * kTileRows;
  if (shape.taps() == 1 && shape.groups == 1) return kMostTiles * kTileRows;
  return std::clamp<int64_t>(kBlockFloats / shape.inputs / kTileRows, 10, kMostTiles) * kTileRows;
}

void multiply_pixels(const PackedFilter& filter, const TapSource& source, Range pixels,
                     const float** runs, const Output& output) {
  point_at_taps(source, pixels, runs);
  multiply_runs(filter, source, runs, pixels.size(), {0, panel_count(filter)}, output);
}

void convolve_direct(const Context& context, const PackedFilter& filter, const Windows& windows,
                     Images input, const Output& output) {
  if (is_shallow(filter.shape, windows))
    return convolve_shallow(context, filter, windows, input, output);
  const int64_t channels = filter.shape.input_channels();
  const Scratch<float> zeros(context, channels);
  std::fill_n(zeros.get(), channels, 0.0F);
  multiply_blocks(
      context, filter,
      {lines_of(input, channels, windows.x.input), windows, filter.shape.inputs, zeros.get()},
      output);
}

}  // namespace litevm::kernels
