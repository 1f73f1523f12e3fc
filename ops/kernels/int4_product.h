// Products of tokens (int8_tokens.h) with 4-bit weights, which stay two to a byte.
//
// A channel's weights are cut into groups, each with a bfloat16 scale. A group's sum is exact in
// int32, and the groups are added in float32.
#pragma once

#include "core/half.h"
#include "ops/kernels/int8_tokens.h"

namespace litevm::kernels {

// The size of a group is a multiple of this.
inline constexpr int64_t kInt4Chunk = 32;

// No size may be zero.
struct Int4Weights {
  int64_t outputs = 0;
  int64_t inputs = 0;
  // [output][half of the inputs, rounded up]. The low nibble is first, and 8 stands for zero.
  const uint8_t* nibbles = nullptr;
  // [output][group], where groups divide the inputs. If it is null, every scale is 1.
  const BFloat16* group_scales = nullptr;
  int64_t group_size = 0;
};

// Channels go in *panels* of a few vectors, and the last is padded, as are the inputs.
struct PackedInt4Filter {
  SimdTarget target = SimdTarget::Portable;  // The only one that can use it.
  bool has_quads = false;
  int64_t outputs = 0;
  int64_t inputs = 0;
  int64_t groups = 0;
  int64_t group_size = 0;
  int64_t panel = 0;
  Ref<Storage> nibbles;       // [panel][word of 8 inputs][channel]
  Ref<Storage> group_scales;  // [panel][group][channel]
  Ref<Storage> totals;        // The float32 sum of each channel's scaled weights.

  int64_t depth() const { return groups * group_size; }
};

// `has_quads` may be set only if multiplies_quads() holds. The results do not depend on it.
PackedInt4Filter pack_int4_filter(const Context& context, const Int4Weights& weights,
                                  bool has_quads);

void multiply_int4_tokens(const Context& context, const PackedInt4Filter& filter,
                          const TokenProduct& product);

}  // namespace litevm::kernels
