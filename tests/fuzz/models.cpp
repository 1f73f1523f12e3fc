#include <litevm/litevm.h>

#include "core/copy.h"
#include "serializer/model_file.h"
#include "tests/fuzz/targets.h"

namespace litevm::fuzz {
namespace {

Tensor ones(IntSpan shape, DType dtype) {
  const Context context;
  Tensor tensor = context.empty(shape, dtype);
  fill(context, tensor, 1);
  return tensor;
}

Value example_of(const Type& type, IntSpan shape) {
  const std::span<const Type> inner = type.arguments();
  switch (type.kind()) {
    case TypeKind::Tensor: return ones(shape, DType::Float32);
    case TypeKind::Bool: return true;
    case TypeKind::Float: return 0.5;
    case TypeKind::Complex: return std::complex<double>(1, 2);
    case TypeKind::Str: return "a b";
    case TypeKind::Device: return Value::device("cpu");
    case TypeKind::None: return {};
    case TypeKind::Optional:
    case TypeKind::Union: return inner.empty() ? Value() : example_of(inner[0], shape);
    case TypeKind::List: return Value::list(inner[0], {example_of(inner[0], shape)});
    case TypeKind::Dict: {
      Value dict = Value::dict(inner[0], inner[1]);
      dict.as_dict().set(example_of(inner[0], shape), example_of(inner[1], shape));
      return dict;
    }
    case TypeKind::Tuple: {
      std::vector<Value> items;
      for (const Type& each : inner) items.push_back(example_of(each, shape));
      return Value::tuple(std::move(items));
    }
    default: return 2;
  }
}

std::vector<Value> arguments_for(const Source& source, const MethodSignature& method,
                                 IntSpan shape) {
  std::vector<Value> arguments;
  if (!is_pte(source)) {
    for (const Parameter& each : method.parameters)
      arguments.push_back(example_of(each.type, shape));
    return arguments;
  }
  const MethodInfo info = ExecutorchFile(source, Verification::Minimal).method_info(method.name);
  for (const ValueInfo& input : info.inputs) {
    arguments.push_back(input.tensor ? Value(ones(input.tensor->sizes, input.tensor->dtype))
                                     : input.exported_value);
  }
  return arguments;
}

}  // namespace

void load_and_run(Bytes model, std::vector<Source> data, bool optimize) {
  constexpr size_t kMostMethods = 24;
  const Source source = Source::memory(model);
  const Program program = Program::load(source, {.optimize = optimize,
                                                 .log = [](LogKind, std::string_view) {},
                                                 .external_data = std::move(data),
                                                 .limits = tight_limits()});
  Module module(program, {.threads = 1, .seed = 0});
  const std::span<const MethodSignature> methods = program.methods();
  std::exception_ptr failure;
  bool has_result = false;
  for (const MethodSignature& method : methods.first(std::min(methods.size(), kMostMethods))) {
    // What the fixtures' convolutions and linear layers take.
    for (const std::vector<int64_t>& shape : {std::vector<int64_t>{1, 8, 4, 4}, {2, 2}}) {
      try {
        module.run_method(method.name, arguments_for(source, method, shape)).repr();
        has_result = true;
      } catch (const Error&) {
        failure = std::current_exception();
      }
    }
  }
  if (failure && !has_result) std::rethrow_exception(failure);
}

}  // namespace litevm::fuzz
