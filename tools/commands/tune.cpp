#include <litevm/tuning.h>

#include "tools/commands/commands.h"
#include "tools/output/progress_bar.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

Tuning measure(const TuneRequest& request) {
  const LoadedFile file = load_file(request.call.load);
  Module module(file.program, {.threads = 1});
  Call call = read_call(module, file.source, request.call);
  const ProgressBar bar;
  TuneOptions options{.method = call.method,
                      .arguments = std::move(call.arguments),
                      .load = file.options,
                      .progress = [&](size_t done, size_t steps) { bar.show(done, steps); }};
  if (request.call.module.threads != 0) options.threads = {request.call.module.threads};
  return tune(file.source, request.out, options);
}

std::string trial_json(const Trial& trial) {
  return fmt::format(R"({{"backend": {}, "threads": {}, {}}})", json_string(trial.backend),
                     trial.threads,
                     trial.fault.empty() ? fmt::format(R"("milliseconds": {})", trial.milliseconds)
                                         : R"("fault": )" + json_string(trial.fault));
}

}  // namespace

void tune_model(const TuneRequest& request) {
  const Tuning tuning = measure(request);
  if (request.json) {
    return print("{{\"ranking\": [{}], \"dropped\": [{}]}}\n", joined(tuning.ranking, trial_json),
                 joined(tuning.dropped, trial_json));
  }
  print("{:<12}{:>7}{:>12}\n", "backend", "threads", "ms");
  for (const Trial& trial : tuning.ranking)
    print("{:<12}{:>7}{:>12.3f}\n", printable(trial.backend), trial.threads, trial.milliseconds);
  for (const Trial& trial : tuning.dropped) {
    print("{:<12}{:>7}     dropped: {}\n", printable(trial.backend), trial.threads,
          printable(trial.fault));
  }
  print("Recorded in {}.\n", printable(request.out));
}

}  // namespace litevm::tools
