// Custom operators and the log: their user data, their failures, and what they may do meanwhile.

#include <functional>
#include <stdexcept>

#include "support.h"

using namespace c_test;
using namespace std::string_literals;

namespace {

constexpr const char* kScale = "app::scale(Tensor x, float factor=3.0) -> Tensor";
constexpr const char* kSplit = "app::split(str text) -> (str, int[])";
constexpr const char* kFill = "app::fill(Tensor(a!) x) -> ()";

struct Call {
  Handles arguments;
  litevm_value** results;
  size_t result_count;
  litevm_error** error;
};

using Body = std::function<litevm_status(const Call&)>;

void add_operator(litevm_options* options, const char* schema, const Body& body) {
  const litevm_operator_callback run = [](void* user_data, litevm_value* const* arguments,
                                          size_t argument_count, litevm_value** results,
                                          size_t result_count, litevm_error** error) {
    return (*static_cast<Body*>(user_data))(
        {{arguments, arguments + argument_count}, results, result_count, error});
  };
  const litevm_deleter deleter = [](void* user_data) { delete static_cast<Body*>(user_data); };
  ok(litevm_options_add_operator, options, schema, run, deleter, new Body(body));
}

// Each of the model's operators runs `body`.
Program custom_program(const Body& body) {
  const Options options = new_options();
  for (const char* schema : {kScale, kSplit, kFill}) add_operator(options, schema, body);
  return load("custom.ptl", options);
}

litevm_status scale(const Call& call) {
  return litevm_operator_call("aten::mul.Scalar", call.arguments.data(), call.arguments.size(),
                              nullptr, nullptr, call.results, call.error);
}

Error failure_of(const Body& body) {
  return failed_call(instantiate(custom_program(body)), "forward", {floats({1}, {1})});
}

litevm_status do_nothing(void*, litevm_value* const*, size_t, litevm_value**, size_t,
                         litevm_error**) {
  return LITEVM_OK;
}

}  // namespace

TEST_CASE("a custom operator gets its defaults, and may call a built-in one") {
  const Module module = instantiate(custom_program(scale));
  CHECK(floats_of(call(module, "forward", {floats({1, 2}, {2})})) == Floats{4, 7});
}

TEST_CASE("a custom operator may return an argument, and an empty list of no type") {
  Value kept;
  const Module module = instantiate(custom_program([&](const Call& call) {
    CHECK(call.result_count == 2);
    kept = make(litevm_value_share, call.arguments[0]);
    call.results[0] = call.arguments[0];
    return litevm_list_create(nullptr, nullptr, 0, &call.results[1], call.error);
  }));
  const Value results = call(module, "split", {str("text")});
  CHECK(str_of(item(results, 0)) == "text");
  CHECK(get<litevm_dtype>(litevm_tensor_dtype, item(results, 1)) == LITEVM_DTYPE_INT64);
  CHECK(str_of(kept) == "text");
}

TEST_CASE("a custom operator may write to an argument, and return nothing") {
  const Module module = instantiate(custom_program([](const Call& call) {
    CHECK(call.result_count == 0);
    static_cast<float*>(get<void*>(litevm_tensor_data, call.arguments[0]))[1] = 9;
    return LITEVM_OK;
  }));
  CHECK(floats_of(call(module, "fill", {floats({1, 2}, {2})})) == Floats{2, 9});
}

TEST_CASE("a custom operator fails with its status and message, and the model's traceback") {
  float memory = 0;
  int deletions = 0;
  const Error error = failure_of([&](const Call& call) {
    ok(litevm_tensor_from_memory, &memory, sizeof(memory), LITEVM_DTYPE_FLOAT32, nullptr, nullptr,
       0, count_deletion, &deletions, call.results);
    return litevm_fail(LITEVM_ERROR_VALUE, "too dark", call.error);
  });
  CHECK_ERROR(error, LITEVM_ERROR_VALUE, "app::scale: too dark\n");
  CHECK_ERROR(error, LITEVM_ERROR_VALUE, "torch.ops.app.scale(x)");
  CHECK(litevm_error_frame_count(error) == 1);
  CHECK(deletions == 1);
}

TEST_CASE("a custom operator that breaks the rules fails the call") {
  CHECK_ERROR(failure_of([](const Call&) { return 77; }), LITEVM_ERROR_OPERATOR, "status 77");
  CHECK_ERROR(failure_of([](const Call&) { return LITEVM_OK; }), LITEVM_ERROR_OPERATOR,
              "did not set results[0]");
  CHECK_ERROR(
      failure_of([](const Call& call) { return litevm_value_none(call.results, call.error); }),
      LITEVM_ERROR_OPERATOR, "where its schema says Tensor");
  CHECK_ERROR(failure_of([](const Call&) -> litevm_status { throw std::domain_error("thrown"); }),
              LITEVM_ERROR_OPERATOR, "app::scale: thrown");
  CHECK_ERROR(failure_of([](const Call&) -> litevm_status { throw 1; }), LITEVM_ERROR_OTHER,
              "unknown type");
}

TEST_CASE("a model whose custom operators are missing or given twice does not load") {
  const Options options = new_options();
  const auto refusal = [&] {
    return failure(litevm_program_load_file, fixture_path("custom.ptl").c_str(), options,
                   Unmade<litevm_program>());
  };
  CHECK_ERROR(refusal(), LITEVM_ERROR_LOAD, "app::scale");
  for (const char* schema : {kScale, kSplit, kFill, kFill}) add_operator(options, schema, scale);
  CHECK_ERROR(refusal(), LITEVM_ERROR_LOAD, "app::fill is given twice");
}

TEST_CASE("user data goes once, with the last of the options, the program and the modules") {
  int deletions = 0;
  Options options = new_options();
  for (const char* schema : {kScale, kSplit, kFill})
    ok(litevm_options_add_operator, options, schema, do_nothing, count_deletion, &deletions);
  const litevm_log_callback ignore = [](void*, litevm_log_kind, const char*, size_t) {};
  ok(litevm_options_set_log, options, ignore, count_deletion, &deletions);
  const Module module = instantiate(load("custom.ptl", options));
  options.reset();
  CHECK(deletions == 0);
  litevm_module_close(module);
  CHECK(deletions == 4);
}

TEST_CASE("user data that is refused or replaced goes at once") {
  int deletions = 0;
  const Options options = new_options();
  CHECK_ERROR(failure(litevm_options_add_operator, options, "app::broken(Tensor", do_nothing,
                      count_deletion, &deletions),
              LITEVM_ERROR_ARGUMENT, "app::broken(Tensor");
  failure(litevm_options_add_operator, nullptr, kFill, do_nothing, count_deletion, &deletions);
  failure(litevm_options_set_log, nullptr, nullptr, count_deletion, &deletions);
  CHECK(deletions == 3);
  const litevm_log_callback ignore = [](void*, litevm_log_kind, const char*, size_t) {};
  ok(litevm_options_set_log, options, ignore, count_deletion, &deletions);
  CHECK(deletions == 3);
  ok(litevm_options_set_log, options, nullptr, nullptr, nullptr);
  CHECK(deletions == 4);
}

TEST_CASE("the log gets what the model prints and warns of") {
  Strings lines;
  const litevm_log_callback record = [](void* user_data, litevm_log_kind kind, const char* message,
                                        size_t length) {
    CHECK(message[length] == '\0');
    static_cast<Strings*>(user_data)->push_back(std::to_string(kind) +
                                                std::string(message, length));
  };
  const Options options = new_options();
  ok(litevm_options_set_log, options, record, nullptr, &lines);
  call(instantiate(load("api.ptl", options)), "chatter", {str("a\0b"s)});
  CHECK(lines == Strings{"0a\0b 1"s, "1careful"});
}

TEST_CASE("a callback may close or release its module, and the call finishes") {
  for (const auto end : {litevm_module_close, litevm_module_release}) {
    auto witness = std::make_shared<int>();
    const std::weak_ptr<int> user_data = witness;
    litevm_module* module = nullptr;
    module = get<litevm_module*>(litevm_module_create,
                                 custom_program([&, held = std::move(witness)](const Call& call) {
                                   end(module);
                                   CHECK_FALSE(user_data.expired());
                                   return scale(call);
                                 }),
                                 nullptr);
    CHECK(floats_of(call(module, "forward", {floats({1}, {1})})) == Floats{4});
    CHECK(user_data.expired());
    if (end == litevm_module_close)
      CHECK_ERROR(failed_call(Module(module), "forward"), LITEVM_ERROR_CLOSED, "closed");
  }
}

TEST_CASE("a callback may call another module, but not its own") {
  Module callee = instantiate(load("api.ptl"));
  const Module caller = instantiate(custom_program([&](const Call& call) {
    return litevm_module_forward(callee, call.arguments.data(), 1, call.results, call.error);
  }));
  CHECK(floats_of(call(caller, "forward", {floats({2}, {1})})) == Floats{6});
  callee = caller;
  CHECK_ERROR(failed_call(caller, "forward", {floats({2}, {1})}), LITEVM_ERROR_ARGUMENT,
              "the model that is calling it");
}

TEST_CASE("a deleter that runs while a module closes may use its handle") {
  const Module module = instantiate(load("api.ptl"));
  const litevm_deleter use = [](void* handle) {
    CHECK_ERROR(failed_call(static_cast<litevm_module*>(handle), "count"), LITEVM_ERROR_CLOSED, "");
    litevm_module_close(static_cast<litevm_module*>(handle));
  };
  float memory = 0;
  call(module, "keep",
       {make(litevm_tensor_from_memory, &memory, sizeof(memory), LITEVM_DTYPE_FLOAT32,
             Ints{1}.data(), nullptr, 1, use, static_cast<litevm_module*>(module))});
  litevm_module_close(module);
}
