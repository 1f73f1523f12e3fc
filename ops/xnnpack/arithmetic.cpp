// Sums, products and averages of quantized bytes (bytes.h), rounded as XNNPACK rounds them.

#include "core/op_table.h"
#include "core/schema_text.h"
#include "ops/quantized/levels.h"
#include "ops/xnnpack/bytes.h"

namespace litevm::xnnpack {
namespace {

using kernels::ByteEncoding;
using kernels::BytePair;

enum class Operation : uint8_t { Add, Subtract, Multiply };

Tensor combine(const Context& context, Operation operation, const Tensor& a, ByteEncoding left,
               const Tensor& b, ByteEncoding right, const Quantizing& to) {
  check_bytes(a);
  check_bytes(b);
  const float scale = to.encoding.scale;
  BytePair pair{.kind = BytePair::Kind::RealSum,
                .zeros = {left.zero_point, right.zero_point},
                .output = to.output(),
                .factor = 1 / scale,
                .scales = {left.scale, operation == Operation::Add ? right.scale : -right.scale},
                .rounds_halves_up = true};
  if (operation == Operation::Multiply) {
    pair.kind = BytePair::Kind::Product;
    pair.factor = checked_scale(left.scale * right.scale / scale, "the products");
  } else {
    pair = quantized::in_fixed_point(pair, scale);
  }

  const Dims shape = broadcast_shapes(a.shape(), b.shape());
  const std::array orders{broadcast_strides(a.shape(), a.strides(), shape),
                          broadcast_strides(b.shape(), b.strides(), shape)};
  Tensor result = context.empty_strided(shape, dense_strides_like(shape, orders), DType::UInt8);
  quantized::combine_levels(context, result, a, b, pair);
  to.apply_upper_bound(context, result);
  return result;
}

template <Operation Op>
Tensor binary(Context& context, Activation a, double a_scale, int64_t a_zero_point, Activation b,
              double b_scale, int64_t b_zero_point, double scale, int64_t zero_point, int64_t low,
              int64_t high) {
  return combine(context, Op, a.tensor, checked_encoding(a_scale, a_zero_point, "an input"),
                 b.tensor, checked_encoding(b_scale, b_zero_point, "an input"),
                 {scale, zero_point, low, high});
}

Tensor global_average(Context& context, Activation input, double input_scale,
                      int64_t input_zero_point, double scale, int64_t zero_point, int64_t low,
                      int64_t high) {
  const ByteEncoding from = checked_encoding(input_scale, input_zero_point, "the input");
  const Quantizing to(scale, zero_point, low, high);
  check_bytes(input.tensor);
  LITEVM_CHECK(input->rank() == 4, "expected a batch of images, got shape {}", input->shape());
  const int64_t channels = input->size(1);
  const int64_t pixels = count_elements(input->shape().last(2));
  LITEVM_CHECK(0 < pixels && pixels <= INT32_MAX / 255, "cannot average {} quantized values",
               pixels);
  Tensor result = context.empty({input->size(0), channels, 1, 1}, DType::UInt8);
  if (result.numel() == 0) return result;

  const Tensor images = bytes_by_pixel(context, input.tensor);
  const kernels::ByteAverage average{
      .bias = -from.zero_point * static_cast<int32_t>(pixels),
      .factor = checked_scale(from.scale / to.encoding.scale * (1 / static_cast<float>(pixels)),
                              "the sums"),
      .addend = 0,
      .output = to.output()};
  const int64_t size = pixels * channels;
  context.parallel_ranges(input->size(0), (1 << 16) / size, [&](int64_t image, int64_t end) {
    const kernels::ByteWindow window{
        images.data<uint8_t>() + image * size, {1, 1, pixels}, {0, 0, channels}, end - image, size};
    kernels::average_of_bytes(context.simd(), window, channels, average,
                              result.data<uint8_t>() + image * channels);
  });
  to.apply_upper_bound(context, result);
  return result;
}

constexpr Literal kResult = "float scale, int zero_point, int low=0, int high=255) -> Tensor";
constexpr Literal kPair =
    "(Tensor a, float a_scale, int a_zero_point, Tensor b, float b_scale, int b_zero_point, ";

constexpr std::array kRows{
    op<binary<Operation::Add>>(kSchema<"xnnpack::add", kPair, kResult>),
    op<binary<Operation::Subtract>>(kSchema<"xnnpack::subtract", kPair, kResult>),
    op<binary<Operation::Multiply>>(kSchema<"xnnpack::multiply", kPair, kResult>),
    op<global_average>(
        kSchema<"xnnpack::global_average(Tensor input, float input_scale, int input_zero_point, ",
                kResult>),
};

}  // namespace
}  // namespace litevm::xnnpack

namespace litevm {

extern constinit const OpTable xnnpack_arithmetic_operators = selected<xnnpack::kRows>();

}  // namespace litevm
