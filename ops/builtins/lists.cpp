// Building, indexing and changing lists, whatever they hold.

#include <algorithm>

#include "core/op_table.h"
#include "ops/builtins/sequence.h"

namespace litevm::builtins {
namespace {

int64_t length(List& list) {
  return static_cast<int64_t>(list.size());
}

std::vector<Value>::iterator place_of(List& list, int64_t index) {
  return list.items().begin() + static_cast<ptrdiff_t>(position_of(index, list.size(), "list"));
}

Value get_item(List& list, int64_t index) {
  return *place_of(list, index);
}

List& set_item(List& list, int64_t index, const Value& item) {
  *place_of(list, index) = item;
  return list;
}

List& append(List& list, const Value& item) {
  append_item(list.items(), item);
  return list;
}

void insert(List& list, int64_t index, const Value& item) {
  charge_growth(list.items(), 1, item);
  const int64_t size = length(list);
  const int64_t position = std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  list.items().insert(list.items().begin() + position, item);
}

void delete_item(List& list, int64_t index) {
  LITEVM_CHECK(list.size() > 0, "pop index out of range: the list is empty");
  list.items().erase(place_of(list, index));
}

Value pop(List& list, int64_t index) {
  LITEVM_CHECK(list.size() > 0, "pop from empty list");
  Value item = get_item(list, index);
  delete_item(list, index);
  return item;
}

void clear(List& list) {
  list.items().clear();
}

void reverse(List& list) {
  std::reverse(list.items().begin(), list.items().end());
}

// By index, since `other` may be `list`.
void extend(List& list, List& other) {
  const size_t count = other.size();
  if (count > 0) charge_growth(list.items(), count, other[0]);
  for (size_t i = 0; i < count; ++i) list.items().push_back(other[i]);
}

List& extended(List& list, List& other) {
  extend(list, other);
  return list;
}

Value copy(List& list) {
  return Value::list(list.element_type(), list.items());
}

Value concatenate(List& a, List& b) {
  check_item_count(a.size() + b.size());
  std::vector<Value> items;
  items.reserve(a.size() + b.size());
  items.insert(items.end(), a.begin(), a.end());
  items.insert(items.end(), b.begin(), b.end());
  return Value::list(a.element_type(), std::move(items));
}

Value repeated(List& list, int64_t times) {
  std::vector<Value> items;
  if (times > 0 && list.size() > 0) {
    check_item_count(times);
    const uint64_t count = list.size() * static_cast<uint64_t>(times);
    check_item_count(count);
    items.reserve(count);
    while (items.size() < count) items.insert(items.end(), list.begin(), list.end());
  }
  return Value::list(list.element_type(), std::move(items));
}

Value repeated_count_first(int64_t times, List& list) {
  return repeated(list, times);
}

List& repeat(List& list, int64_t times) {
  list.items().swap(repeated(list, times).as_list().items());
  return list;
}

Value slice(List& list, std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  const Slice positions(list.size(), start, end, step);
  std::vector<Value> items;
  items.reserve(positions.size());
  for (size_t i = 0; i < positions.size(); ++i) items.push_back(list[positions[i]]);
  return Value::list(list.element_type(), std::move(items));
}

Value range_list(int64_t count) {
  LITEVM_CHECK_AS(Value, count >= 0, "expected a length of at least 0, got {}", count);
  check_item_count(count);
  std::vector<Value> items;
  for (int64_t i = 0; i < count; ++i) items.emplace_back(i);
  return Value::list(TypeKind::Int, std::move(items));
}

constexpr std::array kRows{
    op<length>("aten::len.t(t[] a) -> int"),
    op<length>("aten::len.any(Any[] a) -> int"),
    op<get_item>("aten::__getitem__.t(t[](a) list, int idx) -> t(*)"),
    op<get_item>("aten::select.t(t[](a) list, int idx) -> t(*)"),
    op<set_item>("aten::_set_item.t(t[](a!) l, int idx, t(b -> *) el) -> t[](a!)"),
    op<append>("aten::append.t(t[](a!) self, t(c -> *) el) -> t[](a!)"),
    op<insert>("aten::insert.t(t[](a!) self, int idx, t(b -> *) el) -> ()"),
    op<delete_item>("aten::Delete.t(t[](a!) self, int idx) -> ()"),
    op<pop>("aten::pop.t(t[](a!) self, int idx=-1) -> t(*)"),
    op<clear>("aten::clear.t(t[](a!) self) -> ()"),
    op<reverse>("aten::reverse.t(t[](a!) self) -> ()"),
    op<extend>("aten::extend.t(t[](a!) self, t[] other) -> ()"),
    op<extended>("aten::add_.t(t[](a!) self, t[] b) -> t[]").with(Trait::MayReturnInput),
    op<copy>("aten::copy.t(t[](a) self) -> t[]"),
    op<copy>("aten::list.t(t[] l) -> t[]"),
    op<concatenate>("aten::add.t(t[] a, t[] b) -> t[]"),
    op<repeated>("aten::mul.left_t(t[] l, int n) -> t[]"),
    op<repeated_count_first>("aten::mul.right_(int n, t[] l) -> t[]"),
    op<repeat>("aten::mul_.t(t[](a!) l, int n) -> t[](a!)"),
    op<slice>("aten::slice.t(t[] l, int? start=None, int? end=None, int step=1) -> t[]"),
    op<range_list>("prim::rangelist(int n) -> int[]"),
};

}  // namespace
}  // namespace litevm::builtins

namespace litevm {
extern constinit const OpTable list_operators = selected<builtins::kRows>();
}
