// Where a Module's calls spent their time. See Module::start_profiling.
#pragma once

#include <litevm/tensor.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace litevm {

struct ProfileOptions {
  // Later events are left out of Profile::events, but still count in every total.
  size_t max_events = 100'000;
};

// One run of an operator, or one call of a method.
struct ProfileEvent {
  bool is_call = false;
  // "aten::add.Tensor", "aten::conv2d + aten::relu_" for operators that ran as one, or "forward".
  std::string name;
  // "features.0". Without debug records it is known only for operators that take a weight.
  std::string module_path;
  // On a clock that starts with the profile, and stands still while the profiler itself works.
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds duration{};
  // Of products such as convolutions, as they are defined and not as they were computed.
  int64_t multiply_adds = 0;
  // Of the first 16 tensors.
  Shapes input_shapes;
  Shapes output_shapes;
  // "model.py:12", for a .pte that has stack traces.
  std::string source;
};

struct ProfileTotal {
  // A multiply-add is two operations.
  double gflops() const {
    return time.count() > 0
               ? 2 * static_cast<double>(multiply_adds) / static_cast<double>(time.count())
               : 0;
  }

  std::string name;
  int64_t count = 0;
  std::chrono::nanoseconds time{};
  int64_t multiply_adds = 0;
};

struct LITEVM_API Profile {
  // JSON in Chrome's Trace Event Format, which Perfetto opens.
  std::string chrome_trace() const;
  // The totals, for a person. Names are escaped, so it is safe to print.
  std::string table() const;

  std::vector<ProfileEvent> events;  // In the order in which they started.
  int64_t dropped_events = 0;
  // Slowest first. A module's total leaves out its submodules.
  std::vector<ProfileTotal> by_operator;
  std::vector<ProfileTotal> by_module;
  ProfileTotal calls;  // Whole calls, so with the time between operators.
};

}  // namespace litevm
