// Writing a .ptl that PyTorch can load. See also Module::save.
#pragma once

#include <litevm/program.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace litevm {

enum class FileFormat : uint8_t { Zip, Flatbuffer };

struct SaveOptions {
  // Unset means the format that the model was loaded from.
  std::optional<FileFormat> format;
  // Leaves out the debug records and the source text.
  bool strip_debug = false;
  // Added to the model's own extra files, replacing any of the same name.
  std::map<std::string, std::string> extra_files;
};

// Rewrites a model without running any of it, so even one whose operators this build lacks. The
// target is replaced whole or not at all, and may be the source's own file.
LITEVM_API void convert(const Source& source, const std::filesystem::path& target,
                        const SaveOptions& options = {});

}  // namespace litevm
