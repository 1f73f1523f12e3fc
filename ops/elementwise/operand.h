// One input of an element-wise kernel: a tensor or a number, borrowed for the call.
#pragma once

#include <initializer_list>

#include "core/layout.h"
#include "core/scalar.h"

namespace litevm::elementwise {

struct Operand {
  enum class Role : uint8_t {
    // Counts towards the result's dtype and strides. A number wraps around to fit that dtype.
    Input,
    // A number that counts only towards the dtype, and must fit it: a limit of `clamp`.
    Bound,
    // Does not count towards the dtype: `alpha`, which must fit it, or the mask of `where`.
    Parameter,
  };

  Operand(const Activation& input, Role role = Role::Input)
      : tensor(&input.tensor), reuse(input.reuse), role(role) {}
  Operand(const Tensor& input, Role role = Role::Input) : tensor(&input), role(role) {}
  Operand(const Scalar& input, Role role = Role::Input) : number(&input), role(role) {}

  // Exactly one of these is set.
  const Tensor* tensor = nullptr;
  const Scalar* number = nullptr;
  Activation::Reuse reuse = Activation::Reuse::No;
  Role role;
};

using Role = Operand::Role;
using Operands = std::initializer_list<Operand>;

}  // namespace litevm::elementwise
