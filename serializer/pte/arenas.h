// Which value each part of a method's planned memory holds, at some point in its code.
#pragma once

#include <map>

#include "serializer/pte/plan.h"

namespace litevm::pte {

class Arenas {
 public:
  struct Holder {
    Extent extent;
    ValueIndex value;
  };

  // Whatever it overlaps is gone. `extent` is not empty.
  void place(const Extent& extent, ValueIndex value) {
    while (const Holder* old = find(extent)) holders_.erase({old->extent.arena, old->extent.begin});
    holders_.emplace(std::pair(extent.arena, extent.begin), Holder{extent, value});
  }

  // As place(), but what it overlaps becomes part of it.
  void cover(Extent extent) {
    while (const Holder* old = find(extent)) {
      extent.begin = std::min(extent.begin, old->extent.begin);
      extent.end = std::max(extent.end, old->extent.end);
      holders_.erase({old->extent.arena, old->extent.begin});
    }
    place(extent, kNoValue);
  }

  // The last one in memory that overlaps `extent`, or null.
  const Holder* find(const Extent& extent) const {
    auto after = holders_.lower_bound({extent.arena, extent.end});
    if (after == holders_.begin()) return nullptr;
    const Holder& holder = (--after)->second;
    const bool overlaps = holder.extent.arena == extent.arena && holder.extent.end > extent.begin;
    return overlaps ? &holder : nullptr;
  }

  bool uses(uint32_t arena) const { return find({arena, 0, UINT64_MAX}) != nullptr; }

 private:
  std::map<std::pair<uint32_t, uint64_t>, Holder> holders_;  // By start. No two overlap.
};

}  // namespace litevm::pte
