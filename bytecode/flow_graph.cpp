#include "bytecode/flow_graph.h"

#include <algorithm>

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
  blocks.reserve(std::count(starts.begin(), starts.end(), true));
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

// A statement is a shortest run of blocks that control enters only at the first, and leaves only
// for the block after the last. Two blocks have whole statements between them if the very same
// edges pass over the start of each, as at the top of a function, or of one branch of an `if`.
class Statements {
 public:
  explicit Statements(const std::vector<BasicBlock>& blocks)
      : first_(blocks.size()), sequences_(blocks.size()) {
    std::vector<int64_t> crossings(blocks.size() + 1);  // Changes in how many edges pass over.
    std::vector<uint32_t> ends(blocks.size() + 1);      // Of the longest edge that starts here.
    for (uint32_t to = 0; to < blocks.size(); ++to) {
      for (const uint32_t from : blocks[to].predecessors) {
        const uint32_t begin = std::min(from, to) + 1;
        const uint32_t end = from < to ? to : from + 1;
        ++crossings[begin];
        --crossings[end];
        ends[begin] = std::max(ends[begin], end);
      }
    }

    // Under the same innermost edge the others can only end, so an equal count means the same
    // edges.
    struct Level {
      uint32_t end;
      uint32_t first;
      int64_t passing;
    };
    SmallVector<Level, 8> levels{{UINT32_MAX, 0, 0}};
    int64_t passing = 0;
    for (uint32_t b = 0; b < blocks.size(); ++b) {
      passing += crossings[b];
      while (levels.back().end <= b) levels.pop_back();
      if (ends[b] > b) levels.push_back({ends[b], b, passing});
      Level& level = levels.back();
      if (level.passing != passing) level = {level.end, b, passing};
      first_[b] = level.first;
      sequences_[level.first].push_back(b);
    }
  }

  bool follows_any(uint32_t block) const { return first_[block] != block; }
  // The earliest block, from `limit` on, that has only whole statements between it and `block`.
  uint32_t earliest_before(uint32_t block, uint32_t limit) const {
    const SmallVector<uint32_t, 2>& starts = sequences_[first_[block]];
    return *std::lower_bound(starts.begin(), starts.end(), limit);
  }

 private:
  std::vector<uint32_t> first_;                      // By block: the first of its sequence.
  std::vector<SmallVector<uint32_t, 2>> sequences_;  // By that first: where each statement starts.
};

struct Mentions {
  // The block after the last one before `limit` that mentions the register, or 0 if none does.
  uint32_t end_before(uint32_t limit) const {
    const auto end_in = [limit](const SmallVector<uint32_t, 2>& list) {
      const uint32_t* later = std::lower_bound(list.begin(), list.end(), limit);
      return later == list.begin() ? 0 : later[-1] + 1;
    };
    return std::max(end_in(read_first), end_in(written));
  }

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
  const Statements statements(blocks);
  std::vector<Register> writer(blocks.size(), kNobody);
  std::vector<uint32_t> pending;
  size_t entries = 0;

  for (Register r = 0; r < function.register_count; ++r) {
    const auto add = [r](SmallVector<Register, 4>& live) {
      const bool is_new = live.empty() || live.back() != r;
      if (is_new) live.push_back(r);
      return is_new;
    };
    for (const uint32_t b : mentions[r].written) writer[b] = r;
    pending.assign(mentions[r].read_first.begin(), mentions[r].read_first.end());
    while (!pending.empty()) {
      const uint32_t b = pending.back();
      pending.pop_back();
      if (!add(blocks[b].live_in)) continue;
      // Statements that do not mention the register are passed over, as far back as `entry`.
      const uint32_t entry =
          statements.follows_any(b) ? statements.earliest_before(b, mentions[r].end_before(b)) : b;
      add(blocks[entry].live_in);
      const auto reach = [&](uint32_t before) {
        if (add(blocks[before].live_out) && writer[before] != r) pending.push_back(before);
      };
      for (const uint32_t before : blocks[b].predecessors) {
        if (before >= b) reach(before);
      }
      for (const uint32_t before : blocks[entry].predecessors) {
        if (before < entry) reach(before);
      }
      entries += std::max(blocks[b].predecessors.size(), blocks[entry].predecessors.size());
      if (entries > kMaxLiveEntries) return std::nullopt;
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
