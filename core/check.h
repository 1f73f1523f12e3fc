// Raising errors. A check states only the problem: the interpreter adds the operator and the place.
#pragma once

#include <fmt/core.h>
#include <litevm/error.h>
#include <litevm/value.h>

#include <string>
#include <type_traits>

namespace litevm {

// "[1, 3, 224, 224]"
std::string shape_text(IntSpan shape);

// Adds to a list in a message, after `separator` unless the list is empty.
void add_to_list(std::string& list, std::string_view item, const char* separator = ", ");

// Lets messages quote shapes, dtypes, types and values without fmt's heavier headers.
template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (std::is_convertible_v<const T&, IntSpan>)
    return shape_text(value);
  else if constexpr (std::is_same_v<T, DType>)
    return dtype_name(value);
  else if constexpr (std::is_same_v<T, Type>)
    return value.str();
  else if constexpr (std::is_same_v<T, Value>)
    return value.repr();
  else
    return (value);
}

template <class... Args>
using Format = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

template <class... Args>
std::string text(Format<Args...> format, const Args&... args) {
  return fmt::vformat(format, fmt::make_format_args(printable(args)...));
}

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, Format<Args...> format,
                                                 const Args&... args) {
  throw_formatted(kind, format, fmt::make_format_args(printable(args)...));
}

}  // namespace litevm

// The message's arguments are evaluated only on failure.
#define LITEVM_CHECK_AS(kind, condition, ...)                 \
  do {                                                        \
    if (!(condition)) [[unlikely]]                            \
      ::litevm::fail(::litevm::ErrorKind::kind, __VA_ARGS__); \
  } while (false)

#define LITEVM_CHECK(condition, ...) LITEVM_CHECK_AS(Operator, condition, __VA_ARGS__)
