#include <litevm/inspect.h>
#include <litevm/module.h>
#include <litevm/tuning.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/thread_pool.h"
#include "runtime/backends/agreement.h"
#include "runtime/backends/registry.h"
#include "runtime/backends/tuning_file.h"
#include "runtime/optional_parts.h"
#include "runtime/state_copier.h"

namespace litevm::backends {
namespace {

using Clock = std::chrono::steady_clock;

// The candidates take turns, so that a slow spell hits them alike.
constexpr size_t kRounds = 12;
constexpr auto kTurn = std::chrono::milliseconds(40);
// One that is this many times slower than the best gets no more turns.
constexpr double kHopeless = 3;

constexpr double kTolerance = 1e-3;
// Fused and unfused integer layers round differently, and a level is a large step.
constexpr double kQuantizedTolerance = 0.05;

double tolerance_for(const Source& model) {
  const ModelInfo info = inspect(model);
  const auto quantizes = [](const std::string& name) {
    return name.find("quantize") != std::string::npos || name.starts_with("xnnpack::");
  };
  const bool is_quantized = info.has_quantized_tensors ||
                            std::ranges::any_of(info.operators, quantizes) ||
                            std::ranges::any_of(info.lowered_operators, quantizes);
  return is_quantized ? kQuantizedTolerance : kTolerance;
}

std::vector<size_t> thread_counts(const TuneOptions& options) {
  std::vector<size_t> counts = options.threads;
  for (const size_t count : counts) {
    LITEVM_CHECK_AS(Argument, count >= 1 && count <= ThreadPool::kMaxThreads,
                    "a thread count must be from 1 to {}, got {}", ThreadPool::kMaxThreads, count);
  }
  if (!counts.empty()) return counts;
  const size_t cores = default_thread_count();
  for (size_t count = 1; count < cores; count *= 2) counts.push_back(count);
  counts.push_back(cores);
  return counts;
}

Value copy_of(const Value& value) {
  const Context context;
  const MutableState everything = MutableState::everything();
  return StateCopier(context, everything).copy(value);
}

struct Candidate {
  Trial trial;
  std::optional<Module> module;  // Until it is dropped, or can be timed no more.
  std::vector<Value> arguments;
};

class Tuner {
 public:
  Tuner(const Source& model, const TuneOptions& options)
      : model_(model), options_(options), counts_(thread_counts(options)) {}

  Tuning run() {
    const std::vector<std::string> names = backend_names();
    steps_ = 1 + (names.size() - 1) * counts_.size() + kRounds;
    report();
    // Once only, since its scalar kernels may take seconds.
    const Program reference = load(std::string(kReference));
    // A copy, since a result may be an argument that later calls change.
    expected_ = copy_of(call(enter(reference, *std::ranges::max_element(counts_))));
    report();
    const double tolerance = tolerance_for(model_);
    for (const std::string& name : names) {
      if (name != kReference) check_backend(name, tolerance);
    }
    for (size_t round = 0; round < kRounds; ++round) {
      for (Candidate& candidate : candidates_) {
        // The others packed their weights in the first call, which says little of their speed.
        const bool is_known = round > 0 || candidate.trial.backend == kReference;
        if (!is_known || !is_hopeless(candidate)) take_turn(candidate);
      }
      report();
    }
    return results();
  }

 private:
  void report() {
    if (options_.progress) options_.progress(done_++, steps_);
  }

  Program load(const std::string& backend) const {
    LoadOptions options = options_.load;
    options.backend = backend;
    if (backend == kReference) options.simd.reset();
    if (!options.log) options.log = [](LogKind, std::string_view) {};
    return Program::load(model_, options);
  }

  Candidate& enter(const Program& program, size_t threads) {
    candidates_.push_back({{program.backend(), threads, program.simd_target(), INFINITY},
                           Module(program, {.threads = threads, .seed = 0}),
                           copy_of(Value::tuple(options_.arguments)).as_tuple().items()});
    return candidates_.back();
  }

  Value call(Candidate& candidate) const {
    const Clock::time_point start = Clock::now();
    Value result = candidate.module.value().run_method(options_.method, candidate.arguments);
    const std::chrono::duration<double, std::milli> time = Clock::now() - start;
    candidate.trial.milliseconds = std::min(candidate.trial.milliseconds, time.count());
    return result;
  }

  void check_backend(const std::string& name, double tolerance) {
    std::optional<Program> program;
    std::string fault;
    try {
      if (name != kNative && backend_share(model_, name).operators == 0)
        fault = "it takes none of the model's layers";
      else
        program = load(name);
    } catch (const Error& error) {
      fault = error.message();
    }
    for (const size_t threads : counts_) {
      if (program) check(enter(*program, threads), tolerance);
      if (!program) candidates_.push_back({{.backend = name, .threads = threads, .fault = fault}});
      report();
    }
  }

  void check(Candidate& candidate, double tolerance) const {
    try {
      candidate.trial.fault = describe_disagreement(call(candidate), expected_, tolerance);
    } catch (const Error& error) {
      candidate.trial.fault = error.message();
    }
    if (!candidate.trial.fault.empty()) candidate.module.reset();
  }

  bool is_hopeless(const Candidate& candidate) const {
    return std::ranges::any_of(candidates_, [&](const Candidate& other) {
      return other.trial.fault.empty() &&
             other.trial.milliseconds * kHopeless < candidate.trial.milliseconds;
    });
  }

  void take_turn(Candidate& candidate) const {
    if (!candidate.module) return;
    const Clock::time_point end = Clock::now() + kTurn;
    try {
      // The first call of a turn finds another's weights in the caches.
      for (int calls = 0; calls < 2 || Clock::now() < end; ++calls) call(candidate);
    } catch (const Error&) {
      // A model with state, such as a cache that fills, may be unable to repeat the call.
      candidate.module.reset();
    }
  }

  Tuning results() const {
    Tuning tuning;
    for (const Candidate& candidate : candidates_) {
      const Trial& trial = candidate.trial;
      const auto place =
          std::ranges::upper_bound(tuning.ranking, trial.milliseconds, {}, &Trial::milliseconds);
      if (trial.fault.empty()) tuning.ranking.insert(place, trial);
      if (!trial.fault.empty()) tuning.dropped.push_back(trial);
    }
    return tuning;
  }

  const Source& model_;
  const TuneOptions& options_;
  std::vector<size_t> counts_;
  std::vector<Candidate> candidates_;
  Value expected_;
  size_t done_ = 0;
  size_t steps_ = 0;
};

std::vector<TuningEntry> entries_to_keep(const std::filesystem::path& file) {
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::absolute(file, ignored).parent_path();
  LITEVM_CHECK_AS(Save, std::filesystem::is_directory(folder, ignored),
                  "cannot write the tuning file {}: there is no such folder", file.string());
  if (!std::filesystem::exists(file, ignored)) return {};
  try {
    return read_tuning_file(file);
  } catch (const Error& error) {
    fail(ErrorKind::Save, "{}. It was left as it is", error.message());
  }
}

}  // namespace
}  // namespace litevm::backends

namespace litevm {

Tuning tune(const Source& model, const std::filesystem::path& file, const TuneOptions& options) {
  using backends::TuningEntry;
  require_diagnostics("tune");
  backends::entries_to_keep(file);
  const TuningEntry entry{std::filesystem::path(model.name()).filename().string(),
                          backends::content_key(model),
                          options.method,
                          tensor_shapes(options.arguments),
                          cpu_info(),
                          backends::Tuner(model, options).run()};

  // Again, since another run may have added to it meanwhile.
  std::vector<TuningEntry> entries = backends::entries_to_keep(file);
  std::erase_if(entries, [&](const TuningEntry& each) {
    return each.model_content == entry.model_content && each.method == entry.method &&
           each.input_shapes == entry.input_shapes && each.cpu == entry.cpu;
  });
  entries.push_back(entry);
  backends::write_tuning_file(file, entries);
  return entry.tuning;
}

}  // namespace litevm
