// One running instance of a Program, with its own mutable attributes, threads and buffers.
#pragma once

#include <litevm/program.h>
#include <litevm/value.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace litevm {

struct ModuleOptions {
  // 0 means default_thread_count().
  size_t threads = 0;
};

using KeywordArguments = std::vector<std::pair<std::string, Value>>;

// Copies of a Module name the same instance, and calls on one instance take turns. To run in
// parallel, make several Modules from one Program: they share its weights.
class LITEVM_API Module {
 public:
  explicit Module(Program program, const ModuleOptions& options = {});

  const Program& program() const noexcept;
  size_t threads() const noexcept;

  // Arguments are checked against the method's signature; omitted ones take their defaults.
  Value run_method(std::string_view name, std::vector<Value> arguments = {},
                   KeywordArguments keywords = {});
  Value forward(std::vector<Value> arguments = {}, KeywordArguments keywords = {}) {
    return run_method("forward", std::move(arguments), std::move(keywords));
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Program::load and a Module in one step.
LITEVM_API Module load(const std::filesystem::path& path, const LoadOptions& load_options = {},
                       const ModuleOptions& module_options = {});

}  // namespace litevm
