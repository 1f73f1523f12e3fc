#include "ops/kernels/winograd.h"

#include <atomic>

#include "ops/kernels/direct_convolution.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/scratch.h"
#include "ops/kernels/winograd_transforms.h"

namespace litevm::kernels {
namespace {

constexpr int64_t kMaxBlockTiles = 10 * kTileRows;

int64_t tile_size(Algorithm algorithm) {
  return algorithm == Algorithm::Winograd2 ? 2 : 4;
}

int64_t point_count(Algorithm algorithm) {
  return (tile_size(algorithm) + 2) * (tile_size(algorithm) + 2);
}

// An odd number of cache lines, so that the points of a tile do not compete for one cache set.
int64_t staggered(int64_t floats) {
  constexpr int64_t kLine = kAlignment / sizeof(float);
  return (divide_up(floats, kLine) | 1) * kLine;
}

// A block of tiles goes into the domain once, and comes out one panel of channels at a time.
class TiledConvolution {
 public:
  TiledConvolution(const Context& context, const PackedFilter& filter, const Windows& windows,
                   const float* input, const Output& output)
      : context_(context),
        filter_(filter),
        windows_(windows),
        input_(input),
        output_(output),
        transforms_(winograd_transforms(context.simd(), tile_size(filter.algorithm))),
        panel_(panel_shape(context.simd())),
        points_(point_count(filter.algorithm)),
        tiles_(windows.batch * divide_up(windows.y.output, tile_size(filter.algorithm)) *
               divide_up(windows.x.output, tile_size(filter.algorithm))),
        blocks_(divide_up(tiles_, tiles_per_block())),
        input_stride_(staggered(divide_up(tiles_, blocks_) * filter.shape.inputs)),
        sum_stride_(staggered(divide_up(tiles_, blocks_) * panel_.width)),
        sums_(context, points_ * sum_stride_, context.thread_count()),
        zeros_(context, panel_.width) {
    std::fill_n(zeros_.get(), panel_.width, 0.0F);
  }

  bool run() {
    const size_t threads = context_.thread_count();
    if (threads == 1 || blocks_ >= static_cast<int64_t>(3 * threads)) {
      share_blocks();
    } else {
      share_panels();
    }
    return is_finite_;
  }

 private:
  // As many as keep a block in the second-level cache, but enough to pay for fetching the weights.
  int64_t tiles_per_block() const {
    constexpr int64_t kBlockFloats = 64 << 10;
    const int64_t fitting = kBlockFloats / (points_ * filter_.shape.inputs);
    return std::clamp(fitting / kTileRows * kTileRows, 5 * kTileRows, kMaxBlockTiles);
  }

  void share_blocks() {
    const Scratch<float> inputs(context_, points_ * input_stride_, context_.thread_count());
    context_.parallel_for(blocks_, [&](size_t task, size_t worker) {
      const Range block = even_part(tiles_, blocks_, static_cast<int64_t>(task));
      transform(block, inputs.get(worker));
      for (int64_t panel = 0; panel < panel_.count(filter_.shape.outputs); ++panel)
        multiply(block, inputs.get(worker), panel, worker);
    });
  }

  void share_panels() {
    const Scratch<float> inputs(context_, points_ * input_stride_);
    for (int64_t index = 0; index < blocks_; ++index) {
      const Range block = even_part(tiles_, blocks_, index);
      context_.parallel_ranges(block.size(), 2, [&](int64_t begin, int64_t end) {
        transform({block.begin + begin, block.begin + end},
                  inputs.get() + begin * filter_.shape.inputs);
      });
      context_.parallel_for(panel_.count(filter_.shape.outputs), [&](size_t panel, size_t worker) {
        multiply(block, inputs.get(), static_cast<int64_t>(panel), worker);
      });
    }
  }

  void transform(Range tiles, float* inputs) const {
    const int64_t channels = filter_.shape.inputs;
    transforms_.input(windows_, tiles, input_, channels, {inputs, input_stride_, channels});
  }

  void multiply(Range block, const float* inputs, int64_t panel, size_t worker) {
    const FilterShape& shape = filter_.shape;
    const Range columns = panel_.columns_of(panel, shape.outputs);
    const int64_t width = panel_.padded(columns.size());
    const float* weights = filter_.weights->as<float>() + columns.begin * points_ * shape.inputs;
    const float* rows[kMaxBlockTiles];
    for (int64_t i = 0; i < block.size(); ++i) rows[i] = inputs + i * shape.inputs;
    float* sums = sums_.get(worker);
    for (int64_t point = 0; point < points_; ++point) {
      multiply_panel(context_.simd(), {.runs = rows,
                                       .rows = block.size(),
                                       .run_count = 1,
                                       .run_length = shape.inputs,
                                       .offset = point * input_stride_,
                                       .weights = weights + point * shape.inputs * width,
                                       .bias = zeros_.get(),
                                       .columns = width,
                                       .output = {sums + point * sum_stride_},
                                       .output_stride = width});
    }
    if (!transforms_.output(windows_, block, {sums, sum_stride_, width},
                            filter_.bias->as<float>() + columns.begin, columns.size(),
                            output_ + columns.begin, shape.outputs))
      is_finite_ = false;
  }

  const Context& context_;
  const PackedFilter& filter_;
  const Windows& windows_;
  const float* input_;
  Output output_;
  WinogradTransforms transforms_;
  PanelShape panel_;
  int64_t points_;
  int64_t tiles_;
  int64_t blocks_;
  int64_t input_stride_;
  int64_t sum_stride_;
  Scratch<float> sums_;
  Scratch<float> zeros_;
  std::atomic<bool> is_finite_ = true;
};

}  // namespace

PackedFilter pack_winograd(const Context& context, const Filter& filter, Algorithm algorithm,
                           Lifetime lifetime) {
  const FilterShape& shape = filter.shape;
  const PanelShape panel = panel_shape(context.simd());
  const int64_t padded = panel.padded(shape.outputs);
  const int64_t points = point_count(algorithm);
  Ref<Storage> weights = allocate_floats(context, {padded, points, shape.inputs}, lifetime);
  const Scratch<float> taps(context, shape.taps() * shape.inputs * panel.width,
                            context.thread_count());
  const auto transform = winograd_transforms(context.simd(), tile_size(algorithm)).filter;
  context.parallel_for(panel.count(shape.outputs), [&](size_t task, size_t worker) {
    const Range columns = panel.columns_of(static_cast<int64_t>(task), shape.outputs);
    const int64_t width = panel.padded(columns.size());
    pack_panel(filter, columns, width, taps.get(worker));
    transform(taps.get(worker), shape.inputs * width,
              weights->as<float>() + columns.begin * points * shape.inputs);
  });
  return {context.simd(), algorithm, shape, weights, pack_bias(context, filter, padded, lifetime)};
}

bool convolve_winograd(const Context& context, const PackedFilter& filter, const Windows& windows,
                       const float* input, const Output& output) {
  return TiledConvolution(context, filter, windows, input, output).run();
}

}  // namespace litevm::kernels
