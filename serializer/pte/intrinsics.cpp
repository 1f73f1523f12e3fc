#include "serializer/pte/intrinsics.h"

#include <algorithm>

#include "core/copy.h"
#include "core/op_table.h"
#include "serializer/delegate.h"
#include "serializer/pte/plan.h"

namespace litevm::pte {
namespace {

Dims dense_strides(IntSpan shape, const Dims& dim_order) {
  LITEVM_CHECK(shape.size() == dim_order.size(),
               "the program expects {} dimension(s) here, and the tensor has shape {}",
               dim_order.size(), shape);
  return strides_in_order(shape, dim_order);
}

bool lies_as(const Tensor& tensor, IntSpan strides) {
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (tensor.size(axis) > 1 && tensor.stride(axis) != strides[axis]) return false;
  }
  return !is_relaid(tensor);
}

Tensor copy_as(Context& context, const Tensor& tensor, IntSpan strides, DType dtype) {
  Tensor result = context.empty_strided(tensor.shape(), strides, dtype);
  copy_into(context, result, tensor);
  return result;
}

Tensor in_dim_order(Context& context, Activation self, const Dims& dim_order) {
  const Dims strides = dense_strides(self->shape(), dim_order);
  if (!lies_as(self.tensor, strides)) return copy_as(context, self.tensor, strides, self->dtype());
  return self->view_with(self->shape(), strides, self->offset());
}

Tensor own_copy(Context& context, Activation self, DType dtype, const Dims& dim_order,
                const std::optional<Dims>& bound) {
  // ExecuTorch holds a tensor to the count of elements, which is all that a bound is sure to limit.
  LITEVM_CHECK(!bound || self->numel() <= count_elements(*bound),
               "a tensor has shape {}, and the program was exported for at most {}", self->shape(),
               *bound);
  const Dims strides = dense_strides(self->shape(), dim_order);
  const bool is_spare = self.reuse == Activation::Reuse::Allowed && self->offset() == 0;
  if (is_spare && self->dtype() == dtype && lies_as(self.tensor, strides))
    return self->view_with(self->shape(), strides, 0);
  return copy_as(context, self.tensor, strides, dtype);
}

Tensor new_tensor(Context& context, const Dims& sizes, DType dtype, const Dims& dim_order) {
  Tensor result = context.empty_strided(sizes, dense_strides(sizes, dim_order), dtype);
  fill(context, result, 0);
  return result;
}

Tensor part_of(Context& context, const Tensor& self, int64_t first, const Dims& sizes) {
  LITEVM_CHECK(first >= 0 && count_elements(sizes) <= self.numel() - first,
               "a tensor of shape {} has no part of shape {} at element {}", self.shape(), sizes,
               first);
  const Tensor dense = contiguous(context, self);
  return dense.view_with(sizes, strides_for(sizes), dense.offset() + first);
}

void store(Context& context, const Tensor& self, const Tensor& source) {
  LITEVM_CHECK(self.numel() == source.numel(), "a buffer of shape {} cannot hold shape {}",
               self.shape(), source.shape());
  const Tensor fitted =
      self.shape() == source.shape() ? source : part_of(context, source, 0, self.shape());
  if (fitted.raw_data() != self.raw_data()) copy_into(context, self, fitted);
}

// `rows` has room for all of them, and grows into it.
void store_row(Context& context, const Tensor& rows, const Tensor& row, int64_t index) {
  Dims shape = row.shape();
  shape.insert_at(0, checked_add(index, 1));
  const Dims strides = strides_for(shape);
  const bool continues = index == 0 || (rows.rank() == shape.size() && index <= rows.size(0) &&
                                        IntSpan(rows.shape().subspan(1)) == row.shape());
  LITEVM_CHECK(index >= 0 && continues, "a result of shape {} cannot be row {} after {}",
               row.shape(), index, rows.shape());
  TensorImpl& impl = TensorImpl::of(rows);
  LITEVM_CHECK(storage_bytes(rows.dtype(), shape, strides) <= impl.storage->size(),
               "the results have reached shape {}, which is more than the program was exported for",
               shape);
  impl.rebind(impl.storage, shape, strides, 0);
  copy_into(context, rows.view_with(row.shape(), without(strides, 0), index * strides[0]), row);
}

bool all_true(Context& context, const Tensor& self) {
  LITEVM_CHECK(self.dtype() == DType::Bool, "a condition must be a bool tensor, not {}",
               self.dtype());
  const Tensor dense = contiguous(context, self);
  const auto* const first = static_cast<const uint8_t*>(dense.raw_data());
  return std::count(first, first + dense.numel(), 0) == 0;
}

// An argument of a delegate that may be an output, or a view of what `earlier` left in its place.
Tensor leftover(Context& context, const std::optional<Tensor>& earlier, const Dims& sizes,
                DType dtype, const Dims& dim_order) {
  Tensor result = new_tensor(context, sizes, dtype, dim_order);
  if (earlier && earlier->dtype() == dtype && earlier->numel() == result.numel())
    store(context, result, *earlier);
  return result;
}

bool fits(const Value& result, const Value& planned, bool is_static) {
  if (!result.is_tensor() || !planned.is_tensor()) return result.kind() == planned.kind();
  const Tensor& given = result.as_tensor();
  const Tensor& wanted = planned.as_tensor();
  return given.dtype() == wanted.dtype() &&
         (is_static ? given.shape() == wanted.shape() : given.rank() == wanted.rank());
}

// A backend may return an input, or memory that its next call overwrites.
Value taken_over(Context& context, Value result, const Value& planned) {
  if (!result.is_tensor()) return result;
  const Tensor& tensor = result.as_tensor();
  if (tensor.is(planned.as_tensor()) || (has_one_owner(tensor) && tensor.is_contiguous()))
    return result;
  return clone(context, tensor);
}

std::vector<Value> call_delegate(Context& context, Object& delegate, List& inputs, List& outputs,
                                 const Dims& is_static) {
  std::vector<Value> arguments = inputs.items();
  arguments.insert(arguments.end(), outputs.begin(), outputs.end());
  for (const Value& argument : arguments) hand_to_caller(context, argument);
  const auto& running = delegate.native_as<RunningDelegate>();
  std::vector<Value> results = running.execute({"forward", arguments, inputs.size()});
  LITEVM_CHECK(results.size() <= outputs.size(),
               "the backend '{}' gave {} result(s) for a call that has at most {}", running.backend,
               results.size(), outputs.size());
  std::vector<Value> written = outputs.items();
  const size_t first = written.size() - results.size();
  for (size_t i = 0; i < results.size(); ++i) {
    Value& planned = written[first + i];
    LITEVM_CHECK(fits(results[i], planned, is_static[first + i] != 0),
                 "the backend '{}' gave {} as result {}, where the program expects {}",
                 running.backend, results[i], i, planned);
    planned = taken_over(context, std::move(results[i]), planned);
  }
  return written;
}

constexpr std::array kRows{
    op<in_dim_order>("litevm::in_dim_order(Tensor(a) self, int[] dim_order) -> Tensor(a)"),
    op<own_copy>(
        "litevm::own_copy(Tensor self, ScalarType dtype, int[] dim_order, int[]? bound) -> Tensor"),
    op<new_tensor>("litevm::new_tensor(int[] sizes, ScalarType dtype, int[] dim_order) -> Tensor"),
    op<part_of>("litevm::part_of(Tensor(a) self, int first, int[] sizes) -> Tensor(a)"),
    op<store>("litevm::store(Tensor(a!) self, Tensor source) -> ()"),
    op<store_row>("litevm::store_row(Tensor(a!) rows, Tensor row, int index) -> ()"),
    op<all_true>("litevm::all_true(Tensor self) -> bool"),
    op<leftover>("litevm::leftover(Tensor? earlier, int[] sizes, ScalarType dtype, "
                 "int[] dim_order) -> Tensor"),
    op<call_delegate>("litevm::call_delegate(__torch__.Delegate delegate, Any[] inputs, Any[](a!) "
                      "outputs, int[] is_static) -> Any[]")
        .with(Trait::Impure)
        .with(Trait::MayReturnInput),
};

}  // namespace

const Registry& intrinsics() {
  static constexpr OpTable kTable{kRows};
  static constexpr std::array kTables{&kTable};
  static const Registry registry(kTables);
  return registry;
}

}  // namespace litevm::pte
