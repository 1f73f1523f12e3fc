// The `llama` operators of exported language models: a key-value cache, and attention over it.
//
// Every tensor is [batch, positions, heads, width]. `start` is the position of the first query.

#include "core/op_table.h"
#include "ops/creation/zeros.h"
#include "ops/executorch/affine.h"
#include "ops/indexing/gather.h"
#include "ops/nn/attention.h"
#include "ops/tensor/destination.h"
#include "ops/tensor/reorder.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/views.h"

namespace litevm::executorch {
namespace {

using MaybeTensor = std::optional<Tensor>;

void check_fits_cache(const Tensor& value, const Tensor& cache) {
  LITEVM_CHECK(value.rank() == 4 && cache.rank() == 4 &&
                   without(value.shape(), 1) == without(cache.shape(), 1) &&
                   value.dtype() == cache.dtype(),
               "a {} cache of shape {} cannot hold {} values of shape {}", cache.dtype(),
               cache.shape(), value.dtype(), value.shape());
  check_not_quantized(cache);
}

void check_positions(const Tensor& cache, int64_t start, int64_t count) {
  LITEVM_CHECK(start >= 0 && count <= cache.size(1) && start <= cache.size(1) - count,
               "{} positions from {} do not fit in a cache of {}", count, start, cache.size(1));
}

// The result of an update is never read: an exported operator must have one.
Tensor update_cache(Context& context, const Tensor& value, const Tensor& cache, int64_t start) {
  check_fits_cache(value, cache);
  check_positions(cache, start, value.size(1));
  copy_into(context, narrow(cache, 1, start, value.size(1)), value);
  return zeros(context, {1}, value.dtype());
}

// `indices` gives the position of each value of each sequence.
Tensor update_cache_at(Context& context, const Tensor& value, const Tensor& cache,
                       int64_t /*start*/, const Tensor& indices) {
  check_fits_cache(value, cache);
  LITEVM_CHECK(indices.shape() == IntSpan(value.shape().first(2)),
               "values of shape {} cannot have indices of shape {}", value.shape(),
               indices.shape());
  LITEVM_CHECK(indexing::is_index_dtype(indices.dtype()), "indices cannot be {}", indices.dtype());
  check_writable(cache);
  indexing::check_no_overlap(cache, value);
  const Tensor offsets = indexing::zero_offsets(context, indices.shape());
  indexing::add_offsets(context, offsets, indices, {1, cache.size(1), cache.stride(1)});
  if (value.numel() > 0) {
    Dims strides = cache.strides();
    strides[1] = 0;
    indexing::put(context,
                  {cache.view_with(value.shape(), strides, cache.offset()),
                   unsqueeze(unsqueeze(offsets, -1), -1)},
                  value, indexing::Combine::Replace);
  }
  return zeros(context, {1}, value.dtype());
}

// Hides from each query the keys that come after it.
Tensor causal_bias(const Context& context, int64_t start, int64_t queries) {
  const int64_t keys = start + queries;
  Tensor bias = zeros(context, {queries, keys}, DType::Float32);
  for (int64_t query = 0; query < queries; ++query) {
    float* const row = bias.data<float>() + query * keys;
    std::fill(row + start + query + 1, row + keys, -std::numeric_limits<float>::infinity());
  }
  return bias;
}

// Without a mask, the cache holds nothing beyond the last query.
Tensor filled_part(const Tensor& cache, const Tensor& query, int64_t start,
                   const MaybeTensor& mask) {
  LITEVM_CHECK(query.rank() == 4 && cache.rank() == 4,
               "expected 4-D queries, keys and values, got {} and {}", query.shape(),
               cache.shape());
  if (mask) return cache;
  check_positions(cache, start, query.size(1));
  return narrow(cache, 1, 0, start + query.size(1));
}

Tensor attend_to_cache(Context& context, const Tensor& query, const Tensor& key_cache,
                       const Tensor& value_cache, int64_t start, const MaybeTensor& mask,
                       double /*dropout*/, bool is_causal, std::optional<double> scale) {
  const Tensor key = filled_part(key_cache, query, start, mask);
  const Tensor value = filled_part(value_cache, query, start, mask);
  const int64_t batch = query.size(0);
  const int64_t queries = query.size(1);
  const int64_t heads = key.size(2);
  const int64_t width = query.size(3);
  LITEVM_CHECK(key.shape() == value.shape() && key.size(0) == batch && key.size(3) == width &&
                   heads > 0 && query.size(2) % heads == 0,
               "query {}, key {} and value {} do not fit together", query.shape(),
               key_cache.shape(), value_cache.shape());
  LITEVM_CHECK(
      is_floating(query.dtype()) && key.dtype() == query.dtype() && value.dtype() == query.dtype(),
      "expected one floating dtype, got {}, {} and {}", query.dtype(), key.dtype(), value.dtype());
  LITEVM_CHECK(!mask || !is_causal, "attn_mask cannot be given with is_causal");
  const Dims scores{queries, key.size(1)};
  LITEVM_CHECK(!mask || (mask->shape() == IntSpan(scores) && is_floating(mask->dtype())),
               "expected a floating attn_mask of shape {}, got {} of shape {}", scores,
               mask->dtype(), mask->shape());
  Tensor result = context.empty(query.shape(), query.dtype());
  if (result.numel() == 0) return result;

  nn::Attention attention{.scale = scale.value_or(1 / std::sqrt(static_cast<double>(width))),
                          .bias = mask,
                          .is_causal = is_causal && start == 0 && queries > 1,
                          .softmax = nn::Softmax::Safe};
  if (is_causal && start > 0 && queries > 1) attention.bias = causal_bias(context, start, queries);

  // The query heads that share a key head are a further batch. With one position they are the rows
  // instead, so that the cache is read once for all of them.
  const int64_t sharers = query.size(2) / heads;
  const auto by_head = [&](const Tensor& each) {
    const Tensor split = reshape(context, each, {batch, queries, heads, sharers, width});
    return permute(split, queries == 1 ? Dims{0, 2, 1, 3, 4} : Dims{0, 2, 3, 1, 4});
  };
  const auto shared = [&](const Tensor& cache) {
    return expand(unsqueeze(transpose(cache, 1, 2), 2),
                  {batch, heads, queries == 1 ? 1 : sharers, cache.size(1), width});
  };
  attend(context, by_head(query), shared(key), shared(value), by_head(result), attention);
  return result;
}

Tensor update_and_attend(Context& context, const Tensor& query, const Tensor& key,
                         const Tensor& value, const Tensor& key_cache, const Tensor& value_cache,
                         int64_t start, int64_t /*length*/, const MaybeTensor& mask, double dropout,
                         bool is_causal, std::optional<double> scale) {
  update_cache(context, key, key_cache, start);
  update_cache(context, value, value_cache, start);
  return attend_to_cache(context, query, key_cache, value_cache, start, mask, dropout, is_causal,
                         scale);
}

// Each row of the int8 operands has a scale and a zero point. With `has_heads_first`, all are
// [batch, heads, positions, width].
Tensor attend_to_integers(Context& context, const Tensor& query, const Tensor& key,
                          const Tensor& value, int64_t start, const MaybeTensor& mask,
                          double dropout, bool is_causal, std::optional<double> scale,
                          const MaybeTensor& query_zero_points, const MaybeTensor& query_scales,
                          const MaybeTensor& key_zero_points, const MaybeTensor& key_scales,
                          const MaybeTensor& value_zero_points, const MaybeTensor& value_scales,
                          bool has_heads_first) {
  LITEVM_CHECK(query_scales && key_scales && value_scales && query_zero_points && key_zero_points &&
                   value_zero_points,
               "the query, key and value each need scales and zero points");
  const auto swapped = [&](const Tensor& each) {
    return has_heads_first ? transpose(each, 1, 2) : each;
  };
  const Tensor queries =
      swapped(dequantize(context, query, {*query_scales, query_zero_points}, DType::Float32));
  const auto reals = [&](const Tensor& cache, const Tensor& scales, const Tensor& zero_points) {
    const auto part = [&](const Tensor& each) {
      return swapped(filled_part(swapped(each), queries, start, mask));
    };
    return swapped(dequantize(context, contiguous(context, part(cache)),
                              {part(scales), part(zero_points)}, DType::Float32));
  };
  const Tensor result = attend_to_cache(context, queries, reals(key, *key_scales, *key_zero_points),
                                        reals(value, *value_scales, *value_zero_points), start,
                                        mask, dropout, is_causal, scale);
  return contiguous(context, swapped(result));
}

constexpr std::array kRows{
    op<update_cache>(
        "llama::update_cache(Tensor value, Tensor(a!) cache, SymInt start_pos) -> Tensor")
        .out("out"),
    op<update_cache_at>("llama::update_cache_with_indices(Tensor value, Tensor(a!) cache, SymInt "
                        "start_pos, Tensor indices) -> Tensor")
        .out("out"),
    op<attend_to_cache>(
        "llama::custom_sdpa(Tensor query, Tensor key, Tensor value, SymInt start_pos, Tensor? "
        "attn_mask=None, float drpout_p=0.0, bool is_causal=False, float? scale=None) -> Tensor")
        .out("out"),
    op<update_and_attend>(
        "llama::sdpa_with_kv_cache(Tensor query, Tensor key, Tensor value, Tensor(a!) key_cache, "
        "Tensor(b!) value_cache, SymInt start_pos, SymInt seq_len, Tensor? attn_mask=None, float "
        "drpout_p=0.0, bool is_causal=False, float? scale=None) -> Tensor")
        .out("out"),
    op<attend_to_integers>(
        "llama::custom_quantized_sdpa(Tensor query, Tensor key, Tensor value, SymInt start_pos, "
        "Tensor? attn_mask=None, float drpout_p=0.0, bool is_causal=False, float? scale=None, "
        "Tensor? q_zero_points=None, Tensor? q_scales=None, Tensor? k_zero_points=None, Tensor? "
        "k_scales=None, Tensor? v_zero_points=None, Tensor? v_scales=None, bool "
        "is_seq_at_dim_2=False) -> Tensor")
        .out("out"),
};

}  // namespace
}  // namespace litevm::executorch

namespace litevm {

extern constinit const OpTable cached_attention_operators = selected<executorch::kRows>();

}  // namespace litevm
