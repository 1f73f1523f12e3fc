#include "serializer/pte/recompose/order.h"

#include <algorithm>

#include "bytecode/flow_graph.h"
#include "bytecode/passes/effects.h"
#include "bytecode/passes/rewrite.h"
#include "serializer/pte/recompose/writes.h"

namespace litevm::pte {

void move_layers_to_readers(const Unit& unit, Function& function) {
  constexpr uint32_t kNowhere = UINT32_MAX;
  std::vector<Instruction>& code = function.code;
  const Writes writes(unit, function);
  const std::vector<uint32_t> definitions = count_definitions(function);
  const std::vector<uint32_t> reads = count_reads(function);

  // By register, the position of the layer or of the step after one that gives it.
  std::vector<uint32_t> chain_ends(function.register_count, kNowhere);
  std::vector<uint32_t> previous(code.size(), kNowhere);
  std::vector<bool> is_moved(code.size());
  for (uint32_t i = 0; i < code.size(); ++i) {
    const Instruction& call = code[i];
    if (plain_name(unit, call).empty() || call.outputs.size() != 1) continue;
    const OpRow& row = unit.callee(call)->row();
    bool can_move = writes.is_final(i) && CallEffects(unit, call).is_pure();
    for (const Operand input : call.inputs) {
      if (input.is_constant()) continue;
      can_move = can_move && definitions[input.index()] == 1;
      const uint32_t end = chain_ends[input.index()];
      if (row.epilogue_hook != nullptr && end != kNowhere &&
          writes.stretch(end) == writes.stretch(i))
        previous[i] = previous[i] == kNowhere ? end : std::max(previous[i], end);
    }
    if (previous[i] != kNowhere) is_moved[previous[i]] = true;
    const Register result = call.outputs[0];
    if (can_move && definitions[result] == 1 && reads[result] == 1 &&
        (row.prepare_hook != nullptr || previous[i] != kNowhere))
      chain_ends[result] = i;
  }

  rewrite(function, [&](uint32_t i, Instruction&, std::vector<Instruction>& ordered) {
    if (is_moved[i]) return;
    const auto first = std::ssize(ordered);
    for (uint32_t step = i; step != kNowhere; step = previous[step])
      ordered.push_back(std::move(code[step]));
    std::reverse(ordered.begin() + first, ordered.end());
  });
}

}  // namespace litevm::pte
