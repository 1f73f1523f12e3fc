// What an error holds, and that a null argument makes one.

#include <tuple>

#include "support.h"

using namespace c_test;
using namespace std::string_literals;

namespace {

std::string detail(const litevm_error* error, litevm_detail which) {
  return litevm_error_detail(error, which);
}

// Calls `function` with good arguments, but for a null in each of the `required` positions in turn.
template <class... P, class... A>
void check_nulls(const std::string& name, std::initializer_list<size_t> required,
                 litevm_status (*function)(P...), A&&... good) {
  CAPTURE(name);
  for (const size_t position : required) {
    CAPTURE(position);
    litevm_error* error = nullptr;
    std::tuple<P...> arguments(good..., &error);
    size_t next = 0;
    std::apply([&](P&... each) { ((each = next++ == position ? P() : each), ...); }, arguments);
    const litevm_status status = std::apply(function, arguments);
    CHECK_ERROR(expect_failure(status, error), LITEVM_ERROR_ARGUMENT, "may not be NULL");
  }
}

#define CHECK_NULLS(function, positions, ...) \
  check_nulls(#function, positions, function, __VA_ARGS__)
#define AT(...) \
  { __VA_ARGS__ }

}  // namespace

TEST_CASE("an operator's error has the full message, the site and the frames") {
  const Error error = failed_call(instantiate(load("api.ptl")), "gated",
                                  {floats({1, 2}, {2}), floats({1, 2, 3}, {3})});
  const std::string problem =
      "The size of tensor a (2) must match the size of tensor b (3) at non-singleton dimension 0";
  const std::string traceback = detail(error, LITEVM_DETAIL_TRACEBACK);
  CHECK(litevm_error_status(error) == LITEVM_ERROR_OPERATOR);
  CHECK(litevm_error_message(error) == "aten::mul: " + problem + "\n\n  " + traceback);
  CHECK(contains(traceback, "        return x * y\n               ~~~~~ <--- HERE"));
  CHECK(detail(error, LITEVM_DETAIL_PROBLEM) == problem);
  CHECK(detail(error, LITEVM_DETAIL_METHOD) == "gated");
  CHECK(detail(error, LITEVM_DETAIL_OPERATOR) == "aten::mul");
  CHECK(detail(error, LITEVM_DETAIL_MODULE_PATH) == "gate");
  CHECK(detail(error, LITEVM_DETAIL_HIERARCHY) ==
        "top(Api)::<unknown>.gate(Gate)::forward.aten::mul");
  for (const litevm_detail unknown : {LITEVM_DETAIL_RAISED_CLASS, -1, 7})
    CHECK(detail(error, unknown).empty());

  const char* file = nullptr;
  const char* function = nullptr;
  const char* code = nullptr;
  int64_t line = 0;
  CHECK(litevm_error_frame_count(error) == 2);
  REQUIRE(litevm_error_frame(error, 0, nullptr, &line, nullptr, nullptr));
  CHECK(line == 30);
  REQUIRE(litevm_error_frame(error, 1, &file, &line, &function, &code));
  CHECK(file == "models.py"s);
  CHECK(line == 13);
  CHECK(function == "forward"s);
  CHECK(code == "x * y"s);
  CHECK_FALSE(litevm_error_frame(error, 2, &file, &line, &function, &code));
}

TEST_CASE("what a model raises is whole and valid UTF-8, whatever its bytes") {
  const Error error = failed_call(instantiate(load("api.ptl")), "refuse", {str("é\0\xFFz"s)});
  CHECK(detail(error, LITEVM_DETAIL_RAISED_CLASS) == "builtins.ValueError");
  CHECK_ERROR(error, LITEVM_ERROR_SCRIPT, R"(é\x00\xffz)");
  CHECK_ERROR(error, LITEVM_ERROR_SCRIPT, "<--- HERE");
}

TEST_CASE("a tensor too large for any machine is a limit") {
  CHECK_ERROR(
      failure(litevm_tensor_zeros, LITEVM_DTYPE_UINT8, Ints{int64_t{1} << 60}.data(), 1, Unmade()),
      LITEVM_ERROR_LIMIT, sizeof(size_t) == 4 ? "for a 32-bit process" : "cannot allocate");
}

TEST_CASE("the error is optional, and is cleared by a success") {
  int64_t number = 0;
  CHECK(litevm_value_get_int(real(1), &number, nullptr) == LITEVM_ERROR_ARGUMENT);
  const Error earlier = failure(litevm_fail, LITEVM_ERROR_VALUE, "mine");
  CHECK_ERROR(earlier, LITEVM_ERROR_VALUE, "mine");
  litevm_error* error = earlier;
  CHECK(litevm_value_get_int(integer(1), &number, &error) == LITEVM_OK);
  CHECK(error == nullptr);
  CHECK_ERROR(failure(litevm_fail, LITEVM_OK, "mine"), LITEVM_ERROR_ARGUMENT, "no failure");
}

TEST_CASE("the functions that cannot fail take null") {
  CHECK(litevm_error_status(nullptr) == LITEVM_OK);
  CHECK(litevm_error_message(nullptr) == ""s);
  CHECK(detail(nullptr, LITEVM_DETAIL_PROBLEM).empty());
  CHECK(detail(nullptr, LITEVM_DETAIL_METHOD).empty());
  CHECK(litevm_error_frame_count(nullptr) == 0);
  CHECK_FALSE(litevm_error_frame(nullptr, 0, nullptr, nullptr, nullptr, nullptr));
  CHECK(litevm_value_kind(nullptr) == LITEVM_KIND_INVALID);
  CHECK(litevm_signature_text(nullptr) == ""s);
  CHECK(litevm_signature_result_type(nullptr) == ""s);
  CHECK(litevm_signature_parameter_count(nullptr) == 0);
  CHECK_FALSE(litevm_signature_parameter(nullptr, 0, nullptr, nullptr, nullptr));
  CHECK_FALSE(litevm_cancellation_is_cancelled(nullptr));
  litevm_cancellation_cancel(nullptr);
  litevm_cancellation_release(nullptr);
  litevm_error_release(nullptr);
  litevm_module_close(nullptr);
  litevm_module_release(nullptr);
  litevm_options_release(nullptr);
  litevm_program_release(nullptr);
  litevm_signature_release(nullptr);
  litevm_value_release(nullptr);
}

TEST_CASE("a null argument to a function on values is an error") {
  const Value one = integer(1);
  const Value tensor = floats({1}, {1});
  const Value table = dict({});
  const int64_t size = 1;
  const Value levels = make(litevm_tensor_zeros, LITEVM_DTYPE_UINT8, &size, 1);
  const Value quantized = make(litevm_tensor_quantized, levels, 1.0, 0);
  litevm_value* const items = one;
  litevm_value* const hole = nullptr;
  litevm_value* out = nullptr;
  const char* text = "field";
  const char* const no_text = nullptr;
  const int64_t* sizes = nullptr;
  void* data = nullptr;
  bool flag = false;
  int64_t count = 0;
  double number = 0;
  size_t length = 0;
  litevm_dtype dtype = LITEVM_DTYPE_FLOAT64;

  CHECK_NULLS(litevm_fail, AT(1), LITEVM_ERROR_VALUE, text);
  CHECK_NULLS(litevm_value_none, AT(0), &out);
  CHECK_NULLS(litevm_value_from_bool, AT(1), true, &out);
  CHECK_NULLS(litevm_value_from_int, AT(1), 1, &out);
  CHECK_NULLS(litevm_value_from_float, AT(1), 1, &out);
  CHECK_NULLS(litevm_value_from_complex, AT(2), 1, 1, &out);
  CHECK_NULLS(litevm_value_from_str, AT(0, 2), text, 1, &out);
  CHECK_NULLS(litevm_value_from_device, AT(0, 1), "cpu", &out);
  CHECK_NULLS(litevm_value_share, AT(0, 1), one, &out);
  CHECK_NULLS(litevm_value_type, AT(0, 1), one, &out);
  CHECK_NULLS(litevm_value_repr, AT(0, 1), one, &out);
  CHECK_NULLS(litevm_value_get_bool, AT(0, 1), make(litevm_value_from_bool, true), &flag);
  CHECK_NULLS(litevm_value_get_int, AT(0, 1), one, &count);
  CHECK_NULLS(litevm_value_get_float, AT(0, 1), real(1), &number);
  CHECK_NULLS(litevm_value_get_complex, AT(0, 1, 2), make(litevm_value_from_complex, 1, 1), &number,
              &number);
  CHECK_NULLS(litevm_value_get_str, AT(0, 1), str(""), &text, &length);
  CHECK_NULLS(litevm_value_get_device, AT(0, 1), make(litevm_value_from_device, "cpu"), &text);
  CHECK_NULLS(litevm_list_create, AT(1, 3), "int", &items, 1, &out);
  CHECK_NULLS(litevm_list_create, AT(0), "int", &hole, 1, &out);
  CHECK_NULLS(litevm_list_from_ints, AT(0, 2), &size, 1, &out);
  CHECK_NULLS(litevm_list_append, AT(0, 1), ints({}), one);
  CHECK_NULLS(litevm_tuple_create, AT(0, 2), &items, 1, &out);
  CHECK_NULLS(litevm_tuple_create_named, AT(0, 1, 2, 4), "Name", &text, &items, 1, &out);
  CHECK_ERROR(failure(litevm_tuple_create_named, "Name", &no_text, &items, 1, Unmade()),
              LITEVM_ERROR_ARGUMENT, "a field's name may not be NULL");
  CHECK_NULLS(litevm_tuple_field_names, AT(0, 1), tuple({}), &out);
  CHECK_NULLS(litevm_dict_create, AT(2), "int", "int", &out);
  CHECK_NULLS(litevm_dict_set, AT(0, 1, 2), table, one, one);
  CHECK_NULLS(litevm_dict_get, AT(0, 1, 2), table, one, &out);
  CHECK_NULLS(litevm_dict_keys, AT(0, 1), table, &out);
  CHECK_NULLS(litevm_dict_values, AT(0, 1), table, &out);
  CHECK_NULLS(litevm_value_length, AT(0, 1), table, &length);
  CHECK_NULLS(litevm_value_item, AT(0, 2), ints({1}), 0, &out);
  CHECK_NULLS(litevm_tensor_zeros, AT(1, 3), dtype, &size, 1, &out);
  CHECK_NULLS(litevm_tensor_from_copy, AT(0, 3, 5), &number, 8, dtype, &size, 1, &out);
  CHECK_NULLS(litevm_tensor_from_memory, AT(3, 8), &number, 8, dtype, &size, nullptr, 1, nullptr,
              nullptr, &out);
  CHECK_NULLS(litevm_tensor_copy_to, AT(0, 2), tensor, dtype, &number, 8);
  CHECK_NULLS(litevm_tensor_dtype, AT(0, 1), tensor, &dtype);
  CHECK_NULLS(litevm_tensor_element_count, AT(0, 1), tensor, &count);
  CHECK_NULLS(litevm_tensor_shape, AT(0, 1, 2), tensor, &length, &sizes, nullptr);
  CHECK_NULLS(litevm_tensor_data, AT(0, 1), tensor, &data);
  CHECK_NULLS(litevm_tensor_quantized, AT(0, 3), levels, 1, 0, &out);
  CHECK_NULLS(litevm_tensor_quantized_per_channel, AT(0, 1, 2, 4), levels, tensor, levels, 0, &out);
  CHECK_NULLS(litevm_tensor_quantization, AT(0, 1, 2), quantized, &number, &count);
  CHECK_NULLS(litevm_tensor_quantization_per_channel, AT(0, 1, 2, 3), quantized, &out, &out,
              &count);
}

TEST_CASE("a null argument to a function on models is an error") {
  const Program program = load("api.ptl");
  const Module module = instantiate(program);
  const Options options = new_options();
  const Value tensor = floats({1}, {1});
  const litevm_operator_callback callback = [](void*, litevm_value* const*, size_t, litevm_value**,
                                               size_t, litevm_error**) { return LITEVM_OK; };
  litevm_value* const items = tensor;
  litevm_value* out = nullptr;
  litevm_program* loaded = nullptr;
  litevm_module* made = nullptr;
  litevm_signature* signature = nullptr;
  size_t count = 0;

  CHECK_NULLS(litevm_cancellation_create, AT(0), nullptr);
  CHECK_NULLS(litevm_options_create, AT(0), nullptr);
  CHECK_NULLS(litevm_options_set_optimize, AT(0), options, true);
  CHECK_NULLS(litevm_options_set_log, AT(0), options, nullptr, nullptr, nullptr);
  CHECK_NULLS(litevm_options_add_operator, AT(0, 1, 2), options, "a::b() -> ()", callback, nullptr,
              nullptr);
  CHECK_NULLS(litevm_options_set_threads, AT(0), options, 1);
  CHECK_NULLS(litevm_options_set_seed, AT(0), options, 1);
  CHECK_NULLS(litevm_options_set_cancellation, AT(0), options, nullptr);
  CHECK_NULLS(litevm_program_load_file, AT(0, 2), "api.ptl", options, &loaded);
  CHECK_NULLS(litevm_program_load_buffer, AT(0, 3), "PK", 2, options, &loaded);
  CHECK_NULLS(litevm_program_load_descriptor, AT(4), -1, 0, 0, options, &loaded);
  CHECK_NULLS(litevm_program_method_names, AT(0, 1), program, &out);
  CHECK_NULLS(litevm_program_extra_file_names, AT(0, 1), program, &out);
  CHECK_NULLS(litevm_program_extra_file, AT(0, 1, 2), program, "empty", &out);
  CHECK_NULLS(litevm_program_signature, AT(0, 1, 2), program, "forward", &signature);
  CHECK_NULLS(litevm_module_create, AT(0, 2), program, options, &made);
  CHECK_NULLS(litevm_module_threads, AT(0, 1), module, &count);
  CHECK_NULLS(litevm_module_call, AT(0, 1, 2, 6), module, "forward", &items, 1, nullptr, options,
              &out);
  CHECK_NULLS(litevm_module_forward, AT(0, 1, 3), module, &items, 1, &out);
  CHECK_NULLS(litevm_operator_names, AT(0), &out);
  CHECK_NULLS(litevm_operator_signature, AT(0, 1), "aten::relu", &signature);
  CHECK_NULLS(litevm_operator_call, AT(0, 1, 5), "aten::relu", &items, 1, nullptr, options, &out);
  CHECK_ERROR(failed_call(module, "forward", {tensor, nullptr}), LITEVM_ERROR_ARGUMENT,
              "arguments[1] may not be NULL");
}
