// Choosing what runs a model: a backend, its settings, and which of the model's files.
//
//   litevm::Choice choice = litevm::choose_backend("models", "net", {.tuning = "tuning.json"});
//   if (!choice) throw std::runtime_error(choice.reason);
//   litevm::Module model(*choice.program, {.threads = choice.threads});
//
// A selective build has all this only if its list says `diagnostics: true`.
#pragma once

#include <litevm/program.h>

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace litevm {

// "native", "reference", and then those that have been registered.
LITEVM_API std::vector<std::string> backend_names();

struct CpuInfo {
  std::string name;
  std::vector<std::string> features;  // Those that matter to kernels, as the system names them.
  size_t cores = 0;                   // As default_thread_count().

  friend bool operator==(const CpuInfo&, const CpuInfo&) = default;
};

LITEVM_API CpuInfo cpu_info();

// How much of a model a backend runs itself, leaving the rest to `native`.
struct BackendShare {
  size_t operators = 0;
  size_t of_operators = 0;  // The calls in the model's optimised code.
};

// Works even if this build lacks some of the model's operators. Throws ErrorKind::Load.
LITEVM_API BackendShare backend_share(const Source& source, const std::string& backend);

// Of each tensor in the values, in order, including those inside containers.
LITEVM_API Shapes tensor_shapes(std::span<const Value> values);

struct Wishes {
  std::string device = "cpu";
  // "auto" follows the tuning file. Any other is honoured or refused.
  std::string backend = "auto";
  // "threads" and "simd". They override whatever is suggested.
  std::map<std::string, std::string> settings;
  // A file from tune(), and the call to look for in it. Shapes are needed only if it has several.
  std::optional<std::filesystem::path> tuning;
  std::string method = "forward";
  std::optional<Shapes> input_shapes;
  // What else the model needs. Its `backend` is not read, and its `simd` counts as a setting.
  LoadOptions load;
};

enum class Refusal : uint8_t {
  None,
  NotBuiltIn,
  UnsupportedDevice,
  UnsupportedArchitecture,
  CannotRunModel,
};

struct Choice {
  explicit operator bool() const { return refusal == Refusal::None; }

  Refusal refusal = Refusal::None;
  std::string reason;  // Why this was chosen, or why nothing fits.
  // The rest is set only if something fits.
  std::string backend;
  size_t threads = 0;
  SimdTarget simd = SimdTarget::Portable;
  std::string file;                // The name of the model's Source.
  std::optional<Program> program;  // Loaded with that backend.
};

// Each throws ErrorKind::Argument for an unknown setting or a bad value. Nothing that is wrong with
// the tuning file is an error: the reason says why it was not followed.
LITEVM_API Choice choose_backend(const Source& model, const Wishes& wishes = {});
LITEVM_API Choice choose_backend(const std::filesystem::path& model, const Wishes& wishes = {});
// Between NAME.ptl and NAME.pte, which takes its weights from any NAME.ptd.
LITEVM_API Choice choose_backend(const std::filesystem::path& folder, const std::string& name,
                                 const Wishes& wishes);

}  // namespace litevm
