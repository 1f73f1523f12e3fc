// A loaded model: verified code and weights that never change, and so can be shared by threads.
#pragma once

#include <litevm/cancellation.h>
#include <litevm/custom_operator.h>
#include <litevm/kernel_library.h>
#include <litevm/limits.h>
#include <litevm/log.h>
#include <litevm/selection.h>
#include <litevm/system.h>
#include <litevm/type.h>
#include <litevm/value.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace litevm {

// A model's bytes. Copies of a Source share them.
class LITEVM_API Source {
 public:
  // Maps the file, so weights are read only when used. Replace a file that is in use by renaming
  // a new one over it, never by writing into it.
  static Source file(const std::filesystem::path& path);
  // Part of an open file, such as an Android asset. It is mapped if `offset` is a multiple of 8,
  // and otherwise read. The descriptor's position is ignored, and it may be closed at once.
  static Source descriptor(int descriptor, uint64_t offset, uint64_t length,
                           std::string name = "the descriptor");
  // Copies the bytes, so the caller may free them at once. `name` is what errors call the model.
  static Source memory(std::span<const std::byte> bytes, std::string name = "the buffer");

  const std::string& name() const noexcept;
  std::span<const std::byte> bytes() const noexcept;

 private:
  friend struct SourceMemory;
  struct State;
  explicit Source(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<State> state_;
};

struct LoadOptions {
  // Passes change speed and rounding, nothing else. Turn them off to rule them out.
  bool optimize = true;
  // Unset means the fastest that this CPU supports.
  std::optional<SimdTarget> simd;
  // The app's own operators, for a model that names them.
  std::vector<CustomOperator> operators;
  // Without one, print() writes to standard output and warnings are dropped.
  LogCallback log;
  // Loads as a selective build made for this would.
  std::optional<Selection> selection;
  // The .ptd files that hold weights of a .pte. The program does not name them.
  std::vector<Source> external_data;
  // One of backend_names(). "reference" runs no passes, and portable kernels unless `simd` is set.
  std::string backend = "native";
  // For the custom operators that are not in `operators`. The first to export a name runs it.
  std::vector<KernelLibrary> kernels;
  // For loading, and for every Module of the Program.
  Limits limits;
  // Stops the loading, and nothing after it.
  std::optional<Cancellation> cancellation;
  // Reads every record of a zip, to notice changed weights. The other formats have no checksums.
  bool check_crc = false;
};

struct Parameter {
  std::string name;
  Type type;
  std::optional<Value> default_value;
};

struct LITEVM_API MethodSignature {
  std::string name;
  std::vector<Parameter> parameters;  // Without `self`.
  Type result;

  // "forward(x: Tensor, scale: float = 2.5) -> Tensor"
  std::string str() const;
};

class LITEVM_API Program {
 public:
  // Reads a .ptl or a .pte, whatever its name. Throws ErrorKind::Load.
  static Program load(const Source& source, const LoadOptions& options = {});
  static Program load(const std::filesystem::path& path, const LoadOptions& options = {});

  const std::vector<MethodSignature>& methods() const noexcept;
  // Null if there is no such method.
  const MethodSignature* find_method(std::string_view name) const noexcept;
  // As find_method, but throws ErrorKind::Argument, naming the methods that there are.
  const MethodSignature& method(std::string_view name) const;

  // The operators that the file names, as "name.overload", sorted.
  const std::vector<std::string>& operator_names() const noexcept;
  // What the exporter was given as `_extra_files`. Nothing if there is no file of that name.
  std::vector<std::string> extra_file_names() const;
  std::optional<std::string> extra_file(const std::string& name) const;
  SimdTarget simd_target() const noexcept;
  const std::string& backend() const noexcept;
  const Source& source() const noexcept;

 private:
  friend class ExecutorchFile;
  friend class Module;
  struct State;
  explicit Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace litevm
