// What a Tensor handle points at.
#pragma once

#include <litevm/tensor.h>

#include <memory>
#include <optional>

#include "core/shape.h"
#include "core/storage.h"

namespace litevm {

// real = (q - zero point) * scale, with one pair for the tensor or one for each index of `axis`.
struct Quantization {
  double scale = 1;
  int64_t zero_point = 0;
  std::optional<size_t> axis;
  Tensor scales;
  Tensor zero_points;
};

class TensorImpl final : public detail::Counted {
 public:
  TensorImpl() = default;
  ~TensorImpl() override;

  // Operators on small tensors spend much of their time making these, so they are recycled.
  static void* operator new(size_t size);
  static void operator delete(void* object) noexcept;

  // Throws unless the view lies inside the storage.
  static Tensor make(Ref<Storage> storage, DType dtype, IntSpan shape, IntSpan strides,
                     int64_t offset = 0);
  static TensorImpl& of(const Tensor& tensor) {
    return *static_cast<TensorImpl*>(tensor.impl_.get());
  }

  // Points the tensor, and so every handle to it, at another view. Checked as in make().
  void rebind(Ref<Storage> new_storage, IntSpan new_shape, IntSpan new_strides, int64_t new_offset);

  Ref<Storage> storage;
  Dims shape;
  Dims strides;
  int64_t offset = 0;
  int64_t numel = 0;
  std::shared_ptr<const Quantization> quantization;
  // Set for a nested tensor, which is held padded: how many rows of each sequence are real.
  std::shared_ptr<const std::vector<int64_t>> nested_lengths;
  // A ring of the relaid tensors that share this one's storage, which are settled together.
  TensorImpl* next_relaid = this;
  TensorImpl* previous_relaid = this;
  DType dtype = DType::Float32;
  bool is_contiguous = true;
  bool is_relaid = false;  // See core/layout.h.
};

inline Storage& storage_of(const Tensor& tensor) {
  return *TensorImpl::of(tensor).storage;
}

// Whether overwriting the tensor could be noticed only through this one handle.
inline bool has_one_owner(const Tensor& tensor) {
  const TensorImpl& impl = TensorImpl::of(tensor);
  return impl.has_one_owner() && impl.storage->has_one_owner() && !impl.storage->is_borrowed();
}

// The bytes that a view needs, from the start of its storage.
size_t storage_bytes(DType dtype, IntSpan shape, IntSpan strides, int64_t offset = 0);

}  // namespace litevm
