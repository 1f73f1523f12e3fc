// The JSON that tune() writes and choose_backend() follows. docs/backends.md gives its format.
#pragma once

#include <litevm/tuning.h>

#include <optional>

namespace litevm::backends {

struct TuningEntry {
  std::string model_name;  // Only for a reader.
  // These four are its key.
  std::string model_content;
  std::string method;
  Shapes input_shapes;
  CpuInfo cpu;
  Tuning tuning;
};

// Equal for equal bytes. It guards against accidents only: a wrong match costs nothing but speed.
std::string content_key(const Source& source);

std::optional<SimdTarget> simd_target_named(std::string_view name);

// Throws ErrorKind::Load, saying whether the file is missing, damaged or newer.
std::vector<TuningEntry> read_tuning_file(const std::filesystem::path& path);
void write_tuning_file(const std::filesystem::path& path, const std::vector<TuningEntry>& entries);

}  // namespace litevm::backends
