#include "serializer/pte/kernel_call.h"

#include <algorithm>

#include "serializer/pte/intrinsics.h"
#include "serializer/pte/names.h"

namespace litevm::pte {
namespace {

using Input = KernelCall::Input;
using Role = Input::Role;
using Values = std::span<const ValueIndex>;

// "aten::stack" for "aten::stack.out", and "aten::split_copy.Tensor" for its "Tensor_out".
std::string functional_name(const std::string& name) {
  if (name == "aten::arange.start_out") return "aten::arange.start_step";
  if (name == "aten::empty.out") return "aten::empty.memory_format";
  const bool is_out = name.ends_with(".out") || name.ends_with("_out");
  return is_out ? name.substr(0, name.size() - 4) : std::string();
}

Input input_for(const SchemaArgument& argument, ValueIndex value) {
  const Role role = argument.is_out()     ? Role::Out
                    : argument.is_written ? Role::Updated
                                          : Role::Read;
  return {.role = role, .value = value, .type = argument.type};
}

// The call as the file has it, which is all the schema's arguments and then its results.
KernelCall as_written(const std::string& name, const Schema& schema, Values values) {
  const size_t count = schema.arguments.size();
  LITEVM_CHECK_AS(Load, values.size() >= count, "{} takes {} argument(s), not {}", name, count,
                  values.size());
  KernelCall call{.callee = name, .result_count = schema.results.size()};
  for (size_t i = 0; i < count; ++i)
    call.inputs.push_back(input_for(schema.arguments[i], values[i]));
  const auto has = [&](Role role) {
    return std::any_of(call.inputs.begin(), call.inputs.end(),
                       [&](const Input& each) { return each.role == role; });
  };
  if (has(Role::Out) || schema.results.empty()) return call;
  LITEVM_CHECK_AS(Load, values.size() == count + schema.results.size(),
                  "{} takes {} argument(s) and gives {} result(s), and the call has {} in all",
                  name, count, schema.results.size(), values.size());
  call.results.assign(values.begin() + static_cast<ptrdiff_t>(count), values.end());
  call.is_in_place = has(Role::Updated) && schema.results.front().may_alias;
  return call;
}

// The same call of `functional`, whose arguments are found by name. Its dtype, which an out form
// takes from its destination, is spelled out.
std::optional<KernelCall> as_functional(const Plan& plan, const KernelCall& written,
                                        const Schema& schema, const Operator& functional) {
  KernelCall call{.callee = functional.schema().full_name()};
  for (const Input& input : written.inputs) {
    if (input.role == Role::Out) call.results.push_back(input.value);
  }
  call.result_count = call.results.size();
  if (call.result_count != functional.schema().results.size()) return std::nullopt;
  const TensorSpec* const out = plan.tensor(call.results.front());

  size_t unused = written.inputs.size() - call.results.size();
  for (const SchemaArgument& argument : functional.schema().arguments) {
    const size_t at = std::find_if(schema.arguments.begin(), schema.arguments.end(),
                                   [&](const auto& each) { return each.name == argument.name; }) -
                      schema.arguments.begin();
    const bool is_given = at < written.inputs.size() && written.inputs[at].role != Role::Out;
    unused -= is_given ? 1 : 0;
    const bool asks_out =
        !is_given || (functional.row().has(Trait::DtypeFromOut) &&
                      plan.type_of(written.inputs[at].value).kind() == TypeKind::None);
    if (argument.name == "dtype" && asks_out && out != nullptr) {
      call.inputs.push_back({.role = Role::Literal, .literal = static_cast<int64_t>(out->dtype)});
    } else if (is_given) {
      call.inputs.push_back(written.inputs[at]);
    } else if (argument.default_value) {
      call.inputs.push_back({.role = Role::Literal, .literal = *argument.default_value});
    } else {
      return std::nullopt;
    }
  }
  if (unused != 0) return std::nullopt;
  if (call.callee == "aten::as_strided_copy" || call.callee == "aten::_pdist_forward")
    call.inputs.front().role = Role::ReadDense;
  return call;
}

// An app that has a functional operator for its .ptl files need not write an out form of it too.
std::optional<KernelCall> as_custom_functional(const Operator& functional, Values values) {
  const Schema& schema = functional.schema();
  const size_t count = schema.arguments.size() + schema.results.size();
  if (functional.form() != Operator::Form::Custom || values.size() != count + 1)
    return std::nullopt;
  return as_written(schema.full_name(), schema, values.first(count));
}

// Without a schema, all that is known is that the last value is the result, or a list of them.
KernelCall as_missing(const Plan& plan, const std::string& name, Values values) {
  KernelCall call{.callee = name};
  if (values.empty()) return call;
  call.results = {values.back()};
  call.result_count = 1;
  std::vector<ValueIndex> outs = plan.values[values.back()].items;
  outs.push_back(values.back());
  std::sort(outs.begin(), outs.end());
  for (const ValueIndex value : values) {
    if (!std::binary_search(outs.begin(), outs.end(), value))
      call.inputs.push_back({Role::Unknown, value});
  }
  return call;
}

}  // namespace

KernelCall resolve_kernel(Emitter& code, const Plan& plan, const StoredInstruction& instruction) {
  const std::string& name = plan.operators[instruction.index];
  const Values values = instruction.values;
  code.spend(name.size() / 16 + (values.empty() ? 0 : plan.values[values.back()].items.size()));
  LITEVM_CHECK_AS(Load, !is_intrinsic(name), "no file may call {}", name);
  if (name == kViewKernel || name == kStoreRowKernel) {
    LITEVM_CHECK_AS(Load, values.size() == 3, "{} takes 3 values, not {}", name, values.size());
    if (name == kViewKernel)
      return {
          std::string(kViewOperator), {{.value = values[0]}, {.value = values[1]}}, 1, {values[2]}};
    return {"litevm::store_row",
            {{Role::Rows, values[0]}, {.value = values[1]}, {.value = values[2]}}};
  }

  const std::shared_ptr<const Operator> named = code.find(name);
  const bool is_derived = named != nullptr && named->form() == Operator::Form::Out;
  const std::shared_ptr<const Operator> functional =
      code.find(is_derived ? std::string(named->row().name()) : functional_name(name));
  if (named == nullptr) {
    std::optional<KernelCall> call;
    if (functional != nullptr) call = as_custom_functional(*functional, values);
    return call ? std::move(*call) : as_missing(plan, name, values);
  }

  KernelCall written = as_written(name, named->schema(), values);
  const bool has_out = std::any_of(written.inputs.begin(), written.inputs.end(),
                                   [](const Input& each) { return each.role == Role::Out; });
  if (!has_out || functional == nullptr || named->form() == Operator::Form::Custom) return written;
  return as_functional(plan, written, named->schema(), *functional).value_or(written);
}

}  // namespace litevm::pte
