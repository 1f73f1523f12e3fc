#include "runtime/instance.h"

#include "core/value_walk.h"
#include "debug/profiler.h"
#include "runtime/arguments.h"
#include "runtime/delegates.h"
#include "runtime/optional_parts.h"
#include "runtime/state_copier.h"

namespace litevm {

// Waits for other threads. The same thread can come back only from inside a callback, and is
// refused.
class Instance::Turn {
 public:
  explicit Turn(Instance& instance) : lock_(instance.turn_), is_busy_(instance.is_busy_) {
    LITEVM_CHECK_AS(Argument, !is_busy_,
                    "an observer or another callback may not use the model that is calling it");
    is_busy_ = true;
  }
  ~Turn() { is_busy_ = false; }

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  bool& is_busy_;
};

Instance::Instance(const Executable& executable, const ModuleOptions& options)
    : executable_(executable),
      allocator_(Ref<Allocator>::adopt(new Allocator())),
      threads_(options.threads == 0 ? default_thread_count() : options.threads),
      generator_(options.seed ? *options.seed : std::random_device()()),
      constants_(executable.unit.constants.size()),
      interpreter_(executable.unit, constants_) {
  const Context context(resources());
  StateCopier copier(context, executable.mutable_state);
  root_ = copier.copy(executable.unit.root);
  for (size_t i = 0; i < constants_.size(); ++i)
    constants_[i] = copier.copy(executable.unit.constants[i]);
  if (LITEVM_HAS_DELEGATES && executable.has_delegates)
    delegates_ = start_delegates(root_, constants_);
}

Instance::~Instance() {
  allocator_->close();
}

Resources Instance::resources(const CallOptions& options) {
  return {.allocator = allocator_.get(),
          .threads = &threads_,
          .generator = &generator_,
          .simd = executable_.simd,
          .cancellation = options.cancellation ? &*options.cancellation : nullptr,
          .multiply_adds = profiler_ ? profiler_->tally() : nullptr,
          .log = &executable_.log};
}

Value Instance::run(const Function& method, std::vector<Value> arguments, KeywordArguments keywords,
                    const CallOptions& options) {
  const Turn turn(*this);
  std::optional<Profiler::Call> timed;
  if (LITEVM_HAS_DIAGNOSTICS && profiler_) timed.emplace(*profiler_, method.short_name());
  Context context(resources(options));
  context.check_deadline();
  arguments = bind_arguments(context, method.signature, std::move(arguments), std::move(keywords));
  if (LITEVM_HAS_PTE && executable_.check_arguments) executable_.check_arguments(method, arguments);
  // The caller can also be handed tensors through the containers that it passes in.
  std::vector<Value> containers;
  std::copy_if(arguments.begin(), arguments.end(), std::back_inserter(containers),
               [](const Value& each) { return each.kind() >= ValueKind::List; });
  arguments.insert(arguments.begin(), root_);

  const auto hand_back_containers = [&] {
    for (const Value& container : containers) hand_to_caller(context, container);
  };

  Value result;
  try {
    result = interpreter_.run(
        context, method, std::move(arguments),
        {executable_.debug.get(), observer_ ? &observer_ : nullptr, profiler_.get()});
  } catch (...) {
    hand_back_containers();
    throw;
  }
  hand_to_caller(context, result);
  hand_back_containers();
  allocator_->trim();
  return result;
}

void Instance::set_threads(size_t threads) {
  const Turn turn(*this);
  threads_.resize(threads == 0 ? default_thread_count() : threads);
}

void Instance::set_observer(Observer observer) {
  const Turn turn(*this);
  observer_.swap(observer);
}

void Instance::start_profiling(const ProfileOptions& options) {
  require_diagnostics("profile");
  const Turn turn(*this);
  LITEVM_CHECK_AS(Argument, profiler_ == nullptr, "this model is already being profiled");
  profiler_ = std::make_unique<Profiler>(options, root_, executable_.debug.get());
}

Profile Instance::stop_profiling() {
  require_diagnostics("profile");
  const Turn turn(*this);
  LITEVM_CHECK_AS(Argument, profiler_ != nullptr, "this model is not being profiled");
  const std::unique_ptr<Profiler> profiler = std::move(profiler_);
  return std::move(*profiler).finish();
}

void Instance::with_attributes(FunctionRef<void(const Value&, StateOf)> use) {
  const Turn turn(*this);
  Context context(resources());
  const auto settled = [&](const Value& value) {
    walk(value, Objects::Enter, [&](const Value& part) {
      if (part.is_tensor()) settle_layout(context, part.as_tensor());
    });
    return value;
  };
  use(settled(root_), [&](const Value& value) {
    const Object& object = value.as_object();
    const Function* get_state = executable_.unit.find_function(object.class_name, "__getstate__");
    if (get_state == nullptr) return object.saved_state.value_or(Value());
    return settled(interpreter_.run(context, *get_state, {value}, {executable_.debug.get()}));
  });
}

}  // namespace litevm
