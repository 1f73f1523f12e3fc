#include "debug/failure.h"

namespace litevm {
namespace {

constexpr size_t kLongestArgument = 80;

std::string describe_call(const std::string& name, const std::vector<Value>& inputs) {
  std::string call = name + "(";
  const char* separator = "";
  for (const Value& input : inputs) {
    const std::string repr = input.repr();
    call += std::exchange(separator, ", ") +
            (repr.size() > kLongestArgument ? input.type().str() : repr);
  }
  return call + ")";
}

}  // namespace

Error locate(const Error& error, const Unit& unit, const Failure& failure) {
  ErrorSite site = error.site();
  site.method = failure.calls.front().function->short_name();
  site.report = text("  In method {}", site.method);
  const Instruction& failed = *failure.calls.back().instruction;
  if (failed.info().index == OpcodeInfo::Index::Operator) {
    const std::string& name = unit.operators[failed.index].name;
    site.operator_name = name.substr(0, name.find('.'));
    site.report += ", calling " + describe_call(name, failure.inputs);
  }
  return {error.kind(), error.message(), std::move(site)};
}

}  // namespace litevm
