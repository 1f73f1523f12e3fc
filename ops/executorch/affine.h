// Between reals and plain integer tensors, for which real = (integer - zero point) * scale.
//
// Unlike a quantized tensor, these carry no parameters: every operator is given them.
#pragma once

#include <optional>
#include <utility>

#include "core/context.h"
#include "core/shape.h"

namespace litevm::executorch {

// Each broadcasts to the tensor that it describes.
struct Affine {
  Tensor scales;
  std::optional<Tensor> zero_points;  // None: all are 0.
};

// The integers that a result may hold.
struct Levels {
  int64_t low;
  int64_t high;
  DType dtype;
};

// PyTorch's operators differ in when they add the zero point, which decides where a half goes.
enum class Rounding : bool { BeforeZeroPoint, AfterZeroPoint };

Affine per_tensor(const Context& context, double scale, int64_t zero_point);

// Throws unless the dtype is one that values are quantized to, and holds the whole range.
void check_levels(const Levels& levels);

// Both keep the input's order of dimensions. It may be relaid, and then so may the result be.
Tensor quantize(Context& context, const Tensor& reals, const Affine& affine, const Levels& levels,
                Rounding rounding = Rounding::BeforeZeroPoint);
Tensor dequantize(Context& context, const Tensor& integers, const Affine& affine, DType dtype);

// Dequantizes rows, along the last dimension, that are cut into equal groups. The parameters have
// one value for each group of each row, in any shape.
Tensor dequantize_groups(Context& context, const Tensor& integers, const Affine& affine,
                         int64_t group_size, DType dtype);

// For a tensor of that shape, seen as [groups, group size]: that shape, and the parameters.
std::pair<Dims, Affine> in_groups(Context& context, IntSpan shape, const Affine& affine,
                                  int64_t group_size);

}  // namespace litevm::executorch
