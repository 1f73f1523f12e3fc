// _native.ExecutorchFile, on which litevm.runtime rests.
#pragma once

#include <nanobind/nanobind.h>

namespace litevm::python {

void bind_executorch(nanobind::module_& native);

}  // namespace litevm::python
