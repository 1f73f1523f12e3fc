// The inside of a Module: one set of mutable attributes, with the threads and memory to run on.
#pragma once

#include <litevm/module.h>

#include <memory>
#include <mutex>

#include "core/allocator.h"
#include "core/generator.h"
#include "core/thread_pool.h"
#include "runtime/executable.h"
#include "vm/interpreter.h"

namespace litevm {

class Instance {
 public:
  // `executable` must outlive the instance.
  Instance(const Executable& executable, const ModuleOptions& options);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  Value run(const Function& method, std::vector<Value> arguments, KeywordArguments keywords = {},
            const CallOptions& options = {});

  void set_threads(size_t threads);
  void set_observer(Observer observer);
  void start_profiling(const ProfileOptions& options);
  Profile stop_profiling();

  // Lends the attributes between calls. `state_of` gives the current state of an object that has a
  // saved_state: what its __getstate__ returns, or else that saved state.
  using StateOf = FunctionRef<Value(const Value& object)>;
  void with_attributes(FunctionRef<void(const Value& root, StateOf state_of)> use);

  size_t threads() const { return threads_.size(); }
  const Allocator& allocator() const { return *allocator_; }

 private:
  class Turn;

  // With the time and cancellation of the thread's Budget.
  Resources resources();
  Value interpret(Context& context, const Function& method, std::vector<Value> arguments);

  const Executable& executable_;
  std::recursive_mutex turn_;
  bool is_busy_ = false;
  Observer observer_;
  std::unique_ptr<Profiler> profiler_;
  Ref<Allocator> allocator_;
  uint64_t bytes_charged_ = 0;  // See core/budget.h.
  ThreadPool threads_;
  Generator generator_;
  Value root_;
  std::vector<Value> constants_;
  Interpreter interpreter_;
  std::shared_ptr<void> delegates_;
};

}  // namespace litevm
