#include "debug/profiler.h"

#include <algorithm>

#include "core/check.h"
#include "core/value_walk.h"
#include "core/wrapping.h"

namespace litevm {
namespace {

// With the limit on events, these bound the memory of a profile whatever a file holds.
constexpr size_t kMostShapes = 16;
constexpr size_t kLongestName = 256;

std::string shortened(std::string_view name) {
  return name.size() <= kLongestName ? std::string(name)
                                     : std::string(name.substr(0, kLongestName)) + "...";
}

void add_shapes(Shapes& shapes, const Value& value) {
  std::span<const Value> items(&value, 1);
  if (value.is_list()) items = value.as_list().items();
  for (const Value& item : items.first(std::min(items.size(), kMostShapes))) {
    if (!item.is_tensor() || shapes.size() == kMostShapes) continue;
    const IntSpan shape = item.as_tensor().shape();
    shapes.emplace_back(shape.begin(), shape.end());
  }
}

// The innermost frame of the instruction's stack trace, if it has one.
std::string source_at(const CallSite& site, const DebugInfo* debug) {
  ErrorSite traced;
  if (debug != nullptr) debug->explain(traced, *site.function, *site.instruction);
  if (traced.frames.empty()) return "";
  const SourceFrame& frame = traced.frames.back();
  return text("{}:{}", shortened(frame.file.substr(frame.file.rfind('/') + 1)), frame.line);
}

ProfileTotal* total_named(std::map<std::string, ProfileTotal>& totals, std::string_view name) {
  const std::string key = shortened(name);
  return &totals.try_emplace(key, ProfileTotal{key}).first->second;
}

void add_run(ProfileTotal& total, std::chrono::nanoseconds time, int64_t multiply_adds) {
  ++total.count;
  total.time += time;
  total.multiply_adds = wrapping_add(total.multiply_adds, multiply_adds);
}

std::vector<ProfileTotal> slowest_first(const std::map<std::string, ProfileTotal>& totals) {
  std::vector<ProfileTotal> sorted;
  for (const auto& [name, total] : totals) {
    if (total.count > 0) sorted.push_back(total);
  }
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const ProfileTotal& a, const ProfileTotal& b) { return a.time > b.time; });
  return sorted;
}

}  // namespace

class Profiler::Pause {
 public:
  explicit Pause(Profiler& profiler) : origin_(profiler.origin_), now_(Clock::now() - origin_) {}
  ~Pause() { origin_ = Clock::now() - now_; }

  std::chrono::nanoseconds now() const { return now_; }

 private:
  Clock::time_point& origin_;
  Clock::duration now_;
};

Profiler::Profiler(const ProfileOptions& options, const Value& root, const DebugInfo* debug)
    : options_(options), debug_(debug), modules_(root) {}

Profiler::Call::Call(Profiler& profiler, std::string_view method) : profiler_(profiler) {
  const Pause pause(profiler);
  start_ = pause.now();
  Profile& profile = profiler.profile_;
  if (!profiler.has_room()) {
    ++profile.dropped_events;
    return;
  }
  event_ = profile.events.size();
  profile.events.push_back({.is_call = true, .name = shortened(method), .start = start_});
}

Profiler::Call::~Call() {
  const std::chrono::nanoseconds duration = Clock::now() - profiler_.origin_ - start_;
  add_run(profiler_.profile_.calls, duration, 0);
  if (event_) profiler_.profile_.events[*event_].duration = duration;
  profiler_.cancel();
}

const Profiler::Place& Profiler::place_of(const std::string& name, const CallSite& site,
                                          Arguments inputs) {
  // A loop can make any number of objects, but they are not modules.
  const void* module = modules_.knows(site.self) ? identity_of(site.self) : nullptr;
  const PlaceKey key(&name, site.instruction, module);
  if (const auto found = places_.find(key); found != places_.end()) return found->second;
  std::vector<Value> values;
  for (const Value* input : inputs.pointers()) values.push_back(*input);
  const std::string path = module_path_at(site, values, debug_, modules_);
  const Place place{total_named(operators_, name), total_named(module_totals_, path),
                    source_at(site, debug_)};
  return places_.emplace(key, place).first->second;
}

void Profiler::begin(const std::string& name, const CallSite& site, Arguments inputs) {
  const Pause pause(*this);
  input_shapes_.clear();
  if (has_room()) {
    for (const Value* input : inputs.pointers()) add_shapes(input_shapes_, *input);
  }
  running_ = &place_of(name, site, inputs);
  started_ = pause.now();
  tally_.store(0, std::memory_order_relaxed);
}

void Profiler::end(std::span<const Value> results) {
  const Pause pause(*this);
  const Place* const place = std::exchange(running_, nullptr);
  if (place == nullptr) return;
  const std::chrono::nanoseconds duration = pause.now() - started_;
  const int64_t work = tally_.load(std::memory_order_relaxed);
  add_run(*place->of_operator, duration, work);
  add_run(*place->of_module, duration, work);
  profile_.calls.multiply_adds = wrapping_add(profile_.calls.multiply_adds, work);
  if (!has_room()) {
    ++profile_.dropped_events;
    return;
  }
  profile_.events.push_back({.name = place->of_operator->name,
                             .module_path = place->of_module->name,
                             .start = started_,
                             .duration = duration,
                             .multiply_adds = work,
                             .input_shapes = std::exchange(input_shapes_, {}),
                             .source = place->source});
  for (const Value& result : results) add_shapes(profile_.events.back().output_shapes, result);
}

Profile Profiler::finish() && {
  profile_.by_operator = slowest_first(operators_);
  profile_.by_module = slowest_first(module_totals_);
  return std::move(profile_);
}

}  // namespace litevm
