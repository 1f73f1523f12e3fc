#include "ops/nn/linear.h"

#include "core/copy.h"
#include "core/op_table.h"
#include "core/prepared_op.h"
#include "core/strided_loop.h"
#include "core/wrapping.h"
#include "ops/linalg/batches.h"
#include "ops/nn/constant_products.h"
#include "ops/nn/images.h"
#include "ops/nn/known.h"
#include "ops/nn/weights.h"
#include "ops/tensor/views.h"

namespace litevm::nn {
namespace {

using Bias = std::optional<Tensor>;
using Complex = std::complex<double>;

// A matrix product is a 1x1 convolution of an image that has a pixel for each row.
kernels::Windows row_windows(int64_t rows) {
  return {.x = {.input = rows, .output = rows}};
}

// multiply_into for the dtypes that have no kernel. `right` is contiguous too.
template <class T>
void multiply_plainly(const Context& context, const Tensor& left, const Tensor& right,
                      const Bias& bias, const Tensor& result) {
  constexpr int64_t kProductsPerTask = 1 << 15;
  const int64_t outputs = right.size(0);
  const int64_t inputs = right.size(1);
  const T* rows = left.data<T>();
  const T* columns = right.data<T>();
  const T* biases = bias ? bias->data<T>() : nullptr;
  const int64_t bias_step = bias ? bias->stride(0) : 0;
  T* to = result.data<T>();
  context.parallel_ranges(result.numel(), kProductsPerTask / inputs, [&](int64_t at, int64_t end) {
    for (; at < end; ++at) {
      const int64_t output = at % outputs;
      if (output % 64 == 0) context.check_deadline();
      const T* row = rows + at / outputs * inputs;
      const T* column = columns + output * inputs;
      // Several sums, so that an addition need not wait for the one before.
      std::array<Wrapping<T>, 4> sums{};
      int64_t i = 0;
      for (; i + 4 <= inputs; i += 4) {
        for (int64_t j = 0; j < 4; ++j) sums[j] += wrapping_mul(row[i + j], column[i + j]);
      }
      for (; i < inputs; ++i) sums[0] += wrapping_mul(row[i], column[i]);
      if (biases != nullptr) sums[1] += biases[output * bias_step];
      to[at] = static_cast<T>((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
  });
}

Dims product_shape(const Tensor& input, int64_t outputs) {
  Dims shape = input.shape();
  shape.back() = outputs;
  return shape;
}

// input @ weight.T + bias in the product dtype. `bias`, if given, has a value for each output.
Tensor multiply(const Context& context, const Tensor& input, const Tensor& weight, Bias bias,
                const Clamp& clamp = {}) {
  LITEVM_CHECK(input.dtype() == weight.dtype(), "cannot multiply {} and {} matrices", input.dtype(),
               weight.dtype());
  const DType dtype = product_dtype(input.dtype());
  const int64_t outputs = weight.size(0);
  const int64_t inputs = weight.size(1);
  Tensor result = context.empty(product_shape(input, outputs), dtype);
  if (result.numel() == 0) return result;
  if (inputs == 0) {
    bias ? copy_into(context, result, *bias) : fill(context, result, 0);
    return result;
  }

  const Tensor left = contiguous(context, input, dtype);
  const Tensor right = cast(context, weight, dtype);
  if (bias) bias = cast(context, *bias, dtype);
  multiply_into(context, left, right, bias, result, clamp);
  return result;
}

// beta * addend + alpha * (input @ weight.T), where `addend` broadcasts to the product.
Tensor multiply_add(const Context& context, const Tensor& input, const Tensor& weight,
                    const Tensor& addend, const Scalar& beta, const Scalar& alpha,
                    const Clamp& clamp = {}) {
  LITEVM_CHECK(addend.dtype() == weight.dtype(), "cannot add a {} tensor to a {} product",
               addend.dtype(), weight.dtype());
  if (addend.shape() == IntSpan{weight.size(0)} && beta.to<Complex>() == 1.0 &&
      alpha.to<Complex>() == 1.0)
    return multiply(context, input, weight, addend, clamp);

  Tensor result = multiply(context, input, weight, std::nullopt);
  scale_and_add(context, result, addend, beta, alpha);
  return result;
}

// `right` transposed, which makes it the weight of a linear layer.
Tensor as_weight(const Tensor& left, const Tensor& right) {
  LITEVM_CHECK(left.rank() == 2 && right.rank() == 2, "expected two matrices, got {} and {}",
               left.shape(), right.shape());
  LITEVM_CHECK(left.size(1) == right.size(0), "shapes {} and {} cannot be multiplied", left.shape(),
               right.shape());
  return linalg::transposed(right);
}

Tensor mm(Context& context, const Tensor& self, const Tensor& mat2) {
  return cast(context, multiply(context, self, as_weight(self, mat2), std::nullopt), self.dtype());
}

Tensor addmm(Context& context, const Tensor& self, const Tensor& mat1, const Tensor& mat2,
             const Scalar& beta, const Scalar& alpha) {
  return cast(context, multiply_add(context, mat1, as_weight(mat1, mat2), self, beta, alpha),
              self.dtype());
}

Tensor linear_operator(Context& context, const Tensor& input, const Tensor& weight,
                       const Bias& bias) {
  return linear(context, input, weight, bias);
}

class PreparedLinear final : public PreparedOp {
 public:
  PreparedLinear(const Tensor& weight, const Bias& bias, const Epilogue& epilogue)
      : weights_(weight, bias, 1, Lifetime::Program),
        outputs_(weight.size(0)),
        inputs_(weight.size(1)),
        output_(output_of(epilogue)) {}

  std::optional<size_t> result_rank() const override { return std::nullopt; }

  Tensor run(Context& context, const Tensor& input, const Tensor* residual) const override {
    if (input.dtype() != DType::Float32 || input.rank() == 0 || input.numel() == 0 ||
        input.shape().back() != inputs_)
      return {};
    const Dims shape = product_shape(input, outputs_);
    Tensor addend;
    if (residual != nullptr) {
      if (!fits_as_residual(*residual, shape, strides_for(shape))) return {};
      addend = contiguous(context, *residual);
    }
    const Tensor rows = contiguous(context, input);
    Tensor result = context.empty(shape, DType::Float32);
    kernels::Output output = output_;
    output.data = result.data<float>();
    if (addend.defined()) output.residual = addend.data<float>();
    weights_.apply(context, row_windows(input.numel() / inputs_), {rows.data<float>()}, output);
    return result;
  }

 private:
  Weights weights_;
  int64_t outputs_;
  int64_t inputs_;
  kernels::Output output_;
};

std::unique_ptr<PreparedOp> prepare(Context& context, KnownArguments arguments,
                                    const Epilogue& epilogue, Layout) {
  return unless_invalid([&] {
    return prepare_linear(known<Tensor>(context, arguments, 1), known<Bias>(context, arguments, 2),
                          epilogue);
  });
}

constexpr std::array kRows{
    op<linear_operator>("aten::linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor")
        .prepare(prepare)
        .shortcut(linear_shortcut)
        .out("out"),
    op<mm>("aten::mm(Tensor self, Tensor mat2) -> Tensor")
        .prepare(prepare_mm)
        .out("out")
        .with(Trait::ExactOut),
    op<addmm>("aten::addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, "
              "Scalar alpha=1) -> Tensor")
        .shortcut(addmm_shortcut)
        .in_place()
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

DType product_dtype(DType dtype) {
  return is_complex(dtype) ? DType::Complex128 : working_dtype(dtype);
}

void multiply_into(const Context& context, const Tensor& left, const Tensor& right,
                   const Bias& bias, const Tensor& result, const Clamp& clamp) {
  if (result.dtype() == DType::Float32) {
    Weights(right, bias, 1, Lifetime::Call)
        .apply(context, row_windows(result.numel() / right.size(0)), {left.data<float>()},
               {result.data<float>(), nullptr, clamp});
    return;
  }
  dispatch(Elements<double, int64_t, Complex>(), result.dtype(), [&]<class T>() {
    multiply_plainly<T>(context, left, contiguous(context, right), bias, result);
  });
}

void scale_and_add(const Context& context, const Tensor& product, const Tensor& addend,
                   const Scalar& beta, const Scalar& alpha) {
  LITEVM_CHECK(IntSpan(broadcast_shapes(addend.shape(), product.shape())) == product.shape(),
               "cannot add a tensor of shape {} to a product of shape {}", addend.shape(),
               product.shape());
  check_fits(beta, product.dtype());
  check_fits(alpha, product.dtype());
  const Tensor terms = cast(context, addend, product.dtype());
  dispatch(Elements<float, double, int64_t, Complex>(), product.dtype(), [&]<class T>() {
    const auto scaled = [](T factor, T value) {
      return factor == T{} ? T{} : wrapping_mul(factor, value);
    };
    const T addend_scale = beta.to<T>();
    const T product_scale = alpha.to<T>();
    StridedLoop loop(product.shape());
    loop.add(product).add(terms).run_parallel(context, [&](const StridedLoop::Run& run) {
      T* to = &run.at<T>(0, 0);
      for (int64_t i = 0; i < run.count; ++i)
        to[i] = wrapping_add(scaled(product_scale, to[i]), scaled(addend_scale, run.at<T>(1, i)));
    });
  });
}

Tensor linear(const Context& context, const Tensor& input, const Tensor& weight, const Bias& bias,
              const Clamp& clamp) {
  LITEVM_CHECK(weight.rank() == 1 || weight.rank() == 2, "expected a 1-D or 2-D weight, got {}",
               weight.shape());
  LITEVM_CHECK(input.rank() > 0 && input.shape().back() == weight.shape().back(),
               "weight {} needs an input whose last dimension is {}, got {}", weight.shape(),
               weight.shape().back(), input.shape());
  if (weight.rank() == 1) {
    // One output, with no dimension for it.
    const Bias column = bias ? Bias(unsqueeze(*bias, -1)) : std::nullopt;
    const Tensor result = linear(context, input, add_batch(weight), column, clamp);
    const Dims shape = without(result.shape(), result.rank() - 1);
    return result.view_with(shape, strides_for(shape), 0);
  }
  if (input.rank() == 1 && bias && bias->rank() == 2)
    return drop_batch(linear(context, add_batch(input), weight, bias, clamp));
  return cast(context,
              bias ? multiply_add(context, input, weight, *bias, 1, 1, clamp)
                   : multiply(context, input, weight, std::nullopt, clamp),
              input.dtype());
}

std::unique_ptr<PreparedOp> prepare_linear(const Tensor& weight, const Bias& bias,
                                           const Epilogue& epilogue) {
  // An affine part runs along dimension 1, which holds the outputs only if the input is a matrix.
  if (weight.rank() != 2 || !are_plain_weights(weight, bias) || epilogue.affine) return nullptr;
  return std::make_unique<PreparedLinear>(weight, bias, epilogue);
}

}  // namespace litevm::nn

namespace litevm {

extern constinit const OpTable linear_operators = selected<nn::kRows>();

}  // namespace litevm
