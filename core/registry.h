// Finds operators and custom classes by name. Each is looked up once, at load.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/op_table.h"
#include "core/schema.h"

namespace litevm {

// One overload: a row of a table, or the in-place or `out` form that derives from it.
class Operator {
 public:
  enum class Form : uint8_t { Plain, InPlace, Out };

  Operator(const OpRow& row, Form form);

  const OpRow& row() const { return *row_; }
  Form form() const { return form_; }
  const Schema& schema() const { return schema_; }

  // The caller has checked the counts of arguments and results against the schema.
  void invoke(Context& context, Arguments arguments, Value* results) const {
    if (form_ == Form::Plain) return row_->invoke(context, arguments, results);
    if (form_ == Form::InPlace) return invoke_in_place(context, arguments, results);
    invoke_out(context, arguments, results);
  }

 private:
  void invoke_in_place(Context& context, Arguments arguments, Value* results) const;
  void invoke_out(Context& context, Arguments arguments, Value* results) const;

  const OpRow* row_;
  Form form_;
  Schema schema_;
};

class Registry {
 public:
  explicit Registry(std::span<const OpTable* const> tables);

  // By "name.overload". Null if this build lacks it.
  std::shared_ptr<const Operator> find(const std::string& name) const;
  const ClassRow* find_class(std::string_view qualified_name) const;
  bool contains(const std::string& name) const { return operators_.contains(name); }

  // Sorted.
  std::vector<std::string> names() const;

 private:
  void add(std::string name, const OpRow& row, Operator::Form form);

  std::unordered_map<std::string, std::pair<const OpRow*, Operator::Form>> operators_;
  std::vector<const ClassRow*> classes_;
};

}  // namespace litevm
