#include "ops/sorting/ranked.h"

#include <algorithm>
#include <bit>

#include "core/copy.h"
#include "core/shape.h"

namespace litevm::sorting {

Tensor keys_of(const Context& context, const Tensor& tensor) {
  LITEVM_CHECK(!is_complex(tensor.dtype()) && !is_quantized(tensor.dtype()),
               "{} tensors have no order", tensor.dtype());
  if (!is_floating(tensor.dtype())) return contiguous(context, tensor, DType::Int64);
  const Tensor reals = contiguous(context, tensor, DType::Float64);
  Tensor keys = context.empty(tensor.shape(), DType::Int64);
  std::transform(reals.data<double>(), reals.data<double>() + reals.numel(), keys.data<int64_t>(),
                 [](double x) {
                   const auto magnitude = std::bit_cast<int64_t>(std::fabs(x));
                   if (std::isnan(x)) return kNanKey;
                   return x < 0 ? -magnitude : magnitude;
                 });
  return keys;
}

std::span<Ranked> make_entries(const Context& context, Ref<Storage>& storage, int64_t count) {
  storage = context.allocate(checked_mul(count, sizeof(Ranked)));
  return {storage->as<Ranked>(), static_cast<size_t>(count)};
}

void load_entries(std::span<Ranked> entries, const int64_t* keys, int64_t stride) {
  for (int64_t i = 0; i < std::ssize(entries); ++i) entries[i] = {keys[i * stride], i};
}

void sort_entries(std::span<Ranked> entries, bool descending) {
  std::sort(entries.begin(), entries.end(), [descending](const Ranked& a, const Ranked& b) {
    return a.key == b.key ? a.index < b.index : (a.key > b.key) == descending;
  });
}

}  // namespace litevm::sorting
