// TorchScript's arithmetic and comparisons on numbers. An int has 64 bits and wraps around.

#include <functional>

#include "core/op_table.h"
#include "core/wrapping.h"

namespace litevm {
namespace {

template <class Comparison, class A, class B = A>
bool compare(A a, B b) {
  return Comparison()(a, b);
}

bool logical_not(bool self) {
  return !self;
}

constexpr std::array kRows{
    op<wrapping_add<int64_t>>("aten::add.int(int a, int b) -> int"),
    op<wrapping_sub<int64_t>>("aten::sub.int(int a, int b) -> int"),
    op<wrapping_mul<int64_t>>("aten::mul.int(int a, int b) -> int"),
    op<compare<std::equal_to<>, int64_t>>("aten::eq.int(int a, int b) -> bool"),
    op<compare<std::not_equal_to<>, int64_t>>("aten::ne.int(int a, int b) -> bool"),
    op<compare<std::less<>, int64_t>>("aten::lt.int(int a, int b) -> bool"),
    op<compare<std::less_equal<>, int64_t>>("aten::le.int(int a, int b) -> bool"),
    op<compare<std::greater<>, int64_t>>("aten::gt.int(int a, int b) -> bool"),
    op<compare<std::greater_equal<>, int64_t>>("aten::ge.int(int a, int b) -> bool"),
    op<logical_not>("aten::__not__(bool self) -> bool"),
};

}  // namespace

extern constinit const OpTable number_operators{kRows};

}  // namespace litevm
