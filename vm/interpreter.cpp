#include "vm/interpreter.h"

#include <bit>
#include <new>
#include <stdexcept>

#include "bytecode/structural.h"
#include "core/budget.h"
#include "core/nested.h"
#include "core/prepared_op.h"
#include "debug/failure.h"
#include "debug/profiler.h"
#include "selected_parts.h"
#include "vm/handlers.h"

namespace litevm {
namespace {

// Carries an observer's exception past the handlers that would take it for the model's.
struct ObserverFailure {
  std::exception_ptr thrown;
};

std::vector<Value> copy_inputs(const Step& step) {
  std::vector<Value> inputs;
  for (const Value* input : arguments_of(step).pointers()) inputs.push_back(*input);
  return inputs;
}

// An input that is a last use is a register, which the instruction may empty.
Value& expiring_input(const Step& step, size_t index) {
  return *const_cast<Value*>(step.inputs[index]);
}

Value take_input(const Step& step, size_t index) {
  if (step.instruction->inputs[index].is_last_use()) return std::move(expiring_input(step, index));
  return *step.inputs[index];
}

void release_last_uses(const Step& step) {
  const Operands& inputs = step.instruction->inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_last_use()) expiring_input(step, i).reset();
  }
}

// The step that a prepared operator stands for is the first one behind it.
const Step& original_of(const Step& step) {
  const Step* original = &step;
  while (original->instruction->opcode == Opcode::TryPrepared ||
         original->instruction->opcode == Opcode::Release)
    ++original;
  return *original;
}

// The result waits until the operator has succeeded, so an error can still quote its inputs.
[[gnu::noinline]] void call_directly(Context& context, const Step& step) {
  Value result;
  step.callee->invoke(context, *step.arguments, &result);
  for (uint32_t rest = step.expiring; rest != 0; rest &= rest - 1)
    expiring_input(step, std::countr_zero(rest)).reset();
  step.out->reset();
  std::construct_at(step.out, std::move(result));
}

bool start_trip(const Step& loop) {
  const int64_t trip = loop.inputs[0]->as_int();
  if (trip >= loop.inputs[1]->as_int() || !loop.inputs[2]->as_bool()) return false;
  *loop.out = trip + 1;
  return true;
}

void get_attribute(const Step& step) {
  const Object& object = step.inputs[0]->as_object();
  const uint32_t slot = step.instruction->index;
  LITEVM_CHECK(slot < object.slots.size(), "an object of class {} has no attribute number {}",
               object.class_name, slot);
  Value value = object.slots[slot];
  release_last_uses(step);
  *step.out = std::move(value);
}

void set_attribute(const Step& step) {
  Object& object = step.inputs[0]->as_object();
  const uint32_t slot = step.instruction->index;
  LITEVM_CHECK(object.native == nullptr, "an object of class {} cannot be changed",
               object.class_name);
  if (slot >= object.slots.size()) {
    Budget::charge(kBytesOfHeader + (slot + 1 - object.slots.size()) * sizeof(Value));
    object.slots.resize(slot + 1);
  }
  object.slots[slot] = *step.inputs[1];
  release_last_uses(step);
}

[[noreturn]] void raise(const Step& step) {
  const Value& raised_class = *step.inputs[1];
  throw Error(ErrorKind::Script, step.inputs[0]->as_str(),
              {.raised_class = raised_class.is_none() ? "" : raised_class.as_str()});
}

[[noreturn]] void fail_missing_operator() {
  fail(ErrorKind::Operator, "this operator is not in this build");
}

bool is_named(const Function& function, std::string_view class_name, std::string_view method) {
  const std::string_view name = function.name;
  return name.size() == class_name.size() + 1 + method.size() && name[class_name.size()] == '.' &&
         name.starts_with(class_name) && name.ends_with(method);
}

}  // namespace

class Interpreter::Machine final : Auditor {
 public:
  Machine(const Unit& unit, std::span<const Value> constants)
      : unit_(unit), constants_(constants), routines_(unit.functions.size()) {}

  Value run(Context& context, const Function& function, std::vector<Value> arguments,
            Instruments instruments) {
    const struct Leaving {
      ~Leaving() {
        machine.forget_call();
        Budget::set_auditor(outer);
      }
      Machine& machine;
      const Auditor* outer;
    } leaving{*this, Budget::set_auditor(this)};
    call_depth_ = Budget::limits().call_depth;
    context_ = &context;
    set_instruments(instruments);
    arguments_ = std::move(arguments);
    const Step* const entry = enter(routine_of(function));
    try {
      dispatch(entry);
      return std::move(returned_);
    } catch (const ObserverFailure& failure) {
      std::rethrow_exception(failure.thrown);
    } catch (const Error& error) {
      throw located(error);
    } catch (const std::bad_alloc&) {
      throw located(Error(ErrorKind::Limit, "out of memory"));
    } catch (const std::length_error&) {
      throw located(Error(ErrorKind::Limit, "out of memory"));
    } catch (const std::exception& error) {
      throw located(Error(ErrorKind::Operator, error.what()));
    }
  }

 private:
  uint64_t audit() const override {
    std::vector<Value> roots(constants_.begin(), constants_.end());
    for (const Frame& frame : frames_) {
      roots.push_back(frame.self);
      roots.insert(roots.end(), frame.set_aside.begin(), frame.set_aside.end());
      // Each routine's registers once, from its outermost frame.
      const std::span<const Value> registers = frame.routine->registers();
      if (frame.set_aside.empty()) roots.insert(roots.end(), registers.begin(), registers.end());
    }
    return bytes_held(roots);
  }

  Profiler* active_profiler() const {
    return LITEVM_HAS_DIAGNOSTICS ? instruments_.profiler : nullptr;
  }

  struct Frame {
    Routine* routine;
    const Step* caller;  // In the frame below.
    Value self;
    std::vector<Value> set_aside;  // The registers of an unfinished call of the same routine.
  };

  void set_instruments(Instruments instruments) {
    instruments_ = instruments;
    const Watched watched{instruments.observer != nullptr || instruments.profiler != nullptr};
    if (std::exchange(watched_, watched) == watched) return;
    for (std::unique_ptr<Routine>& routine : routines_) routine.reset();
  }

  Routine& routine_of(const Function& function) {
    std::unique_ptr<Routine>& routine = routines_[&function - unit_.functions.data()];
    if (routine == nullptr)
      routine = std::make_unique<Routine>(unit_, function, constants_, watched_);
    return *routine;
  }

  void forget_call() noexcept {
    while (!frames_.empty()) leave();
    arguments_.clear();
    for (Value& result : results_) result.reset();
    modules_.reset();
  }

// Each handler ends with its own indirect jump, which predicts far better than one shared switch.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
  [[gnu::noinline]] void dispatch(const Step* entry) {
    using namespace handlers;
    static const void* const kLabels[] = {
        &&General,
        &&Call,
#define LITEVM_STEP(name, ...) &&name,
#include "vm/steps.def"
#undef LITEVM_STEP
    };
#define LITEVM_NEXT() goto* kLabels[static_cast<size_t>(at.step->kind)]
    Context& context = *context_;
    Cursor at{entry, current_, context};
    LITEVM_NEXT();

  General:
    at.step = run_in_full(*at.step);
    if (at.step == nullptr) return;
    LITEVM_NEXT();

  Call:
    current_ = at.step;
    call_directly(context, *at.step++);
    LITEVM_NEXT();

#define LITEVM_STEP(name, spelling, ...) \
  name:                                  \
  if (!__VA_ARGS__(at)) [[unlikely]]     \
    goto General;                        \
  LITEVM_NEXT();
#include "vm/steps.def"
#undef LITEVM_STEP
#undef LITEVM_NEXT
  }
#pragma GCC diagnostic pop

  // Gives the next step, or null once the outermost frame has returned.
  [[gnu::noinline]] const Step* run_in_full(const Step& given) {
    // A fused step has the operands of another instruction, and may be a copy that replaces a jump.
    const Instruction& instruction = *given.instruction;
    const Step& step = *routine_->step_of(&instruction);
    current_ = &step;
    switch (instruction.opcode) {
      case Opcode::Move: registers_[instruction.outputs[0]] = take_input(step, 0); break;
      case Opcode::Call: call_operator(step); break;
      case Opcode::GetAttr: get_attribute(step); break;
      case Opcode::SetAttr: set_attribute(step); break;
      case Opcode::Release:
        for (const Register dead : instruction.outputs) registers_[dead].reset();
        break;
      case Opcode::MakeList:
      case Opcode::MakeTuple:
      case Opcode::MakeDict:
      case Opcode::MakeObject:
      case Opcode::Unpack:
      case Opcode::GetItem:
      case Opcode::SliceTuple:
      case Opcode::IsInstance:
        run_structural(unit_, instruction, arguments_of(step), room_for_results(step).data());
        store_results(step);
        break;
      case Opcode::Jump: return jump_if(true, step);
      case Opcode::JumpUnless: return jump_if(!step.inputs[0]->as_bool(), step);
      case Opcode::Loop: return jump_if(!start_trip(step), step);
      case Opcode::TryPrepared: return jump_if(try_prepared(step), step);
      case Opcode::CallMethod: return call_method(step);
      case Opcode::Return: return return_from(step);
      case Opcode::Raise: raise(step);
      case Opcode::Unavailable: fail_missing_operator();
    }
    return &step + 1;
  }

  const Step* jump_if(bool is_taken, const Step& step) const {
    if (!is_taken) return &step + 1;
    context_->check_deadline();
    return routine_->entry() + step.instruction->target;
  }

  // Results wait here until the operation has succeeded, so an error can still quote its inputs.
  std::span<Value> room_for_results(const Step& step) {
    const size_t count = step.instruction->outputs.size();
    if (results_.size() < count) results_.resize(count);
    return {results_.data(), count};
  }

  void store_results(const Step& step) {
    release_last_uses(step);
    const Registers& outputs = step.instruction->outputs;
    for (size_t i = 0; i < outputs.size(); ++i) registers_[outputs[i]] = std::move(results_[i]);
  }

  CallSite site_of(const Step& step) const {
    return {&routine_->function(), step.instruction, frames_.back().self};
  }

  void call_operator(const Step& call) {
    const OperatorEntry& entry = unit_.operators[call.instruction->index];
    if (entry.resolved == nullptr) fail_missing_operator();
    const Arguments inputs = arguments_of(call);
    const std::span<Value> results = room_for_results(call);
    Profiler* const profiler = active_profiler();
    if (profiler != nullptr) profiler->begin(entry.name, site_of(call), inputs);
    if (entry.shortcut == nullptr || !entry.shortcut->run(*context_, inputs, results.data()))
      entry.resolved->invoke(*context_, inputs, results.data());
    if (profiler != nullptr) profiler->end(results);
    if (instruments_.observer != nullptr) notify(call, results);
    store_results(call);
  }

  void notify(const Step& call, std::span<const Value> results) {
    if (!modules_) modules_.emplace(frames_.front().self);
    const std::string path =
        module_path_at(site_of(call), copy_inputs(call), instruments_.debug, *modules_);
    std::vector<Value> shown(results.begin(), results.end());
    for (Value& result : shown) {
      if (result.is_tensor() && is_nested(result.as_tensor())) result.reset();
      hand_to_caller(*context_, result);
    }
    try {
      (*instruments_.observer)({unit_.operators[call.instruction->index].name, path, shown});
    } catch (const std::exception&) {
      throw ObserverFailure{std::current_exception()};
    }
  }

  bool try_prepared(const Step& attempt) {
    if (instruments_.observer != nullptr) return false;
    const Arguments inputs = arguments_of(attempt);
    for (const Value* input : inputs.pointers()) {
      if (!input->is_tensor() || is_nested(input->as_tensor())) return false;
    }
    const PreparedEntry& entry = unit_.prepared[attempt.instruction->index];
    Profiler* const profiler = active_profiler();
    if (profiler != nullptr) {
      const Step& original = original_of(attempt);
      profiler->begin(entry.description, site_of(original), arguments_of(original));
    }
    const Tensor* residual = inputs.size() == 2 ? &inputs[1].as_tensor() : nullptr;
    Value result = entry.prepared->run(*context_, inputs[0].as_tensor(), residual);
    if (result.is_none()) {
      if (profiler != nullptr) profiler->cancel();
      return false;
    }
    if (profiler != nullptr) profiler->end({&result, 1});
    *attempt.out = std::move(result);
    return true;
  }

  const Step* call_method(const Step& call) {
    const std::string& name = call.inputs[0]->as_str();
    const Object& self = call.inputs[1]->as_object();
    const size_t count = call.instruction->inputs.size();
    if (self.native != nullptr && count == 2) {
      if (std::optional<Value> result = self.native->call_method(*context_, name)) {
        release_last_uses(call);
        *call.out = std::move(*result);
        return &call + 1;
      }
    }
    Routine*& callee = routine_->last_callee;
    if (callee == nullptr || !is_named(callee->function(), self.class_name, name)) {
      const Function* function = unit_.find_function(self.class_name, name);
      LITEVM_CHECK(function != nullptr, "class {} has no method {} in this file", self.class_name,
                   name);
      callee = &routine_of(*function);
    }
    for (size_t i = 1; i < count; ++i) arguments_.push_back(take_input(call, i));
    return enter(*callee);
  }

  // Takes `arguments_`.
  const Step* enter(Routine& routine) {
    const Function& function = routine.function();
    context_->check_deadline();
    LITEVM_CHECK_AS(Limit, frames_.size() < call_depth_, "calls are nested more than {} deep",
                    call_depth_);
    LITEVM_CHECK(arguments_.size() == function.parameter_count, "{} takes {} argument(s), not {}",
                 function.name, function.parameter_count, arguments_.size());
    const std::span<Value> registers = routine.registers();
    if (routine.is_running) Budget::charge(sizeof(Frame) + registers.size_bytes());
    frames_.push_back({&routine, current_, arguments_[0],
                       std::vector<Value>(routine.is_running ? registers.size() : 0)});
    std::vector<Value>& set_aside = frames_.back().set_aside;
    std::move(registers.begin(), registers.begin() + std::ssize(set_aside), set_aside.begin());
    std::move(arguments_.begin(), arguments_.end(), registers.begin());
    arguments_.clear();
    routine.is_running = true;
    resume(routine);
    return current_ = routine.entry();
  }

  void leave() noexcept {
    Frame& frame = frames_.back();
    const std::span<Value> registers = frame.routine->registers();
    for (Value& each : registers) each.reset();
    std::move(frame.set_aside.begin(), frame.set_aside.end(), registers.begin());
    frame.routine->is_running = !frame.set_aside.empty();
    frames_.pop_back();
  }

  void resume(Routine& routine) {
    routine_ = &routine;
    registers_ = routine.registers().data();
  }

  const Step* return_from(const Step& step) {
    Value result = *step.inputs[0];
    const Step* const caller = frames_.back().caller;
    leave();
    if (frames_.empty()) {
      returned_ = std::move(result);
      return nullptr;
    }
    resume(*frames_.back().routine);
    *caller->out = std::move(result);
    return caller + 1;
  }

  Error located(const Error& error) const {
    // The debug records may be read now, though the call's time or memory has run out.
    constexpr double kLeastSecondsToLocate = 1;
    constexpr double kMostSecondsToLocate = 20;
    Limits limits = Budget::limits();
    limits.time = std::clamp(limits.time, kLeastSecondsToLocate, kMostSecondsToLocate);
    const Budget afresh(limits);
    if (instruments_.profiler != nullptr) instruments_.profiler->end({});
    const Step& failed = original_of(*current_);
    Failure failure{.inputs = copy_inputs(failed)};
    for (size_t i = 0; i < frames_.size(); ++i) {
      const Step& step = i + 1 < frames_.size() ? *frames_[i + 1].caller : failed;
      failure.calls.push_back({&frames_[i].routine->function(), step.instruction, frames_[i].self});
    }
    try {
      return locate(error, unit_, instruments_.debug, failure);
    } catch (const Error&) {
      return error;
    }
  }

  const Unit& unit_;
  std::span<const Value> constants_;
  std::vector<std::unique_ptr<Routine>> routines_;  // By function. Made when first called.
  Watched watched_ = Watched::No;

  // The rest is the state of one call.
  Context* context_ = nullptr;
  uint64_t call_depth_ = 0;
  Instruments instruments_;
  std::optional<ModulePaths> modules_;  // Made for the first operator that is observed.
  std::vector<Frame> frames_;
  Routine* routine_ = nullptr;  // The top frame's.
  Value* registers_ = nullptr;
  const Step* current_ = nullptr;  // Brought up to date before anything that can throw.
  std::vector<Value> arguments_;
  std::vector<Value> results_;
  Value returned_;
};

Interpreter::Interpreter(const Unit& unit, std::span<const Value> constants)
    : machine_(std::make_unique<Machine>(unit, constants)) {}

Interpreter::~Interpreter() = default;

Value Interpreter::run(Context& context, const Function& function, std::vector<Value> arguments,
                       Instruments instruments) {
  return machine_->run(context, function, std::move(arguments), instruments);
}

}  // namespace litevm
