// Says where in a function a tensor's memory may still be written.
//
// Registers that may share memory form a group. Once the last write to a group is past, a view of
// it is as good as a copy, and reading it later is as good as reading it now.
#pragma once

#include <vector>

#include "bytecode/unit.h"

namespace litevm::pte {

// The "name.overload" that a call has, if it is to one of our operators in its plain form. Empty
// for any other instruction.
std::string_view plain_name(const Unit& unit, const Instruction& instruction);

// By register.
std::vector<uint32_t> count_reads(const Function& function);

class Writes {
 public:
  Writes(const Unit& unit, const Function& function);

  // Less than group_count().
  uint32_t group(Register index) const { return groups_[index]; }
  size_t group_count() const { return groups_.size(); }
  // No instruction from this position on can run before a write to the register's group.
  uint32_t written_until(Register index) const { return written_until_[groups_[index]]; }

  // Whether nothing that the instruction reads or gives is written, by it or after it.
  bool is_final(uint32_t position) const;
  // Visits each register that the instruction reads, and the items of a list that was made for it.
  void for_each_read(uint32_t position, FunctionRef<void(Register)> visit) const;
  // Equal for instructions that always run together.
  uint32_t block(uint32_t position) const { return blocks_[position]; }
  // Equal for instructions of one block that have no write between them. If work moves within a
  // stretch and then fails, it leaves the same state.
  uint32_t stretch(uint32_t position) const { return stretches_[position]; }

 private:
  void find_argument_lists(const Unit& unit);
  void find_groups(const Unit& unit);
  void find_writes(const Unit& unit);

  const std::vector<Instruction>& code_;
  uint32_t parameter_count_;
  std::vector<uint32_t> groups_;
  std::vector<uint32_t> written_until_;
  std::vector<uint32_t> blocks_;
  std::vector<uint32_t> stretches_;
  // By register, the MakeList of a list that one call only reads. Its items stay in their groups.
  std::vector<const Instruction*> argument_lists_;
};

}  // namespace litevm::pte
