#include "tools/output/operator_dump.h"

#include <fmt/core.h>

#include <cctype>

namespace litevm::tools {
namespace {

// Within what a file system allows for one name. The step keeps shortened keys apart.
constexpr size_t kLongestPart = 200;

// A name from the model, made safe as one part of a path by percent-encoding. "-" stands for none.
std::string path_part(std::string_view name) {
  std::string part;
  for (const unsigned char c : name) {
    if (part.size() >= kLongestPart) break;
    const bool is_punctuation = c == '.' || c == '-' || c == ':';
    const bool is_plain = std::isalnum(c) != 0 || c == '_' || (is_punctuation && !part.empty());
    part += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return part.empty() ? "-" : part;
}

std::vector<Tensor> tensors_of(const OperatorEvent& event) {
  std::vector<Tensor> tensors;
  const auto keep = [&](const Value& value) {
    if (value.is_tensor()) tensors.push_back(value.as_tensor());
  };
  for (const Value& output : event.outputs) {
    keep(output);
    // `append` returns its whole list, which a loop would store again on every turn.
    if (output.is_list() && !event.operator_name.starts_with("aten::append")) {
      for (const Value& item : output.as_list()) keep(item);
    }
  }
  return tensors;
}

}  // namespace

void OperatorDump::record(const OperatorEvent& event) {
  const std::vector<Tensor> tensors = tensors_of(event);
  if (tensors.empty()) return;
  const std::string key = fmt::format("{:04}/{}/{}", step_++, path_part(event.module_path),
                                      path_part(event.operator_name));
  for (size_t index = 0; index < tensors.size(); ++index) {
    archive_.add(tensors.size() == 1 ? key : fmt::format("{}/{}", key, index), tensors[index]);
  }
}

}  // namespace litevm::tools
