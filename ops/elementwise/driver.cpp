#include "ops/elementwise/driver.h"

#include "core/short_runs.h"
#include "core/strided_loop.h"
#include "ops/elementwise/result.h"
#include "ops/elementwise/runner.h"
#include "ops/elementwise/small.h"

namespace litevm::elementwise {
namespace {

// Fewer elements than this are not worth waking a thread for.
constexpr int64_t kGrain = 32768;

TypedLoop pick_loop(const Kernel& kernel, DType common, SimdTarget target) {
  TypedLoop loop;
  if (arithmetic_dtype(common) == DType::Float32) {
    loop = kernel.float32;
    if (kernel.options.simd != nullptr) loop.run = kernel.options.simd(target);
  } else if (common == DType::Float64) {
    loop = kernel.float64;
  } else if (is_complex(common)) {
    loop = kernel.complex128;
  } else if (is_integer(common) || (common == DType::Bool && kernel.options.accepts_bool)) {
    loop = kernel.int64;
  }
  LITEVM_CHECK(loop.run != nullptr, "not implemented for {} tensors", common);
  return loop;
}

DType result_dtype(const TypedLoop& loop, DType common) {
  if (loop.output == loop.input) return common;
  if (loop.output == DType::Bool) return DType::Bool;
  return real_dtype(common);
}

// Whether every tensor is either one element or laid out just as the dense result is.
bool is_one_run(const Tensor& result, Operands operands) {
  for (const Operand& operand : operands) {
    const Tensor* tensor = operand.tensor;
    if (tensor == nullptr || tensor->numel() == 1) continue;
    if (tensor->shape() != result.shape() || tensor->strides() != result.strides()) return false;
  }
  return result.is_contiguous() || is_dense(result.shape(), result.strides());
}

void run_flat(const Context& context, const Runner& runner, const Tensor& result,
              Operands operands) {
  const auto run_range = [&](int64_t begin, int64_t end) {
    StridedLoop::Run run;
    run.count = end - begin;
    size_t slot = 0;
    const auto add = [&](const Tensor& tensor, bool repeats) {
      run.step[slot] = repeats ? 0 : static_cast<int64_t>(element_size(tensor.dtype()));
      run.data[slot] = static_cast<std::byte*>(tensor.raw_data()) + begin * run.step[slot];
      ++slot;
    };
    add(result, false);
    for (const Operand& operand : operands) {
      if (operand.tensor != nullptr) add(*operand.tensor, operand.tensor->numel() < result.numel());
    }
    runner(run);
  };
  if (result.numel() < kGrain) return run_range(0, result.numel());
  context.parallel_ranges(result.numel(), kGrain, run_range);
}

void run_strided(const Context& context, const Runner& runner, const Tensor& result,
                 Operands operands) {
  SmallVector<const Tensor*, kMaxInputs> inputs;
  for (const Operand& operand : operands) {
    if (operand.tensor != nullptr) inputs.push_back(operand.tensor);
  }
  if (run_gathered(context, result, inputs, runner, kGrain)) return;
  StridedLoop loop(result.shape());
  loop.add(result);
  for (const Tensor* input : inputs) loop.add(*input);
  loop.run_parallel(context, runner, kGrain);
}

}  // namespace

DType common_dtype(Operands operands) {
  TypePromotion promotion;
  for (const Operand& operand : operands) {
    if (operand.tensor != nullptr) {
      const DType dtype = operand.tensor->dtype();
      LITEVM_CHECK(!is_quantized(dtype), "not implemented for {} tensors", dtype);
      if (operand.role != Role::Parameter) promotion.add_tensor(*operand.tensor);
    } else if (operand.role != Role::Parameter) {
      promotion.add_number(operand.number->dtype());
    }
  }
  return promotion.result();
}

Tensor apply(const Context& context, const Kernel& kernel, Operands operands) {
  if (Tensor small = apply_if_small(context, kernel, operands); small.defined()) return small;
  DType common = common_dtype(operands);
  if (kernel.options.promotes_integers && (is_integer(common) || common == DType::Bool)) {
    common = DType::Float32;
  }
  const TypedLoop loop = pick_loop(kernel, common, context.simd());
  const DType dtype = result_dtype(loop, common);
  const Runner runner(loop, kernel.options, operands, common, dtype);

  Tensor result = make_result(context, kernel.options, operands, common, dtype);
  if (result.numel() == 0) return result;
  if (is_one_run(result, operands)) {
    run_flat(context, runner, result, operands);
  } else {
    run_strided(context, runner, result, operands);
  }
  return result;
}

}  // namespace litevm::elementwise
