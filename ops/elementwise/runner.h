// Feeds a kernel's loop, which knows only adjacent elements of its compute type.
//
// Anything else (a number, a broadcast or strided tensor, another dtype) passes through a buffer
// on the stack, a chunk at a time, so no temporary tensor is ever made.
#pragma once

#include "core/copy.h"
#include "core/strided_loop.h"
#include "ops/elementwise/kernel.h"
#include "ops/elementwise/operand.h"

namespace litevm::elementwise {

class Runner {
 public:
  // Throws if a Bound or a Parameter does not fit `common`, the promoted dtype of the inputs.
  Runner(const TypedLoop& loop, const KernelOptions& options, Operands operands, DType common,
         DType result);

  // The run holds the result, then each operand that is a tensor.
  void operator()(const StridedLoop::Run& run) const;

 private:
  struct Source {
    size_t slot;  // In the run; 0 for a number.
    bool is_compute_type;
    // If set, elements are first rounded or wrapped to the common dtype, as PyTorch's are.
    ConvertRun to_common;
    ConvertRun to_compute;
    alignas(16) std::array<std::byte, 16> number;  // In the compute type.
  };

  void load(const Source& source, std::byte* to, const std::byte* from, int64_t step,
            int64_t count) const;

  ElementLoop loop_;
  int64_t common_size_;
  int64_t input_size_;
  int64_t output_size_;
  bool stores_directly_;
  ConvertRun store_;
  size_t source_count_ = 0;
  std::array<Source, kMaxInputs> sources_;
};

}  // namespace litevm::elementwise
