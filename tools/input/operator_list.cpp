#include "tools/input/operator_list.h"

#include <litevm/builtin.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <span>
#include <sstream>

#include "tools/failure.h"
#include "tools/input/input_file.h"

namespace litevm::tools {
namespace {

constexpr size_t kLargestFile = size_t{16} << 20;

[[noreturn]] void refuse() {
  fail("it is not an operator list. Make one with: lite_tool ops MODEL");
}

// To YAML, the lines of `lite_tool ops --format text` are one string.
std::vector<std::string> names_in(const YAML::Node& node) {
  if (node.IsSequence()) return node.as<std::vector<std::string>>();
  if (node.IsMap()) refuse();
  std::istringstream words(node.IsScalar() ? node.Scalar() : "");
  return {std::istream_iterator<std::string>(words), {}};
}

// To PyTorch, a name without an overload means them all.
std::string with_all_overloads(const std::string& name) {
  return name.find('.') == std::string::npos ? name + ".*" : name;
}

std::vector<std::string> operators_in(const YAML::Node& node, bool is_ours) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name, bool is_exact) {
    names.push_back(is_exact ? name : with_all_overloads(name));
  };
  if (!node.IsMap()) {
    for (const std::string& name : names_in(node)) add(name, is_ours);
    return names;
  }
  for (const auto& entry : node) {
    const bool is_exact =
        entry.second.IsMap() && !entry.second["include_all_overloads"].as<bool>(true);
    add(entry.first.as<std::string>(), is_ours || is_exact);
  }
  return names;
}

std::vector<std::string> formats_in(const YAML::Node& node) {
  std::vector<std::string> formats = names_in(node);
  for (const std::string& format : formats) {
    if (format != "ptl-zip" && format != "ptl-flatbuffer" && format != "pte")
      fail("it names the format {}, and litevm has: ptl-zip, ptl-flatbuffer, pte", format);
  }
  return formats;
}

bool is_set(const YAML::Node& list, const std::string& key) {
  bool flag = false;
  if (list[key] && !list[key].IsNull() && !YAML::convert<bool>::decode(list[key], flag))
    fail("{} must be true or false", key);
  return flag;
}

// PyTorch's lists have many keys that mean nothing here.
void check_keys(const YAML::Node& list, bool is_ours) {
  const std::set<std::string> ours{"list_version", "formats",           "saving",
                                   "diagnostics",  "quantized_tensors", "custom_classes",
                                   "backends",     "operators",         "include_all_operators"};
  std::set<std::string> seen;
  for (const auto& entry : list) {
    const auto key = entry.first.as<std::string>();
    if (!seen.insert(key).second)
      fail("it has the key {} twice. Give lite_tool ops every model at once", key);
    if (is_ours && !ours.contains(key)) fail("it has the unknown key {}", key);
  }
}

Selection selection_in(const YAML::Node& list) {
  if (!list.IsMap()) {
    Selection selection{.operators = operators_in(list, false)};
    const auto is_qualified = [](const std::string& name) {
      return name.find("::") != std::string::npos;
    };
    if (!selection.operators.empty() &&
        std::none_of(selection.operators.begin(), selection.operators.end(), is_qualified))
      refuse();
    return selection;
  }
  const YAML::Node version = list["list_version"];
  check_keys(list, version.IsDefined() && version.as<int>(0) == kOperatorListVersion);
  if (version && version.as<int>(0) != kOperatorListVersion)
    fail("it has list_version {}, and this litevm reads {}", version.Scalar(),
         kOperatorListVersion);

  Selection selection{.quantized_tensors = is_set(list, "quantized_tensors")};
  if (list["formats"]) selection.formats = formats_in(list["formats"]);
  if (list["backends"]) selection.backends = names_in(list["backends"]);
  if (is_set(list, "include_all_operators")) {
    selection.operators = builtin_operator_names();
    return selection;
  }
  if (!list["operators"]) refuse();
  selection.operators = operators_in(list["operators"], version.IsDefined());
  // PyTorch has other names for its classes.
  if (version && list["custom_classes"])
    selection.custom_classes = names_in(list["custom_classes"]);
  return selection;
}

}  // namespace

Selection read_operator_list(const std::filesystem::path& path) {
  const std::string text = InputFile(path).read_rest(kLargestFile);
  try {
    // In the lines of `--format text`, a comment ends one document and the rest is another.
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    if (documents.empty() || documents.front().IsNull())
      fail("it is empty. Make an operator list with: lite_tool ops MODEL");
    Selection selection = selection_in(documents.front());
    for (const YAML::Node& more : std::span(documents).subspan(1)) {
      for (std::string& name : operators_in(more, false))
        selection.operators.push_back(std::move(name));
    }
    return selection;
  } catch (const YAML::Exception& error) {
    fail("line {} is not valid here as YAML: {}", error.mark.line + 1, error.msg);
  }
}

}  // namespace litevm::tools
