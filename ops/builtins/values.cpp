// Built-ins that take a value of any type.

#include "core/op_table.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// TorchScript's `is`. Numbers and devices have no identity, so it compares their values.
bool is_same(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  switch (a.kind()) {
    case ValueKind::None: return true;
    case ValueKind::Bool: return a.as_bool() == b.as_bool();
    case ValueKind::Int: return a.as_int() == b.as_int();
    case ValueKind::Float: return a.as_float() == b.as_float();
    case ValueKind::Complex: return a.as_complex() == b.as_complex();
    case ValueKind::Device: return a.as_device() == b.as_device();
    case ValueKind::Str: return &a.as_str() == &b.as_str();
    default: return identity_of(a) == identity_of(b);
  }
}

bool is_different(const Value& a, const Value& b) {
  return !is_same(a, b);
}

Value unchecked_cast(const Value& value) {
  return value;
}

constexpr std::array kRows{
    op<is_same>("aten::__is__(t1 self, t2 obj) -> bool").with(Trait::ComparesIdentity),
    op<is_different>("aten::__isnot__(t1 self, t2 obj) -> bool").with(Trait::ComparesIdentity),
    op<unchecked_cast>("prim::unchecked_cast(t x) -> t").with(Trait::MayReturnInput),
};

}  // namespace

extern constinit const OpTable value_operators{kRows};

}  // namespace litevm
