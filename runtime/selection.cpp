#include "runtime/selection.h"

#include <algorithm>
#include <set>

#include "ops/builtin.h"
#include "ops/quantized/plain_forms.h"
#include "runtime/optional_parts.h"
#include "serializer/lowering.h"
#include "serializer/pte/names.h"
#include "serializer/upgraders.h"

namespace litevm {
namespace {

bool has_format(const Selection& selection, std::string_view format) {
  if (const auto& formats = selection.formats)
    return std::count(formats->begin(), formats->end(), format) > 0;
  return format != "pte" || std::any_of(selection.operators.begin(), selection.operators.end(),
                                        [](const std::string& name) {
                                          return name.ends_with(".out") || name.ends_with("_out");
                                        });
}

std::set<std::string> keys_in(const Selection& selection) {
  std::set<std::string> keys{"always"};
  if (has_format(selection, "pte")) keys.insert("pte");
  if (selection.quantized_tensors) keys.insert("quantized");
  for (const std::string& name : selection.operators) {
    if (name.find("::") != std::string::npos) keys.insert(name);
    if (name.find("quantize") != std::string::npos) keys.insert("quantized");
    if (name.starts_with("prepacked::") && !selection.custom_classes)
      keys.insert("prepacked-classes");
  }
  if (selection.custom_classes) {
    for (const std::string& name : *selection.custom_classes) keys.insert(name);
  } else if (keys.contains("quantized")) {
    keys.insert("quantized-classes");
  }
  return keys;
}

// The key that stands for every overload.
std::string wildcard_for(const std::string& name) {
  return name.substr(0, name.find('.')) + ".*";
}

}  // namespace

std::vector<std::string> keys_of(const OpRow& row) {
  std::vector<std::string> keys;
  for_each_form(row, [&](std::string name, Operator::Form) { keys.push_back(std::move(name)); });
  for (size_t form = 0, forms = keys.size(); form < forms; ++form) {
    if (const std::string_view old = name_before_upgrade(keys[form]); !old.empty())
      keys.emplace_back(old);
  }
  if (stands_for_opcode(row.name())) keys.emplace_back("always");
  if (row.name() == pte::kViewOperator) keys.emplace_back("pte");
  if (std::count(quantized::kCalledByName.begin(), quantized::kCalledByName.end(), row.name()) > 0)
    keys.emplace_back("quantized");
  return keys;
}

std::vector<std::string> keys_of(const ClassRow& row) {
  const bool is_float = row.name.find(".xnnpack.") != std::string_view::npos;
  return {std::string(row.name), is_float ? "prepacked-classes" : "quantized-classes"};
}

Registry selected_registry(const Selection& selection) {
  require_diagnostics("select operators at load");
  const std::set<std::string> wanted = keys_in(selection);
  const auto is_wanted = [&](const std::string& key) {
    return wanted.contains(key) || wanted.contains(wildcard_for(key));
  };
  const auto is_kept = [&](const auto& row) {
    const std::vector<std::string> keys = keys_of(row);
    return std::any_of(keys.begin(), keys.end(), is_wanted);
  };
  return {builtin_registry(), is_kept, is_kept,
          wanted.contains("quantized") ? QuantizedRows::Kept : QuantizedRows::LeftOut};
}

bool is_left_out(const std::string& name, const std::optional<Selection>& selection) {
  const auto is_among = [&](const auto& names) {
    return std::any_of(names.begin(), names.end(), [&](const auto& each) {
      return each == name || each == wildcard_for(name);
    });
  };
  const std::initializer_list<std::string_view> unknown_names{LITEVM_UNKNOWN_NAMES};
  return (!LITEVM_HAS_ALL_OPERATORS && !is_among(unknown_names)) ||
         (selection && !is_among(selection->operators));
}

void require_format(const Selection& selection, std::string_view format) {
  if (!has_format(selection, format)) refuse_format(format);
}

void require_backends(const Selection& selection, const std::set<std::string>& backends) {
  const auto is_built_in = [](const std::string& name) { return name == pte::kXnnpackBackend; };
  for (const std::string& needed : backends) {
    const auto keeps = [&](const std::string& listed) {
      return is_built_in(listed) == is_built_in(needed);
    };
    if (std::none_of(selection.backends.begin(), selection.backends.end(), keeps))
      refuse_backend(needed);
  }
}

std::vector<std::string> lowered_only_names(const std::optional<Selection>& selection) {
  std::vector<std::string> names = intrinsic_operator_names();
  if (LITEVM_HAS_PTE && (!selection || has_format(*selection, "pte")))
    names.insert(names.end(), {std::string(pte::kViewKernel), std::string(pte::kStoreRowKernel)});
  return names;
}

}  // namespace litevm
