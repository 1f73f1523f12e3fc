#include <litevm/error.h>

#include <array>

#include "tools/commands/commands.h"
#include "tools/failure.h"
#include "tools/input/labels.h"
#include "tools/output/npz.h"
#include "tools/output/operator_dump.h"
#include "tools/output/profile_report.h"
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

void check_outputs_differ(const RunOptions& options) {
  const std::array outputs{std::pair("--output", options.output),
                           std::pair("--dump-operators", options.operator_dump),
                           std::pair("--profile", options.profile)};
  const auto place = [](const std::filesystem::path& path) {
    return weakly_canonical(absolute(path));
  };
  for (auto a = outputs.begin(); a != outputs.end(); ++a) {
    for (auto b = a + 1; b != outputs.end(); ++b) {
      if (a->second && b->second && place(*a->second) == place(*b->second))
        fail<UsageError>("{} and {} both name {}", a->first, b->first, *a->second);
    }
  }
}

}  // namespace

void run(const RunOptions& options) {
  constexpr size_t kDefaultTop = 5;
  check_outputs_differ(options);
  std::optional<std::vector<std::string>> labels;
  if (options.labels) {
    labels = concerning<UsageError>("--labels " + *options.labels,
                                    [&] { return read_labels(*options.labels); });
  }

  const LoadedFile file = load_file(options.call.load);
  Module module(file.program, options.call.module);
  Call call = read_call(module, file.source, options.call);
  follow_tuning(module, file, call, options.call);
  Value result;
  const auto run_call = [&] {
    result = options.operator_dump ? run_and_dump(module, std::move(call), *options.operator_dump)
                                   : module.run_method(call.method, std::move(call.arguments));
  };
  std::string table;
  if (options.profile) {
    table = profile_calls(module, *options.profile, run_call);
  } else {
    run_call();
  }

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
  if (options.profile) print_profile(table, options.json);
}

}  // namespace litevm::tools
