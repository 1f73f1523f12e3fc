#include "ops/indexing/selection.h"

#include <cstring>

#include "core/strided_loop.h"
#include "core/wrapping.h"
#include "ops/tensor/destination.h"

namespace litevm::indexing {
namespace {

using Run = StridedLoop::Run;
using RunFunction = void (*)(const Run&);

// Runs of both directions have the operands in this order.
constexpr size_t kValues = 0;
constexpr size_t kBase = 1;
constexpr size_t kOffsets = 2;

template <size_t Size>
std::byte* selected(const Run& run, int64_t i) {
  return &run.at<std::byte>(kBase, i) + run.at<int64_t>(kOffsets, i) * Size;
}

template <size_t Size, bool Writes>
void move_run(const Run& run) {
  const auto move = [&](int64_t i, size_t bytes) {
    std::byte* const element = selected<Size>(run, i);
    std::byte* const value = &run.at<std::byte>(kValues, i);
    std::memmove(Writes ? element : value, Writes ? value : element, bytes);
  };
  if (run.step[kOffsets] == 0 && run.step[kBase] == Size && run.step[kValues] == Size) {
    return move(0, run.count * Size);
  }
  for (int64_t i = 0; i < run.count; ++i) move(i, Size);
}

template <bool Writes>
RunFunction mover(DType dtype) {
  switch (element_size(dtype)) {
    case 1: return move_run<1, Writes>;
    case 2: return move_run<2, Writes>;
    case 4: return move_run<4, Writes>;
    case 8: return move_run<8, Writes>;
    default: return move_run<16, Writes>;
  }
}

template <Combine How, class T>
T combined(T a, T b) {
  if constexpr (kIsHalf<T>) {
    return T(combined<How>(static_cast<float>(a), static_cast<float>(b)));
  } else if constexpr (How == Combine::Max || How == Combine::Min) {
    return (How == Combine::Max ? b > a : b < a) || b != b ? b : a;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(How == Combine::Add ? wrapping_add<int64_t>(a, b)
                                              : wrapping_mul<int64_t>(a, b));
  } else {
    return How == Combine::Add ? a + b : a * b;
  }
}

template <Combine How, class T>
void combine_run(const Run& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    std::byte* const place = selected<sizeof(T)>(run, i);
    if constexpr (std::is_same_v<T, bool>) {  // A file may hold any byte in a bool tensor.
      const int truths =
          (*place != std::byte{0} ? 1 : 0) + (run.at<uint8_t>(kValues, i) != 0 ? 1 : 0);
      *place =
          static_cast<std::byte>(truths >= (How == Combine::Add || How == Combine::Max ? 1 : 2));
    } else {
      T& element = *reinterpret_cast<T*>(place);
      element = combined<How>(element, run.at<T>(kValues, i));
    }
  }
}

RunFunction writer(DType dtype, Combine combine) {
  if (combine == Combine::Replace) return mover<true>(dtype);
  return dispatch(AllElements(), dtype, [&]<class T>() -> RunFunction {
    if (combine == Combine::Add) return combine_run<Combine::Add, T>;
    if (combine == Combine::Multiply) return combine_run<Combine::Multiply, T>;
    if constexpr (kIsComplex<T>) {
      fail(ErrorKind::Operator, "{} tensors have no order", dtype);
    } else {
      return combine == Combine::Max ? combine_run<Combine::Max, T> : combine_run<Combine::Min, T>;
    }
  });
}

}  // namespace

Tensor zero_offsets(const Context& context, IntSpan shape) {
  Tensor offsets = context.empty(shape, DType::Int64);
  std::fill_n(offsets.data<int64_t>(), offsets.numel(), 0);
  return offsets;
}

void add_offsets(const Context& context, const Tensor& offsets, const Tensor& indices,
                 const IndexedAxis& along) {
  const Tensor wide = cast(context, indices, DType::Int64);
  const int64_t least = along.counts_from_end ? -along.size : 0;
  StridedLoop(offsets.shape()).add(offsets).add(wide).run([&](const Run& run) {
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t index = run.at<int64_t>(1, i);
      if (index < least || index >= along.size) {
        fail(along.error, "index {} is out of bounds for dimension {} with size {}", index,
             along.axis, along.size);
      }
      // The strides of an empty tensor may be anything, but then no offset is followed.
      auto& offset = run.at<int64_t>(0, i);
      offset =
          wrapping_add(offset, wrapping_mul(index < 0 ? index + along.size : index, along.stride));
    }
  });
}

Tensor take(const Context& context, const Selection& selection, IntSpan strides) {
  const Tensor& base = selection.base;
  Tensor result = context.empty_strided(base.shape(), strides, base.dtype());
  TensorImpl::of(result).quantization = TensorImpl::of(base).quantization;
  if (result.numel() == 0) return result;
  const RunFunction read = mover<false>(base.dtype());
  StridedLoop(base.shape())
      .add(result)
      .add(base)
      .add(selection.offsets)
      .run_parallel(context, [&](const Run& run) { read(run); });
  return result;
}

void put(const Context& context, const Selection& selection, const Tensor& values,
         Combine combine) {
  const Tensor& base = selection.base;
  check_not_quantized(base);
  if (base.numel() == 0) return;
  const RunFunction write = writer(base.dtype(), combine);
  // A loop follows its first operand's order in memory, and this one must follow the offsets.
  StridedLoop loop(base.shape());
  loop.add(selection.offsets).add(base).add(values).run([&](Run run) {
    std::swap(run.data[kValues], run.data[kOffsets]);
    std::swap(run.step[kValues], run.step[kOffsets]);
    // An expanded tensor has any number of elements at no cost, so even one run may never end.
    constexpr int64_t kPiece = 1 << 20;
    for (int64_t left = run.count;; left -= kPiece) {
      context.check_deadline();
      run.count = std::min(left, kPiece);
      write(run);
      if (left <= kPiece) break;
      for (const size_t operand : {kValues, kBase, kOffsets})
        run.data[operand] += kPiece * run.step[operand];
    }
  });
}

void check_no_overlap(const Tensor& output, const Tensor& input) {
  check_no_partial_overlap(output, input);
  const bool coincide =
      output.numel() > 0 && input.numel() > 0 && output.raw_data() == input.raw_data() &&
      is_dense(output.shape(), output.strides()) && is_dense(input.shape(), input.strides());
  LITEVM_CHECK(!coincide && !output.is(input),
               "the input and the tensor being written share memory; clone() the input first");
}

}  // namespace litevm::indexing
