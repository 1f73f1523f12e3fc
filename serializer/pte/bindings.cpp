#include "serializer/pte/bindings.h"

#include "serializer/pte/names.h"

namespace litevm::pte {
namespace {

using Kind = StoredValue::Kind;

bool takes_room(const TensorSpec* spec) {
  return spec != nullptr && spec->place && spec->bytes > 0;
}

TensorFacts facts_of(const TensorSpec& spec) {
  return {spec.dtype, spec.sizes, spec.is_static()};
}

}  // namespace

Bindings::Bindings(const Plan& plan, const Usage& usage, Emitter& code, DataStore& data,
                   Attributes& attributes)
    : plan_(plan),
      usage_(usage),
      code_(code),
      data_(data),
      attributes_(attributes),
      entries_(plan.values.size()) {
  for (ValueIndex index = 0; index < plan.values.size(); ++index) {
    const TensorSpec* const spec = plan.tensor(index);
    if (!takes_room(spec)) continue;
    const bool is_unwritten = usage.writes[index] == 0;
    if (is_unwritten)
      first_unwritten_.emplace(std::pair(spec->place->arena, spec->place->begin), index);
    // These are known to be buffers before they are read, and a view of one may be read first.
    const bool lasts = spec->has_data() || (is_unwritten && usage.is_updated[index] &&
                                            usage.transient.find(*spec->place) == nullptr);
    if (lasts && arenas_.find(*spec->place) == nullptr) add_buffer(index);
  }
}

const TensorSpec& Bindings::tensor(ValueIndex index) const {
  const TensorSpec* const spec = plan_.tensor(index);
  LITEVM_CHECK_AS(Load, spec != nullptr, "value {} is a {}, where a tensor is needed", index,
                  plan_.type_of(index));
  return *spec;
}

void Bindings::add_buffer(ValueIndex index) {
  const TensorSpec* spec = &tensor(index);
  if (spec->place && !spec->has_data()) {
    const auto first = first_unwritten_.find({spec->place->arena, spec->place->begin});
    if (first != first_unwritten_.end() && tensor(first->second).place == spec->place) {
      index = first->second;
      spec = &tensor(index);
    }
  }
  // share_mutable_buffers gives them an arena of their own, which is never the first.
  const bool is_shared =
      spec->place && spec->place->arena > 1 && !usage_.transient.uses(spec->place->arena);
  const uint32_t slot = attributes_.add_buffer(
      *spec, is_shared ? Attributes::Sharing::BetweenMethods : Attributes::Sharing::Own);
  const Operand buffer = code_.attribute_at_entry(slot);
  code_.describe(buffer, facts_of(*spec));
  entries_[index].operand = buffer;
  entries_[index].is_buffer = true;
  if (spec->place) arenas_.place(*spec->place, index);
}

Operand Bindings::read(ValueIndex index) {
  Entry& entry = entries_[index];
  entry.was_read = true;
  if (entry.operand) return *entry.operand;
  const StoredValue& value = plan_.values[index];
  if (value.kind == Kind::Literal) return read_literal(index);
  return value.kind == Kind::Tensor ? read_tensor(index) : read_list(value);
}

Operand Bindings::read_literal(ValueIndex index) {
  if (needs_own_register(index)) return Operand::in_register(own_register(index));
  return *(entries_[index].operand = code_.constant(plan_.values[index].literal));
}

// Afresh each time, since its items may have been written meanwhile.
Operand Bindings::read_list(const StoredValue& list) {
  Operands items;
  for (const ValueIndex item : list.items)
    items.push_back(item == kNoValue ? code_.constant({}) : read(item));
  if (list.kind == Kind::IntList) return code_.list(TypeKind::Int, items);
  if (list.kind == Kind::TensorList) return code_.list(TypeKind::Tensor, items);
  return code_.list({TypeKind::Optional, {TypeKind::Tensor}}, items);
}

Operand Bindings::read_tensor(ValueIndex index) {
  const TensorSpec& spec = tensor(index);
  if (spec.bytes == 0 || (!spec.place && spec.has_data()))
    return *(entries_[index].operand = code_.constant(data_.constant(spec)));

  if (!spec.place || arenas_.find(*spec.place) == nullptr) add_buffer(index);
  if (const std::optional<Operand> buffer = entries_[index].operand) return *buffer;
  return read_view(index, arenas_.find(spec.place.value())->value);
}

Operand Bindings::read_view(ValueIndex index, ValueIndex base) {
  Entry& entry = entries_[index];
  if (entry.view && entry.view_epoch == epoch_ && entry.view_base == base) return *entry.view;
  const TensorSpec& part = tensor(index);
  const TensorSpec& whole = tensor(base);
  const Extent& inner = part.place.value();
  const Extent& outer = whole.place.value();
  const uint64_t offset = inner.begin - outer.begin;
  LITEVM_CHECK_AS(
      Load,
      outer.contains(inner) && part.dtype == whole.dtype && offset % element_size(part.dtype) == 0,
      "nothing writes value {}, and it is no view of value {}, which is in its place", index, base);

  Operand view = entries_[base].operand.value();
  if (inner != outer) {
    const Operand first = code_.constant(offset / element_size(part.dtype));
    view = code_.call("litevm::part_of", {view, first, code_.ints(part.sizes)});
  } else if (part.sizes != whole.sizes) {
    view = code_.call(std::string(kViewOperator), {view, code_.ints(part.sizes)});
  }
  if (view != entries_[base].operand) code_.describe(view, facts_of(part));
  entry.view = view;
  entry.view_epoch = epoch_;
  entry.view_base = base;
  return view;
}

bool Bindings::needs_own_register(ValueIndex index) const {
  // A loop's counter is read before the instruction that writes it.
  const bool is_number = plan_.values[index].kind == Kind::Literal;
  return usage_.writes[index] > (is_number && usage_.has_jumps ? 0U : 1U);
}

Register Bindings::own_register(ValueIndex index) {
  std::optional<Register>& own = entries_[index].own_register;
  if (!own) {
    own = code_.new_register();
    initial_values_.emplace(*own, plan_.values[index].literal);
  }
  return *own;
}

void Bindings::bind(ValueIndex index, Operand operand) {
  Entry& entry = entries_[index];
  if (entry.is_buffer) return;
  LITEVM_CHECK_AS(Load, !entry.is_rows, "value {} collects a loop's results, and is also written",
                  index);
  if (const TensorSpec* spec = plan_.tensor(index)) code_.describe(operand, facts_of(*spec));
  if (!needs_own_register(index)) {
    entry.operand = operand;
    return;
  }
  entry.operand = Operand::in_register(own_register(index));
  if (operand != entry.operand) code_.move(own_register(index), operand);
  ++epoch_;
}

void Bindings::define(ValueIndex index, Operand operand) {
  const StoredValue& value = plan_.values[index];
  if (value.kind == Kind::TensorList) {
    const Operands items = code_.unpack(operand, value.items.size());
    for (size_t i = 0; i < items.size(); ++i) define(value.items[i], items[i]);
    return;
  }
  const TensorSpec* const spec = plan_.tensor(index);
  const Arenas::Holder* const holder = takes_room(spec) ? arenas_.find(*spec->place) : nullptr;
  const ValueIndex buffer = entries_[index].is_buffer ? index : holder ? holder->value : kNoValue;
  if (buffer != kNoValue && entries_[buffer].is_buffer) {
    LITEVM_CHECK_AS(Load, tensor(buffer).place == spec->place,
                    "value {} overwrites part of value {}, which is read before it is written",
                    index, buffer);
    code_.call("litevm::store", {entries_[buffer].operand.value(), operand}, 0);
    ++epoch_;
  } else if (takes_room(spec)) {
    arenas_.place(*spec->place, index);
  }
  bind(index, operand);
}

void Bindings::define_alias(ValueIndex index, Operand operand, ValueIndex updated) {
  const TensorSpec* const spec = plan_.tensor(index);
  const TensorSpec* const original = plan_.tensor(updated);
  const bool is_in_same_place =
      spec != nullptr && original != nullptr && spec->place == original->place;
  is_in_same_place ? bind(index, operand) : define(index, operand);
}

ValueIndex Bindings::possible_base(ValueIndex index) const {
  const TensorSpec* const spec = plan_.tensor(index);
  if (!takes_room(spec) || !spec->is_static()) return kNoValue;
  const Arenas::Holder* const holder = arenas_.find(spec->place.value());
  return holder != nullptr && holder->extent == spec->place ? holder->value : kNoValue;
}

void Bindings::define_guess(ValueIndex index, Operand operand, uint32_t branch_end) {
  const ValueIndex base = possible_base(index);
  if (base != kNoValue && base != index) guesses_.push_back({index, base, branch_end});
  define(index, operand);
}

void Bindings::forget_guesses(uint32_t position) {
  for (; !guesses_.empty() && guesses_.back().branch_end <= position; guesses_.pop_back()) {
    const Guess& guess = guesses_.back();
    entries_[guess.value].operand.reset();
    if (possible_base(guess.value) == guess.value)
      arenas_.place(tensor(guess.value).place.value(), guess.displaced);
  }
}

bool Bindings::may_change(ValueIndex index) const {
  if (entries_[index].is_buffer || usage_.is_updated[index]) return true;
  const TensorSpec* const spec = plan_.tensor(index);
  if (!takes_room(spec)) return false;
  const Arenas::Holder* const holder = arenas_.find(spec->place.value());
  return (holder != nullptr && entries_[holder->value].is_buffer) ||
         usage_.updated.find(spec->place.value()) != nullptr;
}

void Bindings::note_update(ValueIndex index, Operand operand) {
  ++epoch_;
  // A view that had to be a copy would otherwise take the write with it.
  if (plan_.tensor(index) != nullptr && !entries_[index].operand) {
    define(index, operand);
    const Arenas::Holder* const holder = arenas_.find(tensor(index).place.value());
    if (holder->value != index) entries_[index].operand.reset();
  }
}

Operands Bindings::layout_of(const TensorSpec& spec) {
  return {code_.ints(spec.sizes), code_.constant(static_cast<int64_t>(spec.dtype)),
          code_.ints(spec.dim_order)};
}

Operand Bindings::new_out(ValueIndex index) {
  if (plan_.values[index].kind != Kind::TensorList)
    return code_.call("litevm::new_tensor", layout_of(tensor(index)));
  Operands items;
  for (const ValueIndex item : plan_.values[index].items) items.push_back(new_out(item));
  return code_.list(TypeKind::Tensor, items);
}

Operand Bindings::rows(ValueIndex index) {
  Entry& entry = entries_[index];
  const TensorSpec& spec = tensor(index);
  if (!entry.is_rows) {
    LITEVM_CHECK_AS(Load, !entry.operand, "value {} collects a loop's results, and is also written",
                    index);
    entry.operand = code_.call_at_entry("litevm::new_tensor", layout_of(spec));
    entry.is_rows = true;
  }
  if (takes_room(&spec)) arenas_.place(*spec.place, index);
  ++epoch_;
  return entry.operand.value();
}

Operand Bindings::leftover(ValueIndex index) {
  const TensorSpec* const spec = plan_.tensor(index);
  if (spec == nullptr) return read(index);
  const ValueIndex base = possible_base(index);
  Operands inputs = layout_of(*spec);
  inputs.insert_at(0, base != kNoValue ? entries_[base].operand.value() : code_.constant({}));
  return code_.call("litevm::leftover", std::move(inputs));
}

Operand Bindings::in_dim_order(ValueIndex index) {
  const Operand operand = read(index);
  const TensorSpec* const spec = plan_.tensor(index);
  if (spec == nullptr) return operand;
  return code_.call("litevm::in_dim_order", {operand, code_.ints(spec->dim_order)});
}

Operand Bindings::own_copy(Operand tensor, const TensorSpec& spec) {
  const bool is_bounded = spec.dynamism == Dynamism::Bounded && spec.bytes != UINT64_MAX;
  return code_.call("litevm::own_copy", {tensor, code_.constant(static_cast<int64_t>(spec.dtype)),
                                         code_.ints(spec.dim_order),
                                         is_bounded ? code_.ints(spec.sizes) : code_.constant({})});
}

}  // namespace litevm::pte
