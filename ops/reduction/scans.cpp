// Reductions that keep every intermediate result.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/reduction/sums.h"

namespace litevm {
namespace {

using namespace reduction;

constexpr int64_t kGrain = 32768;
constexpr int64_t kTileWidth = 64;

// Overwrites `count` rows of `width` elements, `step` apart, with each column's running results.
template <class State, class T>
void scan_tile(T* data, int64_t count, int64_t step, int64_t width) {
  if (width == 1) {
    State state;
    for (int64_t row = 0; row < count; ++row) {
      state.add(data[row * step], row);
      data[row * step] = state.result({});
    }
    return;
  }
  std::array<State, kTileWidth> states;
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t i = 0; i < width; ++i) {
      states[i].add(data[row * step + i], row);
      data[row * step + i] = states[i].result({});
    }
  }
}

template <template <class> class State>
Tensor scan(Context& context, Activation self, int64_t dim, std::optional<DType> asked) {
  const size_t axis = wrap_dim(dim, self->rank());
  const DType dtype = sum_dtype(self.tensor, asked);
  LITEVM_CHECK(dtype != DType::Bool, "not implemented for {} tensors", dtype);
  const Tensor work = context.empty(self->shape(), elementwise::compute_dtype(dtype));
  copy_into(context, work, dtype == work.dtype() ? self.tensor : cast(context, self.tensor, dtype));
  if (work.numel() > 1) {
    const int64_t count = work.size(axis);
    const int64_t inner = work.stride(axis);
    const int64_t tiles_per_row = (inner - 1) / kTileWidth + 1;
    const int64_t tiles = work.numel() / (count * inner) * tiles_per_row;
    dispatch(Elements<float, int64_t, double, std::complex<double>>(), work.dtype(),
             [&]<class T>() {
               T* const data = work.data<T>();
               context.parallel_ranges(
                   tiles, kGrain / (work.numel() / tiles), [&](int64_t begin, int64_t end) {
                     for (int64_t tile = begin; tile < end; ++tile) {
                       const int64_t column = tile % tiles_per_row * kTileWidth;
                       scan_tile<State<T>>(data + tile / tiles_per_row * count * inner + column,
                                           count, inner, std::min(kTileWidth, inner - column));
                     }
                   });
             });
  }
  return cast(context, work, dtype);
}

constexpr std::array kRows{
    op<scan<Sum>>("aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor")
        .in_place()
        .out("out"),
    op<scan<Product>>("aten::cumprod(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor")
        .in_place()
        .out("out"),
};

}  // namespace

extern constinit const OpTable scan_operators{kRows};

}  // namespace litevm
