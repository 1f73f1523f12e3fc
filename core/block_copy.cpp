#include "core/block_copy.h"

#include <cstring>

#include "core/strided_loop.h"
#include "core/tensor_impl.h"

namespace litevm {
namespace {

// Fewer elements than this are not worth waking a thread for.
constexpr int64_t kGrain = 16384;

using Word [[gnu::may_alias]] = uint32_t;
using Quad [[gnu::vector_size(16)]] = uint32_t;

Quad load(const void* from) {
  Quad quad;
  std::memcpy(&quad, from, sizeof(quad));
  return quad;
}

void store(Quad quad, void* to) {
  std::memcpy(to, &quad, sizeof(quad));
}

// Stores the columns of four rows, in order.
[[gnu::always_inline]] inline void store_columns(Quad a, Quad b, Quad c, Quad d, Word* to,
                                                 int64_t stride) {
  const Quad low_even = __builtin_shufflevector(a, c, 0, 4, 1, 5);
  const Quad low_odd = __builtin_shufflevector(b, d, 0, 4, 1, 5);
  const Quad high_even = __builtin_shufflevector(a, c, 2, 6, 3, 7);
  const Quad high_odd = __builtin_shufflevector(b, d, 2, 6, 3, 7);
  store(__builtin_shufflevector(low_even, low_odd, 0, 4, 1, 5), to);
  store(__builtin_shufflevector(low_even, low_odd, 2, 6, 3, 7), to + stride);
  store(__builtin_shufflevector(high_even, high_odd, 0, 4, 1, 5), to + 2 * stride);
  store(__builtin_shufflevector(high_even, high_odd, 2, 6, 3, 7), to + 3 * stride);
}

struct Transposition {
  const Word* from;
  int64_t from_stride;
  int64_t rows;
  int64_t columns;
  Word* to;
  int64_t to_stride;
};

// The last square in each direction steps back over elements that are already done.
void transpose_squares(const Transposition job) {
  const auto [from, from_stride, rows, columns, to, to_stride] = job;
  for (int64_t left = 0; left < columns; left += 4) {
    const int64_t column = std::min(left, columns - 4);
    for (int64_t top = 0; top < rows; top += 4) {
      const int64_t row = std::min(top, rows - 4);
      const Word* corner = from + row * from_stride + column;
      store_columns(load(corner), load(corner + from_stride), load(corner + 2 * from_stride),
                    load(corner + 3 * from_stride), to + column * to_stride + row, to_stride);
    }
  }
}

// Two or three rows into a dense result, such as colour planes into pixels. Each store spills into
// the next column's place, which is written after it. Returns the number of columns done.
int64_t interleave(const Transposition job) {
  const Word* second = job.from + job.from_stride;
  const Word* last = job.from + (job.rows - 1) * job.from_stride;
  int64_t column = 0;
  for (; column + 4 < job.columns; column += 4) {
    store_columns(load(job.from + column), load(second + column), load(last + column), Quad{},
                  job.to + column * job.rows, job.rows);
  }
  return column;
}

void transpose_each(const Transposition job, int64_t first_column) {
  for (int64_t row = 0; row < job.rows; ++row) {
    for (int64_t column = first_column; column < job.columns; ++column)
      job.to[column * job.to_stride + row] = job.from[row * job.from_stride + column];
  }
}

// Cuts a large matrix into tiles that stay in cache. They are tall, as memory takes a few long
// streams of writes best.
void transpose_tiles(const Context& context, const Transposition& job) {
  constexpr int64_t kTallest = 512;
  constexpr int64_t kLine = 16;
  const int64_t height = std::min(job.rows, kTallest);
  const int64_t width = std::min(job.columns, kGrain / height / kLine * kLine);
  const int64_t across = (job.columns - 1) / width + 1;
  const int64_t down = (job.rows - 1) / height + 1;
  context.parallel_ranges(down * across, 1, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      // Along the longer side, so that a thread keeps to its own part of an image.
      const int64_t top = (down > across ? tile / across : tile % down) * height;
      const int64_t left = (down > across ? tile % across : tile / down) * width;
      transpose_block(job.from + top * job.from_stride + left, job.from_stride,
                      std::min(height, job.rows - top), std::min(width, job.columns - left),
                      job.to + left * job.to_stride + top, job.to_stride);
    }
  });
}

// A copy, of whose shape the block's own axes have been taken.
struct Blocks {
  Blocks(const Tensor& to, const Tensor& from)
      : to(to),
        from(from),
        shape(to.shape()),
        strides{to.strides(), broadcast_strides(from.shape(), from.strides(), shape)} {}

  StridedLoop starts() const {
    StridedLoop loop(shape);
    loop.add(to.raw_data(), element_size(to.dtype()), strides[0]);
    loop.add(from.raw_data(), element_size(to.dtype()), strides[1]);
    return loop;
  }

  const Tensor& to;
  const Tensor& from;
  Dims shape;
  std::array<Dims, 2> strides;
};

bool copy_short_rows(const Context& context, Blocks& blocks, size_t axis) {
  constexpr int64_t kLongRow = 1024;
  const int64_t length = take_run(blocks.shape, axis, blocks.strides);
  if (length > kLongRow) return false;
  const int64_t bytes = length * static_cast<int64_t>(element_size(blocks.to.dtype()));
  blocks.starts().run_parallel(
      context,
      [&](const StridedLoop::Run& run) {
        copy_rows(run.data[0], run.step[0], run.data[1], run.step[1], run.count, bytes);
      },
      kGrain / length);
  return true;
}

bool copy_transposed(const Context& context, Blocks& blocks, size_t written) {
  const std::optional<size_t> read = adjacent_axis(blocks.shape, blocks.strides[1]);
  if (!read || element_size(blocks.to.dtype()) != sizeof(Word)) return false;
  const int64_t from_stride = blocks.strides[1][written];
  const int64_t to_stride = blocks.strides[0][*read];
  const int64_t rows = take_run(blocks.shape, written, blocks.strides);
  const int64_t columns = take_run(blocks.shape, *read, blocks.strides);
  const bool is_large = rows * columns > kGrain;
  const auto transpose = [&](const StridedLoop::Run& run) {
    for (int64_t i = 0; i < run.count; ++i) {
      const auto* from = reinterpret_cast<const Word*>(run.data[1] + i * run.step[1]);
      auto* to = reinterpret_cast<Word*>(run.data[0] + i * run.step[0]);
      is_large ? transpose_tiles(context, {from, from_stride, rows, columns, to, to_stride})
               : transpose_block(from, from_stride, rows, columns, to, to_stride);
    }
  };
  is_large ? blocks.starts().run(transpose)
           : blocks.starts().run_parallel(context, transpose, kGrain / (rows * columns));
  return true;
}

// `length` is at least `Piece`. The last piece of a row steps back.
template <int64_t Piece>
void copy_pieces(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                 int64_t rows, int64_t length) {
  const int64_t last = length - Piece;
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* target = to + row * to_step;
    const std::byte* source = from + row * from_step;
    const auto move = [&](int64_t at) {
      std::array<std::byte, Piece> piece;
      std::memcpy(piece.data(), source + at, Piece);
      std::memcpy(target + at, piece.data(), Piece);
    };
    for (int64_t at = 0; at < last; at += Piece) move(at);
    move(last);
  }
}

}  // namespace

void transpose_block(const void* from, int64_t from_stride, int64_t rows, int64_t columns, void* to,
                     int64_t to_stride) {
  const Transposition job{static_cast<const Word*>(from), from_stride, rows, columns,
                          static_cast<Word*>(to),         to_stride};
  if (rows >= 4 && columns >= 4) return transpose_squares(job);
  const bool interleaves = (rows == 2 || rows == 3) && to_stride == rows;
  transpose_each(job, interleaves ? interleave(job) : 0);
}

void copy_rows(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
               int64_t rows, int64_t length) {
  // Beyond this, the library's wider vectors repay the call.
  constexpr int64_t kLongestInline = 256;
  if (length > kLongestInline || length < 4) {
    for (int64_t row = 0; row < rows; ++row)
      std::memmove(to + row * to_step, from + row * from_step, length);
    return;
  }
  const auto copy = length >= 16 ? copy_pieces<16> : copy_pieces<4>;
  copy(to, to_step, from, from_step, rows, length);
}

std::optional<size_t> adjacent_axis(IntSpan shape, IntSpan strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 1 && shape[axis] > 1) return axis;
  }
  return std::nullopt;
}

int64_t take_run(Dims& shape, size_t axis, std::span<const Dims> strides) {
  int64_t length = std::exchange(shape[axis], 1);
  for (size_t next = 0; next < shape.size();) {
    const auto continues = [&](const Dims& each) { return each[next] == length * each[axis]; };
    if (shape[next] > 1 && std::all_of(strides.begin(), strides.end(), continues)) {
      length *= std::exchange(shape[next], 1);
      next = 0;
    } else {
      ++next;
    }
  }
  return length;
}

bool copy_in_blocks(const Context& context, const Tensor& to, const Tensor& from) {
  constexpr int64_t kSmall = 64;
  // Within one storage, the order in which elements move can matter.
  if (to.numel() < kSmall || to.dtype() != from.dtype() || &storage_of(to) == &storage_of(from))
    return false;
  const std::optional<size_t> written = adjacent_axis(to.shape(), to.strides());
  if (!written) return false;
  Blocks blocks(to, from);
  return blocks.strides[1][*written] == 1 ? copy_short_rows(context, blocks, *written)
                                          : copy_transposed(context, blocks, *written);
}

}  // namespace litevm
