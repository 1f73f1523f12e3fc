// Instances of the custom classes that hold a quantized layer's parameters.
#pragma once

#include "core/op_table.h"
#include "core/schema_text.h"

namespace litevm::quantized {

// An object such as a prepack operator returns. It is built from the state that a file would hold
// for it, so it can be saved again.
inline Value make_packed(Context& context, const ClassRow& row, Value state) {
  Value result = Object::make(std::string(row.name));
  result.as_object().native = row.restore(context, state);
  result.as_object().saved_state = std::move(state);
  return result;
}

// Another handle to the same elements, which the model cannot rebind. None for none.
inline Value pinned(const std::optional<Tensor>& tensor) {
  if (!tensor) return {};
  return tensor->view_with(tensor->shape(), tensor->strides(), tensor->offset());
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
