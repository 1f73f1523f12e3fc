#include "ops/quantized/levels.h"

#include "core/copy.h"
#include "core/strided_loop.h"

namespace litevm::quantized {
namespace {

using LevelMap = FunctionRef<int64_t(int64_t)>;
using StoredElements = Elements<uint8_t, int8_t, int32_t>;

constexpr int64_t kGrain = 1 << 15;

// A dense input, and a result with the same order in memory, which may be the same tensor.
struct Mapping {
  Mapping(Context& context, Activation self, QParams qparams) {
    const DType dtype = self->dtype();
    LITEVM_CHECK(dtype != DType::QUInt4x2, "not implemented for {} tensors", dtype);
    check_zero_point(qparams.zero_point, dtype);
    settle_layout(context, self.tensor);
    const MemoryFormat format = apparent_format(self.tensor);
    source = contiguous(context, self.tensor, format);
    const bool is_spare = self.reuse != Activation::Reuse::No || !source.is(self.tensor);
    result = is_spare ? source : context.empty(self->shape(), dtype, format);
    set_qparams(result, qparams);
  }

  void map_each(const Context& context, int64_t first, LevelMap function) const {
    dispatch(StoredElements(), integer_dtype(source.dtype()), [&]<class T>() {
      const T* from = static_cast<const T*>(source.raw_data()) + first;
      T* to = static_cast<T*>(result.raw_data()) + first;
      context.parallel_ranges(source.numel() - first, kGrain, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) to[i] = static_cast<T>(function(from[i]));
      });
    });
  }

  void map_by_table(const Context& context, int64_t count, LevelMap function) const {
    std::array<uint8_t, 256> table{};
    const Limits limits = limits_of(source.dtype());
    for (int64_t level = limits.low; level <= limits.high; ++level)
      table[static_cast<uint8_t>(level)] = static_cast<uint8_t>(function(level));
    context.parallel_ranges(count, kGrain, [&](int64_t begin, int64_t end) {
      kernels::look_up_bytes(table, bytes_of(source) + begin, end - begin,
                             writable_bytes_of(result) + begin);
    });
  }

  bool has_bytes() const { return source.dtype() != DType::QInt32; }

  Tensor source;
  Tensor result;
};

}  // namespace

int32_t flip_of(DType dtype) {
  LITEVM_CHECK(dtype == DType::QUInt8 || dtype == DType::QInt8,
               "expected a quint8 or qint8 tensor, got {}", dtype);
  return dtype == DType::QInt8 ? 128 : 0;
}

int32_t unsigned_zero(DType dtype, QParams qparams) {
  const int32_t flip = flip_of(dtype);
  check_zero_point(qparams.zero_point, dtype);
  return static_cast<int32_t>(qparams.zero_point) + flip;
}

kernels::ByteOutput byte_output(DType dtype, QParams qparams, bool relu) {
  const int32_t zero = unsigned_zero(dtype, qparams);
  return {.flip = flip_of(dtype), .zero = zero, .low = relu ? zero : 0};
}

int64_t round_to_level(float steps, DType dtype, int64_t zero_point) {
  return quantize_value(steps, dtype, {1, zero_point});
}

float dequantize_fused(int64_t level, QParams qparams) {
  const auto scale = static_cast<float>(qparams.scale);
  return std::fma(scale, static_cast<float>(level),
                  scale * -static_cast<float>(qparams.zero_point));
}

Tensor map_levels(Context& context, Activation self, QParams result, LevelMap function) {
  const Mapping mapping(context, self, result);
  if (mapping.has_bytes() && self->numel() > 256) {
    mapping.map_by_table(context, self->numel(), function);
  } else {
    mapping.map_each(context, 0, function);
  }
  return mapping.result;
}

Tensor map_reals(Context& context, Activation self, QParams result,
                 FunctionRef<float(float)> function) {
  const QParams input = qparams_of(self.tensor);
  const DType dtype = self->dtype();
  const Mapping mapping(context, self, result);
  // PyTorch's vector loop takes 64 bytes at a time, and a scalar one finishes. That decides ties.
  const int64_t in_vectors = mapping.has_bytes() ? self->numel() / 64 * 64 : 0;
  if (in_vectors > 0) {
    mapping.map_by_table(context, in_vectors, [&](int64_t level) {
      return quantize_value(function(dequantize_fused(level, input)), dtype, result);
    });
  }
  mapping.map_each(context, in_vectors, [&](int64_t level) {
    return quantize_value(function(dequantize_value(level, input)), dtype, result);
  });
  return mapping.result;
}

Tensor clamp_levels(Context& context, Activation self, Limits limits) {
  const Mapping mapping(context, self, qparams_of(self.tensor));
  if (!mapping.has_bytes()) {
    mapping.map_each(context, 0, [&](int64_t level) {
      return std::min(std::max(level, limits.low), limits.high);
    });
    return mapping.result;
  }
  const int32_t flip = flip_of(self->dtype());
  context.parallel_ranges(self->numel(), 4 * kGrain, [&](int64_t begin, int64_t end) {
    kernels::clamp_bytes(context.simd(), bytes_of(mapping.source) + begin, end - begin, flip,
                         static_cast<int32_t>(limits.low) + flip,
                         static_cast<int32_t>(limits.high) + flip,
                         writable_bytes_of(mapping.result) + begin);
  });
  return mapping.result;
}

kernels::BytePair in_fixed_point(const kernels::BytePair& sum, float result_scale) {
  std::array<float, 2> ratios = sum.scales;
  for (float& ratio : ratios) {
    ratio /= result_scale;
    if (!(std::abs(ratio) >= 0x1p-14F && std::abs(ratio) < 0x1p8F)) return sum;
  }
  kernels::BytePair pair = sum;
  pair.kind = kernels::BytePair::Kind::FixedSum;
  pair.shift =
      (pair.rounds_halves_up ? 20 : 21) - std::ilogb(std::max(ratios[0], std::abs(ratios[1])));
  if (ratios[0] < 0 || pair.shift > 31) return sum;
  for (size_t i = 0; i < 2; ++i)
    pair.multipliers[i] = static_cast<int32_t>(std::lrint(std::ldexp(ratios[i], pair.shift)));
  return pair;
}

void combine_levels(const Context& context, const Tensor& result, const Tensor& a, const Tensor& b,
                    FunctionRef<int64_t(int64_t, int64_t)> function) {
  dispatch(StoredElements(), as_integers(result).dtype(), [&]<class T>() {
    StridedLoop loop(result.shape());
    loop.add(result).add(a).add(b).run_parallel(context, [&](const StridedLoop::Run& run) {
      for (int64_t i = 0; i < run.count; ++i)
        run.at<T>(0, i) = static_cast<T>(function(run.at<T>(1, i), run.at<T>(2, i)));
    });
  });
}

void combine_levels(const Context& context, const Tensor& result, const Tensor& a, const Tensor& b,
                    const kernels::BytePair& pair) {
  const ConvertRun move = converter(DType::UInt8, DType::UInt8);
  StridedLoop loop(result.shape());
  loop.add(result).add(a).add(b).run_parallel(context, [&](const StridedLoop::Run& run) {
    constexpr int64_t kBlock = 2048;
    std::array<std::array<std::byte, kBlock>, 2> staged;  // NOLINT(*-member-init)
    for (int64_t at = 0; at < run.count; at += kBlock) {
      const int64_t count = std::min(kBlock, run.count - at);
      const auto adjacent = [&](size_t operand) {
        const std::byte* first = run.data[operand] + at * run.step[operand];
        if (run.step[operand] != 1) {
          move(staged[operand - 1].data(), 1, first, run.step[operand], count);
          first = staged[operand - 1].data();
        }
        return reinterpret_cast<const uint8_t*>(first);
      };
      // The result is dense, so its runs are adjacent.
      kernels::combine_bytes(context.simd(), pair, adjacent(1), adjacent(2), count,
                             &run.at<uint8_t>(0, at));
    }
  });
}

}  // namespace litevm::quantized
