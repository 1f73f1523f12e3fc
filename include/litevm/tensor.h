// A handle to a strided view of shared storage, with PyTorch's meaning.
//
// Copying a Tensor copies the handle. `const` applies to the handle, not to the elements.
#pragma once

#include <litevm/dtype.h>
#include <litevm/ref.h>

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

namespace litevm {

// A borrowed list of sizes or strides, which can also be written as {1, 3, 224, 224}.
class IntSpan : public std::span<const int64_t> {
 public:
  using std::span<const int64_t>::span;
  constexpr IntSpan(std::span<const int64_t> values) : std::span<const int64_t>(values) {}
  constexpr IntSpan(std::initializer_list<int64_t> values)
      : std::span<const int64_t>(values.begin(), values.size()) {}

  friend bool operator==(IntSpan a, IntSpan b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
};

using Shapes = std::vector<std::vector<int64_t>>;

class LITEVM_API Tensor {
 public:
  // An undefined tensor. Only defined() may be called on it.
  Tensor() = default;

  // A contiguous tensor whose elements are not initialised.
  static Tensor empty(IntSpan shape, DType dtype = DType::Float32);

  // Wraps the caller's memory without copying it. `strides` count elements and may not be negative;
  // none means contiguous. `owner` is kept until the last view of the memory has gone. Without one,
  // the memory must outlive every such view, including any that the model stores or returns.
  static Tensor from_memory(void* data, DType dtype, IntSpan shape, IntSpan strides = {},
                            std::shared_ptr<void> owner = {});
  template <class T>
  static Tensor from_memory(T* data, IntSpan shape) {
    return from_memory(data, dtype_of<T>(), shape);
  }

  // Copies `values`, which are in row-major order.
  template <class T>
  static Tensor from_values(const std::vector<T>& values, IntSpan shape) {
    Tensor tensor = empty(shape, dtype_of<T>());
    tensor.expect_count(values.size());
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor;
  }

  bool defined() const noexcept { return static_cast<bool>(impl_); }
  DType dtype() const noexcept;
  size_t rank() const noexcept;
  IntSpan shape() const noexcept;
  IntSpan strides() const noexcept;
  int64_t size(size_t axis) const noexcept { return shape()[axis]; }
  int64_t stride(size_t axis) const noexcept { return strides()[axis]; }
  // Elements between the start of the storage and the first element.
  int64_t offset() const noexcept;
  int64_t numel() const noexcept;
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const noexcept;

  // The first element. Follow strides() from there, or call contiguous() first.
  void* raw_data() const noexcept;
  template <class T>
  T* data() const {
    expect_dtype(dtype_of<std::remove_const_t<T>>());
    return static_cast<T*>(raw_data());
  }

  // This tensor if it is already contiguous, otherwise a copy.
  Tensor contiguous() const;
  // This tensor if it already has that dtype, otherwise a contiguous converted copy.
  Tensor to(DType dtype) const;

  // The elements in row-major order, whatever the strides, converted to T.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor dense = to(dtype_of<T>()).contiguous();
    const T* first = dense.data<T>();
    return std::vector<T>(first, first + dense.numel());
  }
  // The only element, converted to T.
  template <class T>
  T item() const {
    expect_count(1);
    return *to(dtype_of<T>()).template data<T>();
  }

  // Another view of the same storage. Throws if it would reach outside the storage.
  Tensor view_with(IntSpan shape, IntSpan strides, int64_t offset) const;

  // Whether both handles name one tensor, as Python's `is`.
  bool is(const Tensor& other) const noexcept { return impl_.get() == other.impl_.get(); }

 private:
  friend class TensorImpl;
  void expect_dtype(DType dtype) const;
  void expect_count(size_t count) const;

  detail::Ref<detail::Counted> impl_;
};

}  // namespace litevm
