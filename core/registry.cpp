#include "core/registry.h"

#include <litevm/custom_operator.h>

#include <algorithm>

#include "core/out.h"
#include "core/small_vector.h"

namespace litevm {
namespace {

// add becomes add_, and __and__ becomes __iand__.
std::string in_place_name(std::string_view name) {
  const size_t dunder = name.find("::__");
  if (dunder == std::string_view::npos || !name.ends_with("__")) return std::string(name) + "_";
  return std::string(name).insert(dunder + 4, "i");
}

// These two move `spelling` past what they read.
Type read_type(const TypeKind*& spelling) {
  const TypeKind kind = *spelling++;
  switch (kind) {
    case TypeKind::List:
    case TypeKind::Optional: return {kind, {read_type(spelling)}};
    case TypeKind::Dict: return {kind, {read_type(spelling), read_type(spelling)}};
    default: return kind;
  }
}

std::vector<Type> read_types(const TypeKind*& spelling) {
  std::vector<Type> types;
  while (*spelling != TypeKind::None) types.push_back(read_type(spelling));
  ++spelling;
  return types;
}

void mark_written(SchemaArgument& argument) {
  argument.may_alias = true;
  argument.is_written = true;
}

// Nothing is known about an app's operator, so the optimiser must assume the worst.
constexpr OpRow kCustomRow = OpRow().with(Trait::Impure).with(Trait::MayReturnInput);

[[noreturn]] void refuse_quantized(Context&, Arguments, Value*) {
  fail(ErrorKind::Operator,
       "this build takes no quantized tensors: its operator list needs `quantized_tensors: true`");
}

constexpr OpRow kRefusalRow{.invoke = refuse_quantized};

// C++ says Any for a `const Value&`, which can hold anything, and does not name classes.
bool can_hold(const Type& cpp, const Type& declared) {
  if (cpp.kind() == TypeKind::Any) return true;
  return cpp.kind() == declared.kind() &&
         std::equal(cpp.arguments().begin(), cpp.arguments().end(), declared.arguments().begin(),
                    declared.arguments().end(), can_hold);
}

std::optional<std::string> find_mismatch(std::string_view role, const std::vector<Type>& cpp,
                                         const std::vector<SchemaArgument>& declared) {
  if (cpp.size() != declared.size()) {
    return text("the schema has {} {}s, but the function has {}", declared.size(), role,
                cpp.size());
  }
  for (size_t i = 0; i < cpp.size(); ++i) {
    if (can_hold(cpp[i], declared[i].type)) continue;
    return text("{} {} is {} in the schema, but {} in the function", role, i + 1,
                declared[i].type.str(), cpp[i].str());
  }
  return std::nullopt;
}

}  // namespace

Type detail::spelled_type(const TypeKind* spelling) {
  return read_type(spelling);
}

std::optional<std::string> find_mismatch(detail::CppSignature signature, const Schema& schema) {
  std::vector<SchemaArgument> arguments = schema.arguments;
  if (schema.is_variadic) arguments.emplace_back();
  if (auto mismatch = find_mismatch("argument", read_types(signature), arguments)) return mismatch;
  return find_mismatch("result", read_types(signature), schema.results);
}

void for_each_form(const OpRow& row, FunctionRef<void(std::string, Operator::Form)> visit) {
  const std::string_view full_name = row.name();
  const std::string_view name = full_name.substr(0, full_name.find('.'));
  visit(std::string(full_name), Operator::Form::Plain);
  if (row.has_in_place)
    visit(in_place_name(name).append(full_name.substr(name.size())), Operator::Form::InPlace);
  if (!row.out_overload.empty())
    visit(std::string(name).append(".").append(row.out_overload), Operator::Form::Out);
}

Operator::Operator(const OpRow& row, Form form, const OpRow* quantized_row)
    : row_(&row), quantized_row_(quantized_row), form_(form), schema_(Schema::parse(row.schema)) {
  if (form == Form::InPlace) {
    schema_.name = in_place_name(schema_.name);
    mark_written(schema_.arguments.front());
    mark_written(schema_.results.front());
  } else if (form == Form::Out) {
    schema_.overload = row.out_overload;
    for (SchemaArgument& result : schema_.results) {
      mark_written(result);
      schema_.arguments.push_back(result);
      schema_.arguments.back().keyword_only = true;
    }
  }
}

Operator::Operator(const CustomOperator& custom)
    : row_(&kCustomRow),
      form_(Form::Custom),
      schema_(Schema::parse(custom.schema)),
      custom_(std::make_shared<CustomOperator>(custom)) {
  LITEVM_CHECK_AS(Load, custom.invoke != nullptr, "the custom operator {} has no function",
                  schema_.full_name());
  const auto mismatch = custom.signature ? find_mismatch(custom.signature, schema_) : std::nullopt;
  LITEVM_CHECK_AS(Load, !mismatch, "the custom operator {} does not fit its schema: {}",
                  schema_.full_name(), *mismatch);
}

bool Operator::starts_quantized(const Arguments& arguments) {
  if (arguments.size() == 0) return false;
  const Value* first = &arguments[0];
  if (first->is_list() && first->as_list().size() > 0) first = &first->as_list().items().front();
  return first->is_tensor() && is_quantized(first->as_tensor().dtype());
}

void Operator::invoke_in_place(Context& context, Arguments arguments, Value* results) const {
  const Tensor& self = arguments[0].as_tensor();
  function_for(arguments)(context, Arguments(arguments.pointers(), {.updates_first = true}),
                          results);
  const Tensor& result = results[0].as_tensor();
  if (result.is(self)) return;
  LITEVM_CHECK(result.shape() == self.shape(),
               "output with shape {} doesn't match the broadcast shape {}", self.shape(),
               result.shape());
  results[0] = store_out(context, self, result);
}

void Operator::invoke_out(Context& context, Arguments arguments, Value* results) const {
  const size_t inputs = arguments.size() - schema_.results.size();
  SmallVector<const Value*, 12> passed;
  const Value out_dtype = static_cast<int64_t>(arguments[inputs].as_tensor().dtype());
  for (size_t i = 0; i < inputs; ++i) {
    const bool takes_out_dtype = row_->has(Trait::DtypeFromOut) && arguments[i].is_none() &&
                                 schema_.arguments[i].name == "dtype";
    passed.push_back(takes_out_dtype ? &out_dtype : &arguments[i]);
  }
  function_for(arguments)(context, Arguments({passed.data(), passed.size()}), results);
  for (size_t i = 0; i < schema_.results.size(); ++i) {
    const Tensor& out = arguments[inputs + i].as_tensor();
    const Tensor& result = results[i].as_tensor();
    LITEVM_CHECK(!row_->has(Trait::ExactOut) || out.dtype() == result.dtype(),
                 "expected an out tensor of dtype {}, got {}", result.dtype(), out.dtype());
    results[i] = store_out(context, out, result);
  }
}

void Operator::invoke_custom(Context& context, Arguments arguments, Value* results) const {
  // It may read a tensor inside any container, and keep it.
  for (const Value* argument : arguments.pointers()) hand_to_caller(context, *argument);
  custom_->invoke(context, Arguments(arguments.pointers()), results);
  for (size_t i = 0; i < schema_.results.size(); ++i) {
    LITEVM_CHECK(schema_.results[i].type.accepts(results[i]),
                 "the custom operator returned {} where its schema says {}", results[i],
                 schema_.results[i].type.str());
  }
}

Registry::Registry(std::span<const OpTable* const> tables, QuantizedRows quantized)
    : quantized_(quantized) {
  size_t rows = 0;
  for (const OpTable* table : tables) rows += table->operators.size();
  operators_.reserve(2 * rows);
  for (const OpTable* table : tables) {
    for (const ClassRow& row : table->classes) classes_.push_back(&row);
    for (const OpRow& row : table->operators) {
      if (row.has(Trait::ForQuantized)) {
        add(quantized_rows_, std::string(row.schema), row, Operator::Form::Plain);
        continue;
      }
      for_each_form(row, [&](std::string name, Operator::Form form) {
        add(operators_, std::move(name), row, form);
      });
    }
  }
}

Registry::Registry(Registry whole, FunctionRef<bool(const OpRow&)> keeps_operator,
                   FunctionRef<bool(const ClassRow&)> keeps_class, QuantizedRows quantized)
    : Registry(std::move(whole)) {
  std::erase_if(operators_,
                [&](const auto& entry) { return !keeps_operator(*entry.second.first); });
  std::erase_if(classes_, [&](const ClassRow* row) { return !keeps_class(*row); });
  quantized_ = std::min(quantized_, quantized);
}

Registry::Registry(const Registry& base, std::span<const CustomOperator> custom) : base_(&base) {
  for (const CustomOperator& each : custom) {
    std::shared_ptr<const Operator> added = std::make_shared<Operator>(each);
    const std::string name = added->schema().full_name();
    LITEVM_CHECK_AS(Load, !find_custom(name), "the custom operator {} is given twice", name);
    custom_.push_back(std::move(added));
  }
}

void Registry::add(Rows& rows, std::string name, const OpRow& row, Operator::Form form) {
  const auto [entry, is_new] = rows.try_emplace(std::move(name), &row, form);
  LITEVM_CHECK_AS(Load, is_new, "operator {} is declared twice", entry->first);
}

// An app has few.
std::shared_ptr<const Operator> Registry::find_custom(const std::string& name) const {
  for (const std::shared_ptr<const Operator>& each : custom_) {
    if (name.starts_with(each->schema().name) && name == each->schema().full_name()) return each;
  }
  return nullptr;
}

const OpRow* Registry::quantized_row_for(const OpRow& row) const {
  if (quantized_ == QuantizedRows::LeftOut) return &kRefusalRow;
  const auto found = quantized_rows_.find(std::string(row.name()));
  return found == quantized_rows_.end() ? nullptr : found->second.first;
}

std::shared_ptr<const Operator> Registry::find(const std::string& name) const {
  if (std::shared_ptr<const Operator> custom = find_custom(name)) return custom;
  if (base_ != nullptr) return base_->find(name);
  const auto found = operators_.find(name);
  if (found == operators_.end()) return nullptr;
  const auto [row, form] = found->second;
  return std::make_shared<Operator>(*row, form, quantized_row_for(*row));
}

bool Registry::takes_quantized_tensors() const {
  return base_ != nullptr ? base_->takes_quantized_tensors() : quantized_ == QuantizedRows::Kept;
}

bool Registry::contains(const std::string& name) const {
  if (base_ != nullptr) return find_custom(name) || base_->contains(name);
  return operators_.contains(name);
}

const ClassRow* Registry::find_class(std::string_view qualified_name) const {
  if (base_ != nullptr) return base_->find_class(qualified_name);
  const auto found = std::find_if(classes_.begin(), classes_.end(),
                                  [&](const ClassRow* row) { return row->name == qualified_name; });
  return found == classes_.end() ? nullptr : *found;
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> result;
  result.reserve(operators_.size());
  for (const auto& [name, entry] : operators_) result.push_back(name);
  std::sort(result.begin(), result.end());
  return result;
}

}  // namespace litevm
