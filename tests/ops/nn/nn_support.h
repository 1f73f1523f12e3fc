// What the tests of the neural-network operators share.
#pragma once

#include "core/copy.h"
#include "core/prepared_op.h"
#include "ops/builtin.h"
#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {

using Floats = std::vector<float>;

inline Context& fastest_context() {
  static Context context({.simd = supported_simd_targets().front()});
  return context;
}

inline Tensor run_op(const std::string& name, std::vector<Value> arguments) {
  return call(name, std::move(arguments)).as_tensor();
}

inline Tensor as_channels_last(const Tensor& tensor) {
  return clone(fastest_context(), tensor, MemoryFormat::ChannelsLast);
}

inline Tensor as_relaid(const Tensor& tensor) {
  Tensor result = empty_channels_last(fastest_context(), tensor.shape(), tensor.dtype(),
                                      MemoryFormat::Contiguous);
  copy_into(fastest_context(), result, tensor);
  return result;
}

inline bool has_layout(const Tensor& tensor, IntSpan shape, IntSpan strides) {
  return tensor.shape() == shape && tensor.strides() == strides && !is_relaid(tensor);
}

inline bool is_close(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5) {
  return actual.defined() && actual.shape() == expected.shape() &&
         relative_error(actual.to_vector<float>(), expected.to_vector<double>()) <= tolerance;
}

// As a hook sees them: an unknown first argument, then `rest`.
inline std::vector<const Value*> after_unknown(const std::vector<Value>& rest) {
  std::vector<const Value*> known{nullptr};
  for (const Value& value : rest) known.push_back(&value);
  return known;
}

inline std::unique_ptr<PreparedOp> prepare_op(const std::string& name,
                                              const std::vector<Value>& rest,
                                              const Epilogue& epilogue = {},
                                              Layout layout = Layout::Exact) {
  return builtin_registry().find(name)->row().prepare_hook(fastest_context(), after_unknown(rest),
                                                           epilogue, layout);
}

inline Tensor run_prepared(const std::unique_ptr<PreparedOp>& prepared, const Tensor& input,
                           const Tensor& residual = {}) {
  REQUIRE(prepared != nullptr);
  return prepared->run(fastest_context(), input, residual.defined() ? &residual : nullptr);
}

// clamp(tensor + residual), by a plain loop.
inline Tensor add_and_clamp(const Tensor& tensor, const Tensor& residual, Clamp clamp) {
  Floats values = tensor.to_vector<float>();
  const Floats addends = residual.defined() ? residual.to_vector<float>() : Floats(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = std::clamp(values[i] + addends[i], clamp.low, clamp.high);
  return floats(values, tensor.shape());
}

}  // namespace litevm::testing
