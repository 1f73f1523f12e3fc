// Backends, their choice, and kernel libraries.

#include <litevm/xnnpack.h>

#include <cmath>

#include "support.h"

using namespace c_test;

namespace {

using Choice = Owned<litevm_choice, litevm_choice_release>;

Choice choose(const litevm_options* options, const char* fixture = "worker.ptl",
              const char* name = nullptr) {
  return Choice(
      get<litevm_choice*>(litevm_choose_backend, fixture_path(fixture).c_str(), name, options));
}

std::string text_of(const litevm_choice* choice, litevm_choice_field field) {
  return litevm_choice_text(choice, field);
}

void check_convolves(const litevm_program* program) {
  CHECK(is_worker_output(call(instantiate(program), "forward", {worker_input(2, 5, 6)}), 2, 5, 6));
}

}  // namespace

TEST_CASE("each backend runs a model") {
#ifdef LITEVM_WITH_XNNPACK
  CHECK(litevm_register_xnnpack());
  CHECK(litevm_register_xnnpack());
  CHECK(strings_of(make(litevm_backend_names)) == Strings{"native", "reference", "xnnpack"});
#endif
  const Options options = new_options();
  for (const std::string& name : strings_of(make(litevm_backend_names))) {
    ok(litevm_options_set_backend, options, name.c_str());
    check_convolves(load("worker.ptl", options));
  }
}

TEST_CASE("a choice has a backend, settings and a program") {
  const Options options = new_options();
  ok(litevm_options_set_backend, options, "reference");
  ok(litevm_options_set_setting, options, "threads", "3");
  const Choice choice = choose(options, ".", "worker");
  CHECK(litevm_choice_refusal(choice) == LITEVM_REFUSAL_NONE);
  CHECK(text_of(choice, LITEVM_CHOICE_BACKEND) == "reference");
  CHECK(text_of(choice, LITEVM_CHOICE_SIMD) == "portable");
  CHECK(text_of(choice, LITEVM_CHOICE_FILE).ends_with("worker.ptl"));
  CHECK(litevm_choice_threads(choice) == 3);
  check_convolves(Program(get<litevm_program*>(litevm_choice_program, choice)));
}

TEST_CASE("with no options, or no tuning file to read, the choice is native") {
  CHECK(text_of(choose(nullptr), LITEVM_CHOICE_BACKEND) == "native");
  const Options options = new_options();
  ok(litevm_options_set_tuning, options, "absent.json", nullptr, tuple({worker_input(1, 2, 2)}));
  CHECK(contains(text_of(choose(options), LITEVM_CHOICE_REASON), "absent.json"));
}

TEST_CASE("a refusal is a choice, and an unknown setting is an error") {
  const Options options = new_options();
  CHECK(litevm_choice_refusal(choose(options, "custom.ptl")) == LITEVM_REFUSAL_CANNOT_RUN_MODEL);
  ok(litevm_options_set_backend, options, "tensorrt");
  CHECK(litevm_choice_refusal(choose(options)) == LITEVM_REFUSAL_NOT_BUILT_IN);
  ok(litevm_options_set_device, options, "gpu");
  const Choice choice = choose(options);
  CHECK(litevm_choice_refusal(choice) == LITEVM_REFUSAL_UNSUPPORTED_DEVICE);
  CHECK_ERROR(failure(litevm_choice_program, choice, Unmade<litevm_program>()), LITEVM_ERROR_LOAD,
              "the device 'gpu'");
  ok(litevm_options_set_setting, options, "precision", "fp16");
  CHECK_ERROR(failure(litevm_choose_backend, "any", nullptr, options, Unmade<litevm_choice>()),
              LITEVM_ERROR_ARGUMENT, "no setting 'precision'");
  CHECK(text_of(nullptr, LITEVM_CHOICE_REASON).empty());
  CHECK(text_of(choice, 99).empty());
}

#ifdef LITEVM_TEST_KERNELS
TEST_CASE("a kernel library runs a custom operator") {
  const Options options = new_options();
  CHECK_ERROR(failure(litevm_options_add_kernels, options, "absent.so"), LITEVM_ERROR_LOAD,
              "absent.so");
  ok(litevm_options_add_kernels, options, LITEVM_TEST_KERNELS);
  const Module module = instantiate(load("../../../examples/kernels/exp_add.ptl", options));
  const Value result = call(module, "forward", {floats({0, 1}, {1, 2}), floats({0, 1}, {1, 2})});
  CHECK(floats_of(result) == Floats{1, std::exp(2.0F)});
}
#endif
