// Reading the arguments that a hook is given at load.
#pragma once

#include "core/op_table.h"

namespace litevm::nn {

// Argument `index`, which must be known, as an operator would receive it.
template <class T>
T known(Context& context, KnownArguments arguments, size_t index) {
  return detail::Boxing<T>::unbox(context, *arguments[index]);
}

// What `body` gives, or an empty result if it throws. A hook does not report bad arguments: the
// operator itself will, if it is ever reached.
template <class Body>
auto unless_invalid(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Limit) throw;
    return {};
  }
}

}  // namespace litevm::nn
