// An expanded tensor has any number of elements at no cost, so it must not escape the limits.
#include <chrono>

#include "core/allocator.h"
#include "tests/support/helpers.h"

namespace litevm::testing {
namespace {

Tensor ones(IntSpan shape, DType dtype) {
  return floats({1}).to(dtype).view_with(shape, std::vector<int64_t>(shape.size()), 0);
}

TEST_CASE("the time limit stops a float64 convolution in the middle of a pixel") {
  constexpr int64_t kOutputs = 1 << 16;
  constexpr int64_t kInputs = 1 << 14;
  const Tensor input = ones({1, kInputs, 1, 1}, DType::Float64);
  // Twice as many weights would be too many for a 32-bit process.
  const Tensor weight = ones({kOutputs, kInputs, 1, 1}, DType::Float64);
  Context context({.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20)});
  CHECK_ERROR(call(context, "aten::conv2d", {input, weight}), "time limit");
}

TEST_CASE("the batch sizes of a packed sequence count towards the memory limit") {
  constexpr int64_t kSteps = 1 << 20;
  const auto allocator = Ref<Allocator>::adopt(new Allocator(kSteps));
  Context context({.allocator = allocator.get()});
  // The rows are empty, so nothing else takes memory.
  const Tensor data = ones({kSteps, 0}, DType::Float32);
  const Tensor batch_sizes = ones({kSteps}, DType::Int64);
  CHECK_ERROR(call(context, "aten::_pad_packed_sequence", {data, batch_sizes, false, 0, 0}),
              "memory limit");
}

}  // namespace
}  // namespace litevm::testing
