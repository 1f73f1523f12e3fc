#include "core/schema.h"

#include <algorithm>
#include <array>

#include "core/check.h"
#include "core/scanner.h"

namespace litevm {
namespace {

template <class T, size_t N>
const T* look_up(const std::array<std::pair<std::string_view, T>, N>& table,
                 std::string_view name) {
  const auto found =
      std::find_if(table.begin(), table.end(), [&](const auto& row) { return row.first == name; });
  return found == table.end() ? nullptr : &found->second;
}

constexpr std::array<std::pair<std::string_view, TypeKind>, 16> kTypeNames{{
    {"Tensor", TypeKind::Tensor},
    {"int", TypeKind::Int},
    {"SymInt", TypeKind::Int},
    {"ScalarType", TypeKind::Int},
    {"Layout", TypeKind::Int},
    {"MemoryFormat", TypeKind::Int},
    {"QScheme", TypeKind::Int},
    {"DeviceIndex", TypeKind::Int},
    {"float", TypeKind::Float},
    {"bool", TypeKind::Bool},
    {"SymBool", TypeKind::Bool},
    {"complex", TypeKind::Complex},
    {"Scalar", TypeKind::Number},
    {"str", TypeKind::Str},
    {"Device", TypeKind::Device},
    {"NoneType", TypeKind::None},
}};

constexpr std::array<std::pair<std::string_view, int64_t>, 5> kNamedDefaults{{
    {"contiguous_format", 0},
    {"strided", 0},
    {"Mean", 1},
    {"long", 4},
    {"float", 6},
}};

class SchemaReader {
 public:
  explicit SchemaReader(std::string_view text) : scanner_(text) {}

  Schema read() {
    Schema schema;
    schema.name = scanner_.word(":");
    if (scanner_.accept(".")) schema.overload = scanner_.word();
    scanner_.expect("(");
    bool keyword_only = false;
    for (bool first = true; !scanner_.accept(")"); first = false) {
      if (!first) scanner_.expect(",");
      if (scanner_.accept("*")) {
        keyword_only = true;
      } else if (scanner_.accept("...")) {
        schema.is_variadic = true;
      } else {
        schema.arguments.push_back(argument());
        schema.arguments.back().keyword_only = keyword_only;
      }
    }

    scanner_.expect("->");
    if (!scanner_.accept("(")) {
      schema.results.push_back(argument());
    } else {
      while (!scanner_.accept(")")) {
        if (!schema.results.empty()) scanner_.expect(",");
        schema.results.push_back(argument());
      }
    }
    if (!scanner_.at_end()) scanner_.reject("the end of the schema");
    return schema;
  }

 private:
  SchemaArgument argument() {
    SchemaArgument result;
    fixed_length_ = 0;
    result.type = type(result);
    if (const char next = scanner_.peek(); next != ',' && next != ')' && next != '\0') {
      result.name = scanner_.word();
    }
    if (scanner_.accept("=")) result.default_value = default_value(result.type);
    return result;
  }

  Type type(SchemaArgument& owner) {
    Type result = base_type(owner);
    for (;;) {
      if (scanner_.accept("(")) {
        owner.may_alias = true;
        owner.is_written |= scanner_.until(')').find('!') != std::string_view::npos;
      } else if (scanner_.accept("[")) {
        if (scanner_.peek() != ']') fixed_length_ = scanner_.literal().as_int();
        scanner_.expect("]");
        result = Type(TypeKind::List, {result});
      } else if (scanner_.accept("?")) {
        result = Type(TypeKind::Optional, {result});
      } else {
        return result;
      }
    }
  }

  Type base_type(SchemaArgument& owner) {
    if (scanner_.accept("Dict(")) return {TypeKind::Dict, type_list(owner)};
    if (scanner_.accept("(")) return {TypeKind::Tuple, type_list(owner)};
    const std::string_view name = scanner_.word(".");
    if (const TypeKind* kind = look_up(kTypeNames, name)) return *kind;
    if (name.starts_with("__torch__.")) return {TypeKind::Class, {}, std::string(name)};
    return TypeKind::Any;
  }

  std::vector<Type> type_list(SchemaArgument& owner) {
    std::vector<Type> types;
    while (!scanner_.accept(")")) {
      if (!types.empty()) scanner_.expect(",");
      types.push_back(type(owner));
    }
    return types;
  }

  Value default_value(const Type& declared) {
    const Type& type = declared.kind() == TypeKind::Optional ? declared.arguments()[0] : declared;
    for (const auto& [name, code] : kNamedDefaults) {
      if (scanner_.accept(name)) return code;
    }
    Value value = scanner_.literal();
    if (value.is_int() && type.kind() == TypeKind::Float)
      return static_cast<double>(value.as_int());
    if (type.kind() != TypeKind::List || value.is_none()) return value;
    // `int[2] stride=1` means [1, 1].
    return Value::list(type.arguments()[0], value.is_list()
                                                ? value.as_list().items()
                                                : std::vector<Value>(fixed_length_, value));
  }

  Scanner scanner_;
  size_t fixed_length_ = 0;
};

}  // namespace

Schema Schema::parse(std::string_view text) {
  return SchemaReader(text).read();
}

}  // namespace litevm
