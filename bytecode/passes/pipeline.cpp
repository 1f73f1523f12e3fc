#include "bytecode/passes/pipeline.h"

#include "bytecode/flow_graph.h"
#include "bytecode/passes/coalesce.h"
#include "bytecode/passes/dead_code.h"
#include "bytecode/passes/fold.h"
#include "bytecode/passes/fuse.h"
#include "bytecode/passes/release.h"
#include "bytecode/passes/shortcuts.h"
#include "bytecode/verifier.h"
#include "core/budget.h"

namespace litevm {
namespace {

// A round can remove a branch that wrote a weight, which the next round may then fold.
constexpr int kFoldingRounds = 2;

void fold_all(Evaluator& evaluator, Unit& unit, const FrozenAttributes& frozen,
              const Mutations* mutations) {
  for (const uint32_t index : frozen.live_functions()) {
    Budget::check_time();
    fold_constants(evaluator, unit, index, frozen, mutations);
    remove_dead_code(unit.functions[index]);
  }
}

}  // namespace

void fold_branches(Context& context, Unit& unit) {
  Evaluator evaluator(context, unit);
  fold_all(evaluator, unit, FrozenAttributes(unit), nullptr);
}

MutableState optimize(Context& context, Unit& unit, const Overlay* overlay) {
  fold_branches(context, unit);
  // Afresh, since a SetAttr in a dead branch no longer counts.
  const FrozenAttributes frozen(unit);
  Evaluator evaluator(context, unit);
  for (int round = 0; round < kFoldingRounds; ++round) {
    const Mutations mutations = find_mutations(unit, frozen);
    fold_all(evaluator, unit, frozen, &mutations);
  }
  remove_unused_constants(unit);

  MutableState state = find_mutations(unit, frozen).state;
  PreparedIndices indices;
  ShortcutIndices shortcuts;
  for (const uint32_t index : frozen.live_functions()) {
    Budget::check_time();
    Function fused = unit.functions[index];
    fuse_operators(evaluator, unit, fused, state, indices, overlay);
    // Each fusion adds a branch, which must not take a function that loads past the limit on them.
    if (is_within_flow_limit(fused)) unit.functions[index] = std::move(fused);
    add_shortcuts(context, unit, unit.functions[index], state, shortcuts);
    release_dead_values(unit, unit.functions[index], LastUse::HandOver);
    coalesce_registers(unit, unit.functions[index]);
  }
  verify(unit);
  return state;
}

MutableState leave_unoptimized(Unit& unit) {
  for (Function& function : unit.functions)
    release_dead_values(unit, function, LastUse::ReleaseAfter);
  verify(unit);
  return MutableState::everything();
}

}  // namespace litevm
