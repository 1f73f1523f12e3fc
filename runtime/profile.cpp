// A Profile as a trace for a viewer, and as a table for a person.

#include <litevm/escaping.h>
#include <litevm/profile.h>

#include "core/check.h"
#include "runtime/optional_parts.h"

namespace litevm {
namespace {

using escaping::json_string;
using std::chrono::nanoseconds;

// Exact, so that an event that ends with the one around it still nests.
std::string microseconds(nanoseconds time) {
  return text("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

double milliseconds(nanoseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

// As one string, since viewers spread a nested array over a line for each number.
std::string shapes_json(const Shapes& shapes) {
  std::string result;
  for (const std::vector<int64_t>& shape : shapes) add_to_list(result, shape_text(shape));
  return json_string(result);
}

std::string event_json(const ProfileEvent& event) {
  std::string json = text(R"({{"name": {}, "cat": "{}", "ph": "X", "pid": 1, "tid": 1, )"
                          R"("ts": {}, "dur": {})",
                          json_string(event.name), event.is_call ? "call" : "operator",
                          microseconds(event.start), microseconds(event.duration));
  if (event.is_call) return json + "}";
  json += text(R"(, "args": {{"module": {}, "inputs": {}, "outputs": {})",
               json_string(event.module_path), shapes_json(event.input_shapes),
               shapes_json(event.output_shapes));
  if (!event.source.empty()) json += text(R"(, "source": {})", json_string(event.source));
  if (event.multiply_adds != 0) {
    const ProfileTotal run{.time = event.duration, .multiply_adds = event.multiply_adds};
    json += text(R"(, "multiply_adds": {}, "gflops": {:.3f})", run.multiply_adds, run.gflops());
  }
  return json + "}}";
}

std::string totals_json(const std::vector<ProfileTotal>& totals) {
  std::string json;
  for (const ProfileTotal& total : totals) {
    json += text(R"({}{{"name": {}, "count": {}, "time_us": {}, "multiply_adds": {}}})",
                 json.empty() ? "\n" : ",\n", json_string(total.name), total.count,
                 microseconds(total.time), total.multiply_adds);
  }
  return "[" + json + "]";
}

std::string omission(const Profile& profile) {
  return text("The trace has only the first {} events. The totals also count the other {}.",
              profile.events.size(), profile.dropped_events);
}

// The name comes last, so that no length or alphabet can upset the columns.
std::string table_of(std::string_view heading, const std::vector<ProfileTotal>& totals,
                     nanoseconds whole) {
  std::string table =
      text("\n{:>11} {:>6} {:>9} {:>8}  {}\n", "ms", "%", "runs", "GFLOP/s", heading);
  for (const ProfileTotal& total : totals) {
    const double share = whole.count() > 0 ? milliseconds(total.time) / milliseconds(whole) : 0;
    table += text("{:>11.3f} {:>6.1f} {:>9} {:>8}  {}\n", milliseconds(total.time), 100 * share,
                  total.count, total.multiply_adds != 0 ? text("{:.2f}", total.gflops()) : "-",
                  total.name.empty() ? "(top level or unknown)" : escaping::printable(total.name));
  }
  return table;
}

}  // namespace

std::string Profile::chrome_trace() const {
  require_diagnostics("profile");
  std::string json = R"({"displayTimeUnit": "ns", "traceEvents": [)";
  const char* separator = "\n";
  nanoseconds last{};
  for (const ProfileEvent& event : events) {
    json += std::exchange(separator, ",\n") + event_json(event);
    last = event.start + event.duration;
  }
  if (dropped_events > 0) {
    json += text(R"({}{{"name": {}, "ph": "i", "s": "g", "pid": 1, "tid": 1, "ts": {}}})",
                 separator, json_string(omission(*this)), microseconds(last));
  }
  json += text(R"(],{}"otherData": {{"calls": {}, "time_us": {}, "dropped_events": {}, )"
               R"("by_operator": {}, "by_module": {}}}}})",
               '\n', calls.count, microseconds(calls.time), dropped_events,
               totals_json(by_operator), totals_json(by_module));
  return json + "\n";
}

std::string Profile::table() const {
  require_diagnostics("profile");
  nanoseconds in_operators{};
  for (const ProfileTotal& total : by_operator) in_operators += total.time;
  std::string summary =
      text("{} call{} in {:.3f} ms, {:.3f} ms of it in operators", calls.count,
           calls.count == 1 ? "" : "s", milliseconds(calls.time), milliseconds(in_operators));
  if (calls.multiply_adds != 0) summary += text(", at {:.2f} GFLOP/s", calls.gflops());
  summary += ".\n";
  if (dropped_events > 0) summary += omission(*this) + "\n";
  return summary + table_of("operator", by_operator, calls.time) +
         table_of("module", by_module, calls.time);
}

}  // namespace litevm
