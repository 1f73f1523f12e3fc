// Scaled dot-product attention, and nn.MultiheadAttention's fused form of it.

#include <algorithm>
#include <cmath>

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/nn/linear.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

struct Attention {
  double scale = 1;
  std::optional<Tensor> bias;  // Added to the scores, to which it broadcasts.
  bool is_causal = false;
  // A query that may see no key gives zeros in one operator, and NaN in the other.
  bool blind_queries_give_zero = false;
  Tensor weights;  // If defined, receives the softmax of the scores.
};

// Matrix number `index` of a batch, counting in row-major order.
Tensor matrix_at(const Tensor& batch, int64_t index) {
  int64_t offset = batch.offset();
  for (size_t axis = batch.rank() - 2; axis-- > 0; index /= batch.size(axis)) {
    offset += index % batch.size(axis) * batch.stride(axis);
  }
  return make_view(batch, batch.shape().last(2), batch.strides().last(2), offset);
}

Tensor transposed(const Tensor& tensor, size_t a, size_t b) {
  Dims shape(tensor.shape());
  Dims strides(tensor.strides());
  std::swap(shape[a], shape[b]);
  std::swap(strides[a], strides[b]);
  return make_view(tensor, shape, strides, tensor.offset());
}

Dims with_matrix(IntSpan batch, int64_t rows, int64_t columns) {
  Dims shape(batch);
  shape.push_back(rows);
  shape.push_back(columns);
  return shape;
}

// 0 where `mask` equals `allowed`, and minus infinity elsewhere.
Tensor bias_from(const Context& context, const Tensor& mask, bool allowed) {
  Tensor bias = contiguous(context, cast(context, mask, DType::Bool), DType::Float32);
  for (float& x : std::span(bias.data<float>(), bias.numel()))
    x = (x != 0) == allowed ? 0 : -INFINITY;
  return bias;
}

template <class T>
void normalise(const Tensor& scores, const Tensor& bias, const Attention& attention) {
  constexpr T kHidden = -std::numeric_limits<T>::infinity();
  for (int64_t query = 0; query < scores.size(0); ++query) {
    const std::span<T> row(scores.data<T>() + query * scores.size(1), scores.size(1));
    const T* added = bias.defined() ? bias.data<T>() + query * scores.size(1) : nullptr;
    T top = kHidden;
    for (int64_t key = 0; key < std::ssize(row); ++key) {
      row[key] = row[key] * static_cast<T>(attention.scale) + (added != nullptr ? added[key] : 0);
      if (attention.is_causal && key > query) row[key] = kHidden;
      top = std::max(top, row[key]);
    }
    const bool gives_zero = top == kHidden && attention.blind_queries_give_zero;
    double sum = gives_zero ? 1 : 0;
    for (T& x : row) sum += x = std::exp(x - (gives_zero ? 0 : top));
    for (T& x : row) x *= static_cast<T>(1 / sum);
  }
}

// The four tensors have the same batch dimensions.
void attend(Context& context, const Tensor& query, const Tensor& key, const Tensor& value,
            const Tensor& result, const Attention& attention) {
  const IntSpan batch = query.shape().first(query.rank() - 2);
  const DType dtype = arithmetic_dtype(query.dtype());
  const Dims score_shape = with_matrix(batch, query.size(batch.size()), key.size(batch.size()));
  const Tensor biases = attention.bias ? expand(*attention.bias, score_shape) : Tensor();
  if (result.numel() == 0 && (!attention.weights.defined() || attention.weights.numel() == 0))
    return;
  for (int64_t i = 0, count = count_elements(batch); i < count; ++i) {
    const auto part = [&](const Tensor& whole) {
      return cast(context, matrix_at(whole, i), dtype);
    };
    const Tensor scores =
        contiguous(context, nn::linear(context, part(query), part(key), std::nullopt));
    const Tensor bias = biases.defined() ? contiguous(context, part(biases)) : Tensor();
    dispatch(FloatElements(), dtype, [&]<class T>() { normalise<T>(scores, bias, attention); });
    if (attention.weights.defined()) copy_into(context, matrix_at(attention.weights, i), scores);
    copy_into(context, matrix_at(result, i),
              nn::linear(context, scores, transposed(part(value), 0, 1), std::nullopt));
  }
}

// Repeats each head, so that groups of query heads share it.
Tensor with_heads(Context& context, const Tensor& tensor, int64_t heads) {
  const size_t axis = wrap_dim(-3, tensor.rank());
  const int64_t own = tensor.size(axis);
  LITEVM_CHECK(own > 0 && heads % own == 0, "{} query heads cannot be divided among {}", heads,
               own);
  Dims shape(tensor.shape());
  Dims repeated = shape;
  repeated.insert_at(axis + 1, heads / own);
  shape[axis] = heads;
  return reshape(context, expand(unsqueeze(tensor, static_cast<int64_t>(axis) + 1), repeated),
                 shape);
}

Tensor scaled_dot_product(Context& context, const Tensor& query, Tensor key, Tensor value,
                          const std::optional<Tensor>& mask, double dropout, bool is_causal,
                          std::optional<double> scale, bool is_grouped) {
  LITEVM_CHECK(dropout == 0, "dropout_p is not supported; call eval() before exporting");
  LITEVM_CHECK(std::min({query.rank(), key.rank(), value.rank()}) >= 2,
               "too few dimensions in query {}, key {} or value {}", query.shape(), key.shape(),
               value.shape());
  LITEVM_CHECK(
      is_floating(query.dtype()) && key.dtype() == query.dtype() && value.dtype() == query.dtype(),
      "expected one floating dtype, got {}, {} and {}", query.dtype(), key.dtype(), value.dtype());
  LITEVM_CHECK(!mask || mask->dtype() == DType::Bool || mask->dtype() == DType::Float32 ||
                   mask->dtype() == query.dtype(),
               "attn_mask cannot be {}", mask->dtype());
  if (is_grouped) {
    const int64_t heads = query.size(wrap_dim(-3, query.rank()));
    key = with_heads(context, key, heads);
    value = with_heads(context, value, heads);
  }
  const auto batch_of = [](const Tensor& each) {
    return IntSpan(each.shape().first(each.rank() - 2));
  };
  const auto rows = [](const Tensor& each) { return each.size(each.rank() - 2); };
  const auto columns = [](const Tensor& each) { return each.shape().back(); };
  LITEVM_CHECK(columns(key) == columns(query) && rows(key) == rows(value),
               "query {}, key {} and value {} do not fit together", query.shape(), key.shape(),
               value.shape());
  const Dims batch =
      broadcast_shapes(broadcast_shapes(batch_of(query), batch_of(key)), batch_of(value));

  // PyTorch's fused kernel, which takes only the usual case, lays its result out like the query.
  const auto is_usual = [&](const Tensor& each) {
    return each.rank() == 4 && batch_of(each) == IntSpan(batch) && each.stride(3) == 1 &&
           columns(each) == columns(query) && rows(each) > 0;
  };
  const bool is_fused = is_usual(query) && is_usual(key) && is_usual(value) &&
                        (!mask || mask->rank() == 2 || mask->rank() == 4);
  Tensor result =
      is_fused ? empty_like(context, query, query.dtype())
               : context.empty(with_matrix(batch, rows(query), columns(value)), query.dtype());
  const auto batched = [&](const Tensor& each) {
    return expand(each, with_matrix(batch, rows(each), columns(each)));
  };
  attend(context, batched(query), batched(key), batched(value), result,
         {.scale = scale.value_or(1 / std::sqrt(static_cast<double>(columns(query)))),
          .bias = mask && mask->dtype() == DType::Bool ? bias_from(context, *mask, true) : mask,
          .is_causal = is_causal,
          .blind_queries_give_zero = true});
  return result;
}

// The mean over dimension 1 of contiguous weights.
Tensor mean_over_heads(Context& context, const Tensor& weights) {
  const int64_t heads = weights.size(1);
  const int64_t area = weights.size(2) * weights.size(3);
  Tensor mean = context.empty(without(weights.shape(), 1), weights.dtype());
  dispatch(FloatElements(), weights.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < mean.numel(); ++i) {
      const T* first = weights.data<T>() + i / area * heads * area + i % area;
      T sum = 0;
      for (int64_t head = 0; head < heads; ++head) sum += first[head * area];
      mean.data<T>()[i] = sum / static_cast<T>(heads);
    }
  });
  return mean;
}

std::tuple<Tensor, Tensor> multi_head(Context& context, const Tensor& query, const Tensor& key,
                                      const Tensor& value, int64_t width, int64_t heads,
                                      const Tensor& qkv_weight, const Tensor& qkv_bias,
                                      const Tensor& out_weight, const Tensor& out_bias,
                                      const std::optional<Tensor>& mask, bool needs_weights,
                                      bool averages_weights, std::optional<int64_t> mask_type) {
  constexpr int64_t kKeyPaddingMask = 1;
  LITEVM_CHECK(query.rank() == 3 && query.size(2) == width && key.shape() == query.shape() &&
                   value.shape() == query.shape(),
               "expected query, key and value of shape [batch, length, {}], got {}, {} and {}",
               width, query.shape(), key.shape(), value.shape());
  LITEVM_CHECK(heads > 0 && width % heads == 0, "{} features cannot be divided among {} heads",
               width, heads);
  LITEVM_CHECK(qkv_weight.shape() == IntSpan({checked_mul(3, width), width}) &&
                   qkv_bias.shape() == IntSpan({3 * width}),
               "qkv_weight {} and qkv_bias {} do not fit {} features", qkv_weight.shape(),
               qkv_bias.shape(), width);
  const int64_t batch = query.size(0);
  const int64_t length = query.size(1);
  const auto by_head = [&](const Tensor& each) {
    return transposed(reshape(context, each, {batch, length, heads, width / heads}), 1, 2);
  };
  const auto project = [&](const Tensor& input, int64_t third) {
    return by_head(nn::linear(context, input, narrow(qkv_weight, 0, third * width, width),
                              narrow(qkv_bias, 0, third * width, width)));
  };

  const int64_t head_width = width / heads;
  Attention attention{.scale = 1 / std::sqrt(static_cast<double>(head_width))};
  if (mask) {
    attention.bias = bias_from(context, *mask, false);
    if (mask_type == kKeyPaddingMask && mask->rank() == 2)
      attention.bias = unsqueeze(unsqueeze(*attention.bias, 1), 1);
  }
  if (needs_weights)
    attention.weights = context.empty({batch, heads, length, length}, query.dtype());
  const Tensor joined = context.empty(query.shape(), query.dtype());
  attend(context, project(query, 0), project(key, 1), project(value, 2), by_head(joined),
         attention);
  return {nn::linear(context, joined, out_weight, out_bias),
          needs_weights && averages_weights ? mean_over_heads(context, attention.weights)
                                            : attention.weights};
}

constexpr std::array kRows{
    op<scaled_dot_product>(
        "aten::scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? "
        "attn_mask=None, float dropout_p=0., bool is_causal=False, *, float? scale=None, bool "
        "enable_gqa=False) -> Tensor"),
    op<multi_head>("aten::_native_multi_head_attention(Tensor query, Tensor key, Tensor value, int "
                   "embed_dim, int num_head, Tensor qkv_weight, Tensor qkv_bias, Tensor "
                   "proj_weight, Tensor proj_bias, Tensor? mask=None, bool need_weights=True, bool "
                   "average_attn_weights=True, int? mask_type=None) -> (Tensor, Tensor)"),
};

}  // namespace

extern constinit const OpTable attention_operators{kRows};

}  // namespace litevm
