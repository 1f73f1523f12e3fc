#include "ops/quantized/quantized_tensor.h"

#include <cmath>

#include "core/copy.h"
#include "ops/kernels/int8_conversion.h"

namespace litevm::quantized {
namespace {

constexpr int64_t kGrain = 1 << 14;  // Even, so that no two tasks share a byte of QUInt4x2.

Tensor retyped(const Tensor& tensor, DType dtype) {
  const TensorImpl& impl = TensorImpl::of(tensor);
  Tensor view = TensorImpl::make(impl.storage, dtype, impl.shape, impl.strides, impl.offset);
  TensorImpl::of(view).is_relaid = impl.is_relaid;
  return view;
}

DType quantized_dtype(DType integers) {
  switch (integers) {
    case DType::UInt8: return DType::QUInt8;
    case DType::Int8: return DType::QInt8;
    case DType::Int32: return DType::QInt32;
    default: fail(ErrorKind::Operator, "no quantized dtype is stored as {}", integers);
  }
}

// NaN gives the highest integer, as it does in the vector kernel.
int64_t saturate(double value, Limits limits) {
  if (value <= static_cast<double>(limits.low)) return limits.low;
  return value < static_cast<double>(limits.high) ? static_cast<int64_t>(value) : limits.high;
}

int64_t load(const void* data, DType dtype, int64_t index) {
  switch (dtype) {
    case DType::QUInt8: return static_cast<const uint8_t*>(data)[index];
    case DType::QInt8: return static_cast<const int8_t*>(data)[index];
    case DType::QInt32: return static_cast<const int32_t*>(data)[index];
    default: return (static_cast<const uint8_t*>(data)[index / 2] >> (index % 2 * 4)) & 15;
  }
}

// QUInt4x2 must be stored in rising order.
void store(void* data, DType dtype, int64_t index, int64_t value) {
  auto* bytes = static_cast<uint8_t*>(data);
  if (dtype == DType::QInt32) {
    static_cast<int32_t*>(data)[index] = static_cast<int32_t>(value);
  } else if (dtype != DType::QUInt4x2) {
    bytes[index] = static_cast<uint8_t>(value);
  } else {
    bytes[index / 2] = static_cast<uint8_t>(index % 2 == 0 ? value : bytes[index / 2] | value << 4);
  }
}

bool is_eight_bit(DType dtype) {
  return dtype == DType::QUInt8 || dtype == DType::QInt8;
}

kernels::ByteEncoding encoding_of(DType dtype, QParams qparams) {
  return {static_cast<float>(qparams.scale), static_cast<int32_t>(qparams.zero_point),
          dtype == DType::QInt8};
}

// Covers the memory of a dense tensor with ranges.
void for_blocks(const Context& context, int64_t count,
                FunctionRef<void(int64_t begin, int64_t end)> body) {
  context.parallel_for((count + kGrain - 1) / kGrain, [&](size_t task, size_t) {
    const int64_t begin = static_cast<int64_t>(task) * kGrain;
    body(begin, std::min(begin + kGrain, count));
  });
}

// The parameters of each element of a dense tensor that is quantized per channel.
class Channels {
 public:
  Channels(const Context& context, const Tensor& tensor)
      : is_floating_(is_floating(quantization_of(tensor).zero_points.dtype())) {
    const Quantization& source = quantization_of(tensor);
    const size_t axis = source.axis.value_or(0);
    LITEVM_CHECK(axis < tensor.rank() && tensor.size(axis) == source.scales.numel(),
                 "shape {} does not have {} channels along axis {}", tensor.shape(),
                 source.scales.numel(), axis);
    count_ = tensor.size(axis);
    stride_ = std::max<int64_t>(tensor.stride(axis), 1);
    scales_ = contiguous(context, source.scales, DType::Float64);
    zero_points_ = contiguous(context, source.zero_points, DType::Float64);
  }

  bool has_floating_zero_points() const { return is_floating_; }

  // Calls body(index, scale, zero point) for each element, in the order of memory.
  template <class Body>
  void visit(int64_t begin, int64_t end, const Body& body) const {
    const double* scales = scales_.data<double>();
    const double* zero_points = zero_points_.data<double>();
    for (int64_t i = begin; i < end;) {
      const int64_t channel = i / stride_ % count_;
      const int64_t stop = std::min(end, (i / stride_ + 1) * stride_);
      for (; i < stop; ++i) body(i, scales[channel], zero_points[channel]);
    }
  }

 private:
  bool is_floating_;
  int64_t count_ = 0;
  int64_t stride_ = 1;
  Tensor scales_;
  Tensor zero_points_;
};

Tensor dense_in_own_format(const Context& context, const Tensor& tensor, MemoryFormat& format) {
  format = suggest_format(tensor.shape(), tensor.strides());
  if (tensor.dtype() != DType::QUInt4x2) return contiguous(context, tensor, format);
  LITEVM_CHECK(tensor.is_contiguous(format) && tensor.offset() % 2 == 0,
               "not implemented for strided {} tensors", tensor.dtype());
  return tensor;
}

void check_float32(const Tensor& real) {
  LITEVM_CHECK(real.dtype() == DType::Float32, "only a float32 tensor can be quantized, got {}",
               real.dtype());
}

}  // namespace

Limits limits_of(DType dtype) {
  switch (dtype) {
    case DType::QUInt8: return {0, 255};
    case DType::QInt8: return {-128, 127};
    case DType::QInt32: return {INT32_MIN, INT32_MAX};
    case DType::QUInt4x2: return {0, 15};
    default: fail(ErrorKind::Operator, "expected a quantized dtype, got {}", dtype);
  }
}

DType integer_dtype(DType dtype) {
  LITEVM_CHECK(is_quantized(dtype), "expected a quantized dtype, got {}", dtype);
  if (dtype == DType::QInt32) return DType::Int32;
  return dtype == DType::QInt8 ? DType::Int8 : DType::UInt8;
}

void check_zero_point(int64_t zero_point, DType dtype) {
  const Limits limits = limits_of(integer_dtype(dtype) == DType::UInt8 ? DType::QUInt8 : dtype);
  LITEVM_CHECK(limits.low <= zero_point && zero_point <= limits.high,
               "zero point {} is out of range for {}", zero_point, dtype);
}

const Quantization& quantization_of(const Tensor& tensor) {
  const auto& quantization = TensorImpl::of(tensor).quantization;
  LITEVM_CHECK(is_quantized(tensor.dtype()), "expected a quantized tensor, got {}", tensor.dtype());
  LITEVM_CHECK(quantization != nullptr, "the {} tensor has no quantization parameters",
               tensor.dtype());
  return *quantization;
}

QParams qparams_of(const Tensor& tensor) {
  const Quantization& quantization = quantization_of(tensor);
  LITEVM_CHECK(!quantization.axis, "not implemented for tensors that are quantized per channel");
  check_zero_point(quantization.zero_point, tensor.dtype());
  return {quantization.scale, quantization.zero_point};
}

void set_qparams(const Tensor& tensor, QParams qparams) {
  LITEVM_CHECK(is_quantized(tensor.dtype()), "expected a quantized dtype, got {}", tensor.dtype());
  TensorImpl::of(tensor).quantization = std::make_shared<Quantization>(
      Quantization{.scale = qparams.scale, .zero_point = qparams.zero_point});
}

Tensor empty_quantized(const Context& context, IntSpan shape, DType dtype, QParams qparams,
                       MemoryFormat format) {
  Tensor result = context.empty(shape, dtype, format);
  set_qparams(result, qparams);
  return result;
}

Tensor as_integers(const Tensor& tensor) {
  LITEVM_CHECK(tensor.dtype() != DType::QUInt4x2, "not implemented for {} tensors", tensor.dtype());
  return retyped(tensor, integer_dtype(tensor.dtype()));
}

Tensor as_quantized(const Tensor& integers, QParams qparams) {
  Tensor result = retyped(integers, quantized_dtype(integers.dtype()));
  set_qparams(result, qparams);
  return result;
}

Quantization per_channel(const Context& context, IntSpan shape, const Tensor& scales,
                         const Tensor& zero_points, int64_t axis) {
  LITEVM_CHECK(0 <= axis && axis < std::ssize(shape),
               "channel axis {} is out of range for shape {}", axis, shape);
  LITEVM_CHECK(is_floating(scales.dtype()), "scales must be floating, got {}", scales.dtype());
  for (const Tensor* part : {&scales, &zero_points}) {
    LITEVM_CHECK(part->shape() == IntSpan({shape[axis]}),
                 "expected a scale and a zero point for each of {} channels, got shape {}",
                 shape[axis], part->shape());
  }
  const bool floats = is_floating(zero_points.dtype());
  const auto copy = [&](const Tensor& part, DType dtype) {
    Tensor result = context.empty(part.shape(), dtype);
    copy_into(context, result, part);
    return result;
  };
  return {.axis = axis,
          .scales = copy(scales, floats ? DType::Float32 : DType::Float64),
          .zero_points = copy(zero_points, floats ? DType::Float32 : DType::Int64)};
}

int64_t quantize_value(float value, DType dtype, QParams qparams) {
  const float steps = std::nearbyint(value * (1 / static_cast<float>(qparams.scale)));
  return saturate(steps + static_cast<float>(qparams.zero_point), limits_of(dtype));
}

Tensor quantize(const Context& context, const Tensor& real, DType dtype, QParams qparams) {
  check_float32(real);
  check_zero_point(qparams.zero_point, dtype);
  MemoryFormat format{};
  const Tensor source = dense_in_own_format(context, real, format);
  Tensor result = empty_quantized(context, real.shape(), dtype, qparams, format);
  const float* from = source.data<float>();
  auto* to = static_cast<uint8_t*>(result.raw_data());
  for_blocks(context, real.numel(), [&](int64_t begin, int64_t end) {
    if (is_eight_bit(dtype)) {
      return kernels::quantize_bytes(context.simd(), from + begin, end - begin,
                                     encoding_of(dtype, qparams), to + begin);
    }
    for (int64_t i = begin; i < end; ++i)
      store(to, dtype, i, quantize_value(from[i], dtype, qparams));
  });
  return result;
}

Tensor quantize(const Context& context, const Tensor& real, DType dtype,
                const Quantization& quantization) {
  if (!quantization.axis)
    return quantize(context, real, dtype, QParams{quantization.scale, quantization.zero_point});
  check_float32(real);
  const Limits limits = limits_of(dtype);
  const MemoryFormat format = is_floating(quantization.zero_points.dtype())
                                  ? MemoryFormat::Contiguous
                                  : suggest_format(real.shape(), real.strides());
  const Tensor source = contiguous(context, real, format);
  Tensor result = context.empty(real.shape(), dtype, format);
  TensorImpl::of(result).quantization = std::make_shared<Quantization>(quantization);
  const Channels channels(context, result);
  if (!channels.has_floating_zero_points()) {
    for (const int64_t zero_point : quantization.zero_points.to_vector<int64_t>())
      check_zero_point(zero_point, dtype);
  }
  const float* from = source.data<float>();
  void* to = result.raw_data();
  for_blocks(context, real.numel(), [&](int64_t begin, int64_t end) {
    channels.visit(begin, end, [&](int64_t i, double scale, double zero_point) {
      const float inverse = 1 / static_cast<float>(scale);
      const auto shift = static_cast<float>(zero_point);
      const float level = channels.has_floating_zero_points()
                              ? std::nearbyint(from[i] * (scale == 0 ? 1 : inverse) + shift)
                              : std::nearbyint(from[i] * inverse) + shift;
      store(to, dtype, i, saturate(level, limits));
    });
  });
  return result;
}

Tensor dequantize(const Context& context, const Tensor& tensor) {
  const bool has_channels = is_per_channel(tensor);
  const DType dtype = tensor.dtype();
  MemoryFormat format{};
  const Tensor source = dense_in_own_format(context, tensor, format);
  Tensor result = context.empty(tensor.shape(), DType::Float32, format);
  const auto* from = static_cast<const uint8_t*>(source.raw_data());
  float* to = result.data<float>();
  if (has_channels) {
    const Channels channels(context, source);
    for_blocks(context, tensor.numel(), [&](int64_t begin, int64_t end) {
      channels.visit(begin, end, [&](int64_t i, double scale, double zero_point) {
        const auto level = static_cast<float>(load(from, dtype, i));
        to[i] = static_cast<float>((level - static_cast<float>(zero_point)) * scale);
      });
    });
    return result;
  }
  const QParams qparams = qparams_of(tensor);
  for_blocks(context, tensor.numel(), [&](int64_t begin, int64_t end) {
    if (is_eight_bit(dtype)) {
      return kernels::dequantize_bytes(context.simd(), from + begin, end - begin,
                                       encoding_of(dtype, qparams), to + begin);
    }
    for (int64_t i = begin; i < end; ++i) to[i] = dequantize_value(load(from, dtype, i), qparams);
  });
  return result;
}

}  // namespace litevm::quantized
