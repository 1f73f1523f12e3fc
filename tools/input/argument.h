// One word of the command line as a value of the type that a method declares.
#pragma once

#include <litevm/value.h>

#include <string>

#include "tools/input/tensor_reader.h"

namespace litevm::tools {

// The word is JSON if that fits the type. Otherwise it is a tensor's name or bare text.
Value read_argument(const std::string& word, const Type& type, TensorReader& tensors);

}  // namespace litevm::tools
