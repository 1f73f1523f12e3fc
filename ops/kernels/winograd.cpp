#include "ops/kernels/winograd.h"

#include <atomic>

#include "ops/kernels/gemm.h"
#include "ops/kernels/scratch.h"
#include "ops/kernels/winograd_transforms.h"

namespace litevm::kernels {
namespace {

constexpr int64_t kMaxBlockTiles = 10 * kTileRows;
constexpr int64_t kTaps = 9;

// An odd number of cache lines, so that the points of a tile do not compete for one cache set.
int64_t staggered(int64_t floats) {
  constexpr int64_t kLine = kAlignment / sizeof(float);
  return (divide_up(floats, kLine) | 1) * kLine;
}

// A block of tiles goes into the domain once, and comes out one panel of channels at a time.
class TiledConvolution {
 public:
  TiledConvolution(const Context& context, const PackedFilter& filter, const Windows& windows,
                   int64_t tile_size, Images input, const Output& output)
      : context_(context),
        filter_(filter),
        shape_(filter.shape),
        windows_(windows),
        input_(lines_of(input, shape_.inputs, windows.x.input)),
        output_(output),
        transforms_(winograd_transforms(context.simd(), tile_size)),
        panel_(panel_shape(context.simd())),
        panels_(panel_.count(shape_.outputs)),
        widest_(panel_.padded(columns_of(0).size())),
        tile_size_(tile_size),
        side_(tile_size + 2),
        points_(side_ * side_),
        tiles_(windows.batch * divide_up(windows.y.output, tile_size) *
               divide_up(windows.x.output, tile_size)),
        blocks_(count_blocks()),
        keeps_filter_(blocks_ > threads() &&
                      points_ * shape_.inputs * shape_.outputs <= kKeptWeights),
        input_stride_(staggered(divide_up(tiles_, blocks_) * shape_.inputs)),
        weight_stride_(staggered(keeps_filter_ ? shape_.inputs * widest_ : kSliceFloats)),
        sum_stride_(staggered(divide_up(tiles_, blocks_) * widest_)),
        weights_(context, (keeps_filter_ ? points_ : side_) * weight_stride_,
                 keeps_filter_ ? panels_ : threads()),
        sums_(context, points_ * sum_stride_, threads()),
        zeros_(context, std::max(widest_, shape_.inputs)) {
    std::fill_n(zeros_.get(), std::max(widest_, shape_.inputs), 0.0F);
  }

  bool run() {
    if (keeps_filter_) {
      context_.parallel_for(panels_, [&](size_t panel, size_t) {
        const FilterTaps taps = taps_of(static_cast<int64_t>(panel));
        for (int64_t column = 0; column < side_; ++column) {
          transforms_.filter(taps, column, weights_.get(panel) + column * side_ * weight_stride_,
                             weight_stride_);
        }
      });
    }
    blocks_ >= threads() ? share_blocks() : share_panels();
    return is_finite_;
  }

 private:
  // A filter that is no larger than this in the domain is transformed once for all the blocks.
  static constexpr int64_t kKeptWeights = 640 << 10;
  // Any other is transformed for each, so many weights of each point of one column at a time.
  static constexpr int64_t kSliceFloats = 2048;

  int64_t threads() const { return static_cast<int64_t>(context_.thread_count()); }
  Range columns_of(int64_t panel) const { return panel_.columns_of(panel, shape_.outputs); }

  FilterTaps taps_of(int64_t panel) const {
    const Range columns = columns_of(panel);
    const int64_t width = panel_.padded(columns.size());
    return {filter_.weights + columns.begin * kTaps * shape_.inputs, width, shape_.inputs, width};
  }

  // Blocks that stay in the second-level cache, but have enough tiles to pay for the weights.
  int64_t count_blocks() const {
    constexpr int64_t kBlockFloats = 64 << 10;
    constexpr int64_t kLeastTiles = 5 * kTileRows;
    const bool is_small = points_ * shape_.inputs * shape_.outputs <= kKeptWeights / 4;
    const int64_t fitting = kBlockFloats / (points_ * shape_.inputs) / kTileRows * kTileRows;
    const int64_t blocks = divide_up(
        tiles_, is_small ? std::clamp(fitting, kLeastTiles, kMaxBlockTiles) : kMaxBlockTiles);
    return blocks < threads() ? blocks : std::min(round_up(blocks, threads()), tiles_);
  }

  void share_blocks() {
    const Scratch<float> inputs(context_, points_ * input_stride_, threads());
    context_.parallel_for(blocks_, [&](size_t task, size_t worker) {
      const Range block = even_part(tiles_, blocks_, static_cast<int64_t>(task));
      transform_input(block, inputs.get(worker));
      for (int64_t panel = 0; panel < panels_; ++panel) {
        context_.check_deadline();
        multiply(block, inputs.get(worker), panel, worker);
      }
      finish(block, {0, shape_.outputs});
    });
  }

  void share_panels() {
    const Scratch<float> inputs(context_, points_ * input_stride_);
    for (int64_t index = 0; index < blocks_; ++index) {
      const Range block = even_part(tiles_, blocks_, index);
      context_.parallel_ranges(block.size(), 2, [&](int64_t begin, int64_t end) {
        transform_input({block.begin + begin, block.begin + end},
                        inputs.get() + begin * shape_.inputs);
      });
      context_.parallel_for(panels_, [&](size_t panel, size_t worker) {
        multiply(block, inputs.get(), static_cast<int64_t>(panel), worker);
        finish(block, columns_of(static_cast<int64_t>(panel)));
      });
    }
  }

  void transform_input(Range tiles, float* inputs) const {
    transforms_.input(windows_, tiles, input_, shape_.inputs, zeros_.get(),
                      {inputs, input_stride_, shape_.inputs});
  }

  void multiply(Range block, const float* inputs, int64_t panel, size_t worker) {
    const Range columns = columns_of(panel);
    const int64_t width = panel_.padded(columns.size());
    std::array<const float*, kMaxBlockTiles> rows{};
    for (int64_t i = 0; i < block.size(); ++i) rows[i] = inputs + i * shape_.inputs;
    const PanelProduct whole{.runs = rows.data(),
                             .rows = block.size(),
                             .run_count = 1,
                             .run_length = shape_.inputs,
                             .offset = 0,
                             .weights = weights_.get(keeps_filter_ ? panel : worker),
                             .bias = zeros_.get(),
                             .columns = width,
                             .output = {sums_.get(worker)},
                             .output_stride = width,
                             .batch = {points_, input_stride_, weight_stride_, sum_stride_}};
    if (keeps_filter_) {
      PanelProduct product = whole;
      product.upcoming = {weights_.get((panel + 1) % panels_), points_ * weight_stride_};
      multiply_panel(context_.simd(), product);
    } else {
      multiply_slices(whole, panel, weights_.get(worker));
    }
    if (!transforms_.output(windows_, block, {sums_.get(worker), sum_stride_, width},
                            filter_.bias + columns.begin, columns.size(),
                            output_.before_curve() + columns.begin, shape_.outputs))
      is_finite_ = false;
  }

  // Does `whole` in pieces, making the weights for each just before it. A wide panel is taken in
  // two strips, so that a slice has more inputs.
  void multiply_slices(const PanelProduct& whole, int64_t panel, float* weights) const {
    constexpr int64_t kWidestStrip = 48;
    const FilterTaps taps = taps_of(panel);
    const int64_t strip = taps.width > kWidestStrip ? taps.width / 2 : taps.width;
    const int64_t slices = divide_up(shape_.inputs, kSliceFloats / strip);
    const float* const end =
        filter_.weights + panel_.padded(shape_.outputs) * kTaps * shape_.inputs;
    const int64_t strips = taps.width / strip;
    for (int64_t index = 0; index < slices; ++index) {
      const Range slice = even_part(shape_.inputs, slices, index);
      const float* const from = taps.data + slice.begin * kTaps * taps.width;
      // Between them, the products of one slice fetch the taps of the next.
      const int64_t length = slice.size() * kTaps * taps.width;
      const Prefetch next(from + length, std::min(length, end - from - length));
      int64_t step = 0;
      PanelProduct part = whole;
      part.run_length = slice.size();
      part.columns = strip;
      part.batch.count = side_;
      if (index > 0) part.bias = nullptr;
      for (int64_t first = 0; first < taps.width; first += strip) {
        const FilterTaps piece{from + first, taps.width, slice.size(), strip};
        for (int64_t column = 0; column < side_; ++column) {
          transforms_.filter(piece, column, weights, weight_stride_);
          part.offset = column * side_ * input_stride_ + slice.begin;
          part.output.data = whole.output.data + column * side_ * sum_stride_ + first;
          part.upcoming = next.share(step++, strips * side_);
          multiply_panel(context_.simd(), part);
        }
      }
    }
  }

  // Applies the curve, along each line of the tiles that lie side by side.
  void finish(Range tiles, Range columns) const {
    if (!output_.curve) return;
    TileCorner corner(windows_, tile_size_, tiles.begin);
    for (int64_t left = tiles.size(); left > 0;) {
      const int64_t pixels = std::min(left * tile_size_, windows_.x.output - corner.x);
      for (int64_t y = 0; y < std::min(tile_size_, windows_.y.output - corner.y); ++y) {
        const int64_t pixel = corner.pixel(windows_) + y * windows_.x.output;
        apply_curve(context_.simd(), output_ + (pixel * shape_.outputs + columns.begin), pixels,
                    columns.size(), shape_.outputs);
      }
      left -= divide_up(pixels, tile_size_);
      corner.advance(windows_, divide_up(pixels, tile_size_));
    }
  }

  const Context& context_;
  const PackedFilter& filter_;
  FilterShape shape_;
  const Windows& windows_;
  Lines input_;
  Output output_;
  WinogradTransforms transforms_;
  PanelShape panel_;
  int64_t panels_;
  int64_t widest_;
  int64_t tile_size_;
  int64_t side_;
  int64_t points_;
  int64_t tiles_;
  int64_t blocks_;
  bool keeps_filter_;
  int64_t input_stride_;
  int64_t weight_stride_;
  int64_t sum_stride_;
  Scratch<float> weights_;
  Scratch<float> sums_;
  Scratch<float> zeros_;
  std::atomic<bool> is_finite_ = true;
};

}  // namespace

bool convolve_winograd(const Context& context, const PackedFilter& filter, const Windows& windows,
                       int64_t tile_size, Images input, const Output& output) {
  return TiledConvolution(context, filter, windows, tile_size, input, output).run();
}

}  // namespace litevm::kernels
