#include "core/copy.h"

#include <cstring>

#include "core/block_copy.h"
#include "core/strided_loop.h"
#include "core/tensor_impl.h"

namespace litevm {
namespace {

template <class To, class From>
void convert_run(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                 int64_t count) {
  // A file may hold any byte in a bool tensor, and only 0 and 1 may be read as a C++ bool.
  using Stored = std::conditional_t<std::is_same_v<From, bool>, uint8_t, From>;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<From>(*reinterpret_cast<const Stored*>(from + i * from_step));
    *reinterpret_cast<To*>(to + i * to_step) = convert<To>(value);
  }
}

template <size_t Size>
void move_run(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
              int64_t count) {
  if (to_step == Size && from_step == Size) {
    std::memmove(to, from, count * Size);
  } else if (to_step == Size && from_step == 0) {
    constexpr int64_t kRepeats = 16 / Size;
    std::array<std::byte, 16> values{};
    for (int64_t i = 0; i < kRepeats; ++i) std::memcpy(&values[i * Size], from, Size);
    int64_t i = 0;
    for (; i + kRepeats <= count; i += kRepeats) std::memcpy(to + i * Size, values.data(), 16);
    for (; i < count; ++i) std::memcpy(to + i * Size, values.data(), Size);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memmove(to + i * to_step, from + i * from_step, Size);
  }
}

// In a transposition every element read would come from another cache line. Copying a band at a
// time across the output's fastest axis lets the next rows find those lines still in cache.
bool copy_in_bands(const Context& context, const Tensor& to, const Tensor& from, ConvertRun run) {
  constexpr int64_t kBand = 32;
  if (to.shape() != from.shape() || to.numel() < 64 * kBand * kBand) return false;
  const auto written = adjacent_axis(to.shape(), to.strides());
  const auto read = adjacent_axis(from.shape(), from.strides());
  if (!written || !read || written == read || to.size(*written) <= kBand) return false;

  const int64_t length = to.size(*written);
  context.parallel_for((length - 1) / kBand + 1, [&](size_t band, size_t) {
    const int64_t first = static_cast<int64_t>(band) * kBand;
    Dims shape(to.shape());
    shape[*written] = std::min(kBand, length - first);
    const auto start = [&](const Tensor& tensor) {
      return static_cast<std::byte*>(tensor.raw_data()) +
             first * tensor.stride(*written) * element_size(tensor.dtype());
    };
    StridedLoop(shape)
        .add(start(to), element_size(to.dtype()), to.strides())
        .add(start(from), element_size(from.dtype()), from.strides())
        .run([&](const StridedLoop::Run& r) {
          run(r.data[0], r.step[0], r.data[1], r.step[1], r.count);
        });
  });
  return true;
}

// Integers mean the same in two tensors only if those have the same parameters.
void check_same_quantization(const Tensor& to, const Tensor& from) {
  const Quantization* ours = TensorImpl::of(to).quantization.get();
  const Quantization* theirs = TensorImpl::of(from).quantization.get();
  const bool are_same =
      ours == theirs || (ours != nullptr && theirs != nullptr && !ours->axis && !theirs->axis &&
                         ours->scale == theirs->scale && ours->zero_point == theirs->zero_point);
  LITEVM_CHECK(are_same, "not implemented for {} tensors", from.dtype());
}

// Two elements share each byte, so only whole bytes that are in the same order can be copied.
void copy_nibbles(const Tensor& to, const Tensor& from) {
  LITEVM_CHECK(to.shape() == from.shape() && to.is_contiguous() && from.is_contiguous() &&
                   to.offset() % 2 == 0 && from.offset() % 2 == 0,
               "not implemented for strided {} tensors", to.dtype());
  if (to.numel() > 0) std::memmove(to.raw_data(), from.raw_data(), to.numel() - to.numel() / 2);
}

double real_in(const Tensor& tensor, const Quantization& quantization) {
  const void* data = tensor.raw_data();
  const double level = tensor.dtype() == DType::QUInt8  ? *static_cast<const uint8_t*>(data)
                       : tensor.dtype() == DType::QInt8 ? *static_cast<const int8_t*>(data)
                                                        : *static_cast<const int32_t*>(data);
  return static_cast<float>(quantization.scale) *
         static_cast<float>(level - static_cast<double>(quantization.zero_point));
}

}  // namespace

ConvertRun converter(DType to, DType from) {
  if (to == from) {
    switch (element_size(to)) {
      case 1: return move_run<1>;
      case 2: return move_run<2>;
      case 4: return move_run<4>;
      case 8: return move_run<8>;
      default: return move_run<16>;
    }
  }
  return dispatch(AllElements(), to, [&]<class To>() {
    return dispatch(AllElements(), from,
                    []<class From>() -> ConvertRun { return convert_run<To, From>; });
  });
}

void copy_into(const Context& context, const Tensor& to, const Tensor& from) {
  if (to.is(from)) return;
  check_writable(to);
  const ConvertRun run = converter(to.dtype(), from.dtype());
  if (is_quantized(to.dtype())) check_same_quantization(to, from);
  if (to.dtype() == DType::QUInt4x2) return copy_nibbles(to, from);
  check_no_partial_overlap(to, from);
  if (copy_in_blocks(context, to, from) || copy_in_bands(context, to, from, run)) return;
  StridedLoop loop(to.shape());
  loop.add(to).add(from);
  loop.run_parallel(context, [&](const StridedLoop::Run& r) {
    run(r.data[0], r.step[0], r.data[1], r.step[1], r.count);
  });
}

void fill(const Context& context, const Tensor& tensor, const Scalar& value) {
  dispatch(AllElements(), tensor.dtype(), [&]<class T>() {
    const T element = value.to<T>();
    StridedLoop(tensor.shape()).add(tensor).run_parallel(context, [&](const StridedLoop::Run& r) {
      move_run<sizeof(T)>(r.data[0], r.step[0], reinterpret_cast<const std::byte*>(&element), 0,
                          r.count);
    });
  });
}

Tensor empty_like(const Context& context, const Tensor& tensor, DType dtype, MemoryFormat format) {
  Dims strides(tensor.strides());
  if (format != MemoryFormat::Preserve) {
    strides = strides_for(tensor.shape(), format);
  } else if (!is_dense(tensor.shape(), strides)) {
    strides = dense_strides_like(tensor.shape(), {&strides, 1});
  }
  Tensor result = context.empty_strided(tensor.shape(), strides, dtype);
  if (dtype == tensor.dtype()) {
    TensorImpl::of(result).quantization = TensorImpl::of(tensor).quantization;
  }
  return result;
}

Tensor clone(const Context& context, const Tensor& tensor, MemoryFormat format) {
  Tensor result = empty_like(context, tensor, tensor.dtype(), format);
  copy_into(context, result, tensor);
  return result;
}

Tensor contiguous(const Context& context, const Tensor& tensor, MemoryFormat format) {
  return contiguous(context, tensor, tensor.dtype(), format);
}

Tensor contiguous(const Context& context, const Tensor& tensor, DType dtype, MemoryFormat format) {
  if (tensor.dtype() == dtype && tensor.is_contiguous(format)) return tensor;
  Tensor result = empty_like(context, tensor, dtype, format);
  copy_into(context, result, tensor);
  return result;
}

Tensor cast(const Context& context, const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result = empty_like(context, tensor, dtype);
  copy_into(context, result, tensor);
  return result;
}

void resize(const Context& context, const Tensor& tensor, IntSpan shape, IntSpan strides) {
  TensorImpl& impl = TensorImpl::of(tensor);
  const size_t needed = storage_bytes(impl.dtype, shape, strides, impl.offset);
  if (const size_t held = impl.storage->size(); needed > held) {
    const Ref<Storage> bigger = context.allocate(needed);
    std::copy_n(impl.storage->data(), held, bigger->data());
    std::fill_n(bigger->data() + held, needed - held, std::byte{0});
    impl.storage->grow_into(bigger);
  }
  impl.rebind(impl.storage, shape, strides, impl.offset);
}

Tensor scalar_tensor(const Context& context, const Scalar& value, DType dtype) {
  Tensor result = context.empty({}, dtype);
  dispatch(AllElements(), dtype, [&]<class T>() { *result.data<T>() = value.to<T>(); });
  return result;
}

Scalar item(const Tensor& tensor) {
  LITEVM_CHECK(tensor.numel() == 1, "a Tensor with {} elements cannot be converted to Scalar",
               tensor.numel());
  const Quantization* quantization = TensorImpl::of(tensor).quantization.get();
  if (quantization != nullptr && !quantization->axis && tensor.dtype() != DType::QUInt4x2)
    return real_in(tensor, *quantization);
  return dispatch(AllElements(), tensor.dtype(), [&]<class T>() -> Scalar {
    if constexpr (std::is_same_v<T, bool>)
      return *static_cast<uint8_t*>(tensor.raw_data()) != 0;
    else
      return Scalar::from_element(*tensor.data<T>());
  });
}

void check_writable(const Tensor& tensor) {
  if (tensor.is_contiguous()) return;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    LITEVM_CHECK(tensor.stride(axis) != 0 || tensor.size(axis) <= 1,
                 "cannot write to an expanded tensor (shape {}, strides {}), whose elements share "
                 "memory; clone() it first",
                 tensor.shape(), tensor.strides());
  }
}

void check_no_partial_overlap(const Tensor& output, const Tensor& input) {
  if (&storage_of(output) != &storage_of(input) || output.numel() == 0 || input.numel() == 0)
    return;
  if (!is_dense(output.shape(), output.strides()) || !is_dense(input.shape(), input.strides()))
    return;
  const auto bytes_of = [](const Tensor& tensor) {
    const auto* first = static_cast<const std::byte*>(tensor.raw_data());
    return std::pair(first, first + tensor.numel() * element_size(tensor.dtype()));
  };
  const auto written = bytes_of(output);
  const auto read = bytes_of(input);
  const bool in_step = written == read && output.strides() == input.strides();
  LITEVM_CHECK(in_step || written.second <= read.first || read.second <= written.first,
               "the input and the tensor being written overlap in memory; clone() the input first");
}

}  // namespace litevm
