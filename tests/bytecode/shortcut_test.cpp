#include "bytecode/assembly.h"
#include "core/prepared_op.h"
#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

namespace {

int64_t count_slowly(int64_t number, const std::vector<Tensor>& /*weights*/) {
  LITEVM_CHECK(number != -2, "not that one");
  return number;
}

// Gives 100 times how many shortcuts had been made with it, and declines negative numbers.
class Numbered final : public Shortcut {
 public:
  static inline int made = 0;

  bool run(Context&, Arguments arguments, Value* results) const override {
    if (arguments[0].as_int() < 0) return false;
    results[0] = 100 * number_;
    return true;
  }

 private:
  int number_ = ++made;
};

std::unique_ptr<Shortcut> make_shortcut(Context&, KnownArguments arguments) {
  if (arguments[1] == nullptr) return nullptr;
  LITEVM_CHECK(arguments[1]->as_list().size() > 0, "there are no weights");
  return std::make_unique<Numbered>();
}

constexpr std::array kRows{
    op<count_slowly>("test::count(int number, Tensor[] weights) -> int").shortcut(make_shortcut)};
constexpr OpTable kTable{kRows};

}  // namespace

TEST_CASE("equal calls with constant weights share a shortcut, which may decline") {
  const Registry registry(std::array{&kTable});
  Unit unit = assemble(R"(
    method forward(n, x)
      weights = make_list<List[Tensor]> $0, $1
      again = make_list<List[Tensor]> $0, $1
      others = make_list<List[Tensor]> $1
      given = make_list<List[Tensor]> x
      none = make_list<List[Tensor]>
      a = test::count n, weights
      b = test::count n, again
      c = test::count n, others
      d = test::count n, given
      e = test::count n, none
      all = make_tuple a, b, c, d, e
      return all)",
                       registry, object_with("__torch__.Top", {}), {floats({1}), floats({2})});
  Numbered::made = 0;
  const Executable executable = compile(std::move(unit), {}, {});
  Instance instance(executable, {.threads = 1});
  const auto forward = [&](int64_t number) {
    return instance.run(executable.unit.functions[0], {number, floats({3})}).repr();
  };
  CHECK(forward(7) == "(100, 100, 200, 7, 7)");
  CHECK(forward(-1) == "(-1, -1, -1, -1, -1)");
  CHECK_ERROR(forward(-2), "test::count: not that one");
}

TEST_CASE("a constant too large to put in the key of every call is not offered to a hook") {
  const Registry registry(std::array{&kTable});
  for (const int length : {256, 257}) {
    std::string source = "method forward(n)\n weights = make_list<List[Tensor]> $0";
    for (int i = 1; i < length; ++i) source += ", $0";
    source += "\n a = test::count n, weights\n return a";
    Numbered::made = 0;
    compile(assemble(source, registry, object_with("__torch__.Top", {}), {floats({1})}), {}, {});
    CHECK(Numbered::made == (length == 256 ? 1 : 0));
  }
}
