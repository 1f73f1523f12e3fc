// Runs rules over a function, in time proportional to its length.
//
// A sweep offers each call in turn to the rules, as their *root*. A rule looks back through the
// calls that made the root's inputs, emits new calls in the root's place, and gives the operand
// that is to stand for its result. What is no longer read is then removed.
//
// A rule need not think about branches, loops or writes: it is shown only calls that could as well
// run at the root. Nor about selective builds: if it emits an operator that is missing, all that it
// did is undone. But what it emits must fail for whatever inputs the calls that it saw would.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "serializer/pte/emitter.h"
#include "serializer/pte/recompose/shapes.h"

namespace litevm::pte {

struct Node : Instruction {
  Operand result() const { return Operand::in_register(outputs[0]); }

  std::string_view name;  // See plain_name().
  bool is_final = false;  // See Writes, for this and the next.
  uint32_t stretch = 0;
  bool is_movable = false;
  bool is_dead = false;
};

class Rewriter;
using Match = std::optional<Operand>;
using Rule = Match (*)(Rewriter& code, const Node& root);

// False if the build lacks it, or if the app has put its own in its place.
bool has_builtin(const Registry& registry, std::string_view name);

class Rewriter {
 public:
  Rewriter(Unit& unit, Function& function, FactsByRegister facts, const Registry& registry);

  // The first rule to match a root wins. Of a root's results only the first may be read.
  void sweep(std::span<const Rule> rules);

  // The instruction whose one result this is, if a rule may look at it. Otherwise null.
  const Node* maker(Operand operand) const;
  const Node* maker(Operand operand, std::string_view name) const;
  // The same, if the result has one reader, so that using its inputs repeats no work.
  const Node* sole_maker(Operand operand, std::string_view name) const;
  // Likewise, but from anywhere, so only to learn what the result is.
  const Node* definer(Operand operand) const;
  // Keeps the call that gives this, in case it fails, though nothing may read it any more.
  void pin(Operand operand);

  // Null for a register. Emitting anything invalidates it.
  const Value* known(Operand operand) const;
  bool is_none(Operand operand) const;
  std::optional<bool> flag(Operand operand) const;
  std::optional<int64_t> integer(Operand operand) const;
  std::optional<Dims> integers(Operand operand) const;
  // A number, or what every element of a tensor is, as float32.
  std::optional<float> number(Operand operand) const;
  // The same, if arithmetic between that and `tensor` gives float32 of the shape of `tensor`.
  std::optional<float> number_beside(Operand tensor, Operand operand) const;

  // Empty if not even the rank is known.
  std::optional<Shape> shape(Operand operand) const { return outline(operand).shape; }
  std::optional<DType> dtype(Operand operand) const { return outline(operand).dtype; }
  bool is_float32(Operand operand) const { return dtype(operand) == DType::Float32; }

  Operand constant(Value value) { return unit_.add_constant(std::move(value)); }
  // An unknown size becomes -1.
  Operand list(const Shape& sizes);
  // Defaults are filled in.
  Operand call(std::string_view name, Operands inputs);

 private:
  Outline outline(Operand operand) const;
  Operand emit(Instruction instruction);
  const Node& append(Instruction instruction, bool is_final, uint32_t stretch);
  void remove_unread();
  bool try_rule(Rule rule, const Node& root);
  void replace(const Node& root, Operand result);
  void release(const Node& node);
  void substitute(Instruction& instruction) const;

  struct RegisterState {
    Node* maker = nullptr;
    uint32_t definitions = 0;
    uint32_t reads = 0;
    std::optional<Operand> replacement;
    Outline outline;
    bool varies = false;  // Its shape may depend on the shapes that the caller gives.
  };

  Unit& unit_;
  Function& function_;
  FactsByRegister facts_;
  std::unordered_set<Register> pinned_;
  const Registry& registry_;
  std::deque<Node> nodes_;  // The new code. Rules hold pointers into it while it grows.
  std::vector<RegisterState> registers_;
  const Node* root_ = nullptr;
  bool lacks_operator_ = false;
};

}  // namespace litevm::pte
