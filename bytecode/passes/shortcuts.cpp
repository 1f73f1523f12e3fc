#include "bytecode/passes/shortcuts.h"

#include "bytecode/passes/call_key.h"
#include "core/prepared_op.h"

namespace litevm {
namespace {

// A hook that throws has met arguments for which the operator itself will throw.
std::unique_ptr<Shortcut> ask(ShortcutHook hook, Context& context, KnownArguments arguments) {
  try {
    return hook(context, arguments);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

void add_shortcuts(Context& context, Unit& unit, Function& function, const MutableState& state,
                   ShortcutIndices& indices) {
  for (Instruction& call : function.code) {
    const Operator* callee = unit.callee(call);
    if (callee == nullptr || callee->row().shortcut_hook == nullptr ||
        callee->form() != Operator::Form::Plain)
      continue;
    SmallVector<const Value*, 24> known;
    for (const Operand input : call.inputs) known.push_back(state.stable_value(unit, input));
    const auto [entry, is_new] = indices.try_emplace(key_of(call, known), call.index);
    if (is_new) {
      OperatorEntry quicker = unit.operators[call.index];
      quicker.shortcut = ask(callee->row().shortcut_hook, context, known);
      if (quicker.shortcut == nullptr) continue;
      entry->second = static_cast<uint32_t>(unit.operators.size());
      unit.operators.push_back(std::move(quicker));
    }
    call.index = entry->second;
  }
}

}  // namespace litevm
