#include "ops/builtins/printing.h"

#include <cmath>

#include "core/check.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// "2." for a whole number that an int can hold, and otherwise 17 digits: 0.1 is
// "0.10000000000000001".
std::string float_text(double number) {
  const bool is_whole = std::fabs(number) < 0x1p63 && number == std::trunc(number);
  return is_whole ? text("{}.", static_cast<int64_t>(number)) : text("{:.17g}", number);
}

std::string complex_text(std::complex<double> number) {
  return text("{}{}{}j", float_text(number.real()), number.imag() >= 0 ? '+' : '-',
              float_text(std::fabs(number.imag())));
}

void append(std::string& out, const Value& value, int depth);

void append_items(std::string& out, const std::vector<Value>& items, int depth) {
  const char* separator = "";
  for (const Value& item : items) {
    out += std::exchange(separator, ", ");
    append(out, item, depth + 1);
  }
}

void append_entries(std::string& out, const Dict& dict, int depth) {
  const char* separator = "";
  for (const auto& [key, item] : dict.items()) {
    out += std::exchange(separator, ", ");
    append(out, key, depth + 1);
    out += ": ";
    append(out, item, depth + 1);
  }
}

void append(std::string& out, const Value& value, int depth) {
  LITEVM_CHECK_AS(Limit, depth <= kMaxValueDepth, "cannot print a value nested over {} deep",
                  kMaxValueDepth);
  switch (value.kind()) {
    case ValueKind::Float: out += float_text(value.as_float()); break;
    case ValueKind::Complex: out += complex_text(value.as_complex()); break;
    case ValueKind::Str: out += value.as_str(); break;
    case ValueKind::Device: out += value.as_device(); break;
    case ValueKind::List:
      out += '[';
      append_items(out, value.as_list().items(), depth);
      out += ']';
      break;
    case ValueKind::Tuple:
      out += '(';
      append_items(out, value.as_tuple().items(), depth);
      out += value.as_tuple().size() == 1 ? ",)" : ")";
      break;
    case ValueKind::Dict:
      out += '{';
      append_entries(out, value.as_dict(), depth);
      out += '}';
      break;
    default: out += value.repr();
  }
  LITEVM_CHECK_AS(Limit, out.size() <= kLongestString, "a string may hold at most {} bytes",
                  kLongestString);
}

}  // namespace

void append_printed(std::string& out, const Value& value) {
  append(out, value, 0);
}

}  // namespace litevm
