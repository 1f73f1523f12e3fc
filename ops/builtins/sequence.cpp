#include "ops/builtins/sequence.h"

#include <algorithm>
#include <limits>

#include "ops/builtins/number.h"

namespace litevm::builtins {

Slice::Slice(size_t size, std::optional<int64_t> start, std::optional<int64_t> end, int64_t step) {
  using Limits = std::numeric_limits<int64_t>;
  LITEVM_CHECK(step != 0, "List slice should have non-zero step");
  LITEVM_CHECK(step != Limits::min(), "List slice step is out of bounds");
  const auto length = static_cast<int64_t>(size);
  const int64_t lowest = step < 0 ? -1 : 0;
  const int64_t highest = lowest + length;
  const auto place = [&](std::optional<int64_t> bound, int64_t omitted) {
    // Older exporters write an omitted bound as the largest int.
    if (!bound || *bound == Limits::max()) return omitted;
    return std::clamp(*bound < 0 ? *bound + length : *bound, lowest, highest);
  };
  const int64_t first = place(start, step < 0 ? highest : lowest);
  first_ = static_cast<size_t>(first);
  step_ = static_cast<size_t>(step);
  count_ = static_cast<size_t>(range_length(first, place(end, step < 0 ? lowest : highest), step));
}

int64_t range_length(int64_t start, int64_t end, int64_t step) {
  LITEVM_CHECK(step != 0, "range() arg 3 must not be zero");
  if (step > 0 ? start >= end : start <= end) return 0;
  const uint64_t distance =
      static_cast<uint64_t>(std::max(start, end)) - static_cast<uint64_t>(std::min(start, end));
  const uint64_t count = 1 + (distance - 1) / magnitude(step);
  return static_cast<int64_t>(std::min<uint64_t>(count, std::numeric_limits<int64_t>::max()));
}

}  // namespace litevm::builtins
