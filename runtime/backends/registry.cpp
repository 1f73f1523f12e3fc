#include "runtime/backends/registry.h"

#include <litevm/backend.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "runtime/optional_parts.h"

namespace litevm {
namespace {

struct Engines {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Engine>> by_name;
};

// Never destroyed, since threads may outlast main().
Engines& engines() {
  static auto* const registered = new Engines();
  return *registered;
}

}  // namespace

std::shared_ptr<Engine> backends::find_engine(const std::string& name) {
  const std::lock_guard lock(engines().mutex);
  const auto found = engines().by_name.find(name);
  return found == engines().by_name.end() ? nullptr : found->second;
}

std::string backends::describe_absence(const std::string& name) {
  std::string known;
  for (const std::string& each : backend_names()) {
    if (each == name) return "";
    add_to_list(known, each);
  }
  return text("the backend '{}' is not in this build, which has: {}", name, known);
}

std::string backends::describe_unsupported_cpu(const std::string& name) {
  const std::shared_ptr<Engine> engine = find_engine(name);
  if (engine == nullptr || engine->supports_this_cpu()) return "";
  return text("the backend '{}' does not support this CPU", name);
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names{std::string(backends::kNative), std::string(backends::kReference)};
  if (!LITEVM_HAS_DIAGNOSTICS) return names;
  const std::lock_guard lock(engines().mutex);
  for (const auto& [name, engine] : engines().by_name) names.push_back(name);
  return names;
}

void register_backend(const std::string& name, std::shared_ptr<Engine> engine) {
  require_diagnostics("add backends");
  LITEVM_CHECK_AS(Argument, !name.empty() && engine != nullptr,
                  "a backend needs a name and an engine");
  const bool is_reserved =
      name == backends::kNative || name == backends::kReference || name == backends::kAuto;
  const std::lock_guard lock(engines().mutex);
  LITEVM_CHECK_AS(Argument,
                  !is_reserved && engines().by_name.try_emplace(name, std::move(engine)).second,
                  "there is already a backend '{}'", name);
}

}  // namespace litevm
