// Undoes the memory plan: says which operand holds each of a method's values, as its code is
// lowered.
//
// The file gives every tensor a place in an arena, and leaves two things to be read from that:
//
// - A static view has no instruction. It is a tensor that nothing writes, in the place of one that
//   something did. It becomes a reshape of whichever was written there last.
// - A mutable buffer is a tensor that is read before anything has written its place. It becomes an
//   attribute.
//
// Every other tensor is just the result of its operator, and its place is forgotten.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "serializer/pte/arenas.h"
#include "serializer/pte/attributes.h"
#include "serializer/pte/emitter.h"

namespace litevm::pte {

// What the whole of a method's code does to its values, which must be known before it is lowered.
struct Usage {
  explicit Usage(const Plan& plan) : writes(plan.values.size()), is_updated(plan.values.size()) {}

  std::vector<uint32_t> writes;  // Being an input counts as one.
  std::vector<bool> is_updated;  // In place.
  Arenas updated;                // Covers the places of those.
  Arenas transient;              // Covers the inputs, and every result that is sure to be one.
  bool has_jumps = false;
};

class Bindings {
 public:
  // All of these must outlive it.
  Bindings(const Plan& plan, const Usage& usage, Emitter& code, DataStore& data,
           Attributes& attributes);

  Operand read(ValueIndex index);
  // The value is now `operand`, which takes over its place. A list's items are each defined.
  void define(ValueIndex index, Operand operand);
  // As define(), for a result that is the argument `updated` of an in-place operator.
  void define_alias(ValueIndex index, Operand operand, ValueIndex updated);
  // As define(), for what may be a delegate's output or else a view that it reads. Past
  // `branch_end` an output is dead, so the value is again a view of what was in its place.
  void define_guess(ValueIndex index, Operand operand, uint32_t branch_end);
  void forget_guesses(uint32_t position);
  // `operand`, which read() gave, has been written in place.
  void note_update(ValueIndex index, Operand operand);
  // Control may arrive here from elsewhere.
  void start_block() { ++epoch_; }

  // A tensor of zeros, or a list of them, for an operator to fill.
  Operand new_out(ValueIndex index);
  // The tensor that collects a loop's results.
  Operand rows(ValueIndex index);
  // What ExecuTorch would pass to a delegate for a value that nothing has written.
  Operand leftover(ValueIndex index);

  // Each call of these gives a tensor in the value's dim order. The second's is shared with
  // nothing.
  Operand in_dim_order(ValueIndex index);
  Operand own_copy(Operand tensor, const TensorSpec& spec);

  // Whether the memory of a value that has been read or is to be defined may be written in place.
  bool may_change(ValueIndex index) const;
  bool was_read(ValueIndex index) const { return entries_[index].was_read; }
  // Of the numbers that have a register of their own.
  const std::unordered_map<Register, Value>& initial_values() const { return initial_values_; }

 private:
  struct Entry {
    std::optional<Operand> operand;
    std::optional<Register> own_register;  // For a value that is written more than once.
    std::optional<Operand> view;
    uint64_t view_epoch = 0;
    ValueIndex view_base = kNoValue;
    bool is_buffer = false;
    bool is_rows = false;
    bool was_read = false;
  };

  struct Guess {
    ValueIndex value;
    ValueIndex displaced;
    uint32_t branch_end;
  };

  const TensorSpec& tensor(ValueIndex index) const;
  // The value that has exactly the place of this static tensor, or kNoValue.
  ValueIndex possible_base(ValueIndex index) const;
  Operand read_literal(ValueIndex index);
  Operand read_list(const StoredValue& list);
  Operand read_tensor(ValueIndex index);
  Operand read_view(ValueIndex index, ValueIndex base);
  void add_buffer(ValueIndex index);
  void bind(ValueIndex index, Operand operand);
  bool needs_own_register(ValueIndex index) const;
  Register own_register(ValueIndex index);
  Operands layout_of(const TensorSpec& spec);

  const Plan& plan_;
  const Usage& usage_;
  Emitter& code_;
  DataStore& data_;
  Attributes& attributes_;
  std::vector<Entry> entries_;
  Arenas arenas_;
  std::vector<Guess> guesses_;  // Those of the innermost branch come last.
  // The first of the tensors that nothing writes at each place: a buffer comes before its views.
  std::map<std::pair<uint32_t, uint64_t>, ValueIndex> first_unwritten_;
  std::unordered_map<Register, Value> initial_values_;
  uint64_t epoch_ = 1;  // A view that was made in an earlier one may be stale, or never have run.
};

}  // namespace litevm::pte
