// How operators are declared: typed functions beside PyTorch's schema text, in constant tables.
//
//   constexpr std::array kRows{
//       op<select>("aten::select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)"),
//       op<tanh>("aten::tanh(Tensor self) -> Tensor").in_place().out("out"),
//   };
//   extern constinit const OpTable example_operators = selected<kRows>();
//
// The build finds that last line, and a selective build leaves out the rows that it does not need.
//
// Besides the types in <litevm/operator.h>, a built-in operator may take Dims for int[], Scalar,
// DType, MemoryFormat, Object& and Activation.
#pragma once

#include <litevm/operator.h>

#include <array>
#include <span>
#include <string_view>

#include "core/check.h"
#include "core/context.h"
#include "core/hooks.h"
#include "core/layout.h"
#include "core/object.h"
#include "core/scalar.h"
#include "core/shape.h"

namespace litevm {

using detail::boxed;
using detail::BoxedOperator;

// What must be known about an operator and cannot be read from its schema.
enum class Trait : uint8_t {
  // It draws random numbers or does I/O, so it must run each time.
  Impure = 1,
  // A result may be an argument or a view of one, though the schema has no annotation.
  MayReturnInput = 2,
  // Unless its argument `train`, `training` or `use_input_stats` is false, it is impure and writes
  // its `running_` arguments.
  Trains = 4,
  // It returns the rank of its only argument.
  ReturnsRank = 8,
  // Its result depends on which values its arguments are, never on what they hold.
  ComparesIdentity = 16,
  // The row stands in for another when the first argument is quantized. See for_quantized().
  ForQuantized = 32,
  // In its `out` form, each destination must have its result's dtype, not just one it casts to.
  ExactOut = 64,
  // In its `out` form, a `dtype` argument of None means the destination's dtype.
  DtypeFromOut = 128,
};

struct OpRow {
  std::string_view schema;
  BoxedOperator invoke = nullptr;
  detail::CppSignature signature = nullptr;  // Null if it passes its arguments on unread.
  PrepareHook prepare_hook = nullptr;
  EpilogueHook epilogue_hook = nullptr;
  ShortcutHook shortcut_hook = nullptr;
  // The overload of the derived form whose results are extra keyword arguments. Empty: none.
  std::string_view out_overload{};
  // Whether there is also a `name_` that stores the result in its first argument.
  bool has_in_place = false;
  uint8_t traits = 0;

 private:
  // Ahead of its callers, or Clang 14 cannot evaluate it at compile time.
  template <class T>
  constexpr OpRow set(T OpRow::*field, T value) const {
    OpRow row = *this;
    row.*field = value;
    return row;
  }

 public:
  // "aten::add.Tensor"
  constexpr std::string_view name() const { return schema.substr(0, schema.find('(')); }
  constexpr bool has(Trait trait) const { return (traits & static_cast<uint8_t>(trait)) != 0; }

  constexpr OpRow in_place() const { return set(&OpRow::has_in_place, true); }
  constexpr OpRow out(std::string_view overload) const {
    return set(&OpRow::out_overload, overload);
  }
  constexpr OpRow prepare(PrepareHook hook) const { return set(&OpRow::prepare_hook, hook); }
  constexpr OpRow epilogue(EpilogueHook hook) const { return set(&OpRow::epilogue_hook, hook); }
  constexpr OpRow shortcut(ShortcutHook hook) const { return set(&OpRow::shortcut_hook, hook); }
  constexpr OpRow with(Trait trait) const {
    return set(&OpRow::traits, static_cast<uint8_t>(traits | static_cast<uint8_t>(trait)));
  }
};

template <auto Function>
constexpr OpRow op(std::string_view schema) {
  return {schema, boxed<Function>, detail::UnboxerFor<Function>::kSignature.data()};
}

// What the operator `name` ("aten::add.Tensor") does when its first argument is a quantized tensor,
// or a list of them. It shares that operator's schema, traits and derived forms.
template <auto Function>
constexpr OpRow for_quantized(std::string_view name) {
  return op<Function>(name).with(Trait::ForQuantized);
}

// A custom class, and how to build an instance from the state that a file holds for it.
struct ClassRow {
  std::string_view name;  // Qualified: "__torch__.torch.classes.xnnpack.LinearOpContext".
  std::shared_ptr<const NativeState> (*restore)(Context& context, const Value& state);
};

struct OpTable {
  std::span<const OpRow> operators;
  std::span<const ClassRow> classes{};
};

inline constexpr std::array<ClassRow, 0> kNoClasses{};

#ifndef LITEVM_KEPT_ROWS
template <const auto& Rows, const auto& Classes = kNoClasses>
constexpr OpTable selected() {
  return {Rows, Classes};
}
#else
#include "core/selected_rows-inl.h"
#endif

// Concatenates arrays of rows, for families that declare several overloads at once.
template <size_t... N>
constexpr std::array<OpRow, (N + ...)> join(const std::array<OpRow, N>&... parts) {
  std::array<OpRow, (N + ...)> rows{};
  OpRow* next = rows.data();
  ((next = std::copy(parts.begin(), parts.end(), next)), ...);
  return rows;
}

namespace detail {

template <>
struct Boxing<Dims> {
  static constexpr std::array kSpelling{TypeKind::List, TypeKind::Int};
  static Dims unbox(Context& context, const Value& value);
  static Value box(const Dims& dims);
};

template <>
struct Boxing<Scalar> {
  static constexpr std::array kSpelling{TypeKind::Number};
  static Scalar unbox(Context&, const Value& value) { return Scalar::from(value); }
  static Value box(const Scalar& scalar) { return scalar.value(); }
};

template <>
struct Boxing<DType> {
  static constexpr std::array kSpelling{TypeKind::Int};
  static DType unbox(Context&, const Value& value) { return dtype_from_code(value.as_int()); }
  static Value box(DType dtype) { return static_cast<int64_t>(dtype); }
};

template <>
struct Boxing<MemoryFormat> {
  static constexpr std::array kSpelling{TypeKind::Int};
  static MemoryFormat unbox(Context& context, const Value& value);
};

template <>
struct Boxing<Object> {
  static constexpr std::array kSpelling{TypeKind::Class};
  static Object& unbox(Context&, const Value& value) { return value.as_object(); }
};

template <>
struct Boxing<Activation> {
  static constexpr std::array kSpelling{TypeKind::Tensor};
  static Activation unbox(Context&, const Value& value) { return value.as_tensor(); }
  static Activation unbox_at(Context& context, Arguments arguments, size_t index);
};

}  // namespace detail
}  // namespace litevm
