// Value::repr, for messages and listings.

#include <litevm/value.h>

#include "core/check.h"
#include "core/object.h"
#include "core/value_walk.h"

namespace litevm {
namespace {

// Also ends the printing of a cyclic or exponentially shared value.
constexpr size_t kLongestRepr = 4096;

std::string float_repr(double number) {
  std::string digits = text("{}", number);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

void append_quoted(std::string& out, std::string_view content) {
  out += '\'';
  for (const char c : content) {
    if (c == '\'' || c == '\\') {
      out += {'\\', c};
    } else if (c == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') {
      out += text("\\x{:02x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '\'';
}

void append(std::string& out, const Value& value, int depth);

template <class Items, class AppendItem>
void append_each(std::string& out, const Items& items, int depth, AppendItem append_item) {
  const char* separator = "";
  for (const auto& item : items) {
    out += std::exchange(separator, ", ");
    if (out.size() > kLongestRepr || depth > kMaxValueDepth) {
      out += "...";
      return;
    }
    append_item(item);
  }
}

void append(std::string& out, const Value& value, int depth) {
  const auto append_item = [&](const Value& item) { append(out, item, depth + 1); };
  switch (value.kind()) {
    case ValueKind::None: out += "None"; break;
    case ValueKind::Bool: out += value.as_bool() ? "True" : "False"; break;
    case ValueKind::Int: out += std::to_string(value.as_int()); break;
    case ValueKind::Float: out += float_repr(value.as_float()); break;
    case ValueKind::Complex:
      out += text("({}{:+}j)", value.as_complex().real(), value.as_complex().imag());
      break;
    case ValueKind::Str: append_quoted(out, value.as_str()); break;
    case ValueKind::Tensor:
      out += text("{}{}", value.as_tensor().dtype(), value.as_tensor().shape());
      break;
    case ValueKind::Device:
      out += "device(";
      append_quoted(out, value.as_device());
      out += ')';
      break;
    case ValueKind::Object:
      out += text("<{}>", last_component(value.as_object().class_name));
      break;
    case ValueKind::List:
      out += '[';
      append_each(out, value.as_list(), depth, append_item);
      out += ']';
      break;
    case ValueKind::Tuple:
      out += '(';
      append_each(out, value.as_tuple(), depth, append_item);
      out += value.as_tuple().size() == 1 ? ",)" : ")";
      break;
    case ValueKind::Dict:
      out += '{';
      append_each(out, value.as_dict().items(), depth, [&](const auto& entry) {
        append_item(entry.first);
        out += ": ";
        append_item(entry.second);
      });
      out += '}';
      break;
  }
}

}  // namespace

std::string Value::repr() const {
  std::string out;
  append(out, *this, 0);
  return out;
}

}  // namespace litevm
