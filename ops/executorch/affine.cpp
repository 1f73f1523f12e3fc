#include "ops/executorch/affine.h"

#include "core/channel_slices.h"
#include "core/copy.h"
#include "ops/elementwise/clamp.h"
#include "ops/elementwise/driver.h"
#include "ops/kernels/bytes.h"
#include "ops/kernels/int8_conversion.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm::executorch {
namespace {

using elementwise::Domain;
using elementwise::Kernel;
using elementwise::make_kernel;
using kernels::ByteEncoding;

// Fewer elements than this are not worth waking a thread for.
constexpr int64_t kGrain = 32768;
// Shorter runs are quicker without the vector kernels.
constexpr int64_t kShortestRun = 8;

constexpr Kernel kInverse = make_kernel<Domain::Floats>([]<class T>(T scale) { return 1 / scale; });
constexpr Kernel kRoundThenShift = make_kernel<Domain::Floats>(
    []<class T>(T real, T inverse, T zero) { return std::nearbyint(real * inverse) + zero; });
constexpr Kernel kShiftThenRound = make_kernel<Domain::Floats>(
    []<class T>(T real, T inverse, T zero) { return std::nearbyint(real * inverse + zero); });
constexpr Kernel kToReal = make_kernel<Domain::Floats>(
    []<class T>(T integer, T scale, T zero) { return (integer - zero) * scale; });

bool is_byte(DType dtype) {
  return dtype == DType::Int8 || dtype == DType::UInt8;
}

Levels all_levels(DType dtype) {
  return dispatch(Elements<int8_t, uint8_t, int16_t, int32_t>(), dtype, [&]<class T>() {
    return Levels{std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), dtype};
  });
}

Tensor zero_points_of(const Context& context, const Affine& affine) {
  return affine.zero_points ? *affine.zero_points : scalar_tensor(context, 0, DType::Int64);
}

void check_parameters(const Tensor& tensor, const Tensor& scales, const Tensor& zero_points) {
  LITEVM_CHECK(is_floating(scales.dtype()) &&
                   (is_floating(zero_points.dtype()) || is_integer(zero_points.dtype())),
               "cannot use {} scales with {} zero points", scales.dtype(), zero_points.dtype());
  const Dims both = broadcast_shapes(scales.shape(), zero_points.shape());
  LITEVM_CHECK(IntSpan(broadcast_shapes(tensor.shape(), both)) == tensor.shape(),
               "scales {} and zero points {} do not fit shape {}", scales.shape(),
               zero_points.shape(), tensor.shape());
}

// A tensor's memory as runs of equal length, each with one scale and zero point, which is how the
// vector kernels take it.
class Runs {
 public:
  // `bytes` is the dtype of the integers.
  Runs(const Context& context, const Tensor& tensor, const Tensor& scales,
       const Tensor& zero_points, DType bytes)
      : tensor_(tensor), is_signed_(bytes == DType::Int8) {
    if (!is_byte(bytes) || tensor.numel() == 0) return;
    Dims shape = broadcast_shapes(scales.shape(), zero_points.shape());
    while (shape.size() < tensor.rank()) shape.insert_at(0, 1);
    size_t varying = shape.size();
    while (varying > 0 && shape[varying - 1] == 1) --varying;
    const int64_t length = count_elements(tensor.shape().subspan(varying));
    const bool is_in_order =
        varying == 0 ? is_dense(tensor.shape(), tensor.strides()) : tensor.is_contiguous();
    if (!is_in_order || length < kShortestRun) return;

    std::copy_n(tensor.shape().begin(), varying, shape.begin());
    scales_ = contiguous(context, expand(scales, shape), DType::Float64);
    zero_points_ = contiguous(context, expand(zero_points, shape), DType::Float64);
    const Levels levels = all_levels(bytes);
    const auto is_level = [&](double zero) {
      return zero >= static_cast<double>(levels.low) && zero <= static_cast<double>(levels.high) &&
             zero == std::trunc(zero);
    };
    const std::span zeros = values_of(zero_points_);
    if (std::all_of(zeros.begin(), zeros.end(), is_level)) length_ = length;
  }

  bool exist() const { return length_ > 0; }

  // Whether the kernel, which inverts a float32 scale, multiplies by what PyTorch would.
  bool have_exact_inverses() const {
    const std::span scales = values_of(scales_);
    return std::all_of(scales.begin(), scales.end(), [](double scale) {
      return 1 / static_cast<float>(scale) == static_cast<float>(1 / scale);
    });
  }

  // Laid out like the tensor.
  Tensor empty_result(const Context& context, DType dtype) const {
    if (!is_relaid(tensor_)) return empty_like(context, tensor_, dtype);
    return empty_channels_last(context, tensor_.shape(), dtype, MemoryFormat::Contiguous);
  }

  void for_each(const Context& context,
                FunctionRef<void(int64_t first, int64_t count, ByteEncoding)> visit) const {
    const double* const scales = scales_.data<double>();
    const double* const zeros = zero_points_.data<double>();
    context.parallel_ranges(tensor_.numel(), kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t run = begin / length_; begin < end; ++run) {
        const int64_t stop = std::min(end, (run + 1) * length_);
        visit(begin, stop - begin,
              {static_cast<float>(scales[run]), static_cast<int32_t>(zeros[run]), is_signed_});
        begin = stop;
      }
    });
  }

 private:
  static std::span<const double> values_of(const Tensor& dense) {
    return {dense.data<double>(), static_cast<size_t>(dense.numel())};
  }

  const Tensor& tensor_;
  bool is_signed_;
  int64_t length_ = 0;
  Tensor scales_;
  Tensor zero_points_;
};

Tensor quantize_runs(const Context& context, const Tensor& reals, const Runs& runs,
                     const Levels& levels) {
  Tensor result = runs.empty_result(context, levels.dtype);
  const float* const from = reals.data<float>();
  auto* const to = static_cast<uint8_t*>(result.raw_data());
  const bool is_narrow = levels.high - levels.low < 255;
  const int32_t flip = levels.dtype == DType::Int8 ? 128 : 0;
  runs.for_each(context, [&](int64_t first, int64_t count, ByteEncoding encoding) {
    kernels::quantize_bytes(context.simd(), from + first, count, encoding, to + first);
    if (!is_narrow) return;
    kernels::clamp_bytes(context.simd(), to + first, count, flip,
                         static_cast<int32_t>(levels.low) + flip,
                         static_cast<int32_t>(levels.high) + flip, to + first);
  });
  return result;
}

// Float64 scales for each channel make the arithmetic float64, and one for the tensor does not.
DType working_dtype(const Tensor& scales) {
  return scales.rank() > 0 && scales.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
}

}  // namespace

Affine per_tensor(const Context& context, double scale, int64_t zero_point) {
  return {scalar_tensor(context, scale, DType::Float64),
          scalar_tensor(context, zero_point, DType::Int64)};
}

void check_levels(const Levels& levels) {
  const Levels all = all_levels(levels.dtype);
  LITEVM_CHECK(all.low <= levels.low && levels.low <= levels.high && levels.high <= all.high,
               "quant_min {} and quant_max {} are not a range of {}", levels.low, levels.high,
               levels.dtype);
}

Tensor quantize(Context& context, const Tensor& reals, const Affine& affine, const Levels& levels,
                Rounding rounding) {
  check_floating(reals);
  check_levels(levels);
  const Tensor zero_points = zero_points_of(context, affine);
  check_parameters(reals, affine.scales, zero_points);
  if (is_channel_slice(reals) || affine.scales.numel() > 1) settle_layout(context, reals);
  if (reals.dtype() == DType::Float32) {
    const Runs runs(context, reals, affine.scales, zero_points, levels.dtype);
    if (runs.exist() && runs.have_exact_inverses())
      return quantize_runs(context, reals, runs, levels);
  }
  settle_layout(context, reals);
  const DType dtype = promote_types(working_dtype(affine.scales), reals.dtype());
  const Tensor scales = cast(context, affine.scales, arithmetic_dtype(affine.scales.dtype()));
  const Tensor steps =
      apply(context, rounding == Rounding::BeforeZeroPoint ? kRoundThenShift : kShiftThenRound,
            {cast(context, reals, dtype), cast(context, apply(context, kInverse, {scales}), dtype),
             cast(context, zero_points, dtype)});
  // Float32 cannot hold the highest int32.
  const Tensor exact = levels.dtype == DType::Int32 ? cast(context, steps, DType::Float64) : steps;
  return cast(
      context,
      elementwise::clamp(context, {exact, Activation::Reuse::Allowed}, levels.low, levels.high),
      levels.dtype);
}

Tensor dequantize(Context& context, const Tensor& integers, const Affine& affine, DType dtype) {
  LITEVM_CHECK(is_integer(integers.dtype()) && is_floating(dtype), "cannot dequantize {} to {}",
               integers.dtype(), dtype);
  const Tensor zero_points = zero_points_of(context, affine);
  check_parameters(integers, affine.scales, zero_points);
  if (is_channel_slice(integers) || affine.scales.numel() > 1) settle_layout(context, integers);
  if (dtype == DType::Float32) {
    const Runs runs(context, integers, affine.scales, zero_points, integers.dtype());
    if (runs.exist()) {
      Tensor result = runs.empty_result(context, dtype);
      const auto* const from = static_cast<const uint8_t*>(integers.raw_data());
      auto* const to = result.data<float>();
      runs.for_each(context, [&](int64_t first, int64_t count, ByteEncoding encoding) {
        kernels::dequantize_bytes(context.simd(), from + first, count, encoding, to + first);
      });
      return result;
    }
  }
  settle_layout(context, integers);
  const DType working = promote_types(working_dtype(affine.scales), dtype);
  const Tensor wide = cast(context, integers, working);
  return cast(context,
              apply(context, kToReal,
                    {Activation(wide, Activation::Reuse::Allowed),
                     cast(context, affine.scales, working), cast(context, zero_points, working)}),
              dtype);
}

std::pair<Dims, Affine> in_groups(Context& context, IntSpan shape, const Affine& affine,
                                  int64_t group_size) {
  LITEVM_CHECK(!shape.empty() && group_size > 0 && shape.back() % group_size == 0,
               "the rows of shape {} cannot be cut into groups of {}", shape, group_size);
  const int64_t groups = count_elements(shape) / group_size;
  const auto column = [&](const Tensor& values) {
    LITEVM_CHECK(values.numel() == groups,
                 "shape {} has {} groups of {}, but its scales or zero points have shape {}", shape,
                 groups, group_size, values.shape());
    return reshape(context, values, {groups, 1});
  };
  Affine columns{column(affine.scales)};
  if (affine.zero_points) columns.zero_points = column(*affine.zero_points);
  return {Dims{groups, group_size}, std::move(columns)};
}

Tensor dequantize_groups(Context& context, const Tensor& integers, const Affine& affine,
                         int64_t group_size, DType dtype) {
  const auto [shape, columns] = in_groups(context, integers.shape(), affine, group_size);
  return reshape(context, dequantize(context, reshape(context, integers, shape), columns, dtype),
                 integers.shape());
}

}  // namespace litevm::executorch
