// Hooks that make a linear layer of a product whose right-hand matrix is constant, so that the
// matrix is packed once.
#pragma once

#include "core/hooks.h"

namespace litevm::nn {

std::unique_ptr<PreparedOp> prepare_matmul(Context& context, KnownArguments arguments,
                                           const Epilogue& epilogue, Layout layout);
std::unique_ptr<PreparedOp> prepare_mm(Context& context, KnownArguments arguments,
                                       const Epilogue& epilogue, Layout layout);
std::unique_ptr<Shortcut> addmm_shortcut(Context& context, KnownArguments arguments);
// For a linear layer whose bias is not constant.
std::unique_ptr<Shortcut> linear_shortcut(Context& context, KnownArguments arguments);

}  // namespace litevm::nn
