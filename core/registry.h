// Finds operators and custom classes by name. Each is looked up once, at load.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/op_table.h"
#include "core/schema.h"

namespace litevm {

struct CustomOperator;

// One overload: a row of a table, the in-place or `out` form that derives from it, or an app's own.
class Operator {
 public:
  enum class Form : uint8_t { Plain, InPlace, Out, Custom };

  // `quantized_row` stands in for `row` on quantized tensors.
  Operator(const OpRow& row, Form form, const OpRow* quantized_row = nullptr);
  // Throws if its function does not fit its schema.
  explicit Operator(const CustomOperator& custom);

  const OpRow& row() const { return *row_; }
  const OpRow* quantized_row() const { return quantized_row_; }
  Form form() const { return form_; }
  const Schema& schema() const { return schema_; }

  // The caller has checked the counts of arguments and results against the schema.
  void invoke(Context& context, const Arguments& arguments, Value* results) const {
    if (form_ == Form::Plain) return function_for(arguments)(context, arguments, results);
    if (form_ == Form::InPlace) return invoke_in_place(context, arguments, results);
    if (form_ == Form::Out) return invoke_out(context, arguments, results);
    invoke_custom(context, arguments, results);
  }

 private:
  static bool starts_quantized(const Arguments& arguments);
  BoxedOperator function_for(const Arguments& arguments) const {
    return quantized_row_ != nullptr && starts_quantized(arguments) ? quantized_row_->invoke
                                                                    : row_->invoke;
  }
  void invoke_in_place(Context& context, Arguments arguments, Value* results) const;
  void invoke_out(Context& context, Arguments arguments, Value* results) const;
  void invoke_custom(Context& context, Arguments arguments, Value* results) const;

  const OpRow* row_;
  const OpRow* quantized_row_ = nullptr;
  Form form_;
  Schema schema_;
  std::shared_ptr<const CustomOperator> custom_;
};

// Visits the "name.overload" of the row itself, and of each form that derives from it.
void for_each_form(const OpRow& row,
                   FunctionRef<void(std::string name, Operator::Form form)> visit);

// Why a C++ function cannot serve as `schema`, or nothing if it can.
std::optional<std::string> find_mismatch(detail::CppSignature signature, const Schema& schema);

// Without them, an operator that is given a quantized tensor says so, and does not misread it.
enum class QuantizedRows : bool { LeftOut, Kept };

class Registry {
 public:
  explicit Registry(std::span<const OpTable* const> tables,
                    QuantizedRows quantized = QuantizedRows::Kept);
  // The rows of `whole` that are to be kept, with all their forms.
  Registry(Registry whole, FunctionRef<bool(const OpRow&)> keeps_operator,
           FunctionRef<bool(const ClassRow&)> keeps_class, QuantizedRows quantized);
  // `base`, which must outlive this, and an app's operators. One of those hides a built-in one.
  Registry(const Registry& base, std::span<const CustomOperator> custom);

  // By "name.overload". Null if this build lacks it.
  std::shared_ptr<const Operator> find(const std::string& name) const;
  const ClassRow* find_class(std::string_view qualified_name) const;
  bool contains(const std::string& name) const;
  bool takes_quantized_tensors() const;

  // Of the operators in its own tables, sorted.
  std::vector<std::string> names() const;

 private:
  using Rows = std::unordered_map<std::string, std::pair<const OpRow*, Operator::Form>>;

  static void add(Rows& rows, std::string name, const OpRow& row, Operator::Form form);
  const OpRow* quantized_row_for(const OpRow& row) const;
  std::shared_ptr<const Operator> find_custom(const std::string& name) const;

  const Registry* base_ = nullptr;
  QuantizedRows quantized_ = QuantizedRows::Kept;
  Rows operators_;
  Rows quantized_rows_;
  std::vector<std::shared_ptr<const Operator>> custom_;
  std::vector<const ClassRow*> classes_;
};

}  // namespace litevm
