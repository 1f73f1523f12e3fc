#include <algorithm>
#include <chrono>
#include <fstream>

#include "tools/commands/commands.h"
#include "tools/failure.h"
#include "tools/output/profile_report.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

using Clock = std::chrono::steady_clock;

// Without --runs, a method runs for about a second, within these bounds.
constexpr double kDefaultMilliseconds = 1000;
constexpr size_t kFewestRuns = 5;
constexpr size_t kMostRuns = 10'000;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

// Not getrusage(), whose peak starts at the size of the process that launched this one.
size_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  size_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  fail("cannot read the peak memory use from /proc/self/status");
}

double time_once(Module& module, const Call& call) {
  const Clock::time_point start = Clock::now();
  module.run_method(call.method, call.arguments);
  return milliseconds_since(start);
}

// Sorted.
std::vector<double> time_repeatedly(Module& module, const Call& call, std::optional<size_t> runs) {
  const Clock::time_point start = Clock::now();
  std::vector<double> times;
  while (times.size() < runs.value_or(kFewestRuns) ||
         (!runs && times.size() < kMostRuns && milliseconds_since(start) < kDefaultMilliseconds)) {
    times.push_back(time_once(module, call));
  }
  std::sort(times.begin(), times.end());
  return times;
}

}  // namespace

void bench(const BenchOptions& options) {
  const Clock::time_point start = Clock::now();
  const LoadedFile file = load_file(options.call.load);
  Module module(file.program, options.call.module);
  const double load = milliseconds_since(start);

  const Call call = read_call(module, file.source, options.call);
  follow_tuning(module, file, call, options.call);
  const double first = time_once(module, call);
  const std::vector<double> times = time_repeatedly(module, call, options.runs);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;

  const auto word = [&](std::string_view text) {
    return options.json ? json_string(text) : std::string(text);
  };
  const auto duration = [&](double time) {
    return fmt::format("{:.{}f}", time, options.json ? 6 : 3);
  };
  const std::vector<std::pair<std::string_view, std::string>> figures{
      {"load_ms", duration(load)},
      {"first_ms", duration(first)},
      {"median_ms", duration(median)},
      {"min_ms", duration(times.front())},
      {"peak_rss_bytes", std::to_string(peak_resident_bytes())},
      {"runs", std::to_string(times.size())},
      {"threads", std::to_string(module.threads())},
      {"simd", word(simd_target_name(module.program().simd_target()))},
      {"backend", word(module.program().backend())},
  };
  if (options.json) {
    print("{{{}}}\n", joined(figures, [](const auto& figure) {
            return json_string(figure.first) + ": " + figure.second;
          }));
  } else {
    for (const auto& [name, value] : figures) print("{:<16}{}\n", name, value);
  }

  if (!options.profile) return;
  const auto repeat = [&] { time_repeatedly(module, call, times.size()); };
  print_profile(profile_calls(module, *options.profile, repeat), options.json);
}

}  // namespace litevm::tools
