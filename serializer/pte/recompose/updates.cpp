#include "serializer/pte/recompose/updates.h"

#include <algorithm>

#include "bytecode/flow_graph.h"
#include "bytecode/passes/rewrite.h"
#include "serializer/pte/recompose/rewriter.h"
#include "serializer/pte/recompose/undo.h"
#include "serializer/pte/recompose/writes.h"

namespace litevm::pte {
namespace {

constexpr uint32_t kNowhere = UINT32_MAX;
constexpr std::string_view kIndexPut = "aten::index_put";
constexpr std::string_view kSliceScatter = "aten::slice_scatter";

bool is_write_back(const Unit& unit, const Instruction& call) {
  const Operator* const callee = unit.callee(call);
  if (callee == nullptr || callee->form() == Operator::Form::Custom || call.inputs.size() < 2)
    return false;
  return is_any_of(unit.operators[call.index].name, {"aten::copy_", "litevm::store"}) &&
         call.inputs[0].is_register() && call.inputs[1].is_register();
}

bool has_in_place_form(const Registry& registry, std::string_view name) {
  if (name == kIndexPut) return has_builtin(registry, "aten::index_put_");
  return name == kSliceScatter && has_builtin(registry, "aten::slice.Tensor");
}

// For an update and its write-back, the position of the update. Nowhere for any other instruction.
std::vector<uint32_t> find_updates(const Unit& unit, const Function& function,
                                   const Registry& registry) {
  const std::vector<Instruction>& code = function.code;
  const Writes writes(unit, function);
  const std::vector<uint32_t> definitions = count_definitions(function);
  std::vector<uint32_t> found(code.size(), kNowhere);
  // By group: the last instruction to read it, if that read it once and could update it in place.
  std::vector<uint32_t> updates(writes.group_count(), kNowhere);
  std::vector<uint32_t> last_reads(writes.group_count(), kNowhere);
  for (uint32_t i = 0; i < code.size(); ++i) {
    const Instruction& call = code[i];
    if (is_write_back(unit, call)) {
      const Register buffer = call.inputs[0].index();
      const Register changed = call.inputs[1].index();
      const uint32_t update = updates[writes.group(buffer)];
      // From the update on the two will be one tensor, so nothing else may write either.
      if (update != kNowhere && code[update].inputs[0].is(buffer) &&
          code[update].outputs[0] == changed && definitions[buffer] == 1 &&
          definitions[changed] == 1 && writes.block(update) == writes.block(i) &&
          writes.written_until(buffer) == i + 1 && writes.written_until(changed) == 0) {
        found[update] = found[i] = update;
      }
    }
    const bool may_update = has_in_place_form(registry, plain_name(unit, call));
    writes.for_each_read(i, [&](Register read) {
      const uint32_t group = writes.group(read);
      updates[group] = may_update && last_reads[group] != i ? i : kNowhere;
      last_reads[group] = i;
    });
  }
  return found;
}

}  // namespace

void update_buffers_in_place(Unit& unit, Function& function, const Registry& registry) {
  const std::vector<uint32_t> updates = find_updates(unit, function, registry);
  const auto count = std::ssize(updates) - std::count(updates.begin(), updates.end(), kNowhere);
  if (function.register_count + 2 * static_cast<uint64_t>(count) > kMaxRegisters) return;
  std::vector<Operand> records(updates.size());
  rewrite(function, [&](uint32_t i, Instruction& old, std::vector<Instruction>& code) {
    if (updates[i] == kNowhere) return code.push_back(std::move(old));
    const auto emit = [&](std::string_view name, const Registry& home, Operands inputs) {
      code.push_back({.opcode = Opcode::Call,
                      .inputs = std::move(inputs),
                      .index = unit.add_operator(std::string(name), home),
                      .origin = old.origin});
    };
    const auto call = [&](std::string_view name, const Registry& home, Operands inputs) {
      emit(name, home, std::move(inputs));
      code.back().outputs = {function.register_count++};
      return Operand::in_register(code.back().outputs[0]);
    };
    const Operands& in = old.inputs;
    if (updates[i] != i) {
      emit(kKeep, undo_operators(), {records[updates[i]]});
    } else if (plain_name(unit, old) == kIndexPut) {
      records[i] = call(kSave, undo_operators(), {in[0], in[1]});
      call("aten::index_put_", registry, in);
    } else {
      const Operand slice =
          call("aten::slice.Tensor", registry, {in[0], in[2], in[3], in[4], in[5]});
      records[i] = call(kOverwrite, undo_operators(), {slice, in[1]});
    }
    for (const Register output : old.outputs)
      code.push_back({.outputs = {output}, .inputs = {in[0]}, .origin = old.origin});
  });
}

}  // namespace litevm::pte
