#include "ops/creation/factory.h"

#include "core/channel_slices.h"
#include "core/copy.h"
#include "ops/tensor/views.h"

namespace litevm::creation {
namespace {

DType unquantized(DType dtype) {
  LITEVM_CHECK(!is_quantized(dtype), "not implemented for {} tensors", dtype);
  return dtype;
}

}  // namespace

void Strided::check(const Value& layout) {
  LITEVM_CHECK(layout.as_int() == 0, "only the strided layout is supported, got layout {}", layout);
}

void OnCpu::check(const Value& device) {
  const std::string& name = device.as_device();
  LITEVM_CHECK(name == "cpu" || name.starts_with("cpu:"), "only the CPU is supported, got {}",
               device);
}

void Unpinned::check(const Value& pin_memory) {
  LITEVM_CHECK(!pin_memory.as_bool(), "pin_memory=True is not supported: there is no accelerator");
}

void OwnGenerator::check(const Value& generator) {
  fail(ErrorKind::Operator, "only generator=None is supported, got {}", generator.type());
}

Tensor allocate(const Context& context, IntSpan shape, DType dtype, MemoryFormat format) {
  LITEVM_CHECK(format != MemoryFormat::Preserve, "unsupported memory format Preserve");
  return context.empty(shape, unquantized(dtype), format);
}

Tensor allocate_like(const Context& context, const Tensor& self, MaybeDType dtype,
                     MaybeFormat format) {
  return empty_like(context, stand_in(self), unquantized(dtype.value_or(self.dtype())),
                    format.value_or(MemoryFormat::Preserve));
}

Dims strides_in_order(IntSpan size, IntSpan order) {
  LITEVM_CHECK(order.size() == size.size(),
               "the layout {} must have a dimension for each of the sizes {}", order, size);
  for (const int64_t dim : order)
    LITEVM_CHECK(dim >= 0 && dim < std::ssize(size), "Dimension out of range in the layout {}",
                 order);
  count_elements(size);
  axis_set(order, size.size());
  Dims strides(size.size());
  int64_t step = 1;
  for (size_t i = order.size(); i-- > 0; step *= std::max<int64_t>(size[order[i]], 1))
    strides[order[i]] = step;
  return strides;
}

DType default_dtype(DType number) {
  if (is_complex(number)) return DType::Complex64;
  return is_floating(number) ? DType::Float32 : number;
}

}  // namespace litevm::creation
