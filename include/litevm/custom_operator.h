// An operator that the app supplies, as TORCH_LIBRARY does in PyTorch:
//
//   litevm::Tensor threshold(const litevm::Tensor& image, double level);
//
//   litevm::LoadOptions options;
//   options.operators = {litevm::custom_operator<threshold>(
//       "app::threshold(Tensor image, float level=0.5) -> Tensor")};
#pragma once

#include <litevm/operator.h>

#include <functional>
#include <string>

namespace litevm {

// It runs wherever the model calls it, and is never folded or dropped. Modules on several threads
// may call it at once. It may write only to arguments that its schema marks, as `Tensor(a!)`.
// An exception that it throws fails the call with the model's traceback.
struct CustomOperator {
  std::string schema;  // As the exporter knew it.
  // `results` has room for as many values as the schema returns.
  std::function<void(Context& context, Arguments arguments, Value* results)> invoke;
  // Set by custom_operator(), so that loading can check the function against the schema.
  detail::CppSignature signature = nullptr;
};

// <litevm/operator.h> lists the types that `Function` may take and return.
template <auto Function>
CustomOperator custom_operator(std::string schema) {
  return {std::move(schema), detail::boxed<Function>,
          detail::UnboxerFor<Function>::kSignature.data()};
}

}  // namespace litevm
