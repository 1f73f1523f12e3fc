#include "ops/nn/constant_products.h"

#include "ops/linalg/batches.h"
#include "ops/nn/known.h"
#include "ops/nn/linear.h"
#include "ops/nn/shortcuts.h"

namespace litevm::nn {
namespace {

std::unique_ptr<PreparedOp> as_linear(const Tensor& matrix, const std::optional<Tensor>& bias,
                                      const Epilogue& epilogue) {
  if (matrix.rank() != 2 || matrix.dtype() != DType::Float32) return nullptr;
  return prepare_linear(linalg::transposed(matrix), bias, epilogue);
}

class OnMatrices final : public PreparedOp {
 public:
  explicit OnMatrices(std::unique_ptr<PreparedOp> layer) : layer_(std::move(layer)) {}

  std::optional<size_t> result_rank() const override { return 2; }

  Tensor run(Context& context, const Tensor& input, const Tensor* residual) const override {
    return input.rank() == 2 ? layer_->run(context, input, residual) : Tensor();
  }

 private:
  std::unique_ptr<PreparedOp> layer_;
};

// A product plus an addend, which are two of the arguments.
class ProductAndSum final : public Shortcut {
 public:
  // No `addend` means that the layer has it for its bias.
  ProductAndSum(std::unique_ptr<PreparedOp> layer, size_t input, std::optional<size_t> addend)
      : layer_(std::move(layer)), input_(input), addend_(addend) {}

  bool run(Context& context, Arguments arguments, Value* results) const override {
    if (addend_ && !arguments[*addend_].is_tensor()) return false;
    const Tensor& input = detail::Boxing<Tensor>::unbox(context, arguments[input_]);
    Tensor result = layer_->run(context, input, nullptr);
    if (!result.defined()) return false;
    if (addend_) {
      const Tensor& addend = detail::Boxing<Tensor>::unbox(context, arguments[*addend_]);
      if (addend.dtype() != DType::Float32 || !ends_with(result.shape(), addend.shape()))
        return false;
      scale_and_add(context, result, addend, 1, 1);
    }
    *results = std::move(result);
    return true;
  }

 private:
  static bool ends_with(IntSpan shape, IntSpan end) {
    return end.size() <= shape.size() && IntSpan(shape.last(end.size())) == end;
  }

  std::unique_ptr<PreparedOp> layer_;
  size_t input_;
  std::optional<size_t> addend_;
};

}  // namespace

std::unique_ptr<PreparedOp> prepare_matmul(Context& context, KnownArguments arguments,
                                           const Epilogue& epilogue, Layout) {
  return unless_invalid(
      [&] { return as_linear(known<Tensor>(context, arguments, 1), std::nullopt, epilogue); });
}

std::unique_ptr<PreparedOp> prepare_mm(Context& context, KnownArguments arguments,
                                       const Epilogue& epilogue, Layout layout) {
  std::unique_ptr<PreparedOp> layer = prepare_matmul(context, arguments, epilogue, layout);
  return layer ? std::make_unique<OnMatrices>(std::move(layer)) : nullptr;
}

std::unique_ptr<Shortcut> addmm_shortcut(Context& context, KnownArguments arguments) {
  if (!are_known(arguments, {2, 3, 4})) return nullptr;
  return unless_invalid([&]() -> std::unique_ptr<Shortcut> {
    for (const size_t factor : {3, 4}) {
      if (known<Scalar>(context, arguments, factor).to<std::complex<double>>() != 1.0)
        return nullptr;
    }
    std::optional<Tensor> bias;
    if (arguments[0] != nullptr) bias = known<Tensor>(context, arguments, 0);
    if (bias && bias->rank() != 1) bias.reset();
    auto layer = as_linear(known<Tensor>(context, arguments, 2), bias, {});
    if (!layer) return nullptr;
    return std::make_unique<ProductAndSum>(std::make_unique<OnMatrices>(std::move(layer)), 1,
                                           bias ? std::nullopt : std::optional<size_t>(0));
  });
}

std::unique_ptr<Shortcut> linear_shortcut(Context& context, KnownArguments arguments) {
  if (arguments[1] == nullptr || arguments[2] != nullptr) return nullptr;
  auto layer = unless_invalid(
      [&] { return prepare_linear(known<Tensor>(context, arguments, 1), std::nullopt, {}); });
  return layer ? std::make_unique<ProductAndSum>(std::move(layer), 0, 2) : nullptr;
}

}  // namespace litevm::nn
