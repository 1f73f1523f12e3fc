#include "bytecode/flow_graph.h"

namespace litevm {
namespace {

constexpr uint32_t kNobody = UINT32_MAX;
// Live ranges can be made to total registers times blocks. Real models come nowhere near this.
constexpr size_t kMaxLiveEntries = size_t{1} << 25;

std::vector<BasicBlock> find_blocks(const std::vector<Instruction>& code) {
  std::vector<bool> starts(code.size() + 1);
  starts[0] = true;
  for (size_t i = 0; i < code.size(); ++i) {
    if (code[i].info().has_target()) starts[code[i].target] = true;
    if (code[i].info().flow != OpcodeInfo::Flow::Next) starts[i + 1] = true;
  }

  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> block_at(code.size());
  for (uint32_t i = 0; i < code.size(); ++i) {
    if (starts[i]) blocks.push_back({.begin = i});
    blocks.back().end = i + 1;
    block_at[i] = static_cast<uint32_t>(blocks.size() - 1);
  }
  for (uint32_t b = 0; b < blocks.size(); ++b) {
    const Instruction& last = code[blocks[b].end - 1];
    if (last.info().has_target()) blocks[block_at[last.target]].predecessors.push_back(b);
    if (last.info().falls_through() && b + 1 < blocks.size())
      blocks[b + 1].predecessors.push_back(b);
  }
  return blocks;
}

struct Mentions {
  SmallVector<uint32_t, 2> read_first;  // Blocks that read the register before writing it.
  SmallVector<uint32_t, 2> written;
};

std::vector<Mentions> find_mentions(const Function& function,
                                    const std::vector<BasicBlock>& blocks) {
  std::vector<Mentions> mentions(function.register_count);
  for (uint32_t b = 0; b < blocks.size(); ++b) {
    const auto has_this_block = [b](const auto& list) { return !list.empty() && list.back() == b; };
    for (uint32_t i = blocks[b].begin; i < blocks[b].end; ++i) {
      for (const Operand input : function.code[i].inputs) {
        if (input.is_constant()) continue;
        Mentions& of = mentions[input.index()];
        if (!has_this_block(of.written) && !has_this_block(of.read_first))
          of.read_first.push_back(b);
      }
      for (const Register output : function.code[i].outputs) {
        if (!has_this_block(mentions[output].written)) mentions[output].written.push_back(b);
      }
    }
  }
  return mentions;
}

// Walks back from each register's reads to its writes, so the cost is the length of the live
// ranges.
std::optional<std::vector<BasicBlock>> try_analyze_flow(const Function& function) {
  std::vector<BasicBlock> blocks = find_blocks(function.code);
  const std::vector<Mentions> mentions = find_mentions(function, blocks);
  std::vector<Register> writer(blocks.size(), kNobody);
  std::vector<uint32_t> pending;
  size_t entries = 0;

  for (Register r = 0; r < function.register_count; ++r) {
    const auto add = [r](std::vector<Register>& live) {
      const bool is_new = live.empty() || live.back() != r;
      if (is_new) live.push_back(r);
      return is_new;
    };
    for (const uint32_t b : mentions[r].written) writer[b] = r;
    pending.assign(mentions[r].read_first.begin(), mentions[r].read_first.end());
    while (!pending.empty()) {
      BasicBlock& block = blocks[pending.back()];
      pending.pop_back();
      if (!add(block.live_in)) continue;
      entries += block.predecessors.size();
      if (entries > kMaxLiveEntries) return std::nullopt;
      for (const uint32_t before : block.predecessors) {
        if (add(blocks[before].live_out) && writer[before] != r) pending.push_back(before);
      }
    }
  }
  return blocks;
}

}  // namespace

std::vector<BasicBlock> analyze_flow(const Function& function) {
  std::optional<std::vector<BasicBlock>> blocks = try_analyze_flow(function);
  LITEVM_CHECK_AS(Load, blocks, "{} keeps too many values alive across too many branches",
                  function.name);
  return std::move(*blocks);
}

bool is_within_flow_limit(const Function& function) {
  return try_analyze_flow(function).has_value();
}

std::vector<bool> reachable_instructions(const Function& function,
                                         FunctionRef<bool(const Instruction&)> passes) {
  std::vector<bool> reached(function.code.size());
  std::vector<uint32_t> pending{0};
  while (!pending.empty()) {
    const uint32_t i = pending.back();
    pending.pop_back();
    if (reached[i]) continue;
    reached[i] = true;
    const Instruction& instruction = function.code[i];
    if (!passes(instruction)) continue;
    if (instruction.info().has_target()) pending.push_back(instruction.target);
    if (instruction.info().falls_through()) pending.push_back(i + 1);
  }
  return reached;
}

std::vector<bool> reachable_instructions(const Function& function) {
  return reachable_instructions(function, [](const Instruction&) { return true; });
}

std::vector<uint32_t> count_definitions(const Function& function) {
  std::vector<uint32_t> counts(function.register_count);
  std::fill_n(counts.begin(), function.parameter_count, 1);
  for (const Instruction& instruction : function.code) {
    for (const Register output : instruction.outputs) ++counts[output];
  }
  return counts;
}

}  // namespace litevm
