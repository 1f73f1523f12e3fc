// The matrix product at the heart of every int8 layer but the depthwise one.
//
// Channels go a *strip* at a time, which is four vectors of sums. A strip's weights are one or two
// *panels*, each [word of inputs][channel][value]. The last strip has only the vectors it needs.
#pragma once

#include <span>

#include "ops/kernels/int8_convolution.h"

namespace litevm::kernels {

inline constexpr int64_t kInt8TileRows = 6;
inline constexpr int64_t kWordBytes = 4;

// How a filter's matrices are laid out. There is one for each group, or for each Winograd position.
struct Int8Matrices {
  explicit Int8Matrices(const PackedInt8Filter& filter);

  int64_t strip() const { return 4 * lanes; }
  int64_t strips() const { return divide_up(outputs, strip()); }
  Range channels_of(int64_t index) const {
    return {index * strip(), std::min((index + 1) * strip(), outputs)};
  }
  int64_t words() const { return runs * run_words; }
  // Where the panel that starts at `channel` lies, in bytes.
  int64_t offset(int64_t matrix, int64_t channel) const {
    return (matrix * padded_outputs + channel) * words() * word_size;
  }

  int64_t lanes;
  int64_t panel;  // Its width in channels.
  int64_t count;
  int64_t outputs;
  int64_t padded_outputs;
  // A row of inputs is in *runs*, one for each row of the window, padded to whole words.
  int64_t runs;
  int64_t run_values;
  int64_t run_words;
  int64_t word_values;
  int64_t word_size;  // Of a word of weights as it is stored, in bytes.
};

// Stores one channel's weights, given as [run][value]. Every padded channel must be stored.
void pack_int8_channel(const PackedInt8Filter& filter, const Int8Matrices& matrices, int64_t matrix,
                       int64_t channel, const void* values);

// Rows of inputs, wherever they lie. Each has `span_bytes` of words at each of `offsets`.
struct Int8Rows {
  std::span<const std::byte* const> rows;
  std::span<const int64_t> offsets;
  int64_t span_bytes;
};

// Stores the sums of the strip that has `channels`, as [row][channel of a whole strip].
void multiply_int8_strip(const PackedInt8Filter& filter, const Int8Matrices& matrices,
                         const Int8Rows& rows, int64_t matrix, Range channels, int32_t* sums);

// Multiplies by some strips of a group and stores the results, from output pixel `first` on.
// `zero_point` is the value that stands for zero in the rows.
void multiply_int8_block(const PackedInt8Filter& filter, const Int8Matrices& matrices,
                         const Int8Rows& rows, int32_t zero_point, int64_t group, Range strips,
                         const Int8Output& output, int64_t first);

}  // namespace litevm::kernels
