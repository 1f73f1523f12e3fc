#include "bytecode/structural.h"

#include <algorithm>

namespace litevm {
namespace {

std::vector<Value> copy_all(Arguments inputs) {
  std::vector<Value> items;
  items.reserve(inputs.size());
  for (const Value* input : inputs.pointers()) items.push_back(*input);
  return items;
}

Value make_dict(const Type& type, Arguments inputs) {
  Value dict = Value::dict(type.arguments()[0], type.arguments()[1]);
  for (size_t i = 0; i < inputs.size(); i += 2) dict.as_dict().set(inputs[i], inputs[i + 1]);
  return dict;
}

void unpack(const Value& container, std::span<Value> results) {
  const std::vector<Value>& items =
      container.is_tuple() ? container.as_tuple().items() : container.as_list().items();
  LITEVM_CHECK(items.size() == results.size(), "Expected {} elements in a list but found {}",
               results.size(), items.size());
  std::copy(items.begin(), items.end(), results.begin());
}

Value get_item(const Value& container, const Value& key) {
  if (container.is_dict()) {
    const Value* found = container.as_dict().find(key);
    LITEVM_CHECK(found != nullptr, "KeyError: {}", key.is_str() ? key.as_str() : key.repr());
    return *found;
  }
  const Tuple& tuple = container.as_tuple();
  const int64_t size = std::ssize(tuple);
  const int64_t index = key.as_int();
  LITEVM_CHECK_AS(Index, -size <= index && index < size, "Tuple list index out of range");
  return tuple[index < 0 ? index + size : index];
}

Value slice_tuple(const Tuple& tuple, int64_t first, int64_t count) {
  LITEVM_CHECK(first >= 0 && count >= 0 && count <= std::ssize(tuple) - first,
               "cannot take {} element(s) from position {} of a tuple of {}", count, first,
               tuple.size());
  return Value::tuple({tuple.begin() + first, tuple.begin() + first + count});
}

// A container is judged by its declared element types, so an empty List[int] is not a List[str].
// One that an app made without declaring them is judged by its contents.
bool is_instance(const Value& value, const Type& type) {
  const std::span<const Type> inner = type.arguments();
  const auto fits = [](const Type& declared, const Type& wanted) {
    return declared.kind() == TypeKind::Any || wanted.kind() == TypeKind::Any || declared == wanted;
  };
  switch (type.kind()) {
    case TypeKind::Optional: return value.is_none() || is_instance(value, inner[0]);
    case TypeKind::Union:
      return std::any_of(inner.begin(), inner.end(),
                         [&](const Type& each) { return is_instance(value, each); });
    case TypeKind::List:
      return value.is_list() && fits(value.as_list().element_type(), inner[0]) &&
             type.accepts(value);
    case TypeKind::Dict:
      return value.is_dict() && fits(value.as_dict().key_type(), inner[0]) &&
             fits(value.as_dict().value_type(), inner[1]) && type.accepts(value);
    case TypeKind::Tuple:
      return type.accepts(value) &&
             (inner.empty() || std::equal(value.as_tuple().begin(), value.as_tuple().end(),
                                          inner.begin(), inner.end(), is_instance));
    case TypeKind::Number: return !value.is_bool() && type.accepts(value);
    default: return type.accepts(value);
  }
}

}  // namespace

void run_structural(const Unit& unit, const Instruction& instruction, Arguments inputs,
                    Value* results) {
  const auto type = [&]() -> const Type& { return unit.types[instruction.index]; };
  switch (instruction.opcode) {
    case Opcode::MakeList: *results = Value::list(type().arguments()[0], copy_all(inputs)); break;
    case Opcode::MakeTuple:
      *results = Value::tuple(copy_all(inputs), type().name().empty() ? Type() : type());
      break;
    case Opcode::MakeDict: *results = make_dict(type(), inputs); break;
    case Opcode::MakeObject: *results = Object::make(type().name()); break;
    case Opcode::Unpack: unpack(inputs[0], {results, instruction.outputs.size()}); break;
    case Opcode::GetItem: *results = get_item(inputs[0], inputs[1]); break;
    case Opcode::SliceTuple:
      *results = slice_tuple(inputs[0].as_tuple(), inputs[1].as_int(), inputs[2].as_int());
      break;
    default: *results = is_instance(inputs[0], type()); break;
  }
}

}  // namespace litevm
