#include "core/registry.h"

#include <algorithm>

#include "core/out.h"

namespace litevm {
namespace {

// add becomes add_, and __and__ becomes __iand__.
std::string in_place_name(std::string_view name) {
  const size_t dunder = name.find("::__");
  if (dunder == std::string_view::npos || !name.ends_with("__")) return std::string(name) + "_";
  return std::string(name).insert(dunder + 4, "i");
}

void mark_written(SchemaArgument& argument) {
  argument.may_alias = true;
  argument.is_written = true;
}

}  // namespace

Operator::Operator(const OpRow& row, Form form)
    : row_(&row), form_(form), schema_(Schema::parse(row.schema)) {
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

void Operator::invoke_in_place(Context& context, Arguments arguments, Value* results) const {
  const Tensor& self = arguments[0].as_tensor();
  row_->invoke(context, Arguments(arguments.pointers(), 0, true), results);
  const Tensor& result = results[0].as_tensor();
  if (result.is(self)) return;
  LITEVM_CHECK(result.shape() == self.shape(),
               "output with shape {} doesn't match the broadcast shape {}", self.shape(),
               result.shape());
  results[0] = store_out(context, self, result);
}

void Operator::invoke_out(Context& context, Arguments arguments, Value* results) const {
  const size_t inputs = arguments.size() - schema_.results.size();
  row_->invoke(context, Arguments(arguments.pointers().first(inputs)), results);
  for (size_t i = 0; i < schema_.results.size(); ++i) {
    results[i] = store_out(context, arguments[inputs + i].as_tensor(), results[i].as_tensor());
  }
}

Registry::Registry(std::span<const OpTable* const> tables) {
  for (const OpTable* table : tables) {
    for (const ClassRow& row : table->classes) classes_.push_back(&row);
    for (const OpRow& row : table->operators) {
      const std::string_view full_name = row.schema.substr(0, row.schema.find('('));
      const std::string_view name = full_name.substr(0, full_name.find('.'));
      add(std::string(full_name), row, Operator::Form::Plain);
      if (row.has_in_place) {
        add(in_place_name(name).append(full_name.substr(name.size())), row,
            Operator::Form::InPlace);
      }
      if (!row.out_overload.empty()) {
        add(std::string(name).append(".").append(row.out_overload), row, Operator::Form::Out);
      }
    }
  }
}

void Registry::add(std::string name, const OpRow& row, Operator::Form form) {
  const auto [entry, is_new] = operators_.try_emplace(std::move(name), &row, form);
  LITEVM_CHECK_AS(Load, is_new, "operator {} is declared twice", entry->first);
}

std::shared_ptr<const Operator> Registry::find(const std::string& name) const {
  const auto found = operators_.find(name);
  if (found == operators_.end()) return nullptr;
  return std::make_shared<Operator>(*found->second.first, found->second.second);
}

const ClassRow* Registry::find_class(std::string_view qualified_name) const {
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
