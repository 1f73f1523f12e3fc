// An operator's signature, read from PyTorch's own schema text.
//
// Files do not carry schemas, so this text is the only source of defaults and of alias facts.
#pragma once

#include <litevm/value.h>

#include <optional>
#include <string>
#include <vector>

namespace litevm {

struct SchemaArgument {
  std::string name;
  Type type;  // Type variables such as `t` are Any; enumerations such as ScalarType are int.
  std::optional<Value> default_value;
  bool keyword_only = false;
  bool may_alias = false;   // It has an annotation: Tensor(a).
  bool is_written = false;  // Tensor(a!).

  bool is_out() const { return keyword_only && is_written; }
};

struct Schema {
  static Schema parse(std::string_view text);

  // "aten::add.Tensor", or "aten::relu" where the overload has no name.
  std::string full_name() const { return overload.empty() ? name : name + "." + overload; }

  std::string name;
  std::string overload;
  std::vector<SchemaArgument> arguments;
  std::vector<SchemaArgument> results;
  bool is_variadic = false;  // Takes any number of values after `arguments`.
};

}  // namespace litevm
