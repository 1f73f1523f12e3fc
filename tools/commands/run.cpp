#include "tools/commands/commands.h"
#include "tools/failure.h"
#include "tools/input/labels.h"
#include "tools/output/result.h"

namespace litevm::tools {

void run(const RunOptions& options) {
  constexpr size_t kDefaultTop = 5;
  std::optional<std::vector<std::string>> labels;
  if (options.labels) {
    labels = concerning<UsageError>("--labels " + *options.labels,
                                    [&] { return read_labels(*options.labels); });
  }

  Module module(load_program(options.call.model, options.call.load), options.call.module);
  Call call = read_call(module, options.call);
  const Value result = module.run_method(call.method, std::move(call.arguments));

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
