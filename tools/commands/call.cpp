#include "tools/commands/call.h"

#include <litevm/backend.h>
#include <litevm/error.h>
#include <litevm/executorch.h>

#include <algorithm>
#include <cctype>
#include <optional>

#include "tools/failure.h"
#include "tools/input/argument.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

constexpr size_t kLongestExample = 256;

// A misspelt method must be reported as one, so any identifier counts unless it is plainly an ARG.
bool names_method(const Program& program, const std::string& word) {
  if (program.find_method(word) != nullptr) return true;
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool is_identifier = !word.empty() && word.find_first_of("0123456789") != 0 &&
                             std::all_of(word.begin(), word.end(), is_letter);
  return is_identifier && word != "true" && word != "false" && word != "null" &&
         !TensorReader::names_tensor(word);
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+./:").find(c) != std::string_view::npos;
  };
  if (std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string example_json(const Type& type) {
  const auto inner = type.arguments();
  switch (type.kind()) {
    case TypeKind::Tensor: return R"("input.npy")";
    case TypeKind::Bool: return "true";
    case TypeKind::Float: return "0.5";
    case TypeKind::Str: return R"("text")";
    case TypeKind::Device: return R"("cpu")";
    case TypeKind::None:
    case TypeKind::Optional: return "null";
    case TypeKind::List:
    case TypeKind::Tuple: return "[" + joined(inner, example_json) + "]";
    case TypeKind::Union: return inner.empty() ? "null" : example_json(inner[0]);
    case TypeKind::Dict:
      if (inner.empty()) return "{}";
      return fmt::format(R"({{"{}": {}}})", inner[0].kind() == TypeKind::Str ? "key" : "1",
                         example_json(inner[1]));
    default: return "1";
  }
}

// What a .pte says of a method's inputs. A .ptl says nothing.
std::vector<ValueInfo> described_inputs(const Source& source, const MethodSignature& method) {
  if (!is_executorch_program(source)) return {};
  return ExecutorchFile(source, Verification::Minimal).method_info(method.name).inputs;
}

std::string example_word(const Type& type) {
  return type.kind() == TypeKind::Tensor ? "input.npy" : example_json(type);
}

std::string example_word(const ValueInfo& input) {
  if (input.tensor) {
    std::string shape;
    for (const int64_t size : input.tensor->sizes)
      shape += (shape.empty() ? "" : "x") + std::to_string(size);
    return "randn:" + shape;
  }
  const Value& value = input.exported_value;
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (value.is_str()) return json_string(value.as_str().substr(0, kLongestExample));
  return value.is_int() || value.is_float() ? value.repr() : example_word(input.type);
}

[[noreturn]] void fail_for_lack_of_arguments(const MethodSignature& method,
                                             const std::vector<ValueInfo>& inputs,
                                             const CallRequest& options) {
  std::string example = fmt::format("{} {} {}", options.command, shell_word(options.load.model),
                                    shell_word(method.name));
  for (size_t index = 0; index < method.parameters.size(); ++index) {
    const Parameter& parameter = method.parameters[index];
    if (parameter.default_value) break;
    example += " " + shell_word(inputs.empty() ? example_word(parameter.type)
                                               : example_word(inputs.at(index)));
  }
  for (const std::string& path : options.load.data) example += " --data " + shell_word(path);
  fail(
      "{} needs arguments{}. For example:\n  {}\n"
      "A Tensor is a .npy, JPEG or PNG file, or random numbers such as randn:1x3x224x224.",
      method.str(), inputs.empty() ? ", and the model bundles no input for it" : "", example);
}

// A file cannot tell an Optional parameter with no default from one whose default is None.
bool wants_value(const Parameter& parameter) {
  return !parameter.default_value || parameter.default_value->is_none();
}

std::optional<std::vector<Value>> first_bundled_input(Module& module,
                                                      const MethodSignature& method) {
  std::string getter = "get_all_bundled_inputs_for_" + method.name;
  if (method.name == "forward" && module.program().find_method(getter) == nullptr) {
    getter = "get_all_bundled_inputs";
  }
  if (module.program().find_method(getter) != nullptr) {
    const Value inputs = module.run_method(getter);
    if (inputs.is_list() && inputs.as_list().size() > 0 && inputs.as_list()[0].is_tuple()) {
      return inputs.as_list()[0].as_tuple().items();
    }
  }
  return std::nullopt;
}

}  // namespace

Call read_call(Module& module, const Source& source, const CallRequest& options) {
  std::span<const std::string> words = options.words;
  const bool has_method = !words.empty() && names_method(module.program(), words[0]);
  const MethodSignature& method = module.program().method(has_method ? words[0] : "forward");
  if (has_method) words = words.subspan(1);

  const std::vector<Parameter>& parameters = method.parameters;
  const std::vector<ValueInfo> inputs = described_inputs(source, method);
  if (words.empty() && std::ranges::any_of(parameters, wants_value)) {
    if (auto bundled = first_bundled_input(module, method))
      return {method.name, std::move(*bundled)};
    if (!parameters[0].default_value) fail_for_lack_of_arguments(method, inputs, options);
  }

  Call call{method.name, {}};
  TensorReader tensors(options.image, options.module.seed.value_or(0));
  for (size_t index = 0; index < std::min(words.size(), parameters.size()); ++index) {
    const Parameter& parameter = parameters[index];
    if (!inputs.empty()) tensors.expect(inputs.at(index).tensor);
    call.arguments.push_back(
        concerning(fmt::format("argument '{}' of {}", parameter.name, method.str()),
                   [&] { return read_argument(words[index], parameter.type, tensors); }));
  }
  call.arguments.resize(words.size());  // The method itself reports a surplus.
  return call;
}

void follow_tuning(Module& module, const LoadedFile& file, const Call& call,
                   const CallRequest& options) {
  if (!options.tuning && options.backend != "auto") return;
  Wishes wishes{.backend = options.backend.value_or("auto"),
                .tuning = options.tuning,
                .method = call.method,
                .input_shapes = tensor_shapes(call.arguments),
                .load = file.options};
  if (options.module.threads != 0)
    wishes.settings["threads"] = std::to_string(options.module.threads);
  const Choice choice = choose_backend(file.source, wishes);
  if (!choice) throw Error(ErrorKind::Load, choice.reason);
  print_note(
      fmt::format("using {} on {} thread(s): {}", choice.backend, choice.threads, choice.reason));
  module = Module(choice.program.value(), {choice.threads, options.module.seed});
}

}  // namespace litevm::tools
