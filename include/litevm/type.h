// TorchScript types, as method signatures and containers declare them.
#pragma once

#include <litevm/ref.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace litevm {

class Value;

enum class TypeKind : uint8_t {
  Any,
  None,
  Bool,
  Int,
  Float,
  Complex,
  Number,  // PyTorch's Scalar: any of the four above.
  Str,
  Tensor,
  Device,
  List,      // arguments(): the element
  Optional,  // arguments(): the type when present
  Dict,      // arguments(): key, value
  Tuple,     // arguments(): each element. A NamedTuple also has name() and field_names().
  Union,     // arguments(): each alternative
  Class,     // name(): the qualified class name
};

class LITEVM_API Type {
 public:
  Type(TypeKind kind = TypeKind::Any) : kind_(kind) {}
  Type(TypeKind kind, std::vector<Type> arguments, std::string name = {},
       std::vector<std::string> field_names = {});

  // Reads an annotation such as "Dict[str, List[int]]".
  static Type parse(std::string_view annotation);

  TypeKind kind() const noexcept { return kind_; }
  std::span<const Type> arguments() const noexcept;
  const std::string& name() const noexcept;
  std::span<const std::string> field_names() const noexcept;

  // The annotation, as Python would show it.
  std::string str() const;

  // Whether `value`, with everything inside it, is of this type. An int is not a float.
  bool accepts(const Value& value) const;

  friend LITEVM_API bool operator==(const Type& a, const Type& b);

 private:
  struct Parts;
  TypeKind kind_;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace litevm
