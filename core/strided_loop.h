// Walks several strided tensors in step, as a series of one-dimensional runs.
//
// Dimensions are put in the first operand's memory order and merged where every operand allows, so
// operands that are dense in the same order make a single run.
#pragma once

#include <litevm/tensor.h>

#include <array>

#include "core/context.h"
#include "core/function_ref.h"
#include "core/shape.h"

namespace litevm {

class StridedLoop {
 public:
  static constexpr size_t kMaxOperands = 6;

  struct Run {
    std::array<std::byte*, kMaxOperands> data;  // In the order the operands were added.
    std::array<int64_t, kMaxOperands> step;     // In bytes.
    int64_t count;

    template <class T>
    T& at(size_t operand, int64_t index) const {
      return *reinterpret_cast<T*>(data[operand] + index * step[operand]);
    }
  };
  using Body = FunctionRef<void(const Run&)>;

  explicit StridedLoop(IntSpan shape) : shape_(shape) {}

  // Broadcasts the tensor to the loop's shape. Its memory must outlive the loop.
  StridedLoop& add(const Tensor& tensor);
  // `strides` count elements, one for each dimension of the loop.
  StridedLoop& add(void* data, size_t element_size, IntSpan strides);

  // On the calling thread, in the first operand's memory order.
  void run(Body body);
  // Split between threads in pieces of at least `grain` elements.
  void run_parallel(const Context& context, Body body, int64_t grain = 32768);

 private:
  int64_t simplify();
  void run_range(int64_t begin, int64_t end, Body body) const;

  Dims shape_;  // After simplify(), fastest dimension first.
  std::array<Dims, kMaxOperands> steps_;
  std::array<std::byte*, kMaxOperands> data_{};
  size_t operands_ = 0;
};

}  // namespace litevm
