// TorchScript's lists.

#include "core/op_table.h"

namespace litevm {
namespace {

int64_t length(List& list) {
  return static_cast<int64_t>(list.size());
}

Value get_item(List& list, int64_t index) {
  const int64_t size = length(list);
  LITEVM_CHECK_AS(Index, -size <= index && index < size,
                  "list index out of range: {} in a list of length {}", index, size);
  return list[index < 0 ? index + size : index];
}

List& append(List& list, const Value& item) {
  list.items().push_back(item);
  return list;
}

constexpr std::array kRows{
    op<length>("aten::len.t(t[] a) -> int"),
    op<get_item>("aten::__getitem__.t(t[](a) list, int idx) -> t(*)"),
    op<append>("aten::append.t(t[](a!) self, t(c -> *) el) -> t[](a!)"),
};

}  // namespace

extern constinit const OpTable list_operators{kRows};

}  // namespace litevm
