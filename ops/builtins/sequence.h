// What strings and lists have in common: limits on their size, indices and slices.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/budget.h"
#include "core/check.h"

namespace litevm::builtins {

// Operators refuse to pass these, so that one call cannot exhaust memory.
constexpr size_t kLongestString = size_t{1} << 26;
constexpr size_t kLongestList = size_t{1} << 24;  // Also of a dict.
constexpr size_t kSmall = 1 << 12;

inline void check_string_size(uint64_t bytes) {
  LITEVM_CHECK_AS(Limit, bytes <= kLongestString, "a string may hold at most {} bytes",
                  kLongestString);
  if (bytes > kSmall) Budget::check_fits(bytes);
}

inline void check_item_count(uint64_t items) {
  LITEVM_CHECK_AS(Limit, items <= kLongestList, "a list or dict may hold at most {} items",
                  kLongestList);
  if (items > kSmall) Budget::check_fits(items * sizeof(Value));
}

// Before adding `count` items like `example` to a list that exists.
inline void charge_growth(const std::vector<Value>& items, size_t count, const Value& example) {
  check_item_count(items.size() + count);
  if (items.size() + count > items.capacity())
    Budget::charge((items.size() + count) * bytes_of_item(example));
}

inline void append_text(std::string& out, std::string_view part) {
  check_string_size(out.size() + part.size());
  out += part;
}

inline void append_item(std::vector<Value>& items, Value item) {
  charge_growth(items, 1, item);
  items.push_back(std::move(item));
}

// `index` counted from the front. `noun` is "list" or "string".
inline size_t position_of(int64_t index, size_t size, const char* noun) {
  const auto length = static_cast<int64_t>(size);
  LITEVM_CHECK_AS(Index, -length <= index && index < length,
                  "{0} index out of range: {1} in a {0} of length {2}", noun, index, length);
  return static_cast<size_t>(index < 0 ? index + length : index);
}

// The positions that `sequence[start:end:step]` takes.
class Slice {
 public:
  Slice(size_t size, std::optional<int64_t> start, std::optional<int64_t> end, int64_t step);

  size_t size() const { return count_; }
  size_t operator[](size_t i) const { return first_ + i * step_; }

 private:
  size_t first_;
  size_t step_;  // A negative step wraps around.
  size_t count_;
};

// len(range(start, end, step))
int64_t range_length(int64_t start, int64_t end, int64_t step);

}  // namespace litevm::builtins
