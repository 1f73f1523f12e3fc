#include "ops/sorting/ranked.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/copy.h"
#include "core/shape.h"
#include "core/strided_loop.h"

namespace litevm::sorting {

void check_ordered(const Tensor& tensor) {
  LITEVM_CHECK(!is_complex(tensor.dtype()) && !is_quantized(tensor.dtype()),
               "{} tensors have no order", tensor.dtype());
}

Tensor keys_of(const Context& context, const Tensor& tensor) {
  check_ordered(tensor);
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

ValuesAndIndices arrange_lines(Context& context, const Tensor& self, size_t axis,
                               const Tensor& values, FunctionRef<void(std::span<Ranked>)> arrange) {
  const Tensor keys = keys_of(context, self);
  const Tensor indices = empty_like(context, values, DType::Int64);
  if (values.numel() == 0) return {values, indices};
  if (self.rank() == 0) {
    copy_into(context, values, self);
    fill(context, indices, 0);
    return {values, indices};
  }

  Ref<Storage> scratch;
  const std::span<Ranked> entries = make_entries(context, scratch, self.size(axis));
  const size_t size = element_size(self.dtype());
  StridedLoop lines(without(self.shape(), axis));
  for (const Tensor* each : {&values, &indices, &self, &keys}) {
    lines.add(each->raw_data(), element_size(each->dtype()), without(each->strides(), axis));
  }
  lines.run([&](const StridedLoop::Run& run) {
    for (int64_t line = 0; line < run.count; ++line) {
      context.check_deadline();
      load_entries(entries, &run.at<int64_t>(3, line), keys.stride(axis));
      arrange(entries);
      for (int64_t i = 0; i < values.size(axis); ++i) {
        const int64_t index = entries[i].index;
        std::memcpy(&run.at<std::byte>(0, line) + i * values.stride(axis) * size,
                    &run.at<std::byte>(2, line) + index * self.stride(axis) * size, size);
        (&run.at<int64_t>(1, line))[i * indices.stride(axis)] = index;
      }
    }
  });
  return {values, indices};
}

}  // namespace litevm::sorting
