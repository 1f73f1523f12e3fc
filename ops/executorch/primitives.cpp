// The arithmetic that an exported program does on sizes, and on numbers read from tensors.
//
// It stands for Python's, so a remainder has the sign of its divisor and dividing by zero is an
// error. An int has 64 bits and wraps around.

#include <functional>

#include "core/op_table.h"
#include "core/schema_text.h"
#include "core/wrapping.h"
#include "ops/builtins/number.h"

namespace litevm::executorch {
namespace {

using builtins::float_divmod;
using builtins::int_divmod;
using builtins::real_of;

// A bool counts as an int.
bool is_whole(const Value& number) {
  return number.is_int() || number.is_bool();
}

int64_t whole_of(const Value& number) {
  return number.is_bool() ? static_cast<int64_t>(number.as_bool()) : number.as_int();
}

template <auto Function>
Value on_numbers(const Value& a, const Value& b) {
  if (is_whole(a) && is_whole(b)) return Function(whole_of(a), whole_of(b));
  return Function(real_of(a), real_of(b));
}

constexpr auto kSum = [](auto a, auto b) { return wrapping_add(a, b); };
constexpr auto kDifference = [](auto a, auto b) { return wrapping_sub(a, b); };
constexpr auto kProduct = [](auto a, auto b) { return wrapping_mul(a, b); };
constexpr auto kLarger = [](auto a, auto b) { return std::max(a, b); };
constexpr auto kSmaller = [](auto a, auto b) { return std::min(a, b); };

Value floor_quotient(const Value& a, const Value& b) {
  if (is_whole(a) && is_whole(b)) return std::get<0>(int_divmod(whole_of(a), whole_of(b)));
  return std::nearbyint(std::get<0>(float_divmod(real_of(a), real_of(b))));
}

Value modulo(const Value& a, const Value& b) {
  if (is_whole(a) && is_whole(b)) return std::get<1>(int_divmod(whole_of(a), whole_of(b)));
  return std::get<1>(float_divmod(real_of(a), real_of(b)));
}

Value quotient(const Value& a, const Value& b) {
  LITEVM_CHECK(real_of(b) != 0, "ZeroDivisionError: division by zero");
  return real_of(a) / real_of(b);
}

Value negative(const Value& number) {
  if (is_whole(number)) return wrapping_neg(whole_of(number));
  return -real_of(number);
}

template <double (*Round)(double)>
Value rounded(const Value& number) {
  return is_whole(number) ? whole_of(number) : builtins::whole_to_int(Round(real_of(number)));
}

Value as_float(const Value& number) {
  return real_of(number);
}

Value is_false(const Value& number) {
  return real_of(number) == 0;
}

Value either(const Value& condition, const Value& if_true, const Value& if_false) {
  return real_of(condition) != 0 ? if_true : if_false;
}

template <Literal Name, auto Function>
constexpr OpRow kUnary =
    op<Function>(kSchema<"executorch_prim::", Name, ".Scalar(Scalar a) -> Scalar">);

template <Literal Name, auto Function>
constexpr OpRow kBinary =
    op<Function>(kSchema<"executorch_prim::", Name, ".Scalar(Scalar a, Scalar b) -> Scalar">);

template <Literal Name, class Relation>
constexpr OpRow kRelation = op<on_numbers<Relation{}>>(
    kSchema<"executorch_prim::", Name, ".Scalar(Scalar a, Scalar b) -> bool">);

constexpr std::array kRows{
    kBinary<"add", on_numbers<kSum>>,
    kBinary<"sub", on_numbers<kDifference>>,
    kBinary<"mul", on_numbers<kProduct>>,
    kBinary<"truediv", quotient>,
    kBinary<"floordiv", floor_quotient>,
    kBinary<"mod", modulo>,
    kBinary<"sym_max", on_numbers<kLarger>>,
    kBinary<"sym_min", on_numbers<kSmaller>>,
    op<floor_quotient>("executorch_prim::floordiv.int(int a, int b) -> int"),
    op<modulo>("executorch_prim::mod.int(int a, int b) -> int"),
    kUnary<"neg", negative>,
    kUnary<"ceil", rounded<::ceil>>,
    kUnary<"round", rounded<::nearbyint>>,
    kUnary<"trunc", rounded<::trunc>>,
    kUnary<"sym_int", rounded<::trunc>>,
    kUnary<"sym_float", as_float>,
    kRelation<"eq", std::equal_to<>>,
    kRelation<"lt", std::less<>>,
    kRelation<"le", std::less_equal<>>,
    kRelation<"gt", std::greater<>>,
    kRelation<"ge", std::greater_equal<>>,
    op<is_false>("executorch_prim::sym_not.Scalar(Scalar a) -> bool"),
    op<either>("executorch_prim::sym_ite.Scalar(Scalar b, Scalar t, Scalar f) -> Scalar"),
};

}  // namespace
}  // namespace litevm::executorch

namespace litevm {

extern constinit const OpTable executorch_primitive_operators = selected<executorch::kRows>();

}  // namespace litevm
