#include "vm/interpreter.h"

#include <new>
#include <stdexcept>

#include "bytecode/structural.h"
#include "core/nested.h"
#include "core/prepared_op.h"
#include "debug/failure.h"

namespace litevm {
namespace {

// Carries an observer's exception past the handlers that would take it for the model's.
struct ObserverFailure {
  std::exception_ptr thrown;
};

class Interpreter {
 public:
  Interpreter(Context& context, const Unit& unit, std::span<const Value> constants,
              Instruments instruments)
      : context_(context), unit_(unit), constants_(constants.data()), instruments_(instruments) {}

  Value run(const Function& function, std::vector<Value> arguments) {
    enter(function, std::move(arguments));
    try {
      return run_frames();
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
  struct Frame {
    const Function* function;
    const Instruction* at;  // Being run, or waiting for the frame above to return.
    Value self;
    std::vector<Value> registers;
  };

  Value run_frames() {
    for (;;) {
      const Instruction& instruction = *frame_->at;
      switch (instruction.opcode) {
        case Opcode::Move: output(instruction) = take(instruction.inputs[0]); break;
        case Opcode::Call: call_operator(instruction); break;
        case Opcode::GetAttr: get_attribute(instruction); break;
        case Opcode::SetAttr: set_attribute(instruction); break;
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
          apply(instruction, [&](Arguments inputs, Value* results) {
            run_structural(unit_, instruction, inputs, results);
          });
          break;
        case Opcode::Jump: jump_if(true); continue;
        case Opcode::JumpUnless: jump_if(!input(instruction, 0).as_bool()); continue;
        case Opcode::Loop: jump_if(!start_trip(instruction)); continue;
        case Opcode::TryPrepared: jump_if(try_prepared(instruction)); continue;
        case Opcode::CallMethod: call_method(instruction); continue;
        case Opcode::Return: {
          Value result = input(instruction, 0);
          if (frames_.size() == 1) return result;
          frames_.pop_back();
          resume_top_frame();
          output(*frame_->at) = std::move(result);
          break;
        }
        case Opcode::Raise: raise(instruction);
        case Opcode::Unavailable: fail_missing_operator();
      }
      ++frame_->at;
    }
  }

  const Value& read(Operand operand) const {
    return operand.is_constant() ? constants_[operand.index()] : registers_[operand.index()];
  }
  const Value& input(const Instruction& instruction, size_t index) const {
    return read(instruction.inputs[index]);
  }
  Value take(Operand operand) const {
    return operand.is_last_use() ? std::move(registers_[operand.index()]) : Value(read(operand));
  }
  Value& output(const Instruction& instruction) const { return registers_[instruction.outputs[0]]; }

  void release_last_uses(const Instruction& instruction) const {
    for (const Operand operand : instruction.inputs) {
      if (operand.is_last_use()) registers_[operand.index()].reset();
    }
  }

  void jump_if(bool is_taken) {
    if (!is_taken) {
      ++frame_->at;
      return;
    }
    context_.check_deadline();
    frame_->at = &frame_->function->code[frame_->at->target];
  }

  // Results wait in `results_` until the operation has succeeded, so an error can still quote its
  // inputs.
  template <class Operation>
  void apply(const Instruction& instruction, Operation operation) {
    const size_t count = instruction.inputs.size();
    if (pointers_.size() < count) pointers_.resize(count);
    if (results_.size() < instruction.outputs.size()) results_.resize(instruction.outputs.size());
    uint32_t expiring = 0;
    for (size_t i = 0; i < count; ++i) {
      pointers_[i] = &input(instruction, i);
      if (instruction.inputs[i].is_last_use() && i < 32) expiring |= 1U << i;
    }
    operation(Arguments({pointers_.data(), count}, expiring), results_.data());
    release_last_uses(instruction);
    for (size_t i = 0; i < instruction.outputs.size(); ++i) {
      registers_[instruction.outputs[i]] = std::move(results_[i]);
    }
  }

  void call_operator(const Instruction& call) {
    const Operator* callee = unit_.operators[call.index].resolved.get();
    if (callee == nullptr) fail_missing_operator();
    apply(call, [&](Arguments inputs, Value* results) {
      const Shortcut* shortcut = unit_.operators[call.index].shortcut.get();
      if (shortcut == nullptr || !shortcut->run(context_, inputs, results))
        callee->invoke(context_, inputs, results);
      if (instruments_.observer != nullptr) [[unlikely]]
        notify(call, {results, call.outputs.size()});
    });
  }

  void notify(const Instruction& call, std::span<const Value> results) {
    if (!modules_) modules_.emplace(frames_.front().self);
    const std::string path = module_path_at({frame_->function, &call, frame_->self},
                                            inputs_of(call), instruments_.debug, *modules_);
    std::vector<Value> shown(results.begin(), results.end());
    for (Value& result : shown) {
      if (result.is_tensor() && is_nested(result.as_tensor())) result.reset();
      hand_to_caller(context_, result);
    }
    try {
      (*instruments_.observer)({unit_.operators[call.index].name, path, shown});
    } catch (const std::exception&) {
      throw ObserverFailure{std::current_exception()};
    }
  }

  bool try_prepared(const Instruction& attempt) {
    if (instruments_.observer != nullptr) return false;
    for (const Operand operand : attempt.inputs) {
      if (!read(operand).is_tensor() || is_nested(read(operand).as_tensor())) return false;
    }
    const Tensor* residual = attempt.inputs.size() == 2 ? &input(attempt, 1).as_tensor() : nullptr;
    Tensor result = unit_.prepared[attempt.index].prepared->run(
        context_, input(attempt, 0).as_tensor(), residual);
    if (!result.defined()) return false;
    output(attempt) = std::move(result);
    return true;
  }

  bool start_trip(const Instruction& loop) const {
    const int64_t trip = input(loop, 0).as_int();
    if (trip >= input(loop, 1).as_int() || !input(loop, 2).as_bool()) return false;
    output(loop) = trip + 1;
    return true;
  }

  void get_attribute(const Instruction& instruction) const {
    const Object& object = input(instruction, 0).as_object();
    LITEVM_CHECK(instruction.index < object.slots.size(),
                 "an object of class {} has no attribute number {}", object.class_name,
                 instruction.index);
    Value value = object.slots[instruction.index];
    release_last_uses(instruction);
    output(instruction) = std::move(value);
  }

  void set_attribute(const Instruction& instruction) const {
    Object& object = input(instruction, 0).as_object();
    LITEVM_CHECK(object.native == nullptr, "an object of class {} cannot be changed",
                 object.class_name);
    if (instruction.index >= object.slots.size()) object.slots.resize(instruction.index + 1);
    object.slots[instruction.index] = input(instruction, 1);
    release_last_uses(instruction);
  }

  void call_method(const Instruction& call) {
    const std::string& name = input(call, 0).as_str();
    const Object& self = input(call, 1).as_object();
    const std::string& class_name = self.class_name;
    if (self.native != nullptr && call.inputs.size() == 2) {
      if (std::optional<Value> result = self.native->call_method(context_, name)) {
        release_last_uses(call);
        output(call) = std::move(*result);
        ++frame_->at;
        return;
      }
    }
    const Function* callee = unit_.find_function(class_name, name);
    LITEVM_CHECK(callee != nullptr, "class {} has no method {} in this file", class_name, name);
    std::vector<Value> arguments;
    for (size_t i = 1; i < call.inputs.size(); ++i) arguments.push_back(take(call.inputs[i]));
    enter(*callee, std::move(arguments));
  }

  void enter(const Function& function, std::vector<Value> arguments) {
    context_.check_deadline();
    LITEVM_CHECK_AS(Limit, frames_.size() < kMaxCallDepth, "calls are nested more than {} deep",
                    kMaxCallDepth);
    LITEVM_CHECK(arguments.size() == function.parameter_count, "{} takes {} argument(s), not {}",
                 function.name, function.parameter_count, arguments.size());
    arguments.resize(function.register_count);
    frames_.push_back({&function, function.code.data(), arguments[0], std::move(arguments)});
    resume_top_frame();
  }

  void resume_top_frame() {
    frame_ = &frames_.back();
    registers_ = frame_->registers.data();
  }

  [[noreturn]] void raise(const Instruction& instruction) const {
    const Value& raised_class = input(instruction, 1);
    throw Error(ErrorKind::Script, input(instruction, 0).as_str(),
                {.raised_class = raised_class.is_none() ? "" : raised_class.as_str()});
  }

  [[noreturn]] static void fail_missing_operator() {
    fail(ErrorKind::Operator, "this operator is not in this build");
  }

  std::vector<Value> inputs_of(const Instruction& instruction) const {
    std::vector<Value> inputs;
    for (const Operand operand : instruction.inputs) inputs.push_back(read(operand));
    return inputs;
  }

  Error located(const Error& error) const {
    Failure failure;
    for (const Frame& frame : frames_)
      failure.calls.push_back({frame.function, frame.at, frame.self});
    // The instruction that a prepared operator stands for is the first one behind it.
    const Instruction*& failed = failure.calls.back().instruction;
    while (failed->opcode == Opcode::TryPrepared || failed->opcode == Opcode::Release) ++failed;
    failure.inputs = inputs_of(*failed);
    return locate(error, unit_, instruments_.debug, failure);
  }

  Context& context_;
  const Unit& unit_;
  const Value* constants_;
  Instruments instruments_;
  std::optional<ModulePaths> modules_;  // Made for the first operator that is observed.
  std::vector<Frame> frames_;
  Frame* frame_ = nullptr;
  Value* registers_ = nullptr;
  std::vector<const Value*> pointers_;
  std::vector<Value> results_;
};

}  // namespace

Value interpret(Context& context, const Unit& unit, std::span<const Value> constants,
                const Function& function, std::vector<Value> arguments, Instruments instruments) {
  return Interpreter(context, unit, constants, instruments).run(function, std::move(arguments));
}

}  // namespace litevm
