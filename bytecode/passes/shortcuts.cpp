#include "bytecode/passes/shortcuts.h"

#include <algorithm>

#include "bytecode/passes/call_key.h"
#include "core/prepared_op.h"

namespace litevm {
namespace {

bool has_fixed_size(const Value& value) {
  return !value.is_str() && !value.is_list() && !value.is_tuple() && !value.is_dict();
}

// A file can pass one huge constant to any number of calls, and each key would spell it out.
bool is_brief(const Value& value) {
  constexpr size_t kLongestList = 256;
  if (!value.is_list()) return has_fixed_size(value);
  const std::vector<Value>& items = value.as_list().items();
  return items.size() <= kLongestList && std::all_of(items.begin(), items.end(), has_fixed_size);
}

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
    for (const Operand input : call.inputs) {
      const Value* value = state.stable_value(unit, input);
      known.push_back(value != nullptr && is_brief(*value) ? value : nullptr);
    }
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
