// How the programs fail.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace litevm::tools {

enum class ExitStatus { Success = 0, CallFailed = 1, WrongUsage = 2, CannotLoad = 3 };

// Thrown before the model is opened.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class Exception = std::runtime_error, class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Exception(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Runs `action`, and starts the message of any failure with the subject that it concerns.
template <class Exception = std::runtime_error, class Action>
auto concerning(std::string_view subject, Action action) {
  try {
    return action();
  } catch (const std::runtime_error& error) {
    fail<Exception>("{}: {}", subject, error.what());
  }
}

}  // namespace litevm::tools
