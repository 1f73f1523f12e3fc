// Turns an ordinary typed C++ function into an operator that the interpreter can call.
//
// The function's parameters follow the schema's arguments, after an optional `Context&`:
//
//   Tensor, int, float, bool, str    const Tensor&, int64_t, double, bool, const std::string&
//   T?, T[]                          std::optional<T>, std::vector<T>
//   any type                         const Value&
//   a list or dict to change         List&, Dict&
//   ... (the rest)                   Arguments
//
// It returns void, one such type, or a std::tuple of them for several results.
#pragma once

#include <litevm/value.h>

#include <array>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace litevm {

class Context;  // A call's allocator, threads and limits. Opaque to apps.

namespace detail {

// Which arguments' memory a built-in operator may take.
struct Ownership {
  bool is_expiring(size_t index) const noexcept { return index < 32 && (expiring >> index & 1U); }
  bool is_updated(size_t index) const noexcept { return index == 0 && updates_first; }

  uint32_t expiring = 0;       // Bit i: nothing reads argument i after this call.
  bool updates_first = false;  // An in-place call, whose result goes in the first argument.
};

}  // namespace detail

// The values passed to one operator call, borrowed from the interpreter.
class Arguments {
 public:
  explicit Arguments(std::span<const Value* const> values) noexcept : values_(values) {}
  Arguments(std::span<const Value* const> values, detail::Ownership ownership) noexcept
      : values_(values), ownership_(ownership) {}

  size_t size() const noexcept { return values_.size(); }
  const Value& operator[](size_t index) const noexcept { return *values_[index]; }
  std::span<const Value* const> pointers() const noexcept { return values_; }
  detail::Ownership ownership() const noexcept { return ownership_; }

 private:
  std::span<const Value* const> values_;
  detail::Ownership ownership_;
};

namespace detail {

// `results` has room for as many values as the schema returns.
using BoxedOperator = void (*)(Context& context, Arguments arguments, Value* results);

// Gives a tensor the strides that PyTorch would have given it, if the optimiser chose others.
LITEVM_API void settle_layout(Context& context, const Tensor& tensor);

// Types are spelled as constant data, which takes far less room than the code to build them: the
// kind, then the spelling of each of its arguments.
template <size_t... N>
constexpr std::array<TypeKind, (N + ...)> spell(const std::array<TypeKind, N>&... parts) {
  std::array<TypeKind, (N + ...)> kinds{};
  TypeKind* next = kinds.data();
  ((next = std::copy(parts.begin(), parts.end(), next)), ...);
  return kinds;
}

LITEVM_API Type spelled_type(const TypeKind* spelling);

// What a C++ function takes, then what it returns, for comparison with its schema. Each list of
// spellings ends with TypeKind::None.
using CppSignature = const TypeKind*;

// Specialised for each C++ type that crosses the boundary: kSpelling, unbox() and box().
template <class T>
struct Boxing;

template <class T, TypeKind Kind, auto Read>
struct DirectBoxing {
  static constexpr std::array kSpelling{Kind};
  static decltype(auto) unbox(Context&, const Value& value) { return (value.*Read)(); }
  static Value box(T value) { return Value(std::move(value)); }
};

template <>
struct Boxing<bool> : DirectBoxing<bool, TypeKind::Bool, &Value::as_bool> {};
template <>
struct Boxing<int64_t> : DirectBoxing<int64_t, TypeKind::Int, &Value::as_int> {};
template <>
struct Boxing<double> : DirectBoxing<double, TypeKind::Float, &Value::as_float> {};
template <>
struct Boxing<std::complex<double>>
    : DirectBoxing<std::complex<double>, TypeKind::Complex, &Value::as_complex> {};
template <>
struct Boxing<std::string> : DirectBoxing<std::string, TypeKind::Str, &Value::as_str> {};

template <>
struct Boxing<Value> {
  static constexpr std::array kSpelling{TypeKind::Any};
  static const Value& unbox(Context&, const Value& value) { return value; }
  static Value box(Value value) { return value; }
};

template <>
struct Boxing<Tensor> {
  static constexpr std::array kSpelling{TypeKind::Tensor};
  static const Tensor& unbox(Context& context, const Value& value) {
    settle_layout(context, value.as_tensor());
    return value.as_tensor();
  }
  static Value box(Tensor tensor) { return Value(std::move(tensor)); }
};

template <>
struct Boxing<List> {
  static constexpr std::array kSpelling{TypeKind::List, TypeKind::Any};
  static List& unbox(Context&, const Value& value) { return value.as_list(); }
  static Value box(List& list) { return Value(list); }
};

template <>
struct Boxing<Dict> {
  static constexpr std::array kSpelling{TypeKind::Dict, TypeKind::Any, TypeKind::Any};
  static Dict& unbox(Context&, const Value& value) { return value.as_dict(); }
  static Value box(Dict& dict) { return Value(dict); }
};

template <class T>
struct Boxing<std::optional<T>> {
  static constexpr auto kSpelling = spell(std::array{TypeKind::Optional}, Boxing<T>::kSpelling);
  static std::optional<T> unbox(Context& context, const Value& value) {
    if (value.is_none()) return std::nullopt;
    return Boxing<T>::unbox(context, value);
  }
  static Value box(std::optional<T> value) {
    return value ? Boxing<T>::box(std::move(*value)) : Value();
  }
};

template <class T>
struct Boxing<std::vector<T>> {
  static constexpr auto kSpelling = spell(std::array{TypeKind::List}, Boxing<T>::kSpelling);
  [[gnu::noinline]] static std::vector<T> unbox(Context& context, const Value& value) {
    std::vector<T> items;
    items.reserve(value.as_list().size());
    for (const Value& item : value.as_list()) items.push_back(Boxing<T>::unbox(context, item));
    return items;
  }
  [[gnu::noinline]] static Value box(std::vector<T> items) {
    std::vector<Value> boxed;
    boxed.reserve(items.size());
    for (auto&& item : items) boxed.push_back(Boxing<T>::box(std::move(item)));
    return Value::list(spelled_type(Boxing<T>::kSpelling.data()), std::move(boxed));
  }
};

template <>
struct Boxing<Arguments> {
  static constexpr std::array kSpelling{TypeKind::Any};
  static Arguments unbox_at(Context&, Arguments arguments, size_t index) {
    return Arguments(arguments.pointers().subspan(index));
  }
};

template <class P>
decltype(auto) unbox_argument(Context& context, Arguments arguments, size_t index) {
  using B = Boxing<std::remove_cvref_t<P>>;
  if constexpr (requires { &B::unbox_at; }) {
    return B::unbox_at(context, arguments, index);
  } else {
    return B::unbox(context, arguments[index]);
  }
}

template <class R>
struct Results {
  using B = Boxing<std::remove_cvref_t<R>>;
  static constexpr auto kSpelling = B::kSpelling;
  static void store(R&& result, Value* results) { *results = B::box(std::forward<R>(result)); }
};

template <>
struct Results<void> {
  static constexpr std::array<TypeKind, 0> kSpelling{};
};

template <class... R>
struct Results<std::tuple<R...>> {
  static constexpr auto kSpelling = spell(Results<void>::kSpelling, Boxing<R>::kSpelling...);
  static void store(std::tuple<R...>&& result, Value* results) {
    std::apply([&](R&... each) { ((*results++ = Boxing<R>::box(std::move(each))), ...); }, result);
  }
};

// One instantiation serves every function of the same type.
template <bool TakesContext, class R, class... P>
struct Unboxer {
  static constexpr auto kSignature =
      spell(Boxing<std::remove_cvref_t<P>>::kSpelling..., std::array{TypeKind::None},
            Results<R>::kSpelling, std::array{TypeKind::None});

  template <class F>
  [[gnu::noinline]] static void call(F function, Context& context, Arguments arguments,
                                     Value* results) {
    const auto invoke = [&]<size_t... I>(std::index_sequence<I...>)->R {
      if constexpr (TakesContext) {
        return function(context, unbox_argument<P>(context, arguments, I)...);
      } else {
        return function(unbox_argument<P>(context, arguments, I)...);
      }
    };
    if constexpr (std::is_void_v<R>) {
      invoke(std::index_sequence_for<P...>());
    } else {
      Results<R>::store(invoke(std::index_sequence_for<P...>()), results);
    }
  }
};

template <class R, class... P>
Unboxer<true, R, P...> unboxer_for(R (*)(Context&, P...));
template <class R, class... P>
Unboxer<false, R, P...> unboxer_for(R (*)(P...));

template <auto Function>
using UnboxerFor = decltype(unboxer_for(+Function));

// `Function` is a function or a lambda that captures nothing.
template <auto Function>
void boxed(Context& context, Arguments arguments, Value* results) {
  UnboxerFor<Function>::call(+Function, context, arguments, results);
}

}  // namespace detail
}  // namespace litevm
