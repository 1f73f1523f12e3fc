#include <litevm/type.h>

#include <algorithm>
#include <array>

#include "core/budget.h"
#include "core/check.h"
#include "core/object.h"
#include "core/scanner.h"

namespace litevm {
namespace {

constexpr int kMaxTypeDepth = 64;

struct TypeName {
  std::string_view name;
  TypeKind kind;
};

// A kind's first name is the one that is printed.
constexpr std::array<TypeName, 18> kNames{{
    {"Any", TypeKind::Any},
    {"NoneType", TypeKind::None},
    {"None", TypeKind::None},
    {"bool", TypeKind::Bool},
    {"int", TypeKind::Int},
    {"float", TypeKind::Float},
    {"complex", TypeKind::Complex},
    {"number", TypeKind::Number},
    {"Scalar", TypeKind::Number},
    {"str", TypeKind::Str},
    {"Tensor", TypeKind::Tensor},
    {"torch.Tensor", TypeKind::Tensor},
    {"Device", TypeKind::Device},
    {"List", TypeKind::List},
    {"Optional", TypeKind::Optional},
    {"Dict", TypeKind::Dict},
    {"Tuple", TypeKind::Tuple},
    {"Union", TypeKind::Union},
}};

Type read_type(Scanner& scanner, int depth);

// The part after the name in "Point[NamedTuple, [[x, int],[y, int]]]".
Type read_named_tuple(Scanner& scanner, std::string_view name, int depth) {
  std::vector<Type> types;
  std::vector<std::string> fields;
  for (const std::string_view token : {"NamedTuple", ",", "["}) scanner.expect(token);
  while (!scanner.accept("]")) {
    if (!fields.empty()) scanner.expect(",");
    scanner.expect("[");
    fields.emplace_back(scanner.word());
    scanner.expect(",");
    types.push_back(read_type(scanner, depth + 1));
    scanner.expect("]");
  }
  scanner.expect("]");
  return {TypeKind::Tuple, std::move(types), std::string(name), std::move(fields)};
}

Type read_type(Scanner& scanner, int depth) {
  const int most = static_cast<int>(std::min<uint64_t>(kMaxTypeDepth, Budget::limits().nesting));
  if (depth > most) scanner.reject(text("at most {} levels of nesting", most));
  const std::string_view name = scanner.word(".");
  const auto* const known = std::find_if(kNames.begin(), kNames.end(),
                                         [&](const TypeName& each) { return each.name == name; });
  if (known == kNames.end()) {
    if (scanner.accept("[")) return read_named_tuple(scanner, name, depth);
    return {TypeKind::Class, {}, std::string(name)};
  }
  if (known->kind < TypeKind::List) return known->kind;

  std::vector<Type> arguments;
  scanner.expect("[");
  scanner.accept("()");  // The empty tuple is Tuple[()].
  while (!scanner.accept("]")) {
    if (!arguments.empty()) scanner.expect(",");
    arguments.push_back(read_type(scanner, depth + 1));
  }
  return {known->kind, std::move(arguments)};
}

bool accepts_each(std::span<const Type> types, const Tuple& tuple) {
  return std::equal(types.begin(), types.end(), tuple.begin(), tuple.end(),
                    [](const Type& type, const Value& item) { return type.accepts(item); });
}

}  // namespace

struct Type::Parts {
  std::vector<Type> arguments;
  std::string name;
  std::vector<std::string> field_names;
};

Type::Type(TypeKind kind, std::vector<Type> arguments, std::string name,
           std::vector<std::string> field_names)
    : kind_(kind) {
  const bool takes_one = kind == TypeKind::List || kind == TypeKind::Optional;
  const size_t count = arguments.size();
  LITEVM_CHECK_AS(Argument, takes_one ? count == 1 : kind != TypeKind::Dict || count == 2,
                  "a {} type cannot have {} argument(s)", Type(kind), count);
  parts_ =
      std::make_shared<Parts>(Parts{std::move(arguments), std::move(name), std::move(field_names)});
}

Type Type::parse(std::string_view annotation) {
  Scanner scanner(annotation);
  Type type = read_type(scanner, 0);
  if (!scanner.at_end()) scanner.reject("the end of the type");
  return type;
}

std::span<const Type> Type::arguments() const noexcept {
  return parts_ ? std::span(parts_->arguments) : std::span<const Type>();
}

const std::string& Type::name() const noexcept {
  static const std::string no_name;
  return parts_ ? parts_->name : no_name;
}

std::span<const std::string> Type::field_names() const noexcept {
  return parts_ ? std::span(parts_->field_names) : std::span<const std::string>();
}

std::string Type::str() const {
  if (kind_ == TypeKind::Class || !name().empty()) return name();
  std::string result(std::find_if(kNames.begin(), kNames.end(), [&](const TypeName& each) {
                       return each.kind == kind_;
                     })->name);
  if (!parts_) return result;
  std::string inner;
  for (const Type& argument : arguments()) add_to_list(inner, argument.str());
  if (arguments().empty()) inner = "()";
  return text("{}[{}]", result, inner);
}

bool Type::accepts(const Value& value) const {
  const std::span<const Type> inner = arguments();
  // Containers that share their items unfold exponentially.
  if (value.kind() >= ValueKind::List) Budget::check_time();
  // A container kind given without arguments says nothing about the contents.
  const auto holds = [&](size_t index, const Value& item) {
    return index >= inner.size() || inner[index].accepts(item);
  };
  switch (kind_) {
    case TypeKind::Any: return true;
    case TypeKind::Number:
      return value.is_int() || value.is_float() || value.is_bool() || value.is_complex();
    case TypeKind::Optional: return value.is_none() || holds(0, value);
    case TypeKind::Union:
      return std::any_of(inner.begin(), inner.end(),
                         [&](const Type& each) { return each.accepts(value); });
    case TypeKind::Tuple:
      return value.is_tuple() && (!parts_ || accepts_each(inner, value.as_tuple()));
    case TypeKind::List:
      return value.is_list() && std::all_of(value.as_list().begin(), value.as_list().end(),
                                            [&](const Value& item) { return holds(0, item); });
    case TypeKind::Dict: {
      if (!value.is_dict()) return false;
      const auto entries = value.as_dict().items();
      return std::all_of(entries.begin(), entries.end(), [&](const auto& entry) {
        return holds(0, entry.first) && holds(1, entry.second);
      });
    }
    case TypeKind::Class: return value.is_object() && value.as_object().class_name == name();
    default: return value.kind() < ValueKind::List && value.type().kind() == kind_;
  }
}

bool operator==(const Type& a, const Type& b) {
  return a.kind() == b.kind() && a.name() == b.name() &&
         std::equal(a.arguments().begin(), a.arguments().end(), b.arguments().begin(),
                    b.arguments().end());
}

}  // namespace litevm
