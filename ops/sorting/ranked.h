// Puts elements of any real dtype in order through one integer key, so the algorithms compile once.
#pragma once

#include <litevm/tensor.h>

#include <span>
#include <tuple>

#include "core/context.h"

namespace litevm::sorting {

// Above every other key, as PyTorch sorts NaN last.
constexpr int64_t kNanKey = INT64_MAX;

struct Ranked {
  int64_t key;
  int64_t index;
};

void check_ordered(const Tensor& tensor);

// A contiguous int64 tensor whose elements are ordered as those of `tensor` are. 0 and -0 are
// equal.
Tensor keys_of(const Context& context, const Tensor& tensor);

// Room for `count` entries, which lasts as long as `storage`.
std::span<Ranked> make_entries(const Context& context, Ref<Storage>& storage, int64_t count);

// Numbers the entries from 0, and gives each the next key.
void load_entries(std::span<Ranked> entries, const int64_t* keys, int64_t stride = 1);

// Equal keys keep their order.
void sort_entries(std::span<Ranked> entries, bool descending);

using ValuesAndIndices = std::tuple<Tensor, Tensor>;

// Has `arrange` reorder each line along `axis`, and stores the first elements of each in `values`.
ValuesAndIndices arrange_lines(Context& context, const Tensor& self, size_t axis,
                               const Tensor& values, FunctionRef<void(std::span<Ranked>)> arrange);

}  // namespace litevm::sorting
