// Python's x[0, 1:, ..., None, mask] as x.index({0, Slice(1), Ellipsis, None, mask}).
#pragma once

#include <variant>

#include "factories.h"

namespace c10::glue {
struct Indexed;
}

namespace at::indexing {

inline constexpr std::nullopt_t None = std::nullopt;

struct EllipsisIndexType {};
inline constexpr EllipsisIndexType Ellipsis;

struct Slice {
  Slice(std::optional<int64_t> first = {}, std::optional<int64_t> last = {},
        std::optional<int64_t> by = {})
      : start_(first), stop_(last), step_(by.value_or(1)) {}

 private:
  friend struct c10::glue::Indexed;
  std::optional<int64_t> start_, stop_;
  int64_t step_;
};

struct TensorIndex {
  TensorIndex(std::nullopt_t) {}
  TensorIndex(EllipsisIndexType) : choice_(Ellipsis) {}
  TensorIndex(const char* dots) : choice_(Ellipsis) {
    TORCH_CHECK(dots != nullptr && std::string_view(dots) == "...",
                "the only text index is \"...\"");
  }
  template <class T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int> = 0>
  TensorIndex(T position) : choice_(static_cast<int64_t>(position)) {}
  TensorIndex(Slice slice) : choice_(slice) {}
  TensorIndex(const Tensor& positions) : choice_(positions) {
    if (positions.dim() == 0 && !is_mask(positions) && !positions.is_floating_point())
      choice_ = positions.item<int64_t>();
  }

 private:
  friend struct c10::glue::Indexed;

  static bool is_mask(const Tensor& positions) {
    return positions.scalar_type() == c10::kBool || positions.scalar_type() == c10::kByte;
  }
  // How many of the tensor's dimensions this addresses.
  int64_t width() const {
    if (const Tensor* positions = std::get_if<Tensor>(&choice_))
      return is_mask(*positions) ? positions->dim() : 1;
    return std::holds_alternative<int64_t>(choice_) || std::holds_alternative<Slice>(choice_) ? 1
                                                                                              : 0;
  }

  std::variant<std::monostate, EllipsisIndexType, int64_t, Slice, Tensor> choice_;
};

}  // namespace at::indexing

namespace c10::glue {

// The view that the plain indices select, and the tensors that are left to index it with.
struct Indexed {
  Indexed(const at::Tensor& whole, ArrayRef<at::indexing::TensorIndex> indices)
      : view(whole.detach()) {
    TORCH_CHECK(!indices.empty(), "at least one index is needed");
    int64_t unnamed = whole.dim();
    for (const auto& index : indices) unnamed -= index.width();
    if (unnamed < 0) throw IndexError(c10::str("too many indices for shape ", whole.sizes()));

    int64_t dim = 0;
    for (const auto& index : indices) {
      const auto& choice = index.choice_;
      if (const auto* position = std::get_if<int64_t>(&choice)) {
        view = view.select(dim, *position);
      } else if (const auto* slice = std::get_if<at::indexing::Slice>(&choice)) {
        view = view.slice(dim++, slice->start_, slice->stop_, slice->step_);
        tensors.emplace_back();
      } else if (const auto* positions = std::get_if<at::Tensor>(&choice)) {
        if (index.width() > 0) {
          dim += index.width();
          tensors.emplace_back(*positions);
        } else {  // A mask with no dimensions adds one, of size 1 or 0.
          view = view.unsqueeze(dim++);
          tensors.emplace_back(at::zeros({positions->is_nonzero() ? 1 : 0}, kLong));
        }
      } else if (std::holds_alternative<std::monostate>(choice)) {
        view = view.unsqueeze(dim++);
        tensors.emplace_back();
      } else {
        dim += unnamed;
        tensors.resize(tensors.size() + static_cast<size_t>(std::exchange(unnamed, 0)));
      }
    }
    while (!tensors.empty() && !tensors.back()) tensors.pop_back();
  }

  at::Tensor view;
  std::vector<std::optional<at::Tensor>> tensors;
};

}  // namespace c10::glue

namespace at {

Tensor Tensor::index(ArrayRef<indexing::TensorIndex> indices) const {
  const glue::Indexed part(*this, indices);
  if (part.tensors.empty()) return part.view;
  return glue::call<Tensor>("aten::index.Tensor", part.view, part.tensors);
}

Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& source) {
  const glue::Indexed part(*this, indices);
  Tensor trimmed = source;  // Leading sizes of 1 need no dimension to go to.
  while (trimmed.dim() > 0 && trimmed.size(0) == 1) trimmed = trimmed[0];
  if (part.tensors.empty()) {
    part.view.copy_(trimmed);
  } else {
    glue::call<Tensor>("aten::index_put_", part.view, part.tensors, trimmed);
  }
  return *this;
}

Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value) {
  return index_put_(indices, at::scalar_tensor(value, options()));
}

}  // namespace at
