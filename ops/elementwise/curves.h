// Epilogue hooks for the activation functions that a convolution or a linear layer can absorb.
#pragma once

#include "core/epilogue.h"
#include "ops/elementwise/rows.h"

namespace litevm::elementwise {

template <Curve::Kind Kind>
std::optional<Epilogue> as_curve(Context&, KnownArguments) {
  return Epilogue{.curve = {Kind}};
}

// As `unary`.
template <Literal Name, const Kernel& K, Curve::Kind Kind>
inline constexpr std::array<OpRow, 1> unary_curve{unary<Name, K>.front().epilogue(as_curve<Kind>)};

}  // namespace litevm::elementwise
