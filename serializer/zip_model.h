// Reads the zip form of a .ptl.
#pragma once

#include "serializer/model_file.h"

namespace litevm {

constexpr std::string_view kDebugHandlesRecord = "mobile_debug_handles.pkl";
constexpr std::string_view kCallstackMapRecord = "callstack_debug_map.pkl";

ModelFile read_zip_model(std::shared_ptr<const ZipReader> zip, FileParts parts);

// Where the storages of bytecode.pkl are.
std::string bytecode_folder(const ZipReader& zip);

// Whether C++ implements the class, rather than TorchScript.
inline bool is_custom_class(std::string_view name) {
  return name.starts_with("__torch__.torch.classes.");
}

}  // namespace litevm
