#include "serializer/pte/xnnpack/windows.h"

#include <algorithm>
#include <cmath>

namespace litevm::pte::xnnpack {
namespace {

// Keeps the arithmetic on a window's numbers from overflowing.
constexpr int64_t kMostSpan = INT32_MAX;

// In these, `i` is 0 for the height and 1 for the width.
int64_t extent(const Held& image, size_t i) {
  return image.dims[i + 1];
}

int64_t reach(const Window& window, size_t i) {
  return (window.kernel[i] - 1) * window.dilation[i] + 1;
}

Operand axis(Emitter& code, size_t i) {
  return code.constant(static_cast<int64_t>(i) + 2);
}

void expect_image(const Held& value) {
  LITEVM_CHECK_AS(Load, value.rank() == kImageOrder.size(),
                  "expected an image of 4 dimensions, got a tensor of shape {}", value.dims);
}

Operand image_of(const Step& step) {
  expect_image(step.inputs[0]);
  return operand_of(step.code, step.inputs[0], kImageOrder);
}

void check_filter(const Step& step) {
  const Window& window = step.node.window;
  const int64_t outputs = checked_mul(window.groups, window.group_outputs);
  const auto [height, width] = window.kernel;
  const Dims expected = step.node.kind == NodeKind::DepthwiseConv2d
                            ? Dims{1, height, width, outputs}
                            : Dims{outputs, height, width, window.group_inputs};
  const Dims& given = step.input_value(1).dims;
  LITEVM_CHECK_AS(Load, outputs > 0 && given == expected,
                  "expected a filter of shape {}, got one of {}", expected, given);
}

Operand amounts_of(Emitter& code, const Window& window) {
  return code.ints({window.before[1], window.after[1], window.before[0], window.after[0]});
}

// Whether the padding after the image gives just the windows that PyTorch's ceil_mode does.
bool is_ceil_mode(const Window& window, const Held& image) {
  for (size_t i = 0; i < 2; ++i) {
    const int64_t end = extent(image, i) + window.before[i];
    const int64_t stride = window.stride[i];
    const int64_t room = end + window.before[i] - reach(window, i);
    if (room < 0 || window.after[i] < window.before[i]) return false;
    int64_t last = (room + stride - 1) / stride;
    if (last * stride >= end) --last;
    if (last != (end + window.after[i] - reach(window, i)) / stride) return false;
  }
  return image.is_static;
}

// A maximum over a whole dimension is stored as one window of the largest size, and XNNPACK lets a
// window overhang a smaller image. Gives those dimensions if the pooling does nothing else.
Dims whole_axes(const Window& window, const Held& image) {
  Dims axes;
  if (window.before != Window::Pair{} || window.after != Window::Pair{}) return {};
  for (size_t i = 0; i < 2; ++i) {
    if (window.kernel[i] == 1 && window.stride[i] == 1) continue;
    if (window.kernel[i] != extent(image, i) || window.dilation[i] != 1) return {};
    axes.push_back(static_cast<int64_t>(i) + 2);
  }
  return axes;
}

Value lowest_of(DType dtype) {
  if (dtype == DType::UInt8) return 0;
  return dtype == DType::Int8 ? Value(INT8_MIN) : Value(double{-INFINITY});
}

// A convolution's filter as PyTorch has it. Of a constant it is a view, except for a transposed
// convolution with several groups.
Operand filter_of(const Step& step, const Held& filter) {
  Emitter& code = step.code;
  const Window& window = step.node.window;
  if (step.node.kind == NodeKind::Conv2d) return operand_of(code, filter, kImageOrder);
  if (step.node.kind == NodeKind::DepthwiseConv2d || window.groups == 1)
    return operand_of(code, filter, {3, 0, 1, 2});
  const auto [height, width] = window.kernel;
  Operand parts = operand_of(code, filter, natural_order(4));
  parts = code.call("aten::reshape", {parts, code.ints({window.groups, window.group_outputs, height,
                                                        width, window.group_inputs})});
  parts = code.call("aten::permute", {parts, code.ints({0, 4, 1, 2, 3})});
  return code.call("aten::reshape", {parts, code.ints({-1, window.group_outputs, height, width})});
}

}  // namespace

Operand bias_of(const Step& step) {
  return step.inputs.size() > 2 ? vector_of(step.code, step.inputs[2]) : step.code.constant({});
}

Operand padded(Emitter& code, Operand image, const Window& window, Value filler) {
  return code.call("aten::constant_pad_nd",
                   {image, amounts_of(code, window), code.constant(std::move(filler))});
}

bool is_padding_small(const Window& window) {
  return window.before[0] <= window.kernel[0] / 2 && window.before[1] <= window.kernel[1] / 2;
}

Window window_of(const Step& step) {
  expect_image(step.inputs[0]);
  const Window& window = step.node.window;
  for (const Window::Pair& pair : {window.kernel, window.stride, window.dilation}) {
    LITEVM_CHECK_AS(Load, std::min(pair[0], pair[1]) > 0 && std::max(pair[0], pair[1]) <= kMostSpan,
                    "it has a window of {}, with stride {} and dilation {}", window.kernel,
                    window.stride, window.dilation);
  }
  if (step.inputs.size() > 1) check_filter(step);
  return window;
}

Held convolve(const Step& step) {
  Emitter& code = step.code;
  Window window = window_of(step);
  const Operand filter = filter_of(step, step.inputs[1]);
  const Operand bias = bias_of(step);
  Operand image = image_of(step);
  if (window.before != window.after) {
    image = padded(code, image, window, 0);
    window.before = {};
  }
  return step.result(
      code.call("aten::conv2d",
                {image, filter, bias, code.ints(window.stride), code.ints(window.before),
                 code.ints(window.dilation), code.constant(window.groups)}),
      kImageOrder);
}

Held convolve_transposed(const Step& step) {
  Emitter& code = step.code;
  const Window window = window_of(step);
  const Operand filter = filter_of(step, step.inputs[1]);
  const Operand bias = bias_of(step);
  // Its padding is cut off the result.
  const bool is_even = window.before == window.after;
  Operand image =
      code.call("aten::conv_transpose2d.input",
                {image_of(step), filter, bias, code.ints(window.stride),
                 code.ints(is_even ? window.before : Window::Pair{}), code.ints(window.adjustment),
                 code.constant(window.groups), code.ints(window.dilation)});
  if (!is_even) {
    const Window cut{.before = {-window.before[0], -window.before[1]},
                     .after = {-window.after[0], -window.after[1]}};
    image = padded(code, image, cut, 0);
  }
  return step.result(image, kImageOrder);
}

Held pool_maximum(const Step& step) {
  Emitter& code = step.code;
  const Held& input = step.inputs[0];
  Window window = window_of(step);
  Operand image = image_of(step);
  if (const Dims axes = whole_axes(window, input); !input.is_static && !axes.empty()) {
    return step.result(code.call("aten::amax", {image, code.ints(axes), code.constant(true)}),
                       kImageOrder);
  }
  const bool is_even = window.before == window.after;
  const bool is_native = is_padding_small(window) && (is_even || is_ceil_mode(window, input));
  if (!is_native) {
    image = padded(code, image, window, lowest_of(input.dtype));
    window.before = {};
  }
  return step.result(
      code.call("aten::max_pool2d", {image, code.ints(window.kernel), code.ints(window.stride),
                                     code.ints(window.before), code.ints(window.dilation),
                                     /*ceil_mode=*/code.constant(is_native && !is_even)}),
      kImageOrder);
}

// Padding is not counted.
Held pool_average(const Step& step) {
  Emitter& code = step.code;
  const Window window = window_of(step);
  const Operand image = image_of(step);
  const auto pool = [&](Operand self, Window::Pair padding) {
    return code.call("aten::avg_pool2d",
                     {self, code.ints(window.kernel), code.ints(window.stride), code.ints(padding),
                      /*ceil_mode=*/code.constant(false),
                      /*count_include_pad=*/code.constant(padding == Window::Pair{})});
  };
  if (window.before == window.after && is_padding_small(window))
    return step.result(pool(image, window.before), kImageOrder);
  const Operand covered = pool(padded(code, code.call("aten::ones_like", {image}), window, 0), {});
  const Operand diluted = pool(padded(code, image, window, 0), {});
  return step.result(code.call("aten::div.Tensor", {diluted, covered}), kImageOrder);
}

Held pool_globally(const Step& step) {
  Emitter& code = step.code;
  const Held& input = step.inputs[0];
  LITEVM_CHECK_AS(Load, input.rank() >= 3, "expected images, got a tensor of shape {}", input.dims);
  // Files from before the flag always keep them.
  const bool keeps_dims =
      step.node.has(kKeepDims) || step.output_value().dims.size() == input.rank();
  if (keeps_dims && input.rank() == kImageOrder.size()) {
    return step.result(code.call("aten::adaptive_avg_pool2d", {image_of(step), code.ints({1, 1})}),
                       kImageOrder);
  }
  const Operands inputs{operand_of(code, input, natural_order(input.rank())), code.ints({-3, -2}),
                        code.constant(keeps_dims)};
  return step.result(code.call("aten::mean.dim", inputs),
                     natural_order(input.rank() - (keeps_dims ? 0 : 2)));
}

Held resize(const Step& step) {
  Emitter& code = step.code;
  const Dims& size = step.node.first;
  LITEVM_CHECK_AS(Load, size[0] > 0 && size[1] > 0, "it resizes an image to {}", size);
  const Operands inputs{image_of(step), code.ints(size),
                        code.constant(step.node.has(kAlignCorners)), code.constant({})};
  return step.result(code.call("aten::upsample_bilinear2d.vec", inputs), kImageOrder);
}

// XNNPACK numbers a window column by column, and pads with the image's edge.
std::pair<Held, Held> pool_with_indices(const Step& step) {
  Emitter& code = step.code;
  const Window window = window_of(step);
  Operand image = image_of(step);
  if (window.before != Window::Pair{} || window.after != Window::Pair{})
    image = code.call("aten::replication_pad2d", {image, amounts_of(code, window)});
  for (const size_t i : {size_t{1}, size_t{0}}) {
    const Operand size = code.constant(window.kernel[i]);
    image = code.call("aten::unfold", {image, axis(code, i), size, size});
  }
  image = code.call("aten::flatten.using_ints", {image, code.constant(-2)});
  const Operands found = code.call("aten::max.dim", {image, code.constant(-1)}, 2);
  return {step.result(found[0], kImageOrder), step.result(found[1], kImageOrder, DType::Int64)};
}

}  // namespace litevm::pte::xnnpack
