#include "ops/builtin.h"

#include <litevm/builtin.h>

#include <algorithm>

#include "core/generator.h"
#include "core/thread_pool.h"
#include "runtime/arguments.h"
#include "runtime/selection.h"

namespace litevm {
namespace {

std::shared_ptr<const Operator> operator_named(const std::string& name) {
  std::shared_ptr<const Operator> found = builtin_registry().find(name);
  LITEVM_CHECK_AS(Argument, found != nullptr, "this build has no operator {} to call", name);
  return found;
}

std::vector<Type> results_of(const Schema& schema) {
  std::vector<Type> types;
  for (const SchemaArgument& result : schema.results) types.push_back(result.type);
  return types;
}

MethodSignature signature_of(const Schema& schema) {
  MethodSignature signature{schema.full_name()};
  for (const SchemaArgument& argument : schema.arguments)
    signature.parameters.push_back({argument.name, argument.type, argument.default_value});
  const std::vector<Type> results = results_of(schema);
  if (results.size() == 1)
    signature.result = results.front();
  else
    signature.result = results.empty() ? Type(TypeKind::None) : Type(TypeKind::Tuple, results);
  return signature;
}

}  // namespace

std::vector<std::string> builtin_operator_names(const std::optional<Selection>& selection) {
  std::vector<std::string> names =
      selection ? selected_registry(*selection).names() : builtin_registry().names();
  for (std::string& name : lowered_only_names(selection)) names.push_back(std::move(name));
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

MethodSignature operator_signature(const std::string& name) {
  return signature_of(operator_named(name)->schema());
}

std::vector<Type> result_types(const std::string& schema) {
  return results_of(Schema::parse(schema));
}

Value call_operator(const std::string& name, std::vector<Value> arguments,
                    KeywordArguments keywords, const ModuleOptions& options) {
  const std::shared_ptr<const Operator> callee = operator_named(name);
  ThreadPool threads(options.threads == 0 ? default_thread_count() : options.threads);
  Generator generator(options.seed ? *options.seed : std::random_device()());
  Context context(
      {.threads = &threads, .generator = &generator, .simd = supported_simd_targets().front()});
  arguments = bind_arguments(context, signature_of(callee->schema()), std::move(arguments),
                             std::move(keywords));

  std::vector<const Value*> pointers;
  for (const Value& argument : arguments) pointers.push_back(&argument);
  std::vector<Value> results(callee->schema().results.size());
  try {
    callee->invoke(context, Arguments(pointers), results.data());
    for (const Value& result : results) hand_to_caller(context, result);
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::Limit, "{}: out of memory", name);
  } catch (const std::length_error&) {
    fail(ErrorKind::Limit, "{}: out of memory", name);
  }
  if (results.size() > 1) return Value::tuple(std::move(results));
  return results.empty() ? Value() : results.front();
}

}  // namespace litevm
