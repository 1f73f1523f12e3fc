#include "tools/output/value_info.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/output/result.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

bool shows_number(const ValueInfo& value, Role role) {
  const Value& number = value.exported_value;
  return role == Role::Input && (number.is_bool() || number.is_int() || number.is_float());
}

std::string number_json(const Value& number) {
  if (number.is_bool()) return number.as_bool() ? "true" : "false";
  return number.is_int() ? std::to_string(number.as_int()) : json_number(number.as_float());
}

}  // namespace

std::string value_text(const ValueInfo& value, Role role) {
  if (shows_number(value, role))
    return fmt::format("{}, exported as {}", value.type.str(), value.exported_value.repr());
  if (!value.tensor) return value.type.str();
  const TensorInfo& tensor = *value.tensor;
  const bool is_contiguous = std::is_sorted(tensor.dim_order.begin(), tensor.dim_order.end());
  return fmt::format("{} {}{}{}", dtype_name(tensor.dtype), tensor.is_dynamic ? "up to " : "",
                     bracketed(tensor.sizes),
                     is_contiguous ? "" : ", dim order " + bracketed(tensor.dim_order));
}

std::string value_json(const ValueInfo& value, Role role) {
  std::string json = R"({"type": )" + json_string(value.type.str());
  if (shows_number(value, role))
    json += R"(, "exported_value": )" + number_json(value.exported_value);
  if (const std::optional<TensorInfo>& tensor = value.tensor) {
    json += fmt::format(R"(, "dtype": "{}", "shape": {}, "dynamic": {}, "dim_order": {})",
                        dtype_name(tensor->dtype), bracketed(tensor->sizes), tensor->is_dynamic,
                        bracketed(tensor->dim_order));
  }
  return json + "}";
}

}  // namespace litevm::tools
