#include <litevm/backend.h>
#include <litevm/inspect.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "core/thread_pool.h"
#include "core/value_walk.h"
#include "runtime/backends/registry.h"
#include "runtime/backends/tuning_file.h"
#include "runtime/optional_parts.h"

namespace litevm::backends {
namespace {

namespace fs = std::filesystem;

struct ModelFiles {
  Source model;
  std::optional<fs::path> data{};  // Opened only if the model needs it.
};

// The files to choose among, and what is wrong with any others.
struct Opened {
  void add(const fs::path& model, std::optional<fs::path> data = {}) {
    try {
      files.push_back({Source::file(model), std::move(data)});
    } catch (const Error& error) {
      add_fault(error.message());
    }
  }
  void add_fault(const std::string& fault) { add_to_list(faults, fault, "; "); }

  std::vector<ModelFiles> files;
  std::string faults;
};

// What the user has fixed.
struct Settings {
  std::optional<size_t> threads;
  std::optional<SimdTarget> simd;
};

// A way to run one of the files, and why it is suggested.
struct Suggestion {
  const ModelFiles* files = nullptr;
  Trial trial;  // Its time is infinite unless it was measured.
  std::string reason;
};

std::string lower_case(std::string word) {
  for (char& letter : word)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

Settings read_settings(const Wishes& wishes) {
  Settings settings{.simd = wishes.load.simd};
  for (const auto& [name, value] : wishes.settings) {
    if (name == "threads") {
      size_t count = 0;
      const char* const end = value.data() + value.size();
      const bool is_number = std::from_chars(value.data(), end, count).ptr == end;
      LITEVM_CHECK_AS(Argument, is_number && count >= 1 && count <= ThreadPool::kMaxThreads,
                      "the setting 'threads' must be from 1 to {}, got '{}'",
                      ThreadPool::kMaxThreads, value);
      settings.threads = count;
    } else {
      LITEVM_CHECK_AS(Argument, name == "simd", "there is no setting '{}', only threads and simd",
                      name);
      settings.simd = simd_target_named(value);
      LITEVM_CHECK_AS(Argument, settings.simd.has_value(),
                      "the setting 'simd' must be portable, neon, avx2 or avx512, got '{}'", value);
    }
  }
  return settings;
}

bool is_supported(SimdTarget target) {
  return std::ranges::count(supported_simd_targets(), target) > 0;
}

// What can be refused without looking at the model.
Choice check_wishes(const Wishes& wishes, const Settings& settings) {
  const std::string device = lower_case(wishes.device);
  if (device != "cpu" && device != "cpu:0") {
    return {Refusal::UnsupportedDevice,
            text("the device '{}' is not supported: every backend runs on the cpu", wishes.device)};
  }
  if (std::string absence = describe_absence(wishes.backend);
      wishes.backend != kAuto && !absence.empty())
    return {Refusal::NotBuiltIn, std::move(absence)};
  if (std::string misfit = describe_unsupported_cpu(wishes.backend); !misfit.empty())
    return {Refusal::UnsupportedArchitecture, std::move(misfit)};
  if (settings.simd && !is_supported(*settings.simd)) {
    return {Refusal::UnsupportedArchitecture,
            text("this CPU or this build cannot run {} kernels", simd_target_name(*settings.simd))};
  }
  return {};
}

std::string shapes_text(const Shapes& shapes) {
  std::string listed;
  for (const std::vector<int64_t>& shape : shapes) add_to_list(listed, shape_text(shape));
  return listed.empty() ? "no tensors" : listed;
}

class Adviser {
 public:
  Adviser(const Wishes& wishes, const Settings& settings) : wishes_(wishes), settings_(settings) {
    if (!wishes.tuning) return;
    try {
      entries_ = read_tuning_file(*wishes.tuning);
    } catch (const Error& error) {
      unread_ = error.message();
    }
  }

  Suggestion suggest(const ModelFiles& files) const {
    std::string why = unread_;
    if (wishes_.tuning && unread_.empty()) {
      if (const Trial* trial = find_trial(files.model, why)) {
        why = text("the fastest that fits in {}, at {:.3g} ms", wishes_.tuning->string(),
                   trial->milliseconds);
        if (settings_.threads.value_or(trial->threads) != trial->threads ||
            settings_.simd.value_or(trial->simd) != trial->simd)
          why += text(" on {} thread(s) with {}", trial->threads, simd_target_name(trial->simd));
        return {&files, *trial, why};
      }
      why = wishes_.tuning->string() + " " + why;
    }
    const bool is_auto = wishes_.backend == kAuto;
    if (!wishes_.tuning) why = is_auto ? "no tuning file was given" : "";
    const Trial untuned{.backend = is_auto ? std::string(kNative) : wishes_.backend,
                        .threads = default_thread_count(),
                        .milliseconds = INFINITY};
    if (is_auto) return {&files, untuned, "the default, since " + why};
    return {&files, untuned, why.empty() ? "as asked" : "as asked; " + why};
  }

 private:
  // Otherwise `why` follows the file's name.
  const Trial* find_trial(const Source& model, std::string& why) const {
    std::vector<const TuningEntry*> left;
    for (const TuningEntry& entry : entries_) left.push_back(&entry);
    // Leaves `left` as it was if that would empty it.
    const auto narrow = [&](FunctionRef<bool(const TuningEntry&)> matches) {
      if (std::ranges::none_of(left, [&](const auto* each) { return matches(*each); }))
        return false;
      std::erase_if(left, [&](const auto* each) { return !matches(*each); });
      return true;
    };
    const std::string content = content_key(model);
    const CpuInfo cpu = cpu_info();
    const std::optional<Shapes>& shapes = wishes_.input_shapes;
    if (!narrow([&](const TuningEntry& each) { return each.model_content == content; })) {
      why = "has no entry for this model's content";
    } else if (!narrow([&](const TuningEntry& each) { return each.cpu == cpu; })) {
      why = text("has this model only on another CPU ({}, {} cores)", left[0]->cpu.name,
                 left[0]->cpu.cores);
    } else if (!narrow([&](const TuningEntry& each) { return each.method == wishes_.method; })) {
      why = text("has this model only for the method {}", left[0]->method);
    } else if (!narrow([&](const auto& each) { return !shapes || each.input_shapes == *shapes; })) {
      why = text("has this model only for other input shapes ({})",
                 shapes_text(left[0]->input_shapes));
    } else if (!shapes && left.size() > 1) {
      why = "has this model for several input shapes, and none were given";
    } else {
      why = "ranks no backend that fits";
      return best_of(left.back()->tuning.ranking);
    }
    return nullptr;
  }

  // The best backend for one thread count need not be the best for another.
  const Trial* best_of(const std::vector<Trial>& ranking) const {
    const Trial* best = nullptr;
    for (const Trial& trial : ranking) {
      const bool is_wanted = wishes_.backend == kAuto || wishes_.backend == trial.backend;
      const bool is_built_in = trial.backend == kNative || trial.backend == kReference;
      if (!is_wanted || !is_supported(trial.simd) || !describe_absence(trial.backend).empty() ||
          !describe_unsupported_cpu(trial.backend).empty() ||
          (!is_built_in && !wishes_.load.optimize))
        continue;
      if (trial.threads == settings_.threads && trial.backend != kReference) return &trial;
      if (best == nullptr) best = &trial;
    }
    return best;
  }

  const Wishes& wishes_;
  const Settings& settings_;
  std::vector<TuningEntry> entries_;
  std::string unread_;
};

Choice load(const Suggestion& suggestion, const Wishes& wishes, const Settings& settings) {
  const Trial& trial = suggestion.trial;
  LoadOptions options = wishes.load;
  options.backend = trial.backend;
  options.simd = settings.simd;
  if (!options.simd && std::isfinite(trial.milliseconds)) options.simd = trial.simd;
  const std::optional<fs::path>& data = suggestion.files->data;
  if (data && options.external_data.empty() &&
      !inspect(suggestion.files->model).external_data.empty())
    options.external_data = {Source::file(*data)};
  // The weights of a .pte are nothing to the .ptl beside it.
  if (!is_pte(suggestion.files->model)) options.external_data.clear();
  const Program program = Program::load(suggestion.files->model, options);
  // A model need not have the default one.
  if (wishes.method != "forward") program.method(wishes.method);
  return {.reason = suggestion.reason,
          .backend = trial.backend,
          .threads = settings.threads.value_or(trial.threads),
          .simd = program.simd_target(),
          .file = suggestion.files->model.name(),
          .program = program};
}

// Of files that were not measured, or measured alike, the first that loads is chosen.
Choice choose(FunctionRef<void(Opened&)> open, const Wishes& wishes) {
  const Settings settings = read_settings(wishes);
  if (Choice refused = check_wishes(wishes, settings); !refused) return refused;
  Opened opened;
  open(opened);
  const Adviser adviser(wishes, settings);
  std::vector<Suggestion> suggestions;
  for (const ModelFiles& each : opened.files) {
    const Suggestion suggestion = adviser.suggest(each);
    const bool is_faster =
        !suggestions.empty() && suggestion.trial.milliseconds < suggestions[0].trial.milliseconds;
    suggestions.insert(is_faster ? suggestions.begin() : suggestions.end(), suggestion);
  }
  for (const Suggestion& suggestion : suggestions) {
    try {
      Choice choice = load(suggestion, wishes, settings);
      if (!opened.faults.empty()) choice.reason += "; " + opened.faults;
      return choice;
    } catch (const Error& error) {
      opened.add_fault(error.message());
    }
  }
  return {Refusal::CannotRunModel, opened.faults};
}

// The .ptl comes first, since it takes inputs of any shape.
void open_named(const fs::path& folder, const std::string& name, Opened& opened) {
  const auto find = [&](const char* extension, const char* in_capitals) {
    std::error_code ignored;
    for (const char* each : {extension, in_capitals}) {
      if (fs::exists(folder / (name + each), ignored)) return std::optional(folder / (name + each));
    }
    return std::optional<fs::path>();
  };
  const std::optional<fs::path> ptl = find(".ptl", ".PTL");
  const std::optional<fs::path> pte = find(".pte", ".PTE");
  if (ptl) opened.add(*ptl);
  if (pte) opened.add(*pte, find(".ptd", ".PTD"));
  if (!ptl && !pte)
    opened.add_fault(text("there is no {0}.ptl or {0}.pte in {1}", name, folder.string()));
}

void add_shapes(const Value& value, Shapes& shapes, int depth) {
  LITEVM_CHECK_AS(Argument, depth <= kMaxValueDepth, "a value is nested more than {} deep",
                  kMaxValueDepth);
  if (value.is_tensor())
    shapes.emplace_back(value.as_tensor().shape().begin(), value.as_tensor().shape().end());
  for_each_item(value, [&](const Value& item) { add_shapes(item, shapes, depth + 1); });
}

}  // namespace
}  // namespace litevm::backends

namespace litevm {

using backends::Opened;

Shapes tensor_shapes(std::span<const Value> values) {
  require_diagnostics("choose backends");
  Shapes shapes;
  for (const Value& value : values) backends::add_shapes(value, shapes, 0);
  return shapes;
}

Choice choose_backend(const Source& model, const Wishes& wishes) {
  require_diagnostics("choose backends");
  return backends::choose([&](Opened& opened) { opened.files.push_back({model}); }, wishes);
}

Choice choose_backend(const std::filesystem::path& model, const Wishes& wishes) {
  require_diagnostics("choose backends");
  return backends::choose([&](Opened& opened) { opened.add(model); }, wishes);
}

Choice choose_backend(const std::filesystem::path& folder, const std::string& name,
                      const Wishes& wishes) {
  require_diagnostics("choose backends");
  return backends::choose([&](Opened& opened) { backends::open_named(folder, name, opened); },
                          wishes);
}

}  // namespace litevm
