// Values as TorchScript's str() and format() show them, which is not quite as Python does.
#pragma once

#include <litevm/value.h>

#include <string>

#include "core/context.h"

namespace litevm::builtins {

void append_printed(const Context& context, std::string& out, const Value& value);

// The part of that which lays out a tensor's elements in rows, above its type and shape.
void append_tensor(const Context& context, std::string& out, const Tensor& tensor);

}  // namespace litevm::builtins
