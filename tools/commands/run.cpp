#include <litevm/error.h>

#include "tools/commands/commands.h"
#include "tools/failure.h"
#include "tools/input/labels.h"
#include "tools/output/npz.h"
#include "tools/output/operator_dump.h"
#include "tools/output/result.h"

namespace litevm::tools {
namespace {

Value run_and_dump(Module module, Call call, const std::string& path) {
  // Shared, since the Module keeps its observer.
  const auto dump = std::make_shared<OperatorDump>(path);
  module.set_observer([dump](const OperatorEvent& event) { dump->record(event); });
  Value result;
  try {
    result = module.run_method(call.method, std::move(call.arguments));
  } catch (const Error&) {
    dump->commit();  // What led up to a failure is what the user most needs.
    throw;
  }
  dump->commit();
  return result;
}

bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  return weakly_canonical(absolute(a)) == weakly_canonical(absolute(b));
}

}  // namespace

void run(const RunOptions& options) {
  constexpr size_t kDefaultTop = 5;
  if (options.output && options.operator_dump &&
      is_same_file(*options.output, *options.operator_dump)) {
    fail<UsageError>("--output and --dump-operators both name {}", *options.output);
  }
  std::optional<std::vector<std::string>> labels;
  if (options.labels) {
    labels = concerning<UsageError>("--labels " + *options.labels,
                                    [&] { return read_labels(*options.labels); });
  }

  Module module(load_program(options.call.model, options.call.load), options.call.module);
  Call call = read_call(module, options.call);
  const Value result = options.operator_dump
                           ? run_and_dump(module, std::move(call), *options.operator_dump)
                           : module.run_method(call.method, std::move(call.arguments));

  const std::vector<Tensor> tensors = tensors_in(result);
  if (options.output) write_npz(*options.output, tensors);
  if (options.top || labels) {
    if (tensors.empty()) fail("--top needs a tensor, but the result is {}", result.type().str());
    print_top(tensors[0], options.top.value_or(kDefaultTop), labels, options.json);
  } else if (options.json) {
    print_json(result);
  } else {
    print_summary(result);
  }
}

}  // namespace litevm::tools
