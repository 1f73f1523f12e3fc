#include "programs.h"

#include <litevm/builtin.h>
#include <litevm/executorch.h>

#include <cstring>

#include "options.h"
#include "values.h"

struct litevm_signature {
  // The whole, the result's type, and then each parameter's name, type and default. No default has
  // an empty repr.
  static constexpr size_t kHeading = 2;
  static constexpr size_t kPerParameter = 3;
  std::vector<std::string> texts;
#if LITEVM_HAS_PTE
  std::vector<litevm::ValueInfo> inputs;  // Empty unless the method is of a .pte.
#endif
};

namespace litevm::c {
namespace {

litevm_program* new_program(const Source& source, const litevm_options* options) {
  return new litevm_program{options != nullptr ? Program::load(source, options->load)
                                               : Program::load(source)};
}

litevm_signature* new_signature(const MethodSignature& signature) {
  std::vector<std::string> texts(litevm_signature::kHeading +
                                 litevm_signature::kPerParameter * signature.parameters.size());
  std::string* next = texts.data();
  *next++ = signature.str();
  *next++ = signature.result.str();
  for (const Parameter& parameter : signature.parameters) {
    next[0] = parameter.name;
    next[1] = parameter.type.str();
    if (parameter.default_value) next[2] = parameter.default_value->repr();
    next += litevm_signature::kPerParameter;
  }
  return new litevm_signature{std::move(texts)};
}

const Program& program_of(const litevm_program* handle) {
  return required(handle, "program").program;
}

}  // namespace
}  // namespace litevm::c

using namespace litevm;
using namespace litevm::c;

const char* litevm_version() {
  return version().data();
}

litevm_status litevm_program_load_file(const char* path, const litevm_options* options,
                                       litevm_program** program, litevm_error** error) {
  return guard_new<Runs::Model>(program, error, [=] {
    return new_program(Source::file(required_text(path, "path")), options);
  });
}

litevm_status litevm_program_load_buffer(const void* data, size_t size,
                                         const litevm_options* options, litevm_program** program,
                                         litevm_error** error) {
  return guard_new<Runs::Model>(program, error, [=] {
    const auto* bytes = static_cast<const std::byte*>(data);
    return new_program(Source::memory(required_array(bytes, size, "data")), options);
  });
}

litevm_status litevm_program_load_descriptor(int32_t descriptor, uint64_t offset, uint64_t length,
                                             const litevm_options* options,
                                             litevm_program** program, litevm_error** error) {
  return guard_new<Runs::Model>(program, error, [=] {
    return new_program(Source::descriptor(descriptor, offset, length), options);
  });
}

void litevm_program_release(litevm_program* program) {
  delete program;
}

litevm_status litevm_program_method_names(const litevm_program* program, litevm_value** names,
                                          litevm_error** error) {
  return guard_new(names, error, [=] {
    const std::vector<MethodSignature>& methods = program_of(program).methods();
    std::vector<std::string> texts(methods.size());
    for (size_t i = 0; i < texts.size(); ++i) texts[i] = methods[i].name;
    return new_str_list(texts);
  });
}

litevm_status litevm_program_extra_file_names(const litevm_program* program, litevm_value** names,
                                              litevm_error** error) {
  return guard_new(names, error,
                   [=] { return new_str_list(program_of(program).extra_file_names()); });
}

litevm_status litevm_program_extra_file(const litevm_program* program, const char* name,
                                        litevm_value** contents, litevm_error** error) {
  return guard_new<Runs::Model>(contents, error, [=] {
    std::optional<std::string> bytes = program_of(program).extra_file(required_text(name, "name"));
    return bytes ? new_handle(std::move(*bytes)) : nullptr;
  });
}

litevm_status litevm_program_signature(const litevm_program* program, const char* method,
                                       litevm_signature** signature, litevm_error** error) {
  return guard_new(signature, error, [=] {
    std::unique_ptr<litevm_signature> made(
        new_signature(program_of(program).method(required_text(method, "method"))));
#if LITEVM_HAS_PTE
    // Whatever has loaded is long enough to have an identifier.
    const Source& source = program->program.source();
    if (std::memcmp(source.bytes().data() + 4, "ET12", 4) == 0)
      made->inputs = ExecutorchFile(source, Verification::Minimal).method_info(method).inputs;
#endif
    return made.release();
  });
}

litevm_status litevm_operator_names(litevm_value** names, litevm_error** error) {
  return guard_new(names, error, [] { return new_str_list(builtin_operator_names()); });
}

litevm_status litevm_operator_signature(const char* name, litevm_signature** signature,
                                        litevm_error** error) {
  return guard_new(signature, error,
                   [=] { return new_signature(operator_signature(required_text(name, "name"))); });
}

const char* litevm_signature_text(const litevm_signature* signature) {
  return signature == nullptr ? "" : signature->texts[0].c_str();
}

const char* litevm_signature_result_type(const litevm_signature* signature) {
  return signature == nullptr ? "" : signature->texts[1].c_str();
}

size_t litevm_signature_parameter_count(const litevm_signature* signature) {
  if (signature == nullptr) return 0;
  return (signature->texts.size() - litevm_signature::kHeading) / litevm_signature::kPerParameter;
}

bool litevm_signature_parameter(const litevm_signature* signature, size_t index, const char** name,
                                const char** type, const char** default_text) {
  if (index >= litevm_signature_parameter_count(signature)) return false;
  const std::string* texts =
      &signature->texts[litevm_signature::kHeading + litevm_signature::kPerParameter * index];
  set_optional(name, texts[0].c_str());
  set_optional(type, texts[1].c_str());
  set_optional(default_text, texts[2].empty() ? nullptr : texts[2].c_str());
  return true;
}

#if LITEVM_HAS_PTE
bool litevm_signature_parameter_tensor(const litevm_signature* signature, size_t index,
                                       litevm_dtype* dtype, size_t* rank, const int64_t** shape,
                                       bool* is_dynamic) {
  if (signature == nullptr || index >= signature->inputs.size()) return false;
  const std::optional<TensorInfo>& tensor = signature->inputs[index].tensor;
  if (!tensor) return false;
  set_optional(dtype, static_cast<litevm_dtype>(tensor->dtype));
  set_optional(rank, tensor->sizes.size());
  set_optional(shape, tensor->sizes.data());
  set_optional(is_dynamic, tensor->is_dynamic);
  return true;
}
#else
bool litevm_signature_parameter_tensor(const litevm_signature*, size_t, litevm_dtype*, size_t*,
                                       const int64_t**, bool*) {
  return false;
}
#endif

void litevm_signature_release(litevm_signature* signature) {
  delete signature;
}
