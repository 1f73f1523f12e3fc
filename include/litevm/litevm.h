// litevm's C++ API. An app includes this header and links litevm::litevm.
//
//   litevm::Module model = litevm::load("model.ptl");
//   litevm::Tensor image = litevm::Tensor::from_memory(pixels, {1, 3, 224, 224});
//   litevm::Tensor scores = model.forward({image}).as_tensor();
//
// What is in litevm::detail, and any member that names it, is not part of the API.
#pragma once

#include <litevm/backend.h>
#include <litevm/builtin.h>
#include <litevm/cancellation.h>
#include <litevm/custom_operator.h>
#include <litevm/delegate.h>
#include <litevm/engine.h>
#include <litevm/error.h>
#include <litevm/escaping.h>
#include <litevm/executorch.h>
#include <litevm/inspect.h>
#include <litevm/kernel_library.h>
#include <litevm/limits.h>
#include <litevm/log.h>
#include <litevm/module.h>
#include <litevm/profile.h>
#include <litevm/program.h>
#include <litevm/quantized.h>
#include <litevm/save.h>
#include <litevm/selection.h>
#include <litevm/system.h>
#include <litevm/tensor.h>
#include <litevm/tuning.h>
#include <litevm/type.h>
#include <litevm/value.h>
