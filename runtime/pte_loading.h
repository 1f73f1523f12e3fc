// Loading and inspecting an ExecuTorch program. The caller is inside while_loading().
#pragma once

#include <litevm/inspect.h>

#include "runtime/program_state.h"
#include "serializer/pte/program_file.h"

namespace litevm {

void load_pte(LoadedModel& model, const std::shared_ptr<const pte::ProgramFile>& file,
              std::span<const std::string> methods, const LoadOptions& options);

// The code of every method, verified, with zeros for external data. It fills in the parts of `info`
// that the code does not show.
struct InspectedCode {
  Unit unit;
  std::shared_ptr<const DebugInfo> debug;
};
enum class Recomposed : bool { No, Yes };
InspectedCode inspect_pte(const Source& source, Recomposed recomposed, ModelInfo& info);

}  // namespace litevm
