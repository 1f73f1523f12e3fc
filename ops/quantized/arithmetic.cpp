// Sums and products of quantized tensors, and of one with a number.

#include "core/copy.h"
#include "core/op_table.h"
#include "core/out.h"
#include "core/schema_text.h"
#include "ops/quantized/levels.h"

namespace litevm::quantized {
namespace {

using kernels::BytePair;

enum class Operation : uint8_t { Add, Multiply };

struct Operands {
  Operands(const Tensor& a, const Tensor& b, QParams result, bool relu)
      : dtype(a.dtype()), a(qparams_of(a)), b(qparams_of(b)), result(result), relu(relu) {
    LITEVM_CHECK(a.dtype() == b.dtype(), "operands should have same data type, got {} and {}",
                 a.dtype(), b.dtype());
    check_zero_point(result.zero_point, dtype);
  }

  std::array<float, 2> scales() const {
    return {static_cast<float>(a.scale), static_cast<float>(b.scale)};
  }
  float result_scale() const { return static_cast<float>(result.scale); }

  BytePair pair(BytePair::Kind kind, float factor) const {
    return {.kind = kind,
            .zeros = {unsigned_zero(dtype, a), unsigned_zero(dtype, b)},
            .output = byte_output(dtype, result, relu),
            .factor = factor,
            .scales = scales()};
  }
  int64_t level(float steps) const {
    return round_to_level(relu ? std::max(steps, 0.0F) : steps, dtype, result.zero_point);
  }

  DType dtype;
  QParams a;
  QParams b;
  QParams result;
  bool relu;
};

// `uses_engine` says whether PyTorch would hand the call to QNNPACK or XNNPACK.
void add_into(const Context& context, const Tensor& result, const Tensor& a, const Tensor& b,
              const Operands& operands, bool uses_engine) {
  const float inverse = 1 / operands.result_scale();
  if (operands.dtype == DType::QInt32) {
    return combine_levels(context, result, a, b, [&](int64_t left, int64_t right) {
      return operands.level(
          (dequantize_value(left, operands.a) + dequantize_value(right, operands.b)) * inverse);
    });
  }
  BytePair pair = operands.pair(BytePair::Kind::RealSum, inverse);
  pair.rounds_halves_up = operands.dtype == DType::QInt8;  // PyTorch gives those to XNNPACK.
  combine_levels(context, result, a, b,
                 uses_engine ? in_fixed_point(pair, operands.result_scale()) : pair);
}

void multiply_into(const Context& context, const Tensor& result, const Tensor& a, const Tensor& b,
                   const Operands& operands, bool uses_engine) {
  const float product = operands.scales()[0] * operands.scales()[1];
  const float factor =
      uses_engine ? product / operands.result_scale() : product * (1 / operands.result_scale());
  if (operands.dtype != DType::QInt32)
    return combine_levels(context, result, a, b, operands.pair(BytePair::Kind::Product, factor));
  combine_levels(context, result, a, b, [&](int64_t left, int64_t right) {
    const double steps = static_cast<double>(left - operands.a.zero_point) *
                         static_cast<double>(right - operands.b.zero_point);
    return operands.level(static_cast<float>(steps) * factor);
  });
}

Tensor combine(Context& context, Operation operation, const Tensor& a, const Tensor& b,
               const Operands& operands, bool is_out_form) {
  const Dims shape = broadcast_shapes(a.shape(), b.shape());
  const bool is_sum = operation == Operation::Add;
  const bool uses_engine =
      !is_out_form && (operands.dtype == DType::QInt8 || (is_sum && a.shape() == b.shape()));
  Dims strides;
  if (shape.size() == a.rank() && (IntSpan(shape) == a.shape() || uses_engine || !is_sum)) {
    strides = strides_for(shape, apparent_format(a));
  } else {
    const std::array orders{broadcast_strides(a.shape(), a.strides(), shape),
                            broadcast_strides(b.shape(), b.strides(), shape)};
    strides = is_sum && !uses_engine ? dense_strides_like(shape, orders) : strides_for(shape);
  }
  Tensor result = context.empty_strided(shape, strides, operands.dtype);
  set_qparams(result, operands.result);
  (is_sum ? add_into : multiply_into)(context, result, a, b, operands, uses_engine);
  return result;
}

// Moves the zero point, and widens the scale if that would leave the dtype's range.
Tensor add_number(Context& context, const Tensor& self, double number, bool relu) {
  const QParams input = qparams_of(self);
  const DType dtype = self.dtype();
  const Limits limits = limits_of(dtype);
  const double rounded = std::nearbyint(number / input.scale);
  LITEVM_CHECK(std::fabs(rounded) < 0x1p31, "cannot add {} to a tensor with scale {}", number,
               input.scale);
  const int64_t moved = input.zero_point - static_cast<int64_t>(rounded);
  QParams result{input.scale, std::clamp(moved, limits.low, limits.high)};
  const int64_t low = relu ? result.zero_point : limits.low;
  if (result.zero_point == moved) {
    Tensor sum = clamp_levels(context, self, {low, limits.high});
    set_qparams(sum, result);
    return sum;
  }
  const int64_t span = std::max(moved, limits.high) - std::min(moved, limits.low);
  result.scale *= static_cast<double>(span) / static_cast<double>(limits.high - limits.low);
  const float factor = static_cast<float>(input.scale) * (1 / static_cast<float>(result.scale));
  return map_levels(context, self, result, [&](int64_t level) {
    const float steps = static_cast<float>(level - moved) * factor;
    return std::max(round_to_level(steps, dtype, result.zero_point), low);
  });
}

// Changes the scale, and mirrors the levels for a negative number.
Tensor multiply_by_number(Context& context, const Tensor& self, double number, bool relu) {
  const QParams input = qparams_of(self);
  if (number == 0) return map_levels(context, self, {}, [](int64_t) { return int64_t{0}; });
  const Limits limits = limits_of(self.dtype());
  const auto signed_level = [&](int64_t level) {
    return number > 0 ? level : limits.low + limits.high - level;
  };
  const QParams result{std::fabs(number) * input.scale, signed_level(input.zero_point)};
  return map_levels(context, self, result, [&](int64_t level) {
    return std::max(signed_level(level), relu ? result.zero_point : limits.low);
  });
}

template <Operation Op, bool Relu>
struct Forms {
  static Tensor tensors(Context& context, const Tensor& a, const Tensor& b, double scale,
                        int64_t zero_point) {
    return combine(context, Op, a, b, {a, b, {scale, zero_point}, Relu}, false);
  }
  static Tensor tensors_out(Context& context, const Tensor& a, const Tensor& b, const Tensor& out) {
    return store_out(context, out, combine(context, Op, a, b, {a, b, qparams_of(out), Relu}, true));
  }
  static Tensor number(Context& context, const Tensor& a, const Scalar& b) {
    check_fits(b, DType::Float64);
    return (Op == Operation::Add ? add_number : multiply_by_number)(context, a, b.to<double>(),
                                                                    Relu);
  }
  static Tensor number_first(Context& context, const Scalar& b, const Tensor& a) {
    return number(context, a, b);
  }
  static Tensor number_out(Context& context, const Tensor& a, const Scalar& b, const Tensor& out) {
    return store_out(context, out, number(context, a, b));
  }
  // A trace holds the number in a tensor. Given one, PyTorch's sums leave out their ReLU.
  static Tensor traced(Context& context, const Tensor& a, const Tensor& b) {
    constexpr bool kClamps = Relu && Op != Operation::Add;
    return Forms<Op, kClamps>::number(context, a, item(b));
  }
  static Tensor traced_out(Context& context, const Tensor& a, const Tensor& b, const Tensor& out) {
    return store_out(context, out, traced(context, a, b));
  }
};

template <Operation Op, bool Relu, Literal Name, Literal ScalarName>
constexpr std::array<OpRow, 10> family() {
  using F = Forms<Op, Relu>;
  constexpr Literal kTensors = "(Tensor qa, Tensor b";
  constexpr Literal kPair = "(Tensor qa, Tensor qb";
  constexpr Literal kNumber = "(Tensor qa, Scalar b";
  constexpr Literal kNew = ") -> Tensor qc";
  constexpr Literal kOut = ", Tensor(a!) out) -> Tensor(a!) out";
  return {op<F::tensors>(kSchema<Name, kPair, ", float scale, int zero_point", kNew>),
          op<F::tensors_out>(kSchema<Name, ".out", kPair, kOut>),
          op<F::tensors_out>(kSchema<Name, "_out", kPair, kOut>),
          op<F::number>(kSchema<Name, ".Scalar", kNumber, kNew>),
          op<F::number_first>(kSchema<Name, ".Scalar2(Scalar b, Tensor qa", kNew>),
          op<F::number_out>(kSchema<Name, ".Scalar_out", kNumber, kOut>),
          op<F::number>(kSchema<ScalarName, kNumber, kNew>),
          op<F::number_out>(kSchema<ScalarName, "_out", kNumber, kOut>),
          op<F::traced>(kSchema<ScalarName, ".Tensor", kTensors, kNew>),
          op<F::traced_out>(kSchema<ScalarName, "_out.Tensor", kTensors, kOut>)};
}

constexpr std::array kRows =
    join(family<Operation::Add, false, "quantized::add", "quantized::add_scalar">(),
         family<Operation::Add, true, "quantized::add_relu", "quantized::add_scalar_relu">(),
         family<Operation::Multiply, false, "quantized::mul", "quantized::mul_scalar">(),
         family<Operation::Multiply, true, "quantized::mul_relu", "quantized::mul_scalar_relu">());

}  // namespace
}  // namespace litevm::quantized

namespace litevm {

extern constinit const OpTable quantized_arithmetic_operators = selected<quantized::kRows>();

}  // namespace litevm
