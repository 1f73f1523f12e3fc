#include "ops/reduction/driver.h"

#include "core/copy.h"
#include "ops/kernels/scratch.h"

namespace litevm::reduction {
namespace {

// Fewer elements than this are not worth waking a thread for.
constexpr int64_t kGrain = 32768;
// With fewer tiles than this, long reductions are cut up so that every thread has work.
constexpr int64_t kEnoughTasks = 32;

struct alignas(16) States {
  std::byte bytes[kMaxSlabWidth * kMaxStateSize];
};

const TypedReducer& pick_loops(const Reducer& reducer, DType dtype) {
  const DType compute = elementwise::compute_dtype(dtype);
  const TypedReducer& loops = compute == DType::Float32   ? reducer.float32
                              : compute == DType::Int64   ? reducer.int64
                              : compute == DType::Float64 ? reducer.float64
                                                          : reducer.complex128;
  LITEVM_CHECK(loops.start != nullptr, "not implemented for {} tensors", dtype);
  return loops;
}

// The axes longer than 1, from the slowest in memory to the fastest.
Dims memory_order(const Tensor& tensor) {
  Dims order;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.size(axis) == 1) continue;
    size_t place = order.size();
    while (place > 0 && tensor.stride(order[place - 1]) < tensor.stride(axis)) --place;
    order.insert_at(place, static_cast<int64_t>(axis));
  }
  return order;
}

// Whether the reduced axes are neighbours in `order`, and if positions matter, ascend.
bool are_grouped(const Dims& order, const Axes& axes, bool has_position) {
  std::optional<size_t> previous;
  for (size_t i = 0; i < order.size(); ++i) {
    if (!axes.has(order[i])) continue;
    if (previous && (*previous + 1 != i || (has_position && order[*previous] > order[i])))
      return false;
    previous = i;
  }
  return true;
}

// Every axis, the reduced ones last.
Dims grouped_order(size_t rank, const Axes& axes) {
  Dims order;
  for (const bool reduced : {false, true}) {
    for (size_t axis = 0; axis < rank; ++axis) {
      if (axes.has(axis) == reduced) order.push_back(static_cast<int64_t>(axis));
    }
  }
  return order;
}

Tensor empty_in_order(const Context& context, IntSpan shape, const Dims& order, DType dtype) {
  Dims strides(shape.size(), 1);
  int64_t step = 1;
  for (size_t i = order.size(); i-- > 0; step *= std::max<int64_t>(shape[order[i]], 1))
    strides[order[i]] = step;
  return context.empty_strided(shape, strides, dtype);
}

// A dense input seen as [outer, count, inner], and reduced to [outer, inner] a tile at a time.
class Job {
 public:
  Job(const Context& context, const TypedReducer& loops, const Tensor& input, const Dims& order,
      const Axes& axes, double parameter, const Reduced& results)
      : context_(context), loops_(loops), input_(input), results_(results), totals_{1, parameter} {
    for (const int64_t axis : order) {
      if (axes.has(axis)) {
        totals_.count *= input.size(axis);
      } else {
        (totals_.count == 1 ? outer_ : inner_) *= input.size(axis);
      }
    }
    // Without an inner dimension, a tile is several whole rows.
    row_ = inner_ == 1 ? outer_ : inner_;
    width_ = std::min(
        row_, inner_ == 1 ? std::clamp<int64_t>(kGrain / (totals_.count + 1), 1, kMaxSlabWidth)
                          : kMaxSlabWidth);
    tiles_per_row_ = (row_ - 1) / width_ + 1;
  }

  void run() const {
    const int64_t tiles = inner_ == 1 ? tiles_per_row_ : outer_ * tiles_per_row_;
    const int64_t tile_size = width_ * totals_.count;
    const int64_t parts = std::min(kEnoughTasks / tiles, tile_size / kGrain);
    if (parts > 1) return run_in_parts(tiles, parts);
    context_.parallel_ranges(tiles, kGrain / (tile_size + 1), [&](int64_t begin, int64_t end) {
      States states;
      for (int64_t index = begin; index < end; ++index) {
        const Tile tile = tile_at(index);
        start(tile, 0, totals_.count, states);
        finish(tile, states);
      }
    });
  }

 private:
  struct Tile {
    int64_t input;  // Offsets, in elements.
    int64_t result;
    int64_t width;
  };

  Tile tile_at(int64_t index) const {
    const int64_t row = index / tiles_per_row_;
    const int64_t column = index % tiles_per_row_ * width_;
    return {row * totals_.count * inner_ + column * spacing(), row * row_ + column,
            std::min(width_, row_ - column)};
  }

  int64_t spacing() const { return inner_ == 1 ? totals_.count : 1; }

  static std::byte* element_at(const Tensor& tensor, int64_t offset) {
    return static_cast<std::byte*>(tensor.raw_data()) + offset * element_size(tensor.dtype());
  }

  void start(const Tile& tile, int64_t begin, int64_t end, States& states) const {
    const void* data =
        begin < end ? element_at(input_, tile.input + begin * inner_) : input_.raw_data();
    loops_.start({data, tile.width, spacing(), end - begin, inner_, begin, context_.simd(),
                  totals_.parameter},
                 states.bytes);
  }

  void finish(const Tile& tile, const States& states) const {
    int64_t* positions =
        loops_.has_position ? results_.positions.data<int64_t>() + tile.result : nullptr;
    loops_.finish(states.bytes, tile.width, totals_, element_at(results_.values, tile.result),
                  positions);
  }

  void run_in_parts(int64_t tiles, int64_t parts) const {
    const kernels::Scratch<States> memory(context_, tiles * parts);
    States* partial = memory.get();
    context_.parallel_for(tiles * parts, [&](size_t task, size_t) {
      const auto [tile, part] = std::div(static_cast<int64_t>(task), parts);
      start(tile_at(tile), totals_.count * part / parts, totals_.count * (part + 1) / parts,
            partial[task]);
    });
    for (int64_t index = 0; index < tiles; ++index) {
      const Tile tile = tile_at(index);
      States* first = &partial[index * parts];
      for (int64_t part = 1; part < parts; ++part)
        loops_.merge(first->bytes, first[part].bytes, tile.width);
      finish(tile, *first);
    }
  }

  const Context& context_;
  const TypedReducer& loops_;
  const Tensor& input_;
  const Reduced& results_;
  Totals totals_;
  int64_t outer_ = 1;
  int64_t inner_ = 1;
  int64_t row_;  // Results that tiles divide between them.
  int64_t width_;
  int64_t tiles_per_row_;
};

}  // namespace

Reduced reduce(const Context& context, const Reducer& reducer, const Tensor& input,
               const Axes& axes, DType dtype, double parameter) {
  const TypedReducer& loops = pick_loops(reducer, input.dtype());

  Dims order = memory_order(input);
  const bool is_grouped = input.numel() > 0 && are_grouped(order, axes, loops.has_position);
  if (!is_grouped) order = grouped_order(input.rank(), axes);
  Tensor source = input;
  if (!is_grouped || input.dtype() != loops.input || !is_dense(input.shape(), input.strides())) {
    source = empty_in_order(context, input.shape(), order, loops.input);
    copy_into(context, source, input);
  }

  // The results are first laid out in the source's order.
  Dims kept(input.shape());
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (axes.has(axis)) kept[axis] = 1;
  }
  Reduced results{empty_in_order(context, kept, order, loops.output)};
  if (loops.has_position) results.positions = empty_in_order(context, kept, order, DType::Int64);
  if (results.values.numel() > 0)
    Job(context, loops, source, order, axes, parameter, results).run();

  const Dims shape = axes.result_shape(input.shape());
  const auto shaped = [&](const Tensor& result, DType wanted) {
    return contiguous(context, result, wanted).view_with(shape, strides_for(shape), 0);
  };
  return {shaped(results.values, dtype),
          loops.has_position ? shaped(results.positions, DType::Int64) : Tensor()};
}

}  // namespace litevm::reduction
