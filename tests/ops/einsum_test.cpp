// Equations that no compiler writes, which must be refused before they take memory.

#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;

TEST_CASE("einsum refuses more terms or subscripts than its operands could use") {
  const Value operands = Value::list(TypeKind::Tensor, {floats({1})});
  // The terms are counted before any is read, so the bad subscript is not reached.
  CHECK_ERROR(call("aten::einsum", {"a,,?", operands}), "has 3 operands");
  CHECK_ERROR(call("aten::einsum", {std::string(66, 'a'), operands}), "too many subscripts");
  CHECK_ERROR(call("aten::einsum.sublist", {floats({1}), ints(std::vector<int64_t>(66))}),
              "too many subscripts");
}

}  // namespace
}  // namespace litevm
