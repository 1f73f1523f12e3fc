#include "core/short_runs.h"

#include "core/block_copy.h"
#include "core/copy.h"
#include "core/tensor_impl.h"

namespace litevm {
namespace {

constexpr size_t kMaxOperands = StridedLoop::kMaxOperands;
// Small enough for the buffers of a binary operator to stay in the first-level cache.
constexpr int64_t kBufferBytes = 4096;
// With fewer, a row is long enough by itself.
constexpr int64_t kFewestRows = 4;

struct alignas(kAlignment) Buffer {
  std::byte bytes[kBufferBytes];
};

// How one operand lies along a row.
struct RowLayout {
  int64_t size;  // Of an element.
  int64_t step;  // In bytes.
  ConvertRun move;
};

struct Gatherer {
  // `starts` leads to the first element of each row.
  void operator()(const StridedLoop::Run& starts) const {
    std::array<Buffer, kMaxOperands> buffers;
    StridedLoop::Run run{};
    for (int64_t first = 0; first < starts.count; first += rows_at_once) {
      const int64_t rows = std::min(rows_at_once, starts.count - first);
      for (size_t i = 0; i < layouts.size(); ++i) {
        std::byte* data = starts.data[i] + first * starts.step[i];
        const bool is_even = starts.step[i] == length * layouts[i].step;
        run.data[i] = is_even ? data : buffers[i].bytes;
        run.step[i] = is_even ? layouts[i].step : layouts[i].size;
        const bool is_loaded = first > 0 && starts.step[i] == 0;
        if (i > 0 && !is_even && !is_loaded)
          gather(buffers[i].bytes, layouts[i], data, starts.step[i], rows);
      }
      run.count = rows * length;
      body(run);
      if (run.data[0] != buffers[0].bytes) continue;
      const int64_t bytes = length * layouts[0].size;
      copy_rows(starts.data[0] + first * starts.step[0], starts.step[0], buffers[0].bytes, bytes,
                rows, bytes);
    }
  }

  void gather(std::byte* to, const RowLayout& layout, const std::byte* from, int64_t row_step,
              int64_t rows) const {
    const int64_t bytes = length * layout.size;
    if (layout.step == layout.size) return copy_rows(to, bytes, from, row_step, rows, bytes);
    if (layout.size == 4 && row_step == 4)
      return transpose_block(from, layout.step / 4, length, rows, to, length);
    for (int64_t row = 0; row < rows; ++row)
      layout.move(to + row * bytes, layout.size, from + row * row_step, layout.step, length);
  }

  std::span<const RowLayout> layouts;
  int64_t length;
  int64_t rows_at_once;
  StridedLoop::Body body;
};

// Along the result's `axis`, each element of a transposed input would come from another cache line.
bool run_with_copies(const Context& context, const Tensor& result, size_t axis,
                     std::span<const Tensor* const> inputs, StridedLoop::Body body, int64_t grain) {
  const auto is_transposed = [&](const Tensor* input) {
    return input->shape() == result.shape() && input->stride(axis) > 1 &&
           element_size(input->dtype()) == 4 && adjacent_axis(input->shape(), input->strides());
  };
  if (std::none_of(inputs.begin(), inputs.end(), is_transposed)) return false;
  std::array<Tensor, kMaxOperands> copies;
  StridedLoop loop(result.shape());
  loop.add(result);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_transposed(inputs[i])) {
      copies[i] = empty_like(context, result, inputs[i]->dtype());
      copy_into(context, copies[i], *inputs[i]);
    }
    loop.add(copies[i].defined() ? copies[i] : *inputs[i]);
  }
  loop.run_parallel(context, body, grain);
  return true;
}

}  // namespace

bool run_gathered(const Context& context, const Tensor& result,
                  std::span<const Tensor* const> inputs, StridedLoop::Body body, int64_t grain) {
  constexpr int64_t kSmall = 256;
  if (result.numel() < kSmall) return false;
  const std::optional<size_t> axis = adjacent_axis(result.shape(), result.strides());
  if (!axis) return false;

  const size_t count = inputs.size() + 1;
  const auto operand = [&](size_t i) -> const Tensor& { return i == 0 ? result : *inputs[i - 1]; };
  Dims shape(result.shape());
  std::array<Dims, kMaxOperands> strides;
  std::array<RowLayout, kMaxOperands> layouts{};
  int64_t widest = 0;
  for (size_t i = 0; i < count; ++i) {
    const Tensor& tensor = operand(i);
    // Reading ahead could miss what an earlier row writes.
    if (!tensor.is(result) && &storage_of(tensor) == &storage_of(result)) return false;
    strides.at(i) = broadcast_strides(tensor.shape(), tensor.strides(), shape);
    const auto size = static_cast<int64_t>(element_size(tensor.dtype()));
    layouts[i] = {size, strides[i][*axis] * size, converter(tensor.dtype(), tensor.dtype())};
    widest = std::max(widest, size);
  }
  const int64_t length = take_run(shape, *axis, {strides.data(), count});
  const int64_t rows_at_once = kBufferBytes / widest / length;
  if (rows_at_once < kFewestRows)
    return run_with_copies(context, result, *axis, inputs, body, grain);

  StridedLoop starts(shape);
  for (size_t i = 0; i < count; ++i) starts.add(operand(i).raw_data(), layouts[i].size, strides[i]);
  starts.run_parallel(context, Gatherer{{layouts.data(), count}, length, rows_at_once, body},
                      grain / length);
  return true;
}

}  // namespace litevm
