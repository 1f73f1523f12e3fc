#include "options.h"

#include <litevm/builtin.h>

#include <algorithm>
#include <cinttypes>

#include "values.h"

struct litevm_cancellation {
  litevm::Cancellation cancellation;
};

namespace litevm::c {
namespace {

// The handles that one call of a custom operator is lent, and those that it hands over.
class Exchange {
 public:
  Exchange(Arguments arguments, size_t result_count)
      : lent_(arguments.size()), pointers_(arguments.size() + result_count) {
    for (size_t i = 0; i < lent_.size(); ++i) {
      lent_[i].value = arguments[i];
      pointers_[i] = &lent_[i];
    }
  }
  Exchange(const Exchange&) = delete;
  ~Exchange() {
    litevm_error_release(error);
    const auto results_begin = pointers_.begin() + std::ssize(lent_);
    for (auto result = results_begin; result != pointers_.end(); ++result) {
      // Not an argument, nor a result already released.
      if (std::find(pointers_.begin(), result, *result) == result) delete *result;
    }
  }

  litevm_value* const* arguments() const { return pointers_.data(); }
  litevm_value** results() { return pointers_.data() + lent_.size(); }

  litevm_error* error = nullptr;

 private:
  std::vector<litevm_value> lent_;
  std::vector<litevm_value*> pointers_;  // The arguments, then the results.
};

struct OperatorCallback {
  void operator()(Context& /*context*/, Arguments arguments, Value* results) const {
    Exchange exchange(arguments, result_types.size());
    const litevm_status status = callback(user_data->get(), exchange.arguments(), arguments.size(),
                                          exchange.results(), result_types.size(), &exchange.error);
    if (status != LITEVM_OK) {
      if (exchange.error != nullptr) fail(status, "%s", litevm_error_message(exchange.error));
      fail(status, "the custom operator failed with status %" PRId32, status);
    }
    for (size_t i = 0; i < result_types.size(); ++i) {
      const litevm_value* result = exchange.results()[i];
      if (result == nullptr)
        fail(LITEVM_ERROR_OPERATOR, "the custom operator did not set results[%zu]", i);
      results[i] = declared_as(result->value, result_types[i]);
    }
  }

  litevm_operator_callback callback;
  std::shared_ptr<UserData> user_data;
  std::vector<Type> result_types;
};

template <class Open>
litevm_status add_data(litevm_options* options, litevm_error** error, const Open& open) {
  if (!LITEVM_HAS_PTE) return litevm_fail(LITEVM_ERROR_LOAD, "this build reads no .pte", error);
  return guard<Runs::Model>(
      error, [&] { required(options, "options").load.external_data.push_back(open()); });
}

}  // namespace
}  // namespace litevm::c

using namespace litevm;
using namespace litevm::c;

litevm_status litevm_cancellation_create(litevm_cancellation** cancellation, litevm_error** error) {
  return guard_new(cancellation, error, [] { return new litevm_cancellation(); });
}

void litevm_cancellation_cancel(litevm_cancellation* cancellation) {
  if (cancellation != nullptr) cancellation->cancellation.cancel();
}

bool litevm_cancellation_is_cancelled(const litevm_cancellation* cancellation) {
  return cancellation != nullptr && cancellation->cancellation.is_cancelled();
}

void litevm_cancellation_release(litevm_cancellation* cancellation) {
  delete cancellation;
}

litevm_status litevm_options_create(litevm_options** options, litevm_error** error) {
  return guard_new(options, error, [] { return new litevm_options(); });
}

void litevm_options_release(litevm_options* options) {
  delete options;
}

litevm_status litevm_options_set_optimize(litevm_options* options, bool optimize,
                                          litevm_error** error) {
  return guard(error, [=] { required(options, "options").load.optimize = optimize; });
}

litevm_status litevm_options_set_log(litevm_options* options, litevm_log_callback callback,
                                     litevm_deleter deleter, void* user_data,
                                     litevm_error** error) {
  UserData owned(deleter, user_data);
  return guard(error, [=, &owned] {
    LogCallback& log = required(options, "options").load.log;
    if (callback == nullptr) {
      log = nullptr;
      return;
    }
    log = [callback, shared = share(std::move(owned))](LogKind kind, std::string_view message) {
      const std::string ended(message);
      callback(shared->get(), kind == LogKind::Print ? LITEVM_LOG_PRINT : LITEVM_LOG_WARNING,
               ended.c_str(), ended.size());
    };
  });
}

litevm_status litevm_options_add_operator(litevm_options* options, const char* schema,
                                          litevm_operator_callback callback, litevm_deleter deleter,
                                          void* user_data, litevm_error** error) {
  UserData owned(deleter, user_data);
  return guard(error, [=, &owned] {
    if (callback == nullptr) fail(LITEVM_ERROR_ARGUMENT, "callback may not be NULL");
    CustomOperator added{required_text(schema, "schema")};
    added.invoke = OperatorCallback{callback, share(std::move(owned)), result_types(added.schema)};
    required(options, "options").load.operators.push_back(std::move(added));
  });
}

litevm_status litevm_options_add_data_file(litevm_options* options, const char* path,
                                           litevm_error** error) {
  return add_data(options, error, [=] { return Source::file(required_text(path, "path")); });
}

litevm_status litevm_options_add_data_buffer(litevm_options* options, const void* data, size_t size,
                                             litevm_error** error) {
  return add_data(options, error, [=] {
    const auto* bytes = static_cast<const std::byte*>(data);
    return Source::memory(required_array(bytes, size, "data"), "the data buffer");
  });
}

litevm_status litevm_options_add_data_descriptor(litevm_options* options, int32_t descriptor,
                                                 uint64_t offset, uint64_t length,
                                                 litevm_error** error) {
  return add_data(options, error, [=] {
    return Source::descriptor(descriptor, offset, length, "the data descriptor");
  });
}

litevm_status litevm_options_add_kernels(litevm_options* options, const char* path,
                                         litevm_error** error) {
  return guard<Runs::Model>(error, [=] {
    required(options, "options").load.kernels.emplace_back(required_text(path, "path"));
  });
}

litevm_status litevm_options_set_limit(litevm_options* options, const char* name, double value,
                                       litevm_error** error) {
  return guard(error, [=] {
    const std::string_view limit = required_text(name, "name");
    required(options, "options").load.limits.set(limit, value);
    if (limit == "time") options->call.time_limit = value;
  });
}

litevm_status litevm_options_set_check_crc(litevm_options* options, bool check,
                                           litevm_error** error) {
  return guard(error, [=] { required(options, "options").load.check_crc = check; });
}

litevm_status litevm_options_set_backend(litevm_options* options, const char* name,
                                         litevm_error** error) {
  return guard(error, [=] {
    required(options, "options").load.backend = required_text(name, "name");
#if LITEVM_HAS_DIAGNOSTICS
    options->wishes.backend = name;
#endif
  });
}

litevm_status litevm_options_set_threads(litevm_options* options, size_t threads,
                                         litevm_error** error) {
  return guard(error, [=] { required(options, "options").threads = threads; });
}

litevm_status litevm_options_set_seed(litevm_options* options, uint64_t seed,
                                      litevm_error** error) {
  return guard(error, [=] { required(options, "options").seed = seed; });
}

litevm_status litevm_options_set_cancellation(litevm_options* options,
                                              const litevm_cancellation* cancellation,
                                              litevm_error** error) {
  return guard(error, [=] {
    std::optional<Cancellation>& held = required(options, "options").call.cancellation;
    held.reset();
    if (cancellation != nullptr) held.emplace(cancellation->cancellation);
    options->load.cancellation = held;
  });
}
