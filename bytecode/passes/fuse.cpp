#include "bytecode/passes/fuse.h"

#include <algorithm>

#include "bytecode/flow_graph.h"
#include "bytecode/passes/call_key.h"
#include "bytecode/passes/effects.h"
#include "bytecode/passes/rewrite.h"
#include "core/prepared_op.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// Keeps the pass linear. The longest real chains, with their shape checks, are a tenth of this.
constexpr uint32_t kLongestChain = 256;

using Known = SmallVector<const Value*, 16>;

// The first and last positions at which something is mentioned.
struct Extent {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;

  void add(Extent other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
};

// A head operator and the steps after it that one PreparedOp can do.
struct Chain {
  uint32_t head = 0;
  uint32_t end = 0;  // The last step.
  Register result = 0;
  std::optional<Operand> residual;
  Epilogue epilogue;
  PreparedEntry entry;
  bool is_overlaid = false;
  std::string key;  // Equal for chains that do the same to their inputs.
};

std::optional<Epilogue> followed_by(Epilogue first, const Epilogue& second) {
  const bool is_past_residual = first.adds_residual || first.clamp;
  if (second.affine) {
    if (is_past_residual || first.curve || first.affine) return std::nullopt;
    first.affine = second.affine;
  }
  if (second.curve) {
    if (is_past_residual || first.curve) return std::nullopt;
    first.curve = second.curve;
  }
  if (second.adds_residual) {
    if (is_past_residual) return std::nullopt;
    first.adds_residual = true;
  }
  if (second.clamp) {
    if (first.clamp) return std::nullopt;
    first.clamp = second.clamp;
  }
  return first;
}

class Fuser {
 public:
  Fuser(Evaluator& evaluator, Unit& unit, Function& function, const MutableState& state,
        PreparedIndices& indices, const Overlay* overlay)
      : evaluator_(evaluator),
        unit_(unit),
        function_(function),
        code_(function.code),
        state_(state),
        indices_(indices),
        overlay_(overlay),
        definitions_(count_definitions(function)),
        reads_(function.register_count),
        jumps_to_(code_.size()) {
    for (uint32_t i = 0; i < code_.size(); ++i) {
      for (const Operand input : code_[i].inputs) {
        if (input.is_register()) reads_[input.index()].add({i, i});
      }
      if (code_[i].info().has_target()) jumps_to_[code_[i].target].add({i, i});
    }
  }

  void run() {
    std::vector<Chain> longest;
    std::vector<std::vector<Instruction>> attempts(code_.size());  // By head, shortest first.
    for (uint32_t i = 0; i < code_.size(); ++i) {
      const std::vector<Chain> chains = chains_from(i);
      if (chains.empty()) continue;
      Instruction whole = attempt(chains.back());
      // A residual that has to be broadcast is declined, and must not cost us the packed weights.
      const auto plain = std::find_if(chains.rbegin(), chains.rend(),
                                      [](const Chain& each) { return !each.residual; });
      if (plain != chains.rbegin()) attempts[i].push_back(attempt(*plain));
      attempts[i].push_back(std::move(whole));
      longest.push_back(chains.back());
      i = chains.back().end;
    }
    for (auto first = longest.begin(); first != longest.end(); ++first) {
      std::optional<Chain> run = *first;
      for (auto next = first + 1; next != longest.end() && (run = joined(*run, *next)); ++next)
        attempts[run->head].push_back(attempt(*run));
    }
    rewrite(function_, [&](uint32_t i, Instruction& instruction, std::vector<Instruction>& code) {
      // Each goes in front of the shorter ones, which run if it declines.
      for (size_t k = attempts[i].size(); k-- > 0;) code.push_back(std::move(attempts[i][k]));
      code.push_back(std::move(instruction));
    });
  }

 private:
  Instruction attempt(const Chain& chain) {
    const auto [entry, is_new] = indices_.try_emplace(chain.key, unit_.prepared.size());
    if (is_new) unit_.prepared.push_back(chain.entry);
    Instruction instruction{.opcode = Opcode::TryPrepared,
                            .outputs = {chain.result},
                            .inputs = {code_[chain.head].inputs[0]},
                            .index = entry->second,
                            .target = chain.end + 1,
                            .origin = code_[chain.head].origin};
    if (chain.residual) instruction.inputs.push_back(*chain.residual);
    return instruction;
  }

  // One chain that does both, if the second reads the first and their operators gain by it. It is
  // made of the Unit's own operators, so that weights are still packed once.
  std::optional<Chain> joined(const Chain& first, const Chain& second) const {
    if (first.residual || second.head != first.end + 1 ||
        !code_[second.head].inputs[0].is(first.result) ||
        (second.residual && is_defined_between(*second.residual, first.head, second.end)))
      return std::nullopt;
    const auto prepared = [&](const Chain& chain) -> const PreparedOp& {
      return *unit_.prepared[indices_.at(chain.key)].prepared;
    };
    Chain both{.head = first.head,
               .end = second.end,
               .result = second.result,
               .residual = second.residual,
               .entry = {first.entry.description + " + " + second.entry.description,
                         prepared(first).followed_by(prepared(second))}};
    if (both.entry.prepared == nullptr || !is_self_contained(both)) return std::nullopt;
    both.key = text("{} then {}", indices_.at(first.key), indices_.at(second.key));
    return both;
  }

  // Jumping over any other instruction could leave an older value to be read.
  bool has_one_definition(const Instruction& instruction) const {
    return std::all_of(instruction.outputs.begin(), instruction.outputs.end(),
                       [&](Register output) { return definitions_[output] == 1; });
  }

  Known known_inputs(const Instruction& instruction) {
    Known known;
    for (const Operand input : instruction.inputs)
      known.push_back(state_.stable_value(unit_, input));
    return known;
  }

  // A hook that throws has met arguments for which the operator itself will throw.
  template <class Hook>
  static auto declining_on_error(Hook hook) -> decltype(hook()) {
    try {
      return hook();
    } catch (const Error&) {
      return {};
    }
  }

  bool prepare(Chain& chain) {
    const Instruction& head = code_[chain.head];
    Known arguments = known_inputs(head);
    if (std::find(arguments.begin() + 1, arguments.end(), nullptr) != arguments.end()) return false;
    arguments[0] = nullptr;
    const OpRow& row = unit_.callee(head)->row();
    Context& context = evaluator_.context();
    chain.entry.prepared = declining_on_error([&] {
      return chain.is_overlaid ? overlay_->prepare(row.name(), context, arguments, chain.epilogue)
                               : row.prepare_hook(context, arguments, chain.epilogue, Layout::Free);
    });
    return chain.entry.prepared != nullptr;
  }

  // Every chain from `head` that can be jumped over, shortest first. It follows the path that
  // control takes when the head gives a tensor of the prepared rank, so it sees through checks of
  // that rank.
  std::vector<Chain> chains_from(uint32_t head) {
    const Operator* callee = unit_.callee(code_[head]);
    if (callee == nullptr || callee->form() != Operator::Form::Plain) return {};
    const bool has_hook = callee->row().prepare_hook != nullptr;
    const bool is_covered = overlay_ != nullptr && overlay_->covers(callee->row().name());
    if ((!has_hook && !is_covered) || !has_one_definition(code_[head])) return {};
    Chain chain{.head = head, .end = head, .result = code_[head].outputs[0]};
    chain.entry.description = callee->schema().name;
    chain.is_overlaid = is_covered;
    if (is_covered && prepare(chain)) {
      chain.entry.description.insert(0, overlay_->label());
    } else {
      chain.is_overlaid = false;
      if (!has_hook || !prepare(chain)) return {};
    }
    Known arguments = known_inputs(code_[head]);
    arguments[0] = nullptr;
    chain.key = key_of(code_[head], arguments);

    std::vector<Chain> chains{chain};
    std::map<Register, Value> scalars;
    for (uint32_t i = head + 1; i < head + kLongestChain && has_one_definition(code_[i]);) {
      if (const std::optional<uint32_t> next = step_over(i, chain, scalars)) {
        if (*next <= i) break;
        i = *next;
      } else if (extend(chain, i++)) {
        if (is_self_contained(chain)) chains.push_back(chain);
      } else {
        break;
      }
    }
    return chains;
  }

  // Where control goes after an instruction whose whole effect is known and is only on scalars.
  std::optional<uint32_t> step_over(uint32_t i, const Chain& chain,
                                    std::map<Register, Value>& scalars) {
    const Instruction& instruction = code_[i];
    if (instruction.opcode == Opcode::Jump) return instruction.target;
    const Operator* callee = unit_.callee(instruction);
    const std::optional<size_t> rank = chain.entry.prepared->result_rank();
    if (callee != nullptr && callee->row().has(Trait::ReturnsRank) && rank &&
        instruction.inputs[0].is(chain.result)) {
      scalars[instruction.outputs[0]] = *rank;
      return i + 1;
    }

    Known inputs = known_inputs(instruction);
    for (size_t k = 0; k < inputs.size(); ++k) {
      const Operand input = instruction.inputs[k];
      if (input.is_register() && scalars.contains(input.index()))
        inputs[k] = &scalars[input.index()];
      if (inputs[k] == nullptr || identity_of(*inputs[k]) != nullptr) return std::nullopt;
    }
    if (instruction.opcode == Opcode::JumpUnless && inputs[0]->is_bool()) {
      return inputs[0]->as_bool() ? i + 1 : instruction.target;
    }
    if (callee == nullptr || instruction.outputs.size() != 1 ||
        can_be_mutable(callee->schema().results[0].type)) {
      return std::nullopt;
    }
    const std::optional<std::vector<Value>> results = evaluator_.evaluate(instruction, inputs);
    if (!results) return std::nullopt;
    scalars[instruction.outputs[0]] = results->front();
    return i + 1;
  }

  bool extend(Chain& chain, uint32_t i) {
    const Instruction& step = code_[i];
    const Operator* callee = unit_.callee(step);
    if (callee == nullptr || callee->row().epilogue_hook == nullptr ||
        callee->form() == Operator::Form::Out)
      return false;
    const Known arguments = known_inputs(step);
    const auto unknowns = std::count(arguments.begin(), arguments.end(), nullptr);
    const bool adds = unknowns == 2 && arguments[1] == nullptr;
    if (arguments[0] != nullptr || (unknowns != 1 && !adds)) return false;

    const bool comes_first = step.inputs[0].is(chain.result);
    if (!comes_first && !(adds && step.inputs[1].is(chain.result))) return false;
    if (adds) {
      chain.residual = step.inputs[comes_first ? 1 : 0];
      if (is_defined_between(*chain.residual, chain.head, i)) return false;
      const bool overwrites_residual = !comes_first && callee->form() == Operator::Form::InPlace;
      if (overwrites_residual && !is_private(chain.residual.value(), chain.head, i)) return false;
    }

    const std::optional<Epilogue> own = declining_on_error(
        [&] { return callee->row().epilogue_hook(evaluator_.context(), arguments); });
    if (!own || own->adds_residual != adds) return false;
    std::optional<Epilogue> whole = followed_by(chain.epilogue, *own);
    if (!whole) return false;
    chain.epilogue = std::move(*whole);
    chain.end = i;
    chain.key += key_of(step, arguments);
    chain.result = step.outputs[0];
    chain.entry.description += " + " + callee->schema().name;
    return prepare(chain);
  }

  bool is_defined_between(Operand operand, uint32_t first, uint32_t last) const {
    return std::any_of(code_.begin() + first, code_.begin() + last, [&](const Instruction& each) {
      return std::any_of(each.outputs.begin(), each.outputs.end(),
                         [&](Register r) { return operand.is(r); });
    });
  }

  // Whether nobody could notice the residual being left as it was: it is a fresh tensor, made just
  // before the head, that only `reader` reads.
  bool is_private(Operand residual, uint32_t head, uint32_t reader) const {
    if (head == 0 || jumps_to_[head].first != UINT32_MAX) return false;
    const Instruction& maker = code_[head - 1];
    return maker.opcode == Opcode::Call && maker.outputs.size() == 1 &&
           residual.is(maker.outputs[0]) && !CallEffects(unit_, maker).shares_result(0) &&
           reads_[residual.index()].first == reader && reads_[residual.index()].last == reader;
  }

  // Whether the rest of the function needs nothing from these instructions but the result.
  bool is_self_contained(const Chain& chain) const {
    Extent mentions{chain.head, chain.end};
    for (uint32_t i = chain.head; i < chain.end; ++i) {
      mentions.add(jumps_to_[i + 1]);
      for (const Register output : code_[i].outputs) mentions.add(reads_[output]);
    }
    return mentions.first == chain.head && mentions.last == chain.end;
  }

  Evaluator& evaluator_;
  Unit& unit_;
  Function& function_;
  const std::vector<Instruction>& code_;
  const MutableState& state_;
  PreparedIndices& indices_;
  const Overlay* overlay_;
  std::vector<uint32_t> definitions_;
  std::vector<Extent> reads_;
  std::vector<Extent> jumps_to_;
};

}  // namespace

void fuse_operators(Evaluator& evaluator, Unit& unit, Function& function, const MutableState& state,
                    PreparedIndices& indices, const Overlay* overlay) {
  Fuser(evaluator, unit, function, state, indices, overlay).run();
}

}  // namespace litevm
