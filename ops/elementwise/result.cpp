#include "ops/elementwise/result.h"

#include "core/copy.h"

namespace litevm::elementwise {
namespace {

Dims result_shape(Operands operands) {
  Dims shape;
  for (const Operand& operand : operands) {
    if (operand.tensor == nullptr || operand.tensor->shape() == IntSpan(shape)) continue;
    shape = broadcast_shapes(shape, operand.tensor->shape());
  }
  return shape;
}

// The strides of empty_like(tensor).
Dims gapless_strides(const Tensor& tensor) {
  Dims strides = apparent_strides(tensor);
  if (is_dense(tensor.shape(), strides)) return strides;
  return dense_strides_like(tensor.shape(), {&strides, 1});
}

// PyTorch first copies an input of another dtype, which closes any gaps between its elements.
Dims promoted_strides(const Operand& operand, DType common) {
  const Tensor& tensor = *operand.tensor;
  const bool is_copied = tensor.dtype() != common && operand.role != Role::Parameter;
  return is_copied ? gapless_strides(tensor) : apparent_strides(tensor);
}

// PyTorch's shortcuts for inputs of one shape. They differ from its general rule only in the
// strides of size-1 dimensions, but those decide what format later operators see.
std::optional<Dims> shared_strides(IntSpan shape, std::span<const Dims> inputs) {
  for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
    const auto fits = [&](const Dims& strides) { return has_format(shape, strides, format); };
    if (std::all_of(inputs.begin(), inputs.end(), fits)) return strides_for(shape, format);
  }
  const bool are_equal =
      std::count(inputs.begin(), inputs.end(), inputs.front()) == std::ssize(inputs);
  if (are_equal && is_dense(shape, inputs.front())) return inputs.front();
  return std::nullopt;
}

Dims result_strides(IntSpan shape, Operands operands, DType common) {
  std::array<Dims, kMaxInputs> strides;
  size_t count = 0;
  bool have_one_shape = true;
  for (const Operand& operand : operands) {
    if (operand.tensor == nullptr) {
      have_one_shape &= operand.role != Role::Input;  // PyTorch makes it a 0-d tensor.
      continue;
    }
    Dims& own = strides[count++] = promoted_strides(operand, common);
    if (operand.tensor->shape() == shape) continue;
    have_one_shape = false;
    own = broadcast_strides(operand.tensor->shape(), own, shape);
  }
  const std::span<const Dims> inputs(strides.data(), count);
  if (have_one_shape) {
    if (std::optional<Dims> shared = shared_strides(shape, inputs)) return std::move(*shared);
  }
  return dense_strides_like(shape, inputs);
}

void check_in_place(const Tensor& self, IntSpan shape, Operands operands) {
  check_writable(self);
  for (const Operand& operand : operands) {
    if (operand.tensor != nullptr && !operand.tensor->is(self)) {
      check_no_partial_overlap(self, *operand.tensor);
    }
  }
  LITEVM_CHECK(self.shape() == shape, "output with shape {} doesn't match the broadcast shape {}",
               self.shape(), shape);
}

bool has_relaid_input(IntSpan shape, Operands operands) {
  return std::any_of(operands.begin(), operands.end(), [&](const Operand& operand) {
    return operand.tensor != nullptr && is_relaid(*operand.tensor) &&
           operand.tensor->shape() == shape;
  });
}

// `strides` are the apparent ones.
Tensor reuse_or_allocate(const Context& context, Operands operands, DType dtype, IntSpan shape,
                         IntSpan strides, bool relaid) {
  for (const Operand& operand : operands) {
    if (operand.reuse != Activation::Reuse::Allowed) continue;
    const Tensor& spare = *operand.tensor;
    if (spare.dtype() == dtype && spare.shape() == shape && spare.offset() == 0 &&
        is_relaid(spare) == relaid && (relaid || spare.strides() == strides)) {
      return spare;
    }
  }
  return relaid ? empty_channels_last(context, shape, dtype, MemoryFormat::Contiguous)
                : context.empty_strided(shape, strides, dtype);
}

}  // namespace

Tensor make_result(const Context& context, const KernelOptions& options, Operands operands,
                   DType common, DType dtype) {
  if (const Operand& self = *operands.begin(); self.reuse == Activation::Reuse::Intended) {
    check_in_place(*self.tensor, result_shape(operands), operands);
    if (self.tensor->dtype() == dtype) return *self.tensor;
  }
  if (const TensorImpl* model = plain_layout(operands)) {
    return reuse_or_allocate(context, operands, dtype, model->shape, model->strides, false);
  }

  const Dims shape = result_shape(operands);
  count_elements(shape);
  const Dims strides = options.copies_strides ? gapless_strides(*operands.begin()->tensor)
                                              : result_strides(shape, operands, common);
  const bool relaid = has_relaid_input(shape, operands) && strides == strides_for(shape);
  return reuse_or_allocate(context, operands, dtype, shape, strides, relaid);
}

}  // namespace litevm::elementwise
