#include "debug/source_range.h"

#include "tests/support/helpers.h"

using namespace litevm;

namespace {

SourceRange range_of(const std::string& text, std::string_view part) {
  const auto start = static_cast<int64_t>(text.find(part));
  return {std::make_shared<SourceText>(SourceText{text, "m.py", 10}), start,
          start + std::ssize(part)};
}

}  // namespace

TEST_CASE("an excerpt underlines the range between two lines of context on each side") {
  CHECK(range_of("a\nb\nc\n  y = f(x,\n    z) + 1\nd\ne\ng\n", "f(x,\n    z)").excerpt("forward") ==
        "  File \"m.py\", line 13, in forward\n"
        "b\nc\n"
        "  y = f(x,\n"
        "      ~~~~\n"
        "    z) + 1\n"
        "    ~~ <--- HERE\n"
        "d\ne\n");
}

TEST_CASE("a traced stack is printed as it is, and gives its innermost frame") {
  const std::string stack = "lib/net (2).py(7): helper\nmain.py(30): <module>\n";
  CHECK(range_of(stack, stack).excerpt("forward") == stack);
  const SourceFrame frame = range_of(stack, stack).frame("forward").value();
  CHECK(frame.file == "lib/net (2).py");
  CHECK(frame.line == 7);
  CHECK(frame.function == "helper");
}

TEST_CASE("a range that lies outside its text is cut down to it") {
  const auto source = std::make_shared<SourceText>(SourceText{"ab\ncd", std::nullopt, 1});
  CHECK(SourceRange(source, 4, INT64_MAX).excerpt("") == "ab\ncd\n ~ <--- HERE\n");
  CHECK(SourceRange(source, -5, -9).frame("f").value().code.empty());
}
