#include "serializer/result_counts.h"

#include <algorithm>

namespace litevm {
namespace {

using S = StackOpcode;

const StackOperator* operator_of(const StackFunction& function, StackInstruction instruction) {
  const bool is_call = instruction.opcode == S::Op || instruction.opcode == S::OpN;
  const bool is_listed = instruction.x >= 0 && instruction.x < std::ssize(function.operators);
  return is_call && is_listed ? &function.operators[instruction.x] : nullptr;
}

int64_t count_taken(const StackFunction& function, StackInstruction instruction) {
  const auto [opcode, x, n] = instruction;
  switch (opcode) {
    case S::Op: {
      const StackOperator* const callee = operator_of(function, instruction);
      return callee != nullptr ? callee->specified_arguments : 0;
    }
    case S::Load:
    case S::Move:
    case S::LoadConstant:
    case S::Uninitialized:
    case S::CreateObject: return 0;
    case S::OpN:
    case S::StoreN:
    case S::NamedTupleConstruct:
    case S::ListConstruct:
    case S::DictConstruct:
    case S::InterfaceCall: return n;
    case S::TupleConstruct:
    case S::Format: return x;
    case S::Loop: return int64_t{n} + 1;
    case S::SetAttr:
    case S::RaiseException:
    case S::TupleIndex:
    case S::DictIndex:
    case S::Is:
    case S::IsNot:
    case S::Warn: return 2;
    case S::ToList: return 3;
    default: return 1;
  }
}

}  // namespace

// The exporter leaves nothing on the stack between statements. So going backwards, an instruction
// gives results exactly when the code after it needs some, and several only for a STOREN.
std::vector<uint32_t> count_results(const StackFunction& function) {
  const std::vector<StackInstruction>& code = function.code;
  const int64_t length = std::ssize(code);
  std::vector<bool> is_jumped_to(code.size() + 1);
  for (int64_t i = 0; i < length; ++i) {
    const bool jumps = code[i].opcode == S::Jump || code[i].opcode == S::JumpIfFalse;
    if (jumps) is_jumped_to[std::clamp<int64_t>(i + code[i].x, 0, length)] = true;
  }

  std::vector<uint32_t> results(function.operators.size(), 1);
  std::vector<int64_t> needed(code.size() + 1);
  for (int64_t i = length - 1; i >= 0; --i) {
    const StackInstruction instruction = code[i];
    const int64_t after = needed[i + 1];
    if (instruction.opcode == S::Jump) {
      // A loop's body leaves its condition and the values that it carries.
      const int64_t target = std::clamp<int64_t>(i + instruction.x, 0, length);
      needed[i] = target > i ? needed[target] : int64_t{code[target].n} - 1;
      continue;
    }
    if (instruction.opcode == S::DropRegister) {
      needed[i] = after;
      continue;
    }
    const bool ends_statement = instruction.opcode == S::JumpIfFalse ||
                                instruction.opcode == S::Loop || instruction.opcode == S::Return;
    const bool is_stored_at_once =
        i + 1 < length && code[i + 1].opcode == S::StoreN && !is_jumped_to[i + 1];
    const int64_t given = ends_statement || is_stored_at_once ? after : std::min<int64_t>(after, 1);
    needed[i] = std::max<int64_t>(after - given + count_taken(function, instruction), 0);
    if (operator_of(function, instruction) != nullptr)
      results[instruction.x] = static_cast<uint32_t>(std::clamp<int64_t>(given, 0, UINT32_MAX));
  }
  return results;
}

}  // namespace litevm
