#include <litevm/executorch.h>

#include <set>

#include "runtime/optional_parts.h"
#include "runtime/pte_loading.h"
#include "serializer/bytes.h"
#include "serializer/foreign_file.h"

namespace litevm {
namespace {

TensorInfo describe(const pte::TensorSpec& spec) {
  return {.name = spec.name,
          .dtype = spec.dtype,
          .sizes = {spec.sizes.begin(), spec.sizes.end()},
          .dim_order = {spec.dim_order.begin(), spec.dim_order.end()},
          .bytes = spec.bytes,
          .is_dynamic = !spec.is_static(),
          .is_memory_planned = spec.place || spec.data_index > 0};
}

std::vector<ValueInfo> describe(const pte::Plan& plan, std::span<const pte::ValueIndex> values) {
  std::vector<ValueInfo> described;
  for (const pte::ValueIndex index : values) {
    described.push_back({plan.type_of(index), std::nullopt, plan.values[index].literal});
    if (const pte::TensorSpec* spec = plan.tensor(index)) described.back().tensor = describe(*spec);
  }
  return described;
}

MethodInfo describe(const pte::Plan& plan) {
  MethodInfo info{plan.name, describe(plan, plan.inputs), describe(plan, plan.outputs)};
  for (const pte::StoredValue& value : plan.values) {
    if (value.tensor && !value.tensor->name.empty())
      info.attributes.push_back(describe(*value.tensor));
  }
  std::set<std::string> backends;
  for (const pte::DelegateSpec& delegate : plan.delegates) backends.insert(delegate.backend);
  info.backends.assign(backends.begin(), backends.end());
  return info;
}

[[noreturn]] void refuse_other_file(const Source& source) {
  const std::string_view bytes = as_text(source.bytes());
  LITEVM_CHECK_AS(Load, !is_flatbuffer(source) && !bytes.starts_with("PK\3\4"),
                  "it is a .ptl or another zip archive, not an ExecuTorch program");
  refuse_foreign_file(bytes);
}

void require_method(const pte::ProgramFile& file, std::string_view name) {
  if (file.has_method(name)) return;
  std::vector<MethodSignature> methods;
  for (const std::string& each : file.method_names()) methods.push_back({each});
  fail_unknown_method(name, methods);
}

}  // namespace

struct ExecutorchFile::State : pte::ProgramFile {
  using ProgramFile::ProgramFile;
};

ExecutorchFile::ExecutorchFile(const Source& source, Verification verification) {
  require_pte();
  while_loading(source, [&] {
    if (!is_pte(source)) refuse_other_file(source);
    state_ = std::make_shared<const State>(source);
    if (verification == Verification::InternalConsistency) state_->read_plans(method_names());
  });
}

const std::vector<std::string>& ExecutorchFile::method_names() const noexcept {
  return state_->method_names();
}

MethodInfo ExecutorchFile::method_info(std::string_view name) const {
  require_pte();
  require_method(*state_, name);
  MethodInfo info;
  while_loading(state_->source(), [&] {
    const std::string method(name);
    info = describe(state_->read_plans({&method, 1}).front());
  });
  return info;
}

Program ExecutorchFile::load(const std::vector<std::string>& methods,
                             const LoadOptions& options) const {
  require_pte();
  for (const std::string& name : methods) require_method(*state_, name);
  LoadedModel model{state_->source()};
  while_loading(
      model.source, [&] { load_pte(model, state_, methods, options); }, options);
  return Program(std::make_shared<Program::State>(std::move(model)));
}

}  // namespace litevm
