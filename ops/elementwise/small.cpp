#include "ops/elementwise/small.h"

#include <cstring>
#include <limits>

#include "ops/elementwise/result.h"

namespace litevm::elementwise {
namespace {

constexpr size_t kMostElements = 256;
constexpr size_t kWidestVector = 16;

struct alignas(kAlignment) Buffer {
  float elements[kMostElements];
};

size_t lanes_of(SimdTarget target) {
  if (target == SimdTarget::Avx512) return kWidestVector;
  return target == SimdTarget::Avx2 ? 8 : 4;
}

float* elements_of(const TensorImpl& tensor) {
  return tensor.storage->as<float>() + tensor.offset;
}

// At least `count` times.
void repeat(float value, Buffer& buffer, size_t count) {
  for (size_t at = 0; at < count; at += kWidestVector) {
    for (size_t i = 0; i < kWidestVector; ++i) buffer.elements[at + i] = value;
  }
}

// Fewer than kWidestVector, without the call that a size unknown to the compiler would cost.
void copy_few(float* to, const float* from, size_t count) {
  const auto copy_part = [&]<size_t Size>() {
    if ((count & Size) == 0) return;
    std::memcpy(to, from, Size * sizeof(float));
    to += Size;
    from += Size;
  };
  copy_part.operator()<8>();
  copy_part.operator()<4>();
  copy_part.operator()<2>();
  copy_part.operator()<1>();
}

bool is_small_or_number(const Operand& operand) {
  if (operand.tensor == nullptr) {
    return operand.number->dtype() != DType::Complex128 &&
           std::abs(operand.number->to<double>()) <= std::numeric_limits<float>::max();
  }
  const TensorImpl& tensor = TensorImpl::of(*operand.tensor);
  return tensor.dtype == DType::Float32 && static_cast<size_t>(tensor.numel) <= kMostElements &&
         operand.role != Role::Parameter && !tensor.is_relaid;
}

Tensor result_for(const Context& context, const Kernel& kernel, Operands operands,
                  const TensorImpl& model) {
  const Operand& first = *operands.begin();
  const bool overwrites_first = first.reuse == Activation::Reuse::Allowed &&
                                &TensorImpl::of(*first.tensor) == &model && model.offset == 0 &&
                                kernel.float32.output == DType::Float32;
  if (overwrites_first) return *first.tensor;
  return make_result(context, kernel.options, operands, DType::Float32, kernel.float32.output);
}

}  // namespace

Tensor apply_if_small(const Context& context, const Kernel& kernel, Operands operands) {
  const TypedLoop& loop = kernel.float32;
  // A wide kernel computes floats as doubles.
  if (loop.run == nullptr || loop.input != DType::Float32) return {};
  for (const Operand& operand : operands) {
    if (!is_small_or_number(operand)) return {};
  }
  const TensorImpl* const model = plain_layout(operands);
  if (model == nullptr) return {};
  Tensor result = result_for(context, kernel, operands, *model);
  const TensorImpl& written = TensorImpl::of(result);

  // A SIMD loop is slow over part of a vector, so it is given a whole one.
  const auto count = static_cast<size_t>(model->numel);
  const size_t lanes = lanes_of(context.simd());
  const bool is_padded =
      kernel.options.simd != nullptr && count < lanes && loop.output == DType::Float32;
  std::array<Buffer, kMaxInputs> buffers;
  ElementBlock block{.count = is_padded ? lanes : count};
  size_t slot = 0;
  for (const Operand& operand : operands) {
    Buffer& buffer = buffers[slot];
    const void*& input = block.in[slot++] = buffer.elements;
    if (operand.tensor == nullptr) {
      repeat(operand.number->to<float>(), buffer, count);
    } else if (const TensorImpl& tensor = TensorImpl::of(*operand.tensor); tensor.numel == 1) {
      repeat(*elements_of(tensor), buffer, count);
    } else if (is_padded) {
      repeat(1, buffer, 1);
      copy_few(buffer.elements, elements_of(tensor), count);
    } else {
      input = elements_of(tensor);
    }
  }

  block.out = is_padded ? buffers[0].elements : result.raw_data();
  (kernel.options.simd != nullptr ? kernel.options.simd(context.simd()) : loop.run)(block);
  if (is_padded) copy_few(elements_of(written), buffers[0].elements, count);
  return result;
}

}  // namespace litevm::elementwise
