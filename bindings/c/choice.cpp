// Choosing a backend. A build without diagnostics has only the refusals at the end.

#include <litevm/error.h>
#include <litevm/escaping.h>

#include <array>

#include "options.h"
#include "programs.h"
#include "values.h"

using namespace litevm;
using namespace litevm::c;

litevm_status litevm_backend_names(litevm_value** names, litevm_error** error) {
  return guard_new(names, error, [] { return new_str_list(backend_names()); });
}

#if LITEVM_HAS_DIAGNOSTICS

struct litevm_choice {
  Choice choice;
  std::array<std::string, 4> texts;  // By litevm_choice_field.
};

litevm_status litevm_options_set_device(litevm_options* options, const char* device,
                                        litevm_error** error) {
  return guard(
      error, [=] { required(options, "options").wishes.device = required_text(device, "device"); });
}

litevm_status litevm_options_set_setting(litevm_options* options, const char* name,
                                         const char* value, litevm_error** error) {
  return guard(error, [=] {
    required(options, "options").wishes.settings[required_text(name, "name")] =
        required_text(value, "value");
  });
}

litevm_status litevm_options_set_tuning(litevm_options* options, const char* path,
                                        const char* method, const litevm_value* arguments,
                                        litevm_error** error) {
  return guard(error, [=] {
    Wishes& wishes = required(options, "options").wishes;
    wishes.tuning = required_text(path, "path");
    wishes.method = method != nullptr ? method : "forward";
    wishes.input_shapes.reset();
    if (arguments != nullptr) wishes.input_shapes = tensor_shapes({&arguments->value, 1});
  });
}

litevm_status litevm_choose_backend(const char* path, const char* name,
                                    const litevm_options* options, litevm_choice** choice,
                                    litevm_error** error) {
  return guard_new<Runs::Model>(choice, error, [=] {
    Wishes wishes;
    if (options != nullptr) {
      wishes = options->wishes;
      wishes.load = options->load;
      if (options->threads.value_or(0) != 0)
        wishes.settings.try_emplace("threads", std::to_string(options->threads.value()));
    }
    const std::filesystem::path place = required_text(path, "path");
    const Choice made =
        name != nullptr ? choose_backend(place, name, wishes) : choose_backend(place, wishes);
    return new litevm_choice{made,
                             {escaping::printable_lines(made.reason), made.backend,
                              std::string(made ? simd_target_name(made.simd) : ""), made.file}};
  });
}

litevm_refusal litevm_choice_refusal(const litevm_choice* choice) {
  static_assert(static_cast<int>(Refusal::CannotRunModel) == LITEVM_REFUSAL_CANNOT_RUN_MODEL);
  return choice != nullptr ? static_cast<litevm_refusal>(choice->choice.refusal)
                           : LITEVM_REFUSAL_CANNOT_RUN_MODEL;
}

const char* litevm_choice_text(const litevm_choice* choice, litevm_choice_field field) {
  const bool is_known = choice != nullptr && field >= 0 && field < std::ssize(choice->texts);
  return is_known ? choice->texts[static_cast<size_t>(field)].c_str() : "";
}

size_t litevm_choice_threads(const litevm_choice* choice) {
  return choice != nullptr ? choice->choice.threads : 0;
}

litevm_status litevm_choice_program(const litevm_choice* choice, litevm_program** program,
                                    litevm_error** error) {
  return guard_new<Runs::Model>(program, error, [=] {
    const Choice& made = required(choice, "choice").choice;
    if (!made.program) throw Error(ErrorKind::Load, made.reason);
    return new litevm_program{*made.program};
  });
}

void litevm_choice_release(litevm_choice* choice) {
  delete choice;
}

#else

static litevm_status refuse_choosing(litevm_error** error) {
  return litevm_fail(
      LITEVM_ERROR_ARGUMENT,
      "this build cannot choose backends: its operator list needs `diagnostics: true`", error);
}

litevm_status litevm_options_set_device(litevm_options*, const char*, litevm_error** error) {
  return refuse_choosing(error);
}

litevm_status litevm_options_set_setting(litevm_options*, const char*, const char*,
                                         litevm_error** error) {
  return refuse_choosing(error);
}

litevm_status litevm_options_set_tuning(litevm_options*, const char*, const char*,
                                        const litevm_value*, litevm_error** error) {
  return refuse_choosing(error);
}

litevm_status litevm_choose_backend(const char*, const char*, const litevm_options*,
                                    litevm_choice** choice, litevm_error** error) {
  set_optional<litevm_choice*>(choice, nullptr);
  return refuse_choosing(error);
}

litevm_refusal litevm_choice_refusal(const litevm_choice*) {
  return LITEVM_REFUSAL_CANNOT_RUN_MODEL;
}

const char* litevm_choice_text(const litevm_choice*, litevm_choice_field) {
  return "";
}

size_t litevm_choice_threads(const litevm_choice*) {
  return 0;
}

litevm_status litevm_choice_program(const litevm_choice*, litevm_program** program,
                                    litevm_error** error) {
  set_optional<litevm_program*>(program, nullptr);
  return refuse_choosing(error);
}

void litevm_choice_release(litevm_choice*) {}

#endif
