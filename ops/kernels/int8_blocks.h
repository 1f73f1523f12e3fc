// Cuts an int8 product into tasks, each a block of rows by some of the strips.
#pragma once

#include "ops/kernels/int8_product.h"

namespace litevm::kernels {

class Int8Blocks {
 public:
  struct Task {
    Range rows;
    int64_t group;
    Range strips;
  };

  // A block has about `wanted` rows at most.
  Int8Blocks(const Context& context, const Int8Matrices& matrices, int64_t groups, int64_t rows,
             int64_t wanted)
      : groups_(groups), rows_(rows), strips_(matrices.strips()) {
    constexpr int64_t kProductsPerTask = 1 << 18;
    const auto threads = static_cast<int64_t>(context.thread_count());
    blocks_ = divide_up(tiles(), divide_up(wanted, kInt8TileRows));
    if (threads == 1) return;
    const int64_t products = matrices.words() * matrices.word_values * matrices.outputs *
                             (matrices.count / groups) * most_rows();
    // Blocks that are too few to keep the threads busy are shared out by strips as well.
    const int64_t worthwhile = std::min(divide_up(products, kProductsPerTask), strips_);
    if (blocks_ * groups < 3 * threads)
      parts_ = std::min(round_up(divide_up(2 * threads, blocks_ * groups), threads), worthwhile);
    if (parts_ * groups % threads != 0 && blocks_ * products > kProductsPerTask)
      blocks_ = std::min(round_up(blocks_, threads), tiles());
  }

  int64_t count() const { return blocks_ * groups_ * parts_; }
  int64_t most_rows() const { return std::min(divide_up(tiles(), blocks_) * kInt8TileRows, rows_); }

  Task operator[](size_t task) const {
    const auto index = static_cast<int64_t>(task);
    const Range own = even_part(tiles(), blocks_, index / parts_ / groups_);
    return {{own.begin * kInt8TileRows, std::min(own.end * kInt8TileRows, rows_)},
            index / parts_ % groups_,
            even_part(strips_, parts_, index % parts_)};
  }

 private:
  int64_t tiles() const { return divide_up(rows_, kInt8TileRows); }

  int64_t groups_;
  int64_t rows_;
  int64_t strips_;
  int64_t blocks_ = 1;
  int64_t parts_ = 1;
};

}  // namespace litevm::kernels
