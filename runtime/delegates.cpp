#include "runtime/delegates.h"

#include <litevm/delegate.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "core/tensor_impl.h"
#include "core/value_walk.h"
#include "runtime/selection.h"
#include "selected_parts.h"
#include "serializer/delegate.h"
#include "serializer/pte/names.h"
#include "serializer/ptl_backends.h"

namespace litevm {
namespace {

using Backend = std::shared_ptr<DelegateBackend>;

// No code of a backend runs under the lock, not even its destructor, so it may use the registry.
struct Backends {
  std::mutex mutex;
  std::map<std::string, Backend, std::less<>> by_id;
};

// Never destroyed: threads may outlast main(), and a backend may need what has gone by then.
Backends& backends() {
  static auto* const registered = new Backends();
  return *registered;
}

Backend find_backend(std::string_view id) {
  const std::lock_guard lock(backends().mutex);
  const auto found = backends().by_id.find(id);
  return found == backends().by_id.end() ? nullptr : found->second;
}

// Runs the app's code. While a model runs, an Error keeps its kind.
enum class Stage : bool { Loading, Running };

void in_backend(std::string_view id, const char* step, Stage stage, FunctionRef<void()> body) {
  try {
    body();
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Limit, "the backend '{}' failed in {}: out of memory", id, step);
  } catch (const std::exception& error) {
    ErrorKind kind = stage == Stage::Loading ? ErrorKind::Load : ErrorKind::Operator;
    const auto* const ours = dynamic_cast<const Error*>(&error);
    if (ours != nullptr && (stage == Stage::Running || ours->kind() == ErrorKind::Limit))
      kind = ours->kind();
    fail(kind, "the backend '{}' failed in {}: {}", id, step, error.what());
  }
}

bool is_available(std::string_view id, DelegateBackend& backend) {
  bool answer = false;
  in_backend(id, "is_available", Stage::Loading, [&] { answer = backend.is_available(); });
  return answer;
}

// Why it cannot be used, or null.
const char* fault_of(std::string_view id, const Backend& backend) {
  if (backend == nullptr) return "which is not registered";
  return is_available(id, *backend) ? nullptr : "which is not available on this device";
}

const StoredDelegate* as_stored(const Value& value) {
  if (!value.is_object()) return nullptr;
  return dynamic_cast<const StoredDelegate*>(value.as_object().native.get());
}

DelegateSpec spec_of(const std::shared_ptr<const StoredDelegate>& stored) {
  const auto find_data = [stored](std::string_view key) {
    const auto bytes = stored->find_data ? stored->find_data(key) : std::nullopt;
    if (!bytes) return Tensor();
    return Tensor::from_memory(const_cast<std::byte*>(bytes->data()), DType::UInt8,
                               {static_cast<int64_t>(bytes->size())}, {},
                               std::const_pointer_cast<StoredDelegate>(stored));
  };
  if (!stored->payload)
    return {DelegateSpec::Format::Ptl, stored->processed, stored->method_specs, find_data};

  const Value specs = Value::dict(TypeKind::Str, TypeKind::Str);
  for (const auto& [key, bytes] : stored->compile_specs) specs.as_dict().set(key, bytes);
  const auto size = static_cast<int64_t>(stored->payload->size());
  return {DelegateSpec::Format::Pte, TensorImpl::make(stored->payload, DType::UInt8, {size}, {1}),
          specs, find_data};
}

class AppDelegate final : public RunningDelegate {
 public:
  explicit AppDelegate(const std::shared_ptr<const StoredDelegate>& stored)
      : RunningDelegate(stored->backend), maker_(find_backend(backend)) {
    const char* const fault = fault_of(backend, maker_);
    LITEVM_CHECK_AS(Load, fault == nullptr, "the model needs the backend '{}', {}", backend, fault);
    const DelegateSpec spec = spec_of(stored);
    in_backend(backend, "init", Stage::Loading, [&] {
      delegate_ = maker_->init(spec);
      LITEVM_CHECK(delegate_ != nullptr, "it returned no delegate");
    });
  }

  std::vector<Value> execute(const DelegateCall& call) const override {
    std::vector<Value> results;
    in_backend(backend, "execute", Stage::Running, [&] { results = delegate_->execute(call); });
    return results;
  }

 private:
  Backend maker_;
  std::unique_ptr<Delegate> delegate_;
};

// A model can hand its objects to the caller or tie them in a cycle, so they may outlast it.
struct StartedDelegates {
  ~StartedDelegates() {
    for (; !objects.empty(); objects.pop_back()) objects.back().as_object().native.reset();
  }

  std::vector<Value> objects;
};

bool is_built_in(std::string_view id) {
  return id == pte::kXnnpackBackend;
}

}  // namespace

const std::string* any_backend_of_pte(const Unit& unit) {
  for (const Value& attribute : unit.root.as_object().slots) {
    if (const StoredDelegate* stored = as_stored(attribute)) return &stored->backend;
  }
  return nullptr;
}

std::string describe_missing_backends(const Unit& unit, const std::optional<Selection>& selection) {
  std::set<std::string> needed = backends_of_ptl(unit);
  if (selection) require_backends(*selection, needed);
  for (const Value& attribute : unit.root.as_object().slots) {
    if (const StoredDelegate* stored = as_stored(attribute)) needed.insert(stored->backend);
  }
  std::string needs;
  for (const std::string& id : needed) {
    if (const char* const fault = fault_of(id, find_backend(id)))
      add_to_list(needs, text("the backend '{}', {}", id, fault), "; and ");
  }
  return needs;
}

std::shared_ptr<void> start_delegates(const Value& root, std::span<const Value> constants) {
  auto started = std::make_shared<StartedDelegates>();
  std::vector<Value> found;
  std::set<const Object*> seen;
  const auto note = [&](const Value& part) {
    if (as_stored(part) != nullptr && seen.insert(&part.as_object()).second) found.push_back(part);
  };
  // These first, so that a .pte's start in the order of its code.
  for (const Value& attribute : root.as_object().slots) note(attribute);
  walk(root, Objects::Enter, note);
  walk(constants, Objects::Enter, note);
  for (const Value& value : found) {
    started->objects.push_back(value);
    std::shared_ptr<const NativeState>& native = value.as_object().native;
    native = std::make_shared<AppDelegate>(std::static_pointer_cast<const StoredDelegate>(native));
  }
  return started;
}

void register_delegate(std::string_view id, std::shared_ptr<DelegateBackend> backend) {
  LITEVM_CHECK_AS(Argument, LITEVM_HAS_DELEGATES, "this build's operator list leaves out backends");
  LITEVM_CHECK_AS(Argument, !id.empty(), "a backend's id may not be empty");
  LITEVM_CHECK_AS(Argument, backend != nullptr, "the backend '{}' is null", id);
  LITEVM_CHECK_AS(Argument, !is_built_in(id), "the backend '{}' is built in", id);
  const std::lock_guard lock(backends().mutex);
  const auto [entry, is_new] = backends().by_id.try_emplace(std::string(id));
  LITEVM_CHECK_AS(Argument, is_new, "the backend '{}' is already registered", id);
  entry->second = std::move(backend);
}

bool unregister_delegate(std::string_view id) {
  if (!LITEVM_HAS_DELEGATES) return false;
  Backend removed;
  const std::lock_guard lock(backends().mutex);
  const auto found = backends().by_id.find(id);
  if (found == backends().by_id.end()) return false;
  removed = std::move(found->second);
  backends().by_id.erase(found);
  return true;
}

std::vector<std::string> delegate_names() {
  std::vector<std::string> names;
  if (LITEVM_HAS_XNNPACK) names.emplace_back(pte::kXnnpackBackend);
  if (!LITEVM_HAS_DELEGATES) return names;
  const std::lock_guard lock(backends().mutex);
  for (const auto& [id, backend] : backends().by_id)
    names.insert(std::lower_bound(names.begin(), names.end(), id), id);
  return names;
}

bool is_delegate_available(std::string_view id) {
  if (LITEVM_HAS_XNNPACK && is_built_in(id)) return true;
  return LITEVM_HAS_DELEGATES && fault_of(id, find_backend(id)) == nullptr;
}

}  // namespace litevm
