#include "serializer/pte/recompose/rewriter.h"

#include <algorithm>

#include "bytecode/flow_graph.h"
#include "bytecode/passes/effects.h"
#include "bytecode/passes/rewrite.h"
#include "core/copy.h"
#include "serializer/pte/recompose/writes.h"

namespace litevm::pte {
namespace {

// More than any rule needs.
constexpr uint32_t kSpareRegisters = 256;

// A call without results is there for its check.
bool is_needed_only_for_results(const Unit& unit, const Instruction& instruction) {
  if (instruction.opcode == Opcode::MakeList || instruction.opcode == Opcode::Move) return true;
  return !instruction.outputs.empty() && !plain_name(unit, instruction).empty() &&
         CallEffects(unit, instruction).is_pure();
}

bool is_any_read(const Instruction& instruction, const std::vector<uint32_t>& reads) {
  return std::any_of(instruction.outputs.begin(), instruction.outputs.end(),
                     [&](Register output) { return reads[output] > 0; });
}

std::optional<float> number_in(const Value& value) {
  if (value.is_int()) return static_cast<float>(value.as_int());
  if (value.is_float()) return Scalar::from(value).to<float>();
  if (!value.is_tensor() || value.as_tensor().numel() != 1) return std::nullopt;
  const DType dtype = value.as_tensor().dtype();
  if (dtype != DType::Float32 && dtype != DType::Float64 && dtype != DType::Int64)
    return std::nullopt;
  return item(value.as_tensor()).to<float>();
}

// Which input of the operator fills its result.
std::optional<size_t> filling_of(std::string_view name) {
  if (name == "aten::full") return 1;
  if (is_any_of(name, {"aten::scalar_tensor", "aten::reshape", "aten::expand", "aten::_to_copy",
                       "dim_order_ops::_to_dim_order_copy"}))
    return 0;
  return std::nullopt;
}

}  // namespace

bool has_builtin(const Registry& registry, std::string_view name) {
  const std::shared_ptr<const Operator> found = registry.find(std::string(name));
  return found != nullptr && found->form() != Operator::Form::Custom;
}

Rewriter::Rewriter(Unit& unit, Function& function, FactsByRegister facts, const Registry& registry)
    : unit_(unit), function_(function), facts_(std::move(facts)), registry_(registry) {
  const std::vector<uint32_t> reads = count_reads(function);
  for (const Instruction& call : function.code) {
    if (call.opcode == Opcode::Call && !call.outputs.empty() && !is_any_read(call, reads))
      pinned_.insert(call.outputs[0]);
  }
}

void Rewriter::pin(Operand operand) {
  if (operand.is_register() && pinned_.insert(operand.index()).second)
    ++registers_[operand.index()].reads;
}

void Rewriter::remove_unread() {
  std::vector<uint32_t> reads = count_reads(function_);
  for (const Register index : pinned_) ++reads[index];
  std::vector<bool> kept(function_.code.size(), true);
  for (size_t i = kept.size(); i-- > 0;) {
    const Instruction& instruction = function_.code[i];
    kept[i] = is_any_read(instruction, reads) || !is_needed_only_for_results(unit_, instruction);
    for (const Operand input : instruction.inputs) {
      if (!kept[i] && input.is_register()) --reads[input.index()];
    }
  }
  keep_only(function_, kept);
}

void Rewriter::sweep(std::span<const Rule> rules) {
  const std::vector<Instruction>& code = function_.code;
  const Writes writes(unit_, function_);
  const std::vector<uint32_t> definitions = count_definitions(function_);
  const std::vector<uint32_t> reads = count_reads(function_);
  registers_.assign(function_.register_count, {});
  for (Register index = 0; index < function_.register_count; ++index) {
    RegisterState& state = registers_[index];
    state.definitions = definitions[index];
    state.reads = reads[index] + (pinned_.contains(index) ? 1 : 0);
    const auto facts = facts_.find(index);
    if (facts == facts_.end()) continue;
    state.outline = outline_of(facts->second);
    state.varies = !facts->second.is_static;
  }

  std::vector<uint32_t> moved_to(code.size());
  for (uint32_t i = 0; i < code.size(); ++i) {
    moved_to[i] = static_cast<uint32_t>(nodes_.size());
    Instruction instruction = code[i];
    substitute(instruction);
    const Node& root = append(std::move(instruction), writes.is_final(i), writes.stretch(i));
    const bool is_eligible = !root.name.empty() && !root.outputs.empty() &&
                             !pinned_.contains(root.outputs[0]) &&
                             function_.register_count < kMaxRegisters - kSpareRegisters &&
                             std::all_of(root.outputs.begin() + 1, root.outputs.end(),
                                         [&](Register r) { return registers_[r].reads == 0; });
    for (const Rule rule : rules) {
      if (!is_eligible || try_rule(rule, root)) break;
    }
  }

  function_.code.assign(nodes_.begin(), nodes_.end());
  nodes_.clear();
  for (Instruction& instruction : function_.code) {
    // A read may come before its definition in the listing, though never in time.
    substitute(instruction);
    if (instruction.info().has_target()) instruction.target = moved_to[instruction.target];
  }
  remove_unread();
}

void Rewriter::substitute(Instruction& instruction) const {
  for (Operand& input : instruction.inputs) {
    if (input.is_register()) input = registers_[input.index()].replacement.value_or(input);
  }
}

const Node& Rewriter::append(Instruction instruction, bool is_final, uint32_t stretch) {
  Node& node = nodes_.emplace_back(Node{std::move(instruction)});
  node.name = plain_name(unit_, node);
  node.is_final = is_final;
  node.stretch = stretch;
  // A caller may shrink any dimension of a dynamic input, even one that the exporter took as fixed.
  if (std::any_of(node.inputs.begin(), node.inputs.end(), [&](Operand input) {
        return input.is_register() && registers_[input.index()].varies;
      })) {
    for (const Register output : node.outputs) {
      RegisterState& state = registers_[output];
      state.varies = true;
      if (state.outline.shape)
        state.outline.shape = Shape(state.outline.shape->size(), kUnknownSize);
    }
  }
  if (node.outputs.empty() || registers_[node.outputs[0]].definitions != 1) return node;
  node.is_movable = is_final && node.outputs.size() == 1 &&
                    is_needed_only_for_results(unit_, node) &&
                    std::all_of(node.inputs.begin(), node.inputs.end(), [&](Operand input) {
                      return input.is_constant() || registers_[input.index()].definitions == 1;
                    });
  RegisterState& result = registers_[node.outputs[0]];
  result.maker = &node;
  if (!node.name.empty()) refine(result.outline, infer_outline(*this, node));
  if (const std::optional<Shape>& shape = result.outline.shape)
    result.varies = result.varies && !are_numbers(*shape);
  return node;
}

// The root stays in the code, before what the rule emits, until it is found to be unread.
bool Rewriter::try_rule(Rule rule, const Node& root) {
  const size_t length = nodes_.size();
  root_ = &root;
  lacks_operator_ = false;
  const Match result = rule(*this, root);
  if (result && !lacks_operator_) {
    replace(root, *result);
    return true;
  }
  for (; nodes_.size() > length; nodes_.pop_back()) {
    for (const Operand input : nodes_.back().inputs) {
      if (input.is_register()) --registers_[input.index()].reads;
    }
    registers_.pop_back();
    --function_.register_count;
  }
  return false;
}

void Rewriter::replace(const Node& root, Operand result) {
  const Register old = root.outputs[0];
  const bool is_fixed = result.is_constant() || registers_[result.index()].definitions == 1;
  if (is_fixed && registers_[old].definitions == 1) {
    registers_[old].replacement = result;
    if (result.is_register()) {
      RegisterState& state = registers_[result.index()];
      const auto facts = facts_.find(old);
      if (state.reads == 0 && facts != facts_.end()) facts_.emplace(result.index(), facts->second);
      if (state.reads == 0) refine(state.outline, registers_[old].outline);
      state.reads += registers_[old].reads;
    }
  } else {
    if (result.is_register()) ++registers_[result.index()].reads;
    nodes_.push_back(Node{{.outputs = {old}, .inputs = {result}, .origin = root.origin}});
    registers_[old].maker = nullptr;
  }
  release(root);
}

void Rewriter::release(const Node& node) {
  std::vector<const Node*> pending{&node};
  while (!pending.empty()) {
    const Node& dead = *pending.back();
    pending.pop_back();
    for (const Operand input : dead.inputs) {
      if (input.is_constant()) continue;
      RegisterState& state = registers_[input.index()];
      if (--state.reads > 0 || definer(input) == nullptr || state.maker->is_dead) continue;
      state.maker->is_dead = true;
      pending.push_back(state.maker);
    }
  }
}

Operand Rewriter::emit(Instruction instruction) {
  for (const Operand input : instruction.inputs) {
    if (input.is_register()) ++registers_[input.index()].reads;
  }
  instruction.outputs = {function_.register_count++};
  instruction.origin = root_->origin;
  registers_.push_back({.definitions = 1});
  return append(std::move(instruction), root_->is_final, root_->stretch).result();
}

Operand Rewriter::call(std::string_view name, Operands inputs) {
  lacks_operator_ = lacks_operator_ || !has_builtin(registry_, name);
  if (lacks_operator_) return inputs[0];
  const uint32_t index = unit_.add_operator(std::string(name), registry_);
  fill_in_defaults(unit_, unit_.operators[index].resolved->schema(), inputs);
  return emit({.opcode = Opcode::Call, .inputs = std::move(inputs), .index = index});
}

Operand Rewriter::list(const Shape& sizes) {
  if (std::none_of(sizes.begin(), sizes.end(), is_in_register))
    return constant(Value::list(TypeKind::Int, {sizes.begin(), sizes.end()}));
  Operands items;
  for (const Size size : sizes)
    items.push_back(is_in_register(size) ? operand_of(size) : constant(size));
  return emit({.opcode = Opcode::MakeList,
               .inputs = std::move(items),
               .index = unit_.add_type({TypeKind::List, {TypeKind::Int}})});
}

const Node* Rewriter::maker(Operand operand) const {
  const Node* const node = definer(operand);
  return node != nullptr && node->stretch == nodes_.back().stretch ? node : nullptr;
}

const Node* Rewriter::definer(Operand operand) const {
  const Node* const node = operand.is_register() ? registers_[operand.index()].maker : nullptr;
  return node != nullptr && node->is_movable ? node : nullptr;
}

const Node* Rewriter::maker(Operand operand, std::string_view name) const {
  const Node* const node = maker(operand);
  return node != nullptr && node->name == name ? node : nullptr;
}

const Node* Rewriter::sole_maker(Operand operand, std::string_view name) const {
  const Node* const node = maker(operand, name);
  return node != nullptr && registers_[operand.index()].reads == 1 ? node : nullptr;
}

const Value* Rewriter::known(Operand operand) const {
  return operand.is_constant() ? &unit_.constants[operand.index()] : nullptr;
}

bool Rewriter::is_none(Operand operand) const {
  return operand.is_constant() && known(operand)->is_none();
}

std::optional<bool> Rewriter::flag(Operand operand) const {
  if (operand.is_register() || !known(operand)->is_bool()) return std::nullopt;
  return known(operand)->as_bool();
}

std::optional<int64_t> Rewriter::integer(Operand operand) const {
  if (operand.is_register() || !known(operand)->is_int()) return std::nullopt;
  return known(operand)->as_int();
}

std::optional<Dims> Rewriter::integers(Operand operand) const {
  const Value* const list = known(operand);
  if (list == nullptr || !list->is_list() || list->as_list().size() > kMaxRank) return std::nullopt;
  Dims numbers;
  for (const Value& item : list->as_list()) {
    if (!item.is_int()) return std::nullopt;
    numbers.push_back(item.as_int());
  }
  return numbers;
}

std::optional<float> Rewriter::number(Operand operand) const {
  constexpr int kMostSteps = 4;
  for (int step = 0; step < kMostSteps && operand.is_register(); ++step) {
    const Node* const node = maker(operand);
    const std::optional<size_t> filling = node != nullptr ? filling_of(node->name) : std::nullopt;
    if (!filling || !is_float32(operand)) return std::nullopt;
    operand = node->inputs[*filling];
  }
  return operand.is_constant() ? number_in(*known(operand)) : std::nullopt;
}

std::optional<float> Rewriter::number_beside(Operand tensor, Operand operand) const {
  const std::optional<float> value = is_float32(tensor) ? number(operand) : std::nullopt;
  if (!value || (operand.is_constant() && !known(operand)->is_tensor())) return value;
  const std::optional<Shape> own = shape(operand);
  const std::optional<Shape> other = shape(tensor);
  if (!own || !other || own->size() > other->size() || *own != Shape(own->size(), 1))
    return std::nullopt;
  const bool widens = dtype(operand) == DType::Float64 && (!own->empty() || other->empty());
  return widens ? std::nullopt : value;
}

Outline Rewriter::outline(Operand operand) const {
  if (operand.is_register()) {
    const RegisterState& state = registers_[operand.index()];
    return state.definitions == 1 ? state.outline : Outline();
  }
  if (!known(operand)->is_tensor()) return {};
  const Tensor& tensor = known(operand)->as_tensor();
  return {tensor.dtype(), Shape(tensor.shape())};
}

}  // namespace litevm::pte
