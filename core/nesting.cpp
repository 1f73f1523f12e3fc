#include "core/nesting.h"

#include <unordered_set>
#include <utility>

#include "core/budget.h"
#include "core/check.h"
#include "core/value_walk.h"

namespace litevm {

void check_nesting(std::span<const Value> roots) {
  const uint64_t most = std::min<uint64_t>(Budget::limits().nesting, kMaxValueDepth);
  std::unordered_set<const void*> seen;
  std::vector<Value> next;
  const auto reach = [&](const Value& value) {
    if (value.kind() >= ValueKind::List && seen.insert(identity_of(value)).second)
      next.push_back(value);
  };
  for (const Value& root : roots) reach(root);
  for (uint64_t depth = 1; !next.empty(); ++depth) {
    LITEVM_CHECK_AS(Limit, depth <= most, "values are nested more than {} deep", most);
    for (const Value& container : std::exchange(next, {})) for_each_part(container, reach);
  }
}

}  // namespace litevm
