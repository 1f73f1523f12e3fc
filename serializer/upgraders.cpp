#include "serializer/upgraders.h"

namespace litevm {
namespace {

struct Upgrader {
  TableText<18> name;
  int8_t last_version;
  TableText<9> overload;  // The row in ops/upgraders.cpp, or the same if only the arity changed.
  int8_t arguments;       // What a file that does not say has on the stack. -1: as many as today.
};

constexpr std::array<Upgrader, 11> kUpgraders{{
    {"aten::div.Tensor", 3, "Tensor_v3", -1},
    {"aten::div.Scalar", 3, "Scalar_v3", -1},
    {"aten::div_.Tensor", 3, "Tensor_v3", -1},
    {"aten::div_.Scalar", 3, "Scalar_v3", -1},
    {"aten::div.out", 3, "out_v3", -1},
    {"aten::linspace", 7, "v7", -1},
    {"aten::linspace.out", 7, "out_v7", -1},
    {"aten::logspace", 8, "v8", -1},
    {"aten::logspace.out", 8, "out_v8", -1},
    {"aten::gelu", 9, "", 1},
    {"aten::gelu.out", 9, "out", 2},
}};

}  // namespace

StackOperator upgraded(StackOperator named, int64_t operator_version) {
  const std::string name = named.full_name();
  for (const Upgrader& upgrader : kUpgraders) {
    if (upgrader.name.view() != name || operator_version > upgrader.last_version) continue;
    named.overload = upgrader.overload.view();
    if (named.specified_arguments < 0) named.specified_arguments = upgrader.arguments;
  }
  return named;
}

std::string_view name_before_upgrade(std::string_view upgraded_name) {
  const size_t dot = upgraded_name.find('.');
  if (dot == std::string_view::npos) return {};
  for (const Upgrader& upgrader : kUpgraders) {
    const std::string_view name = upgrader.name.view();
    if (name.substr(0, name.find('.')) == upgraded_name.substr(0, dot) &&
        upgrader.overload.view() == upgraded_name.substr(dot + 1) && name != upgraded_name)
      return name;
  }
  return {};
}

}  // namespace litevm
