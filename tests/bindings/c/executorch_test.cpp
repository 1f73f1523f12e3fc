// What only a .pte has: data files, described inputs, and the backends that run its delegates.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <functional>

#include "support.h"

using namespace c_test;

namespace {

constexpr const char* kComposite = "../pte/delegate.pte";
constexpr const char* kChain = "../delegates/chain.pte";
constexpr const char* kChainData = "../delegates/chain.ptd";

std::string text_of(const litevm_value* bytes) {
  const auto* data = static_cast<const char*>(get<void*>(litevm_tensor_data, bytes));
  return {data, static_cast<size_t>(shape_of(bytes).at(0))};
}

litevm_status add(const Handles& arguments, litevm_value* results, litevm_error** error) {
  const Value sum = call_operator("aten::add.Tensor", {arguments[0], arguments[1]});
  return litevm_list_append(results, sum, error);
}

// Registered while it lives. A delegate's state is its count of calls.
struct Backend {
  explicit Backend(const char* id) : id(id) {
    ok(litevm_register_delegate, id, available, init, execute, destroy, deleter, this);
  }
  Backend(const Backend&) = delete;
  ~Backend() { litevm_unregister_delegate(id); }

  static Backend& of(void* user_data) { return *static_cast<Backend*>(user_data); }
  static bool available(void* user_data) { return of(user_data).is_available; }
  static litevm_status init(void* user_data, const litevm_value* payload, const litevm_value* specs,
                            const litevm_delegate_data* data, void** state, litevm_error** error) {
    Backend& self = of(user_data);
    if (self.init_status != LITEVM_OK) return litevm_fail(self.init_status, "no room", error);
    self.payload = make(litevm_value_share, payload);
    self.specs = repr_of(specs);
    self.outer = make(litevm_delegate_data_find, data, "outer");
    *state = new int(0);
    return LITEVM_OK;
  }
  static litevm_status execute(void* user_data, void* state, const char* method,
                               litevm_value* const* arguments, size_t count, litevm_value* results,
                               litevm_error** error) {
    of(user_data).method = method;
    ++*static_cast<int*>(state);
    return of(user_data).run({arguments, arguments + count}, results, error);
  }
  static void destroy(void* user_data, void* state) {
    const std::unique_ptr<int> calls(static_cast<int*>(state));
    of(user_data).destroyed.push_back(*calls);
  }
  static void deleter(void* user_data) { ++of(user_data).deletions; }

  const char* id;
  bool is_available = true;
  litevm_status init_status = LITEVM_OK;
  std::function<litevm_status(const Handles&, litevm_value*, litevm_error**)> run = add;
  Value payload;
  Value outer;
  std::string specs;
  std::string method;
  Ints destroyed;  // The count of calls of each delegate that has gone.
  int deletions = 0;
};

// For a sum, the result is {50, 70, 90}.
struct CompositeInputs {
  operator Handles() const { return {a, b, scale}; }

  Value a = floats({1, 2, 3}, {1, 3});
  Value b = floats({4, 5, 6}, {1, 3});
  Value scale = floats({10, 10, 10}, {1, 3});
};

Error failed_load(const char* name, const litevm_options* options = nullptr) {
  return failure(litevm_program_load_file, fixture_path(name).c_str(), options,
                 Unmade<litevm_program>());
}

// Options that have the data file, one for each way to give it.
std::array<Options, 3> with_data(const char* name) {
  const std::array each{new_options(), new_options(), new_options()};
  const std::string path = fixture_path(name);
  const std::string bytes = fixture_bytes(name);
  ok(litevm_options_add_data_file, each[0], path.c_str());
  ok(litevm_options_add_data_buffer, each[1], bytes.data(), bytes.size());
  const int descriptor = open(path.c_str(), O_RDONLY);
  ok(litevm_options_add_data_descriptor, each[2], descriptor, 0, bytes.size());
  close(descriptor);
  return each;
}

}  // namespace

TEST_CASE("a .pte takes its weights from a file, a buffer or a descriptor") {
  const Program whole = load("../pte/net.pte");
  const Signature signature(get<litevm_signature*>(litevm_program_signature, whole, "forward"));
  size_t rank = 0;
  const int64_t* sizes = nullptr;
  REQUIRE(litevm_signature_parameter_tensor(signature, 0, nullptr, &rank, &sizes, nullptr));
  const Ints shape(sizes, sizes + rank);

  // A .npy ends with its elements.
  const auto elements_of = [](const char* name, const Ints& dimensions) {
    size_t count = 1;
    for (const int64_t size : dimensions) count *= static_cast<size_t>(size);
    Floats elements(count);
    const std::string bytes = fixture_bytes(name);
    const size_t length = count * sizeof(float);
    bytes.copy(reinterpret_cast<char*>(elements.data()), length, bytes.size() - length);
    return elements;
  };
  const Value input = floats(elements_of("../pte/net_input.npy", shape), shape);
  for (const Options& options : with_data("../pte/net_external.ptd")) {
    const Value output =
        call(instantiate(load("../pte/net_external.pte", options)), "forward", {input});
    const Floats got = floats_of(output);
    const Floats wanted = elements_of("../pte/net_output.npy", shape_of(output));
    for (size_t i = 0; i < got.size(); ++i) CHECK(got[i] == doctest::Approx(wanted[i]));
  }
}

TEST_CASE("a data file that is missing or of another kind is an error") {
  CHECK_ERROR(failed_load("../pte/net_external.pte"), LITEVM_ERROR_LOAD, "none was given");
  const Options options = new_options();
  CHECK_ERROR(failure(litevm_options_add_data_file, options, "absent.ptd"), LITEVM_ERROR_LOAD,
              "absent.ptd");
  CHECK_ERROR(failure(litevm_options_add_data_file, options, nullptr), LITEVM_ERROR_ARGUMENT,
              "path");
  CHECK_ERROR(failure(litevm_options_add_data_buffer, nullptr, "x", 1), LITEVM_ERROR_ARGUMENT,
              "options");
  ok(litevm_options_add_data_buffer, options, "junk", 4);
  CHECK_ERROR(failed_load("../pte/net_external.pte", options), LITEVM_ERROR_LOAD,
              "the data buffer");
}

TEST_CASE("a signature gives the dtype and the shape of a .pte's tensors alone") {
  const auto signature_of = [](const char* name) {
    return Signature(get<litevm_signature*>(litevm_program_signature, load(name), "forward"));
  };
  const Signature fixed = signature_of("../pte/add.pte");
  litevm_dtype dtype = LITEVM_DTYPE_BOOL;
  size_t rank = 0;
  const int64_t* shape = nullptr;
  bool is_dynamic = true;
  REQUIRE(litevm_signature_parameter_tensor(fixed, 1, &dtype, &rank, &shape, &is_dynamic));
  CHECK(dtype == LITEVM_DTYPE_FLOAT32);
  CHECK(Ints(shape, shape + rank) == Ints{2, 2});
  CHECK(!is_dynamic);
  CHECK(litevm_signature_parameter_tensor(signature_of("../pte/dynamic.pte"), 0, nullptr, nullptr,
                                          nullptr, &is_dynamic));
  CHECK(is_dynamic);
  const auto describes = [](const litevm_signature* signature, size_t index) {
    return litevm_signature_parameter_tensor(signature, index, nullptr, nullptr, nullptr, nullptr);
  };
  CHECK(!describes(fixed, 2));
  CHECK(!describes(signature_of("worker.ptl"), 0));
  CHECK(!describes(nullptr, 0));
}

TEST_CASE("each module has its own state, and the deleter waits for the last") {
  const Backend demo("backend_demo");
  const CompositeInputs inputs;
  const Program program = load(kComposite);
  Module one = instantiate(program);
  Module other = instantiate(program);
  CHECK(text_of(demo.payload) == "basic_module_add");
  CHECK(demo.specs == "{'precision': 'full'}");
  CHECK(static_cast<litevm_value*>(demo.outer) == nullptr);

  CHECK(litevm_unregister_delegate("backend_demo"));
  for (const Module& module : {one, one, other})
    CHECK(floats_of(call(module, "forward", inputs)) == Floats{50, 70, 90});
  CHECK(demo.method == "forward");
  litevm_module_close(one);
  one.reset();
  CHECK(demo.destroyed == Ints{2});
  CHECK(demo.deletions == 0);
  other.reset();
  CHECK(demo.destroyed == Ints{2, 1});
  CHECK(demo.deletions == 1);
}

TEST_CASE("a backend may find named data, and write its outputs in place") {
  Backend first("first");
  Backend second("second");
  first.run = second.run = [](const Handles& arguments, litevm_value*, litevm_error**) {
    const Floats input = floats_of(arguments[0]);
    auto* const output = static_cast<float*>(get<void*>(litevm_tensor_data, arguments[1]));
    for (size_t i = 0; i < input.size(); ++i) output[i] = input[i] * 2;
    return LITEVM_OK;
  };
  for (const Options& options : with_data(kChainData)) {
    const Value output = call(instantiate(load(kChain, options)), "forward", {floats({1, 2}, {2})});
    CHECK(floats_of(output) == Floats{4, 8});
    CHECK(text_of(first.outer) == "in the data file");
  }
}

TEST_CASE("a backend's failure names it, and only what was made is destroyed") {
  Backend demo("backend_demo");
  const CompositeInputs inputs;
  const Program program = load(kComposite);
  const Module module = instantiate(program);

  demo.run = [](const Handles&, litevm_value*, litevm_error** error) {
    return litevm_fail(LITEVM_ERROR_VALUE, "100% too hot", error);
  };
  CHECK_ERROR(failed_call(module, "forward", inputs), LITEVM_ERROR_VALUE,
              "the backend 'backend_demo' failed in execute: 100% too hot");
  demo.run = [](const Handles&, litevm_value*, litevm_error**) { return litevm_status{77}; };
  CHECK_ERROR(failed_call(module, "forward", inputs), LITEVM_ERROR_OPERATOR, "status 77");
  demo.run = [](const Handles&, litevm_value* results, litevm_error** error) {
    return litevm_list_append(results, integer(3), error);
  };
  CHECK_ERROR(failed_call(module, "forward", inputs), LITEVM_ERROR_OPERATOR, "gave 3 as result 0");

  demo.init_status = LITEVM_ERROR_VALUE;
  CHECK_ERROR(failure(litevm_module_create, program, nullptr, Unmade<litevm_module>()),
              LITEVM_ERROR_LOAD, "the backend 'backend_demo' failed in init: no room");
  CHECK(demo.destroyed.empty());

  demo.is_available = false;
  CHECK(!litevm_is_delegate_available("backend_demo"));
  CHECK_ERROR(failed_load(kComposite), LITEVM_ERROR_LOAD, "not available on this device");
}

TEST_CASE("a .ptl's lowered module runs on a backend that is written in C") {
  const Backend scaling("scaling_demo");
  const Module module = instantiate(load("../delegates/hosted.ptl"));
  CHECK(floats_of(call(module, "forward", {floats({1, -2}, {2})})) == Floats{3, -1});
  CHECK(contains(scaling.specs, "'times': {'precision': 'half'}"));
}

TEST_CASE("registering needs an id that is free, init and execute") {
  CHECK_ERROR(failed_load(kComposite), LITEVM_ERROR_LOAD, "'backend_demo', which is not regis");
  int deletions = 0;
  const auto refusal = [&](const char* id, litevm_delegate_init_callback init,
                           litevm_delegate_execute_callback execute) {
    return failure(litevm_register_delegate, id, nullptr, init, execute, nullptr, count_deletion,
                   &deletions);
  };
  const auto init = [](void*, const litevm_value*, const litevm_value*, const litevm_delegate_data*,
                       void**, litevm_error**) -> litevm_status { return LITEVM_OK; };
  ok(litevm_register_delegate, "backend_demo", nullptr, init, Backend::execute, nullptr, nullptr,
     nullptr);
  CHECK_ERROR(refusal("backend_demo", init, Backend::execute), LITEVM_ERROR_ARGUMENT, "already");
  CHECK_ERROR(refusal(nullptr, init, Backend::execute), LITEVM_ERROR_ARGUMENT, "id");
  CHECK_ERROR(refusal("other", nullptr, Backend::execute), LITEVM_ERROR_ARGUMENT, "init");
  CHECK_ERROR(refusal("other", init, nullptr), LITEVM_ERROR_ARGUMENT, "execute");
  CHECK(deletions == 4);

  CHECK(strings_of(make(litevm_delegate_names)) == Strings{"XnnpackBackend", "backend_demo"});
  CHECK(litevm_is_delegate_available("backend_demo"));
  CHECK_NOTHROW(instantiate(load(kComposite)));
  CHECK(litevm_unregister_delegate("backend_demo"));
  CHECK(!litevm_unregister_delegate("backend_demo"));
  CHECK(!litevm_unregister_delegate(nullptr));
  CHECK(!litevm_is_delegate_available(nullptr));
}
