// Delegate backends that are written in C.

#include <litevm/delegate.h>

#include <cinttypes>

#include "values.h"

struct litevm_delegate_data {
  const litevm::DelegateSpec& spec;
};

namespace litevm::c {
namespace {

struct Callbacks {
  litevm_delegate_available_callback available;
  litevm_delegate_init_callback init;
  litevm_delegate_execute_callback execute;
  litevm_delegate_destroy_callback destroy;
  UserData user_data;
};

// Where a callback leaves its error.
struct Outcome {
  ~Outcome() { litevm_error_release(error); }

  void check(litevm_status status) const {
    if (status == LITEVM_OK) return;
    if (error != nullptr) fail(status, "%s", litevm_error_message(error));
    fail(status, "it returned status %" PRId32, status);
  }

  litevm_error* error = nullptr;
};

class CDelegate final : public Delegate {
 public:
  // If this throws, nothing is destroyed.
  CDelegate(const Callbacks& callbacks, const DelegateSpec& spec) : callbacks_(callbacks) {
    const litevm_value payload{spec.payload};
    const litevm_value compile_specs{spec.compile_specs};
    const litevm_delegate_data data{spec};
    Outcome outcome;
    outcome.check(callbacks.init(callbacks.user_data.get(), &payload, &compile_specs, &data,
                                 &handle_, &outcome.error));
  }
  ~CDelegate() override {
    if (callbacks_.destroy != nullptr) callbacks_.destroy(callbacks_.user_data.get(), handle_);
  }

  std::vector<Value> execute(const DelegateCall& call) override {
    std::vector<litevm_value> lent(call.arguments.size());
    std::vector<litevm_value*> arguments(lent.size());
    for (size_t i = 0; i < lent.size(); ++i) {
      lent[i].value = call.arguments[i];
      arguments[i] = &lent[i];
    }
    const std::string method(call.method);
    litevm_value results{Value::list(TypeKind::Any)};
    Outcome outcome;
    outcome.check(callbacks_.execute(callbacks_.user_data.get(), handle_, method.c_str(),
                                     arguments.data(), arguments.size(), &results, &outcome.error));
    return results.value.as_list().items();
  }

 private:
  const Callbacks& callbacks_;
  void* handle_ = nullptr;
};

class CBackend final : public DelegateBackend {
 public:
  explicit CBackend(Callbacks&& callbacks) : callbacks_(std::move(callbacks)) {}

  bool is_available() override {
    return callbacks_.available == nullptr || callbacks_.available(callbacks_.user_data.get());
  }
  std::unique_ptr<Delegate> init(const DelegateSpec& spec) override {
    return std::make_unique<CDelegate>(callbacks_, spec);
  }

 private:
  Callbacks callbacks_;
};

litevm_status refuse_delegates(litevm_error** error) {
  return litevm_fail(LITEVM_ERROR_ARGUMENT, "this build's operator list leaves out backends",
                     error);
}

}  // namespace
}  // namespace litevm::c

using namespace litevm;
using namespace litevm::c;

litevm_status litevm_register_delegate(const char* id, litevm_delegate_available_callback available,
                                       litevm_delegate_init_callback init,
                                       litevm_delegate_execute_callback execute,
                                       litevm_delegate_destroy_callback destroy,
                                       litevm_deleter deleter, void* user_data,
                                       litevm_error** error) {
  Callbacks callbacks{available, init, execute, destroy, {deleter, user_data}};
  if (!LITEVM_HAS_DELEGATES) return refuse_delegates(error);
  return guard(error, [=, &callbacks] {
    if (init == nullptr || execute == nullptr)
      fail(LITEVM_ERROR_ARGUMENT, "%s may not be NULL", init == nullptr ? "init" : "execute");
    const std::string_view name = required_text(id, "id");
    register_delegate(name, std::make_shared<CBackend>(std::move(callbacks)));
  });
}

bool litevm_unregister_delegate(const char* id) {
  if (!LITEVM_HAS_DELEGATES) return false;
  bool was_registered = false;
  guard(nullptr, [&] { was_registered = unregister_delegate(required_text(id, "id")); });
  return was_registered;
}

litevm_status litevm_delegate_names(litevm_value** names, litevm_error** error) {
  return guard_new(names, error, [] { return new_str_list(delegate_names()); });
}

bool litevm_is_delegate_available(const char* id) {
  if (!LITEVM_HAS_DELEGATES && !LITEVM_HAS_PTE) return false;
  bool is_available = false;
  guard(nullptr, [&] { is_available = is_delegate_available(required_text(id, "id")); });
  return is_available;
}

litevm_status litevm_delegate_data_find(const litevm_delegate_data* data, const char* key,
                                        litevm_value** bytes, litevm_error** error) {
  if (!LITEVM_HAS_DELEGATES) {
    set_optional<litevm_value*>(bytes, nullptr);
    return refuse_delegates(error);
  }
  return guard_new(bytes, error, [=] {
    Tensor found = required(data, "data").spec.find_data(required_text(key, "key"));
    return found.defined() ? new_handle(std::move(found)) : nullptr;
  });
}
