#include "ops/builtins/ordering.h"

#include <algorithm>
#include <cmath>
#include <compare>

#include "core/budget.h"
#include "core/copy.h"
#include "core/value_walk.h"

namespace litevm::builtins {
namespace {

// Tuples that share their items can unfold exponentially, so one comparison has a budget.
constexpr size_t kMostItemsCompared = size_t{1} << 20;

// A list can hold one long string any number of times at no cost, so reading it looks at the time.
const std::string& text_to_compare(const Value& value) {
  constexpr size_t kQuickToCompare = 256;
  const std::string& letters = value.as_str();
  if (letters.size() > kQuickToCompare) Budget::check_time();
  return letters;
}

Scalar only_element(const Tensor& tensor, DType dtype) {
  LITEVM_CHECK(tensor.numel() == 1, "Boolean value of Tensor with {} is ambiguous",
               tensor.numel() == 0 ? "no values" : "more than one value");
  return item(tensor.to(dtype));
}

// The numbers that a comparison of two tensors would compare.
std::pair<Value, Value> promoted_elements(const Tensor& a, const Tensor& b) {
  Budget::check_time();
  TypePromotion promotion;
  promotion.add_tensor(a);
  promotion.add_tensor(b);
  return {only_element(a, promotion.result()).value(), only_element(b, promotion.result()).value()};
}

std::weak_ordering order_of_floats(double a, double b) {
  if (a < b) return std::weak_ordering::less;
  if (a > b) return std::weak_ordering::greater;
  return static_cast<int>(std::isnan(a)) <=> static_cast<int>(std::isnan(b));
}

std::weak_ordering order_of(const Value& a, const Value& b, int depth, size_t& budget) {
  switch (a.kind()) {
    case ValueKind::Bool: return static_cast<int>(a.as_bool()) <=> static_cast<int>(b.as_bool());
    case ValueKind::Int: return a.as_int() <=> b.as_int();
    case ValueKind::Float: return order_of_floats(a.as_float(), b.as_float());
    case ValueKind::Str: return text_to_compare(a).compare(b.as_str()) <=> 0;
    case ValueKind::Tensor: {
      if (a.as_tensor().is(b.as_tensor())) return std::weak_ordering::equivalent;
      const auto [x, y] = promoted_elements(a.as_tensor(), b.as_tensor());
      return order_of(x, y, depth, budget);
    }
    case ValueKind::Tuple: break;
    default:
      fail(ErrorKind::Operator,
           "only numbers, strings, tensors and tuples of them can be sorted, got {}", a.type());
  }
  const Tuple& left = a.as_tuple();
  const Tuple& right = b.as_tuple();
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    LITEVM_CHECK_AS(Limit, depth < kMaxValueDepth && budget-- > 0,
                    "cannot compare tuples nested over {} deep or of over {} items", kMaxValueDepth,
                    kMostItemsCompared);
    const std::weak_ordering order = order_of(left[i], right[i], depth + 1, budget);
    if (std::is_neq(order)) return order;
  }
  return left.size() <=> right.size();
}

}  // namespace

bool are_equal(const Value& a, const Value& b) {
  switch (a.kind()) {
    case ValueKind::Bool: return a.as_bool() == b.as_bool();
    case ValueKind::Int: return a.as_int() == b.as_int();
    case ValueKind::Float: return a.as_float() == b.as_float();
    case ValueKind::Complex: return a.as_complex() == b.as_complex();
    case ValueKind::Str: return text_to_compare(a) == b.as_str();
    default: {
      const auto [x, y] = promoted_elements(a.as_tensor(), b.as_tensor());
      return are_equal(x, y);
    }
  }
}

// A merge sort of our own, because tensors of mixed dtypes need not be consistently ordered, and
// the standard sorts may then read outside the list.
void sort_items(const Context& context, std::vector<Value>& items, bool descending) {
  const auto precedes = [&](const Value* a, const Value* b) {
    if (a->kind() >= ValueKind::Tensor) context.check_deadline();
    size_t budget = kMostItemsCompared;
    return std::is_lt(descending ? order_of(*b, *a, 0, budget) : order_of(*a, *b, 0, budget));
  };
  std::vector<Value*> order;
  order.reserve(items.size());
  for (Value& item : items) order.push_back(&item);
  std::vector<Value*> merged(order.size());
  for (size_t run = 1; run < order.size(); run *= 2, order.swap(merged)) {
    context.check_deadline();
    const auto at = [&](size_t index) { return order.data() + std::min(index, order.size()); };
    for (size_t i = 0; i < order.size(); i += 2 * run) {
      std::merge(at(i), at(i + run), at(i + run), at(i + 2 * run), &merged[i], precedes);
    }
  }

  std::vector<Value> sorted;
  sorted.reserve(items.size());
  for (Value* item : order) sorted.push_back(std::move(*item));
  items.swap(sorted);
}

}  // namespace litevm::builtins
