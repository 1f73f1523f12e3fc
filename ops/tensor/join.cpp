#include "ops/tensor/join.h"

#include "core/block_copy.h"
#include "core/copy.h"
#include "core/layout.h"
#include "core/nested.h"
#include "core/out.h"
#include "ops/creation/zeros.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

// Shape [0] once stood for every empty tensor, so it may be joined to any other.
bool is_skipped(const Activation& tensor) {
  return tensor->shape() == IntSpan{0};
}

Dims joined_shape(const std::vector<Activation>& tensors, IntSpan first, size_t axis) {
  Dims shape(first);
  shape[axis] = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (is_skipped(tensors[i])) continue;
    const IntSpan own = tensors[i]->shape();
    LITEVM_CHECK(own.size() == first.size(),
                 "Tensors must have same number of dimensions: got {} and {}", first.size(),
                 own.size());
    LITEVM_CHECK(without(own, axis) == without(first, axis),
                 "Sizes of tensors must match except in dimension {}. Expected {} but got {} for "
                 "tensor number {} in the list.",
                 axis, first, own, i);
    shape[axis] = checked_add(shape[axis], own[axis]);
  }
  return shape;
}

// It appears channels-last only if every input does. It is relaid if an input is, unless that would
// transpose at least as many elements as it spared.
Tensor empty_joined(const Context& context, const std::vector<Activation>& tensors, IntSpan shape) {
  DType dtype = tensors.front()->dtype();
  MemoryFormat format = apparent_format(tensors.front().tensor);
  bool has_relaid = false;
  double balance = 0;
  for (const Activation& each : tensors) {
    dtype = promote_types(dtype, each->dtype());
    if (apparent_format(each.tensor) != format) format = MemoryFormat::Contiguous;
    has_relaid |= is_relaid(each.tensor);
    const bool has_pixels = each->rank() == 4 && each->stride(1) == 1;
    balance += static_cast<double>(has_pixels ? each->numel() : -each->numel());
  }
  return has_relaid && balance > 0 ? empty_channels_last(context, shape, dtype, format)
                                   : context.empty(shape, dtype, format);
}

// Whether an image's channels are adjacent, and all its pixels evenly spaced.
bool has_pixel_rows(const Tensor& image) {
  return is_relaid(image) || image.is_contiguous(MemoryFormat::ChannelsLast);
}

// Joins channels a few pixels at a time, so that the result is written once and in order.
bool join_pixels(const Context& context, const std::vector<Activation>& images,
                 const Tensor& result) {
  const auto fits = [&](const Activation& each) {
    return each->dtype() == result.dtype() && each->numel() > 0 && has_pixel_rows(each.tensor);
  };
  if (!has_pixel_rows(result) || !std::all_of(images.begin(), images.end(), fits)) return false;
  constexpr int64_t kBlockBytes = 8192;
  constexpr int64_t kBlocksPerTask = 8;
  const auto size = static_cast<int64_t>(element_size(result.dtype()));
  const int64_t to_step = result.size(1) * size;
  const int64_t block = std::max<int64_t>(kBlockBytes / to_step, 8);
  const int64_t pixels = result.numel() / result.size(1);
  context.parallel_ranges(pixels, kBlocksPerTask * block, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += block) {
      auto* to = static_cast<std::byte*>(result.raw_data()) + first * to_step;
      for (const Activation& each : images) {
        const int64_t length = each->size(1) * size;
        const int64_t step = is_relaid(each.tensor) ? each->stride(3) * size : length;
        copy_rows(to, to_step, static_cast<const std::byte*>(each->raw_data()) + first * step, step,
                  std::min(block, end - first), length);
        to += length;
      }
    }
  });
  return true;
}

Tensor stack(Context& context, const std::vector<Tensor>& tensors, int64_t dim) {
  LITEVM_CHECK(!tensors.empty(), "stack expects a non-empty TensorList");
  Dims shape(tensors.front().shape());
  const auto axis = static_cast<int64_t>(wrap_dim(dim, shape.size() + 1));
  // Joining along an existing dimension, where there is one, keeps PyTorch's order in memory.
  const bool is_last = axis == std::ssize(shape);
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    LITEVM_CHECK(
        tensor.shape() == IntSpan(shape),
        "stack expects each tensor to be equal size, but got {} at entry 0 and {} at entry {}",
        shape, tensor.shape(), parts.size());
    parts.push_back(is_last ? unsqueeze(tensor, axis) : tensor);
  }
  shape.insert_at(axis, std::ssize(tensors));
  return reshape(context, cat(context, {parts.begin(), parts.end()}, axis), shape);
}

// Not the derived form, since an `out` of another shape becomes contiguous whatever the inputs are.
Tensor stack_out(Context& context, const std::vector<Tensor>& tensors, int64_t dim,
                 const Tensor& out) {
  return store_out(context, out, contiguous(context, stack(context, tensors, dim)));
}

Tensor cat_views(Context& context, std::vector<Tensor> tensors, Tensor (*view)(const Tensor&),
                 int64_t dim) {
  LITEVM_CHECK(!tensors.empty(), "expects a non-empty TensorList");
  for (Tensor& tensor : tensors) tensor = view(tensor);
  return cat(context, {tensors.begin(), tensors.end()}, dim);
}

Tensor hstack(Context& context, const std::vector<Tensor>& tensors) {
  return cat_views(context, tensors, at_least_1d,
                   !tensors.empty() && tensors[0].rank() > 1 ? 1 : 0);
}

Tensor vstack(Context& context, const std::vector<Tensor>& tensors) {
  return cat_views(context, tensors, at_least_2d, 0);
}

Tensor dstack(Context& context, const std::vector<Tensor>& tensors) {
  return cat_views(context, tensors, at_least_3d, 2);
}

Tensor column_stack(Context& context, const std::vector<Tensor>& tensors) {
  return cat_views(
      context, tensors,
      [](const Tensor& each) { return each.rank() > 1 ? each : unsqueeze(at_least_1d(each), 1); },
      1);
}

Tensor block_diag(Context& context, std::vector<Tensor> blocks) {
  if (blocks.empty()) return context.empty({1, 0}, DType::Float32);
  Dims shape{0, 0};
  DType dtype = blocks.front().dtype();
  for (Tensor& block : blocks) {
    LITEVM_CHECK(block.rank() <= 2, "Input tensors must have 2 or fewer dimensions, got shape {}",
                 block.shape());
    block = at_least_2d(block);
    shape = {checked_add(shape[0], block.size(0)), checked_add(shape[1], block.size(1))};
    dtype = promote_types(dtype, block.dtype());
  }
  Tensor result = zeros(context, shape, dtype);
  int64_t row = 0;
  int64_t column = 0;
  for (const Tensor& block : blocks) {
    copy_into(context, narrow(narrow(result, 0, row, block.size(0)), 1, column, block.size(1)),
              block);
    row += block.size(0);
    column += block.size(1);
  }
  return result;
}

Tensor pad_sequence(Context& context, const std::vector<Tensor>& sequences, bool batch_first,
                    double padding_value, const std::string& side) {
  LITEVM_CHECK(!sequences.empty(), "received an empty list of sequences");
  LITEVM_CHECK(side == "left" || side == "right",
               "Expected padding_side to be one of left or right, but got {}", Value(side));
  int64_t longest = 0;
  for (const Tensor& each : sequences) {
    LITEVM_CHECK_AS(Index, each.rank() > 0, "a sequence must have at least one dimension");
    longest = std::max(longest, each.size(0));
  }
  Dims shape(sequences.front().shape());
  shape[0] = longest;
  const int64_t batch_dim = batch_first ? 0 : 1;
  shape.insert_at(batch_dim, std::ssize(sequences));
  Tensor result = context.empty(shape, sequences.front().dtype());
  check_fits(padding_value, result.dtype());
  fill(context, result, padding_value);
  for (int64_t i = 0; i < std::ssize(sequences); ++i) {
    const int64_t length = sequences[i].size(0);
    copy_into(
        context,
        narrow(select(result, batch_dim, i), 0, side == "left" ? longest - length : 0, length),
        sequences[i]);
  }
  return result;
}

std::vector<Tensor> indexed_meshgrid(std::vector<Tensor> vectors, const std::string& indexing) {
  LITEVM_CHECK(!vectors.empty(), "meshgrid expects a non-empty TensorList");
  LITEVM_CHECK(indexing == "ij" || indexing == "xy",
               "indexing must be one of 'xy' or 'ij', but received: {}", Value(indexing));
  const bool swaps = indexing == "xy" && vectors.size() > 1;
  if (swaps) std::swap(vectors[0], vectors[1]);
  Dims shape;
  for (const Tensor& each : vectors) {
    LITEVM_CHECK(each.rank() <= 1, "Expected 0D or 1D tensor in the tensor list but got shape {}",
                 each.shape());
    LITEVM_CHECK(each.dtype() == vectors[0].dtype(),
                 "meshgrid expects all tensors to have the same dtype");
    shape.push_back(each.numel());
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dims strides(shape.size());
    strides[axis] = at_least_1d(vectors[axis]).stride(0);
    vectors[axis] = make_view(vectors[axis], shape, strides, vectors[axis].offset());
  }
  if (swaps) std::swap(vectors[0], vectors[1]);
  return vectors;
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors) {
  return indexed_meshgrid(vectors, "ij");
}

Tensor cartesian_prod(Context& context, const std::vector<Tensor>& vectors) {
  for (const Tensor& each : vectors)
    LITEVM_CHECK(each.rank() == 1, "Expect a 1D vector, but got shape {}", each.shape());
  if (vectors.size() == 1) return vectors.front();
  std::vector<Tensor> grids = meshgrid(vectors);
  for (Tensor& grid : grids) grid = reshape(context, grid, {grid.numel()});
  return stack(context, grids, 1);
}

constexpr std::array kRows{
    op<cat>("aten::cat(Tensor[] tensors, int dim=0) -> Tensor").out("out"),
    op<cat>("aten::concat(Tensor[] tensors, int dim=0) -> Tensor").out("out"),
    op<cat>("aten::concatenate(Tensor[] tensors, int dim=0) -> Tensor").out("out"),
    op<stack>("aten::stack(Tensor[] tensors, int dim=0) -> Tensor"),
    op<stack_out>("aten::stack.out(Tensor[] tensors, int dim=0, *, Tensor(a!) out) -> Tensor(a!)"),
    op<hstack>("aten::hstack(Tensor[] tensors) -> Tensor").out("out"),
    op<vstack>("aten::vstack(Tensor[] tensors) -> Tensor").out("out"),
    op<vstack>("aten::row_stack(Tensor[] tensors) -> Tensor").out("out"),
    op<dstack>("aten::dstack(Tensor[] tensors) -> Tensor").out("out"),
    op<column_stack>("aten::column_stack(Tensor[] tensors) -> Tensor").out("out"),
    op<block_diag>("aten::block_diag(Tensor[] tensors) -> Tensor").out("out"),
    op<pad_sequence>("aten::pad_sequence(Tensor[] sequences, bool batch_first=False, float "
                     "padding_value=0., str padding_side=\"right\") -> Tensor"),
    op<meshgrid>("aten::meshgrid(Tensor[] tensors) -> Tensor[]").with(Trait::MayReturnInput),
    op<indexed_meshgrid>("aten::meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]")
        .with(Trait::MayReturnInput),
    op<cartesian_prod>("aten::cartesian_prod(Tensor[] tensors) -> Tensor")
        .with(Trait::MayReturnInput),
};

}  // namespace

Tensor cat(Context& context, const std::vector<Activation>& tensors, int64_t dim) {
  LITEVM_CHECK_AS(Value, !tensors.empty(), "torch.cat(): expected a non-empty list of Tensors");
  for (size_t i = 0; i < tensors.size(); ++i) {
    LITEVM_CHECK(tensors[i]->rank() > 0,
                 "zero-dimensional tensor (at position {}) cannot be concatenated", i);
    check_not_nested(tensors[i].tensor);
    check_not_quantized(tensors[i].tensor);
  }
  const auto first = std::find_if_not(tensors.begin(), tensors.end(), is_skipped);
  if (first == tensors.end()) return empty_joined(context, tensors, {0});

  const size_t axis = wrap_dim(dim, first->tensor.rank());
  Tensor result =
      empty_joined(context, tensors, joined_shape(tensors, first->tensor.shape(), axis));
  if (axis == 1 && join_pixels(context, tensors, result)) return result;
  int64_t start = 0;
  for (const Activation& each : tensors) {
    if (each->numel() == 0) continue;
    copy_into(context, narrow(result, dim, start, each->size(axis)), each.tensor);
    start += each->size(axis);
  }
  return result;
}

extern constinit const OpTable join_operators = selected<kRows>();

}  // namespace litevm
