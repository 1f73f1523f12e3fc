// A result as JSON. It is written as it goes, because a tree of a large tensor's elements would
// take many times the tensor's memory.

#include <cmath>

#include "tools/output/elements.h"
#include "tools/output/result.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

std::string json_of(bool flag) {
  return flag ? "true" : "false";
}

std::string json_of(int64_t number) {
  return std::to_string(number);
}

// The shortest digits that give the number back, with a point so that it is not taken for an int.
template <std::floating_point Real>
std::string json_of(Real number) {
  if (std::isnan(number)) return "\"nan\"";
  if (std::isinf(number)) return number > 0 ? "\"inf\"" : "\"-inf\"";
  const std::string digits = fmt::format("{}", number);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

std::string json_of(std::complex<double> number) {
  return fmt::format("[{}, {}]", json_of(number.real()), json_of(number.imag()));
}

template <class Items, class PrintItem>
void print_array(const Items& items, PrintItem print_item) {
  const char* separator = "";
  write_output("[");
  for (const auto& item : items) {
    write_output(std::exchange(separator, ", "));
    print_item(item);
  }
  write_output("]");
}

void print_tensor(const Tensor& tensor) {
  visit_elements(tensor, [&](auto elements) {
    print(R"({{"tensor": {{"dtype": "{}", "shape": {}, "strides": {}, "data": )",
          dtype_name(tensor.dtype()), bracketed(tensor.shape()), bracketed(tensor.strides()));
    print_array(elements, [](auto element) { write_output(json_of(element)); });
    write_output("}}");
  });
}

void print_string(std::string_view text) {
  if (is_utf8(text)) return write_output(json_string(text));
  write_output(R"({"bytes": ")");
  for (const char byte : text) print("{:02x}", static_cast<uint8_t>(byte));
  write_output("\"}");
}

void print_value(const Value& value);

void print_entry(const std::pair<Value, Value>& entry) {
  print_array(std::initializer_list<Value>{entry.first, entry.second}, print_value);
}

template <class Items, class PrintItem>
void print_container(std::string_view kind, const Items& items, PrintItem print_item) {
  print(R"({{"{}": )", kind);
  print_array(items, print_item);
  write_output("}");
}

void print_value(const Value& value) {
  switch (value.kind()) {
    case ValueKind::None: return write_output("null");
    case ValueKind::Bool: return write_output(json_of(value.as_bool()));
    case ValueKind::Int: return write_output(json_of(value.as_int()));
    case ValueKind::Float:
      if (std::isfinite(value.as_float())) return write_output(json_of(value.as_float()));
      return print(R"({{"float": {}}})", json_of(value.as_float()));
    case ValueKind::Complex: return print(R"({{"complex": {}}})", json_of(value.as_complex()));
    case ValueKind::Str: return print_string(value.as_str());
    case ValueKind::Device: return print(R"({{"device": {}}})", json_string(value.as_device()));
    case ValueKind::Object: return print(R"({{"object": {}}})", json_string(value.type().str()));
    case ValueKind::Tensor: return print_tensor(value.as_tensor());
    case ValueKind::List: return print_container("list", value.as_list(), print_value);
    case ValueKind::Tuple: return print_container("tuple", value.as_tuple(), print_value);
    case ValueKind::Dict: return print_container("dict", value.as_dict().items(), print_entry);
  }
}

}  // namespace

std::string json_number(double number) {
  return json_of(number);
}

void print_json(const Value& value) {
  print_value(value);
  write_output("\n");
}

}  // namespace litevm::tools
