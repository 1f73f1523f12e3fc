#include <litevm/module.h>

#include "runtime/module_state.h"

namespace litevm {

Module::Module(Program program, const ModuleOptions& options)
    : state_(std::make_shared<State>(std::move(program), options)) {}

const Program& Module::program() const noexcept {
  return state_->program;
}

size_t Module::threads() const noexcept {
  return state_->instance.threads();
}

void Module::set_threads(size_t threads) {
  state_->instance.set_threads(threads);
}

Value Module::run_method(std::string_view name, std::vector<Value> arguments,
                         KeywordArguments keywords, const CallOptions& options) {
  const std::shared_ptr<State> state = state_;
  const Program& program = state->program;
  const Function* method =
      program.state_->functions[&program.method(name) - program.methods().data()];
  return state->instance.run(*method, std::move(arguments), std::move(keywords), options);
}

void Module::set_observer(Observer observer) {
  state_->instance.set_observer(std::move(observer));
}

void Module::start_profiling(const ProfileOptions& options) {
  state_->instance.start_profiling(options);
}

Profile Module::stop_profiling() {
  return state_->instance.stop_profiling();
}

Module load(const std::filesystem::path& path, const LoadOptions& load_options,
            const ModuleOptions& module_options) {
  return Module(Program::load(path, load_options), module_options);
}

}  // namespace litevm
