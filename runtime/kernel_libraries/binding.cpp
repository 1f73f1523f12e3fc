#include "runtime/kernel_libraries/binding.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "ops/builtin.h"
#include "runtime/kernel_libraries/kernel.h"
#include "serializer/pte/names.h"
#include "serializer/pte/plan.h"
#include "serializer/result_counts.h"

namespace litevm {
namespace {

// More than any kernel has, and few enough that a file cannot make schemas without end.
constexpr size_t kMostValues = 1024;

// "Any, Any", or "Any input0, Any input1".
std::string repeated(std::string_view type, size_t count, std::string_view name = {}) {
  LITEVM_CHECK_AS(Load, count <= kMostValues, "a kernel may have at most {} values, not {}",
                  kMostValues, count);
  std::string list;
  for (size_t i = 0; i < count; ++i)
    add_to_list(list, name.empty() ? std::string(type) : text("{} {}{}", type, name, i));
  return list;
}

// "exp_add" for "tvm::exp_add.out". Empty if it is PyTorch's own, or could be read as a schema.
std::string function_name(const std::string& name) {
  const auto is_word = [](std::string_view word) {
    return std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
  };
  const size_t colons = name.find("::");
  if (colons == std::string::npos) return "";
  const std::string space = name.substr(0, colons);
  const size_t dot = std::min(name.find('.', colons), name.size());
  const std::string function = name.substr(colons + 2, dot - colons - 2);
  const bool is_custom = space != "aten" && space != "prim" && space != "litevm";
  const bool is_plain =
      is_word(space) && is_word(function) && is_word(name.substr(std::min(dot + 1, name.size())));
  return is_custom && is_plain ? function : "";
}

class Binder {
 public:
  explicit Binder(const LoadOptions& options) : options_(options) {
    for (const CustomOperator& each : options.operators)
      provided_.insert(Schema::parse(each.schema).full_name());
  }

  // True only the first time for a name.
  bool wants(const std::string& name) {
    // An app's functional operator serves for its out form too.
    const std::string functional = name.substr(0, name.ends_with(".out") ? name.size() - 4 : 0);
    return !builtin_registry().contains(name) && !provided_.contains(functional) &&
           !function_name(name).empty() && provided_.insert(name).second;
  }

  void bind(const std::string& name, const std::string& signature, size_t result_count) {
    const std::string function = function_name(name);
    for (const KernelLibrary& library : options_.kernels) {
      if (const std::optional<Kernel> kernel = Kernel::find(library, function, result_count))
        return bound_.push_back({name + signature, *kernel});
    }
    add_to_list(missing_, text("{} (the symbol {})", name, Kernel::symbol_of(function)));
  }

  std::vector<CustomOperator> finish() && {
    std::string files;
    for (const KernelLibrary& library : options_.kernels)
      add_to_list(files, Kernel::file_of(library));
    LITEVM_CHECK_AS(Load, missing_.empty(), "the model needs {}, which is not exported by {}",
                    missing_, files);
    return std::move(bound_);
  }

 private:
  const LoadOptions& options_;
  std::set<std::string> provided_;
  std::vector<CustomOperator> bound_;
  std::string missing_;
};

// A call ends with its `out` tensors, and then the same again as its result. 0 if this does not.
size_t count_outs(const pte::Plan& plan, std::span<const pte::ValueIndex> values) {
  if (values.empty()) return 0;
  const pte::StoredValue& result = plan.values[values.back()];
  const std::vector<pte::ValueIndex> outs =
      result.tensor ? std::vector{values.back()} : result.items;
  const auto arguments = values.first(values.size() - 1);
  const bool is_repeated =
      outs.size() <= arguments.size() && std::ranges::equal(outs, arguments.last(outs.size()));
  return is_repeated ? outs.size() : 0;
}

}  // namespace

// The file does not say which arguments are written, so any may be.
std::vector<CustomOperator> bind_kernels(const ModelFile& file, const LoadOptions& options) {
  if (options.kernels.empty()) return {};
  Binder binder(options);
  for (const StackFunction& function : file.functions) {
    const std::vector<uint32_t> results = count_results(function);
    for (size_t i = 0; i < function.operators.size(); ++i) {
      const StackOperator& named = function.operators[i];
      if (!binder.wants(named.full_name())) continue;
      LITEVM_CHECK_AS(Load, named.specified_arguments >= 0,
                      "bytecode version {} does not say how many arguments {} takes; export the "
                      "model with a newer PyTorch",
                      file.bytecode_version, named.full_name());
      binder.bind(named.full_name(), text("(...) -> ({})", repeated("Any", results[i])),
                  results[i]);
    }
  }
  return std::move(binder).finish();
}

std::vector<CustomOperator> bind_kernels(const pte::ProgramFile& file,
                                         std::span<const std::string> methods,
                                         const LoadOptions& options) {
  if (options.kernels.empty()) return {};
  Binder binder(options);
  for (const pte::Plan& plan : file.read_plans(methods)) {
    for (const pte::StoredInstruction& call : plan.code) {
      if (call.kind != pte::StoredInstruction::Kind::Kernel) continue;
      const std::string& name = plan.operators[call.index];
      if (name == pte::kViewKernel || name == pte::kStoreRowKernel) continue;
      const size_t outs = count_outs(plan, call.values);
      if (outs == 0 || !binder.wants(name)) continue;
      const std::string inputs = repeated("Any", call.values.size() - 1 - outs, "input");
      binder.bind(name,
                  text("({}{}*, {}) -> ()", inputs, inputs.empty() ? "" : ", ",
                       repeated("Tensor(a!)", outs, "out")),
                  0);
    }
  }
  return std::move(binder).finish();
}

}  // namespace litevm
