// Backends, their choice, and kernel libraries.
#pragma once

#include <nanobind/nanobind.h>

namespace litevm::python {

void bind_backends(nanobind::module_& native);

}  // namespace litevm::python
