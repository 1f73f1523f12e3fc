// Turns a call of one of ExecuTorch's kernels into a call of one of our operators.
//
// A kernel writes to `out` tensors that the memory plan has placed. Wherever the operator has a
// functional form, that is called instead, since the passes can fold and fuse only those.
#pragma once

#include "serializer/pte/emitter.h"
#include "serializer/pte/plan.h"

namespace litevm::pte {

struct KernelCall {
  struct Input {
    enum class Role : uint8_t {
      Read,
      ReadDense,  // The operator looks at its strides and offset.
      Updated,    // In place.
      Rows,       // The results of a loop, which this call adds to.
      Out,        // It is made for this call to fill.
      Unknown,    // Of an operator that this build lacks. It may be scratch memory.
      Literal,
    };

    Role role = Role::Read;
    ValueIndex value = 0;
    Value literal{};
    Type type{};  // As the schema declares it.
  };

  std::string callee;
  std::vector<Input> inputs;
  size_t result_count = 0;
  // The value that each result becomes. Empty if they are dropped.
  std::vector<ValueIndex> results;
  bool is_in_place = false;  // Its results are among its inputs.
};

KernelCall resolve_kernel(Emitter& code, const Plan& plan, const StoredInstruction& instruction);

}  // namespace litevm::pte
