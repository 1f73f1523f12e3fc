// The fused forms of nn.MultiheadAttention and nn.TransformerEncoderLayer, and the nested tensors
// that nn.TransformerEncoder passes through them.

#include <cmath>

#include "core/copy.h"
#include "core/nested.h"
#include "core/op_table.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/clamp.h"
#include "ops/nn/attention.h"
#include "ops/nn/known.h"
#include "ops/nn/linear.h"
#include "ops/nn/normalization.h"
#include "ops/nn/shortcuts.h"
#include "ops/reduction/totals.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slices.h"
#include "ops/tensor/views.h"

namespace litevm::nn {
namespace {

using Lengths = std::shared_ptr<const std::vector<int64_t>>;

// Null unless the tensor is nested.
const Lengths& lengths_of(const Tensor& tensor) {
  return TensorImpl::of(tensor).nested_lengths;
}

// `padded` must be new.
Tensor with_lengths(Tensor padded, Lengths lengths) {
  TensorImpl::of(padded).nested_lengths = std::move(lengths);
  return padded;
}

// Copies the rows that are real.
void copy_sequences(const Context& context, const Tensor& to, const Tensor& from, IntSpan lengths) {
  for (int64_t i = 0; i < std::ssize(lengths); ++i) {
    const auto rows = [&](const Tensor& each) {
      return narrow(select(each, 0, i), 0, 0, lengths[i]);
    };
    copy_into(context, narrow(rows(to), 1, 0, from.size(2)), rows(from));
  }
}

struct MaskedLengths {
  std::vector<int64_t> counts;  // Of the trues in each row.
  bool is_left_aligned = true;
};

MaskedLengths measure_mask(const Context& context, const Tensor& padded, const Tensor& mask) {
  LITEVM_CHECK(
      padded.rank() == 3 && mask.dtype() == DType::Bool &&
          mask.shape() == IntSpan(padded.shape().first(2)),
      "expected a 3-D input and a bool mask of its first two sizes, got {} and {} of shape {}",
      padded.shape(), mask.dtype(), mask.shape());
  LITEVM_CHECK(mask.size(1) > 0, "expected sequences of some length, got {}", padded.shape());
  // Converting gives 0 or 1, whatever bytes a file put in the mask.
  const Tensor dense = contiguous(context, mask, DType::UInt8);
  // The vector of lengths is not metered, so this asks the budget in its place.
  context.empty({mask.size(0)}, DType::Int64);
  MaskedLengths lengths;
  for (int64_t i = 0; i < mask.size(0); ++i) {
    const uint8_t* row = dense.data<uint8_t>() + i * mask.size(1);
    const uint8_t* end = row + mask.size(1);
    lengths.counts.push_back(std::count(row, end, 1));
    if (!std::is_sorted(row, end, std::greater())) lengths.is_left_aligned = false;
  }
  return lengths;
}

bool is_left_aligned(Context& context, const Tensor& padded, const Tensor& mask) {
  return measure_mask(context, padded, mask).is_left_aligned;
}

Tensor nested_from_mask(Context& context, const Tensor& padded, const Tensor& mask, bool checks) {
  MaskedLengths lengths = measure_mask(context, padded, mask);
  LITEVM_CHECK(!checks || lengths.is_left_aligned, "Mask must be left-aligned without gaps");
  check_not_quantized(padded);
  int64_t longest = 0;
  for (const int64_t length : lengths.counts) longest = std::max(longest, length);
  return with_lengths(clone(context, narrow(padded, 1, 0, longest), MemoryFormat::Contiguous),
                      std::make_shared<const std::vector<int64_t>>(std::move(lengths.counts)));
}

Tensor to_padded(Context& context, MaybeNested self, double padding,
                 const std::optional<Dims>& output_size) {
  LITEVM_CHECK(is_nested(self.tensor), "expected a nested tensor");
  const Dims shape = output_size.value_or(self->shape());
  LITEVM_CHECK(shape.size() == 3 && std::equal(shape.begin(), shape.end(), self->shape().begin(),
                                               std::greater_equal()),
               "output_size {} cannot hold sequences of shape {}", shape, self->shape());
  Tensor result = context.empty(shape, self->dtype());
  fill(context, result, padding);
  copy_sequences(context, result, self.tensor, *lengths_of(self.tensor));
  return result;
}

// The linear layers whose weights are constant. Any may be null.
struct Layers {
  std::array<std::unique_ptr<PreparedOp>, 3> qkv;
  std::unique_ptr<PreparedOp> out;
  std::unique_ptr<PreparedOp> hidden;  // With its activation.
  std::unique_ptr<PreparedOp> last;
};

// Undefined if there is no such layer, or it declines.
Tensor try_layer(Context& context, const std::unique_ptr<PreparedOp>& layer, const Tensor& input,
                 const Tensor* residual = nullptr) {
  return layer ? layer->run(context, input, residual) : Tensor();
}

Activation spare(const Tensor& tensor) {
  return {tensor, Activation::Reuse::Allowed};
}

// input @ weight.T + bias + residual. `layer` was prepared to add one if and only if there is one.
Tensor project(Context& context, const std::unique_ptr<PreparedOp>& layer, const Tensor& input,
               const Tensor& weight, const Tensor& bias, const Tensor* residual) {
  if (Tensor result = try_layer(context, layer, input, residual); result.defined()) return result;
  Tensor change = linear(context, input, weight, bias);
  if (residual == nullptr) return change;
  LITEVM_CHECK(change.shape() == residual->shape(),
               "cannot add a result of shape {} to an input of shape {}", change.shape(),
               residual->shape());
  return elementwise::add(context, spare(change), *residual);
}

struct MultiHead {
  const Layers& layers;
  int64_t width;
  int64_t heads;
  const Tensor& qkv_weight;
  const Tensor& qkv_bias;
  const Tensor& out_weight;
  const Tensor& out_bias;
  const std::optional<Tensor>& mask;
  std::optional<int64_t> mask_type;

  void check(const Tensor& query, const Tensor& key, const Tensor& value) const {
    LITEVM_CHECK(query.rank() == 3 && query.size(2) == width && key.shape() == query.shape() &&
                     value.shape() == query.shape(),
                 "expected query, key and value of shape [batch, length, {}], got {}, {} and {}",
                 width, query.shape(), key.shape(), value.shape());
    LITEVM_CHECK(heads > 0 && width % heads == 0, "{} features cannot be divided among {} heads",
                 width, heads);
    LITEVM_CHECK(qkv_weight.shape() == IntSpan({checked_mul(3, width), width}) &&
                     qkv_bias.shape() == IntSpan({3 * width}) && out_weight.rank() == 2,
                 "qkv_weight {}, qkv_bias {} and proj_weight {} do not fit {} features",
                 qkv_weight.shape(), qkv_bias.shape(), out_weight.shape(), width);
  }

  // `weights` and `residual` are optional. The result is padded, whether or not there are
  // `lengths`.
  Tensor apply(Context& context, const Tensor& query, const Tensor& key, const Tensor& value,
               const Lengths& lengths, const Tensor& weights, const Tensor* residual) const {
    LITEVM_CHECK(!lengths || !mask, "a nested tensor cannot also have a mask");
    const int64_t head_width = width / heads;
    const auto by_head = [&](const Tensor& each) {
      return transpose(reshape(context, each, {query.size(0), query.size(1), heads, head_width}), 1,
                       2);
    };
    const auto third = [&](const Tensor& input, int64_t index) {
      return by_head(project(context, layers.qkv[index], input,
                             narrow(qkv_weight, 0, index * width, width),
                             narrow(qkv_bias, 0, index * width, width), nullptr));
    };
    const std::array parts{third(query, 0), third(key, 1), third(value, 2)};
    const Tensor joined = context.empty(query.shape(), query.dtype());
    Attention attention{.scale = 1 / std::sqrt(static_cast<double>(head_width)),
                        .weights = weights};
    if (!lengths) {
      if (mask) attention.bias = bias_from_mask(context, mask_over_scores(*mask, mask_type), false);
      attend(context, parts[0], parts[1], parts[2], by_head(joined), attention);
      return project(context, layers.out, joined, out_weight, out_bias, residual);
    }
    fill(context, joined, 0);
    if (weights.defined()) fill(context, weights, 0);
    for (int64_t i = 0; i < query.size(0); ++i) {
      const int64_t length = (*lengths)[i];
      const auto real = [&](const Tensor& each) {
        return narrow(select(each, 0, i), 1, 0, length);
      };
      if (weights.defined()) attention.weights = narrow(real(weights), 2, 0, length);
      attend(context, real(parts[0]), real(parts[1]), real(parts[2]), real(by_head(joined)),
             attention);
    }
    return project(context, layers.out, joined, out_weight, out_bias, residual);
  }
};

std::tuple<Tensor, Tensor> multi_head(const Layers& layers, Context& context, MaybeNested query,
                                      MaybeNested key, MaybeNested value, int64_t width,
                                      int64_t heads, const Tensor& qkv_weight,
                                      const Tensor& qkv_bias, const Tensor& out_weight,
                                      const Tensor& out_bias, const std::optional<Tensor>& mask,
                                      bool needs_weights, bool averages_weights,
                                      std::optional<int64_t> mask_type) {
  const MultiHead layer{layers,     width,    heads, qkv_weight, qkv_bias,
                        out_weight, out_bias, mask,  mask_type};
  layer.check(query.tensor, key.tensor, value.tensor);
  const Lengths& lengths = lengths_of(query.tensor);
  for (const Lengths& other : {lengths_of(key.tensor), lengths_of(value.tensor)}) {
    LITEVM_CHECK(other == lengths || (other && lengths && *other == *lengths),
                 "query, key and value must be nested alike");
  }
  Tensor weights;
  if (needs_weights)
    weights =
        context.empty({query->size(0), heads, query->size(1), query->size(1)}, query->dtype());
  const Tensor result =
      layer.apply(context, query.tensor, key.tensor, value.tensor, lengths, weights, nullptr);
  if (needs_weights && averages_weights)
    weights = reduction::mean(context, weights, reduction::Axes::of(weights, 1, false));
  return {with_lengths(result, lengths), weights};
}

Tensor encoder_layer(const Layers& layers, Context& context, MaybeNested source, int64_t width,
                     int64_t heads, const Tensor& qkv_weight, const Tensor& qkv_bias,
                     const Tensor& out_weight, const Tensor& out_bias, bool uses_gelu,
                     bool norm_first, double eps, const Tensor& norm_weight_1,
                     const Tensor& norm_bias_1, const Tensor& norm_weight_2,
                     const Tensor& norm_bias_2, const Tensor& hidden_weight,
                     const Tensor& hidden_bias, const Tensor& final_weight,
                     const Tensor& final_bias, const std::optional<Tensor>& mask,
                     std::optional<int64_t> mask_type) {
  const Lengths& lengths = lengths_of(source.tensor);
  if (source->numel() == 0) return with_lengths(clone(context, source.tensor), lengths);
  const MultiHead layer{layers,     width,    heads, qkv_weight, qkv_bias,
                        out_weight, out_bias, mask,  mask_type};
  layer.check(source.tensor, source.tensor, source.tensor);

  const auto self_attention = [&](const Tensor& x, const Tensor& residual) {
    return layer.apply(context, x, x, x, lengths, {}, &residual);
  };
  const auto feed_forward = [&](const Tensor& x, const Tensor& residual) {
    Tensor hidden = try_layer(context, layers.hidden, x);
    if (!hidden.defined()) {
      hidden = linear(context, x, hidden_weight, hidden_bias);
      hidden = uses_gelu ? elementwise::gelu(context, spare(hidden), "none")
                         : elementwise::clamp(context, spare(hidden), 0, std::nullopt);
    }
    return project(context, layers.last, hidden, final_weight, final_bias, &residual);
  };
  const auto block = [&](const Tensor& x, FunctionRef<Tensor(const Tensor&, const Tensor&)> branch,
                         const Tensor& weight, const Tensor& bias) {
    if (norm_first) return branch(layer_norm(context, x, {width}, weight, bias, eps), x);
    return layer_norm(context, spare(branch(x, x)), {width}, weight, bias, eps);
  };
  const Tensor attended = block(source.tensor, self_attention, norm_weight_1, norm_bias_1);
  return with_lengths(block(attended, feed_forward, norm_weight_2, norm_bias_2), lengths);
}

// The layer whose weight and bias are the arguments from `at`, or its share `part` of `parts`.
std::unique_ptr<PreparedOp> prepare_layer(Context& context, KnownArguments arguments, size_t at,
                                          const Epilogue& epilogue, int64_t part = 0,
                                          int64_t parts = 1) {
  if (!are_known(arguments, {at, at + 1})) return nullptr;
  return unless_invalid([&]() -> std::unique_ptr<PreparedOp> {
    const auto weight = known<Tensor>(context, arguments, at);
    const auto bias = known<Tensor>(context, arguments, at + 1);
    if (weight.rank() != 2 || bias.shape() != IntSpan{weight.size(0)}) return nullptr;
    const int64_t outputs = weight.size(0) / parts;
    return prepare_linear(narrow(weight, 0, part * outputs, outputs),
                          narrow(bias, 0, part * outputs, outputs), epilogue);
  });
}

Layers prepare_attention(Context& context, KnownArguments arguments, size_t at,
                         bool adds_residual) {
  Layers layers;
  for (int64_t i = 0; i < 3; ++i) layers.qkv[i] = prepare_layer(context, arguments, at, {}, i, 3);
  layers.out = prepare_layer(context, arguments, at + 2, {.adds_residual = adds_residual});
  return layers;
}

std::unique_ptr<Shortcut> multi_head_shortcut(Context& context, KnownArguments arguments) {
  Layers layers = prepare_attention(context, arguments, 5, false);
  if (!layers.out) return nullptr;
  return std::make_unique<Preparable<multi_head>::With>(std::move(layers));
}

std::unique_ptr<Shortcut> encoder_layer_shortcut(Context& context, KnownArguments arguments) {
  Layers layers = prepare_attention(context, arguments, 3, true);
  const Value* uses_gelu = arguments[7];
  if (!layers.out || uses_gelu == nullptr || !uses_gelu->is_bool()) return nullptr;
  const Epilogue activation = uses_gelu->as_bool() ? Epilogue{.curve = {Curve::Kind::Gelu}}
                                                   : Epilogue{.clamp = Clamp{.low = 0}};
  layers.hidden = prepare_layer(context, arguments, 14, activation);
  layers.last = prepare_layer(context, arguments, 16, {.adds_residual = true});
  return std::make_unique<Preparable<encoder_layer>::With>(std::move(layers));
}

constexpr std::array kRows{
    op<is_left_aligned>(
        "aten::_nested_tensor_from_mask_left_aligned(Tensor t, Tensor mask) -> bool"),
    op<nested_from_mask>(
        "aten::_nested_tensor_from_mask(Tensor t, Tensor mask, bool mask_check=True) -> Tensor"),
    op<to_padded>(
        "aten::to_padded_tensor(Tensor self, float padding, SymInt[]? output_size=None) -> Tensor"),
    op<to_padded>("aten::nested_to_padded_tensor(Tensor self, float padding, "
                  "int[]? output_size=None) -> Tensor"),
    op<Preparable<multi_head>::plain>(
        "aten::_native_multi_head_attention(Tensor query, Tensor key, Tensor value, int "
        "embed_dim, int num_head, Tensor qkv_weight, Tensor qkv_bias, Tensor "
        "proj_weight, Tensor proj_bias, Tensor? mask=None, bool need_weights=True, bool "
        "average_attn_weights=True, int? mask_type=None) -> (Tensor, Tensor)")
        .shortcut(multi_head_shortcut),
    op<Preparable<encoder_layer>::plain>(
        "aten::_transformer_encoder_layer_fwd(Tensor src, int embed_dim, int num_heads, "
        "Tensor qkv_weight, Tensor qkv_bias, Tensor proj_weight, Tensor proj_bias, bool use_gelu, "
        "bool norm_first, float eps, Tensor norm_weight_1, Tensor norm_bias_1, "
        "Tensor norm_weight_2, Tensor norm_bias_2, Tensor ffn_weight_1, Tensor ffn_bias_1, "
        "Tensor ffn_weight_2, Tensor ffn_bias_2, Tensor? mask=None, int? mask_type=None) -> "
        "Tensor")
        .shortcut(encoder_layer_shortcut),
};

}  // namespace
}  // namespace litevm::nn

namespace litevm {

extern constinit const OpTable transformer_operators = selected<nn::kRows>();

}  // namespace litevm
