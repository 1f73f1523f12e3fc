// The parts of the API that a selective build leaves out unless its list asks for them.
//
// The checks are inline, so that the compiler drops whatever follows one that always throws.
#pragma once

#include "core/check.h"
#include "selected_parts.h"
#include "serializer/model_file.h"

namespace litevm {

[[noreturn]] inline void refuse_left_out(ErrorKind kind, const char* action, const char* key) {
  fail(kind, "this build cannot {}: its operator list needs `{}: true`", action, key);
}

[[gnu::always_inline]] inline void require_diagnostics(const char* action) {
  if (!LITEVM_HAS_DIAGNOSTICS) refuse_left_out(ErrorKind::Argument, action, "diagnostics");
}

[[gnu::always_inline]] inline void require_quantized_tensors() {
  if (!LITEVM_HAS_QUANTIZED)
    refuse_left_out(ErrorKind::Argument, "use quantized tensors", "quantized_tensors");
}

[[gnu::always_inline]] inline void require_saving() {
  if (!LITEVM_HAS_SAVING) refuse_left_out(ErrorKind::Save, "save models", "saving");
}

[[gnu::always_inline]] inline void require_pte() {
  if (!LITEVM_HAS_PTE) refuse_format("pte");
}

}  // namespace litevm
