// An ExecuTorch program (.pte), opened without loading any of its methods.
//
// Program::load reads a .pte too, and loads every method. This is for an app that wants only some
// of them, or what the file says of their inputs and outputs.
#pragma once

#include <litevm/program.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace litevm {

// How much is checked on opening. Whatever is read later is checked then, at either level.
enum class Verification : uint8_t {
  Minimal,              // The header, and that every table lies inside the file.
  InternalConsistency,  // Also every method's values and instructions.
};

struct TensorInfo {
  std::string name;  // Of a parameter or a buffer, if the file gives it.
  DType dtype = DType::Float32;
  std::vector<int64_t> sizes;      // The largest, if it is dynamic.
  std::vector<int64_t> dim_order;  // From the outermost dimension in memory to the innermost.
  uint64_t bytes = 0;              // At `sizes`.
  bool is_dynamic = false;
  bool is_memory_planned = false;  // ExecuTorch's runtime would supply its memory.
};

struct ValueInfo {
  Type type;
  std::optional<TensorInfo> tensor;
  Value exported_value;  // For a number, a bool or a string.
};

struct MethodInfo {
  std::string name;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<TensorInfo> attributes;  // The tensors that have a name.
  std::vector<std::string> backends;   // Of its delegates, sorted.
};

// Copies share the file, and may be used from any thread.
class LITEVM_API ExecutorchFile {
 public:
  // Throws ErrorKind::Load, which for another kind of file says what that is.
  explicit ExecutorchFile(const Source& source,
                          Verification verification = Verification::InternalConsistency);

  // In the file's order.
  const std::vector<std::string>& method_names() const noexcept;
  // These two throw ErrorKind::Argument for an unknown name, and ErrorKind::Load.
  MethodInfo method_info(std::string_view name) const;
  // A Program that has only these methods, and needs only what they do.
  Program load(const std::vector<std::string>& methods, const LoadOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace litevm
