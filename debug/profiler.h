// Records the operators that the interpreter runs.
//
// Finding a module's path can mean reading a file's debug records, and copying shapes allocates. So
// that neither shows in any figure, the profile's clock stops whenever this class is at work.
#pragma once

#include <litevm/operator.h>
#include <litevm/profile.h>

#include <atomic>
#include <map>
#include <optional>

#include "debug/failure.h"

namespace litevm {

class Profiler {
 public:
  // `debug` may be null.
  Profiler(const ProfileOptions& options, const Value& root, const DebugInfo* debug);

  // For Resources::multiply_adds.
  std::atomic<int64_t>* tally() { return &tally_; }

  // Times one call of a method while it lives.
  class Call {
   public:
    Call(Profiler& profiler, std::string_view method);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Profiler& profiler_;
    std::optional<size_t> event_;
    std::chrono::nanoseconds start_;
  };

  // `name` must stay at its address, which tells apart the operators that may run at one site.
  void begin(const std::string& name, const CallSite& site, Arguments inputs);
  // Does nothing unless an operator has begun.
  void end(std::span<const Value> results);
  void cancel() { running_ = nullptr; }

  Profile finish() &&;

 private:
  using Clock = std::chrono::steady_clock;
  using Totals = std::map<std::string, ProfileTotal>;
  class Pause;

  // One operator at one instruction, in one module.
  struct Place {
    ProfileTotal* of_operator = nullptr;
    ProfileTotal* of_module = nullptr;
    std::string source;
  };
  using PlaceKey = std::tuple<const void*, const void*, const void*>;

  const Place& place_of(const std::string& name, const CallSite& site, Arguments inputs);
  bool has_room() const { return profile_.events.size() < options_.max_events; }

  ProfileOptions options_;
  const DebugInfo* debug_;
  ModulePaths modules_;
  Profile profile_;
  Totals operators_;
  Totals module_totals_;
  std::map<PlaceKey, Place> places_;
  std::atomic<int64_t> tally_ = 0;
  Clock::time_point origin_ = Clock::now();  // Moved on by each pause.

  const Place* running_ = nullptr;
  std::chrono::nanoseconds started_{};
  Shapes input_shapes_;
};

}  // namespace litevm
