// The walks over a model's submodules, which may all hold the same list or have the same long name.

#include "runtime/module_tree.h"

#include "core/budget.h"
#include "core/object.h"
#include "debug/module_paths.h"
#include "tests/support/helpers.h"

using namespace litevm;
using namespace litevm::testing;

namespace {

void add_attribute(const Value& module, const std::string& name, Value attribute) {
  module.as_object().slot_names.push_back(name);
  module.as_object().slots.push_back(std::move(attribute));
}

Value parent_of(int children, const Value& shared) {
  Value parent = Object::make("__torch__.Parent");
  for (int i = 0; i < children; ++i) {
    const Value child = Object::make("__torch__.Child");
    add_attribute(child, "shared", shared);
    add_attribute(parent, std::to_string(i), child);
  }
  return parent;
}

}  // namespace

TEST_CASE("a list that several modules hold counts for the first") {
  const Value weights = Value::list(TypeKind::Tensor, {counting({100}), counting({28})});
  const std::vector<SubmoduleInfo> modules = list_modules(parent_of(2, weights));
  REQUIRE(modules.size() == 3);
  CHECK(modules[1].weight_bytes == 128 * sizeof(float));
  CHECK(modules[2].weight_bytes == 0);
}

TEST_CASE("a long name in the paths of many modules is held to the limit on memory") {
  const Value root = Object::make("__torch__.Root");
  add_attribute(root, std::string(10'000, 'a'), parent_of(1000, {}));
  const Limits limits{.memory = 1'000'000};
  const Budget budget(limits);
  CHECK_ERROR(list_modules(root), "memory limit");
}

TEST_CASE("finding the modules' paths stops at the time limit") {
  const Value root = parent_of(1000, ints({1, 2, 3}));
  const Limits limits{.time = 0};
  const Budget budget(limits);
  CHECK_ERROR(ModulePaths(root), "time limit");
}
