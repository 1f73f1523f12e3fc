#include "runtime/instance.h"

#include "core/budget.h"
#include "core/nesting.h"
#include "core/value_walk.h"
#include "debug/profiler.h"
#include "runtime/advice.h"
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

namespace {

size_t memory_within(const Limits& limits) {
  const Budget budget(limits);
  return Budget::memory();
}

}  // namespace

Instance::Instance(const Executable& executable, const ModuleOptions& options)
    : executable_(executable),
      allocator_(Ref<Allocator>::adopt(new Allocator(memory_within(executable.limits)))),
      threads_(options.threads == 0 ? default_thread_count() : options.threads),
      generator_(options.seed ? *options.seed : std::random_device()()),
      constants_(executable.unit.constants.size()),
      interpreter_(executable.unit, constants_) {
  const Budget budget(executable.limits, nullptr, allocator_.get(), &bytes_charged_);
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

Resources Instance::resources() {
  const Resources timing = Budget::timing();
  return {.allocator = allocator_.get(),
          .threads = &threads_,
          .generator = &generator_,
          .simd = executable_.simd,
          .deadline = timing.deadline,
          .cancellation = timing.cancellation,
          .multiply_adds = profiler_ ? profiler_->tally() : nullptr,
          .log = &executable_.log};
}

Value Instance::run(const Function& method, std::vector<Value> arguments, KeywordArguments keywords,
                    const CallOptions& options) {
  const Turn turn(*this);
  std::optional<Profiler::Call> timed;
  if (LITEVM_HAS_DIAGNOSTICS && profiler_) timed.emplace(*profiler_, method.short_name());
  Limits limits = executable_.limits;
  limits.time = options.time_limit.value_or(limits.time);
  const Budget budget(limits, options.cancellation ? &*options.cancellation : nullptr,
                      allocator_.get(), &bytes_charged_);
  Context context(resources());
  context.check_deadline();
  arguments = bind_arguments(context, method.signature, std::move(arguments), std::move(keywords));
  const InputAdvice advice(arguments);
  try {
    return interpret(context, method, std::move(arguments));
  } catch (const Error& error) {
    // It may be an observer's own, which must reach the caller as it is.
    if (observer_) throw;
    throw advice.add_to(error);
  }
}

Value Instance::interpret(Context& context, const Function& method, std::vector<Value> arguments) {
  if (LITEVM_HAS_PTE && executable_.check_arguments) executable_.check_arguments(method, arguments);
  // The caller can also be handed tensors through the containers that it passes in.
  std::vector<Value> containers;
  std::copy_if(arguments.begin(), arguments.end(), std::back_inserter(containers),
               [](const Value& each) { return each.kind() >= ValueKind::List; });
  const bool limits_nesting = executable_.limits.nesting < kMaxValueDepth;
  if (limits_nesting) check_nesting(containers);
  arguments.insert(arguments.begin(), root_);

  // Whatever time is left, or the caller could see a tensor with the optimiser's strides.
  const auto hand_back_containers = [&] {
    Context unhurried({.allocator = allocator_.get(), .simd = executable_.simd});
    for (const Value& container : containers) hand_to_caller(unhurried, container);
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
  hand_back_containers();
  hand_to_caller(context, result);
  if (limits_nesting) check_nesting({&result, 1});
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
  // Only __getstate__ is held to the limits, so that a slow disk cannot fail a save.
  Context context({.allocator = allocator_.get(), .simd = executable_.simd});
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
    const Budget budget(executable_.limits, nullptr, allocator_.get(), &bytes_charged_);
    Context limited(resources());
    return settled(interpreter_.run(limited, *get_state, {value}, {executable_.debug.get()}));
  });
}

}  // namespace litevm
