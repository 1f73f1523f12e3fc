// One running instance of a Program, with its own mutable attributes, threads and buffers.
#pragma once

#include <litevm/cancellation.h>
#include <litevm/profile.h>
#include <litevm/program.h>
#include <litevm/save.h>
#include <litevm/value.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace litevm {

struct ModuleOptions {
  // 0 means default_thread_count().
  size_t threads = 0;
  // Random operators then draw what they would after torch.manual_seed. Unset means a new seed.
  std::optional<uint64_t> seed;
};

struct CallOptions {
  std::optional<Cancellation> cancellation;
  std::optional<double> time_limit;  // In seconds, in place of the Program's.
};

// An operator that has just run. Everything here is borrowed until the observer returns.
struct OperatorEvent {
  std::string_view operator_name;  // "aten::add.Tensor"
  // "features.0". Without debug records it is known only for operators that take a weight.
  std::string_view module_path;
  // Later operators may write to these in place, so copy the elements of any that you keep.
  std::span<const Value> outputs;
};

using Observer = std::function<void(const OperatorEvent&)>;

using KeywordArguments = std::vector<std::pair<std::string, Value>>;

// Copies of a Module name the same instance, and calls on one instance take turns. To run in
// parallel, make several Modules from one Program: they share its weights. A call keeps its
// instance alive, so the last copy may be dropped while it runs.
class LITEVM_API Module {
 public:
  explicit Module(Program program, const ModuleOptions& options = {});

  const Program& program() const noexcept;
  size_t threads() const noexcept;
  // As ModuleOptions::threads, for later calls. It takes its turn as a call does.
  void set_threads(size_t threads);

  // Arguments are checked against the method's signature; omitted ones take their defaults.
  Value run_method(std::string_view name, std::vector<Value> arguments = {},
                   KeywordArguments keywords = {}, const CallOptions& options = {});
  Value forward(std::vector<Value> arguments = {}, KeywordArguments keywords = {},
                const CallOptions& options = {}) {
    return run_method("forward", std::move(arguments), std::move(keywords), options);
  }

  // Calls `observer` after every operator of later calls, on the calling thread; an empty one stops
  // that. Fused operators run one by one meanwhile, which is slower. An exception that the observer
  // throws ends the call and reaches the caller as it is. It must not call this Module.
  void set_observer(Observer observer);

  // Times every operator of the calls in between, whether or not they succeed. Operators that were
  // fused run as one, as they always do. Starting twice, or stopping first, is an error.
  void start_profiling(const ProfileOptions& options = {});
  Profile stop_profiling();

  // Writes the program as it was loaded, with this instance's current attribute values. The file is
  // replaced whole or not at all, and may be the one that this model was loaded from.
  void save(const std::filesystem::path& path, const SaveOptions& options = {}) const;
  std::vector<std::byte> save_to_buffer(const SaveOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Program::load and a Module in one step.
LITEVM_API Module load(const std::filesystem::path& path, const LoadOptions& load_options = {},
                       const ModuleOptions& module_options = {});

}  // namespace litevm
