// Instances of the custom classes that hold a quantized layer's parameters.
#pragma once

#include "core/op_table.h"
#include "core/schema_text.h"
#include "ops/quantized/quantized_tensor.h"
#include "ops/tensor/views.h"

namespace litevm::quantized {

// An object such as a prepack operator returns. It is built from the state that a file would hold
// for it, so it can be saved again.
inline Value make_packed(Context& context, const ClassRow& row, Value state) {
  Value result = Object::make(std::string(row.name));
  result.as_object().native = row.restore(context, state);
  result.as_object().saved_state = std::move(state);
  return result;
}

// A tensor or None as an item of a state, which later resizing of the tensor must not change.
inline Value pinned(const std::optional<Tensor>& tensor) {
  return tensor ? Value(alias(*tensor)) : Value();
}

template <class T>
T unbox(Context& context, const Value& value) {
  return detail::Boxing<T>::unbox(context, value);
}

// Throws unless `state` is a tuple of that size.
inline const Tuple& items_of(const Value& state, size_t size) {
  const Tuple& items = state.as_tuple();
  LITEVM_CHECK(items.size() == size, "expected a state of {} items, got {}", size, items.size());
  return items;
}

}  // namespace litevm::quantized
