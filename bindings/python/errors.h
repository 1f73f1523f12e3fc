// Raising litevm.Error for an Error.
#pragma once

namespace litevm::python {

void register_error_translator();

}  // namespace litevm::python
