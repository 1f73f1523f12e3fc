#include "ops/builtins/printing.h"

#include <cmath>

#include "core/value_walk.h"
#include "ops/builtins/sequence.h"

namespace litevm::builtins {
namespace {

// "2." for a whole number that an int can hold, and otherwise 17 digits: 0.1 is
// "0.10000000000000001".
std::string float_text(double number) {
  const bool is_whole = number >= -0x1p63 && number < 0x1p63 && number == std::trunc(number);
  return is_whole ? text("{}.", static_cast<int64_t>(number)) : text("{:.17g}", number);
}

std::string complex_text(std::complex<double> number) {
  return text("{}{}{}j", float_text(number.real()), number.imag() >= 0 ? '+' : '-',
              float_text(std::fabs(number.imag())));
}

class Printer {
 public:
  Printer(const Context& context, std::string& out) : context_(context), out_(out) {}

  void print(const Value& value, int depth) {
    LITEVM_CHECK_AS(Limit, depth <= kMaxValueDepth, "cannot print a value nested over {} deep",
                    kMaxValueDepth);
    switch (value.kind()) {
      case ValueKind::Float: return write(float_text(value.as_float()));
      case ValueKind::Complex: return write(complex_text(value.as_complex()));
      case ValueKind::Str: return write(value.as_str());
      case ValueKind::Device: return write(value.as_device());
      case ValueKind::Tensor: return append_tensor(context_, out_, value.as_tensor());
      case ValueKind::List: return print_items("[", value.as_list().items(), "]", depth);
      case ValueKind::Tuple:
        return print_items("(", value.as_tuple().items(), value.as_tuple().size() == 1 ? ",)" : ")",
                           depth);
      case ValueKind::Dict: return print_entries(value.as_dict(), depth);
      default: return write(value.repr());
    }
  }

 private:
  void write(std::string_view part) { append_text(out_, part); }

  void print_items(const char* open, const std::vector<Value>& items, const char* close,
                   int depth) {
    context_.check_deadline();
    write(open);
    const char* separator = "";
    for (const Value& item : items) {
      write(std::exchange(separator, ", "));
      print(item, depth + 1);
    }
    write(close);
  }

  void print_entries(const Dict& dict, int depth) {
    context_.check_deadline();
    write("{");
    const char* separator = "";
    for (const auto& [key, item] : dict.items()) {
      write(std::exchange(separator, ", "));
      print(key, depth + 1);
      write(": ");
      print(item, depth + 1);
    }
    write("}");
  }

  const Context& context_;
  std::string& out_;
};

}  // namespace

void append_printed(const Context& context, std::string& out, const Value& value) {
  Printer(context, out).print(value, 0);
}

}  // namespace litevm::builtins
