// Reads the small text languages: type annotations, operator schemas and assembly.
#pragma once

#include <litevm/value.h>

#include <string>
#include <string_view>

namespace litevm {

// Skips spaces before each token. Errors are ErrorKind::Load, and quote the text.
class Scanner {
 public:
  explicit Scanner(std::string_view source) : source_(source), rest_(source) {}

  bool at_end();
  // The next character, or 0 at the end.
  char peek();
  // Takes `token` if it comes next.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  // Letters, digits, underscores and anything beyond ASCII, plus the characters in `also`.
  std::string_view word(std::string_view also = {});
  // Everything up to `end`, which is taken but not returned.
  std::string_view until(char end);
  // A Python literal: None, True, False, a number, a quoted string, or a list of literals.
  Value literal();

  [[noreturn]] void reject(std::string_view expectation);

 private:
  Value number();
  Value quoted();

  std::string_view source_;
  std::string_view rest_;
};

}  // namespace litevm
