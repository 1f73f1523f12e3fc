#include "ops/nn/fused_attention.h"

#include "core/copy.h"
#include "ops/kernels/attention.h"
#include "ops/kernels/window.h"
#include "ops/linalg/batches.h"
#include "ops/tensor/views.h"

namespace litevm::nn {
namespace {

using linalg::batch_shape;
using linalg::column_count;
using linalg::matrix_offset;
using linalg::row_count;

bool has_dense_rows(const Tensor& matrices) {
  return matrices.strides().back() == 1 || column_count(matrices) == 1;
}

Tensor with_dense_rows(const Context& context, const Tensor& matrices) {
  return has_dense_rows(matrices) ? matrices : contiguous(context, matrices);
}

template <class T>
kernels::Rows<T> rows_of(const Tensor& matrices, int64_t index) {
  return {matrices.data<float>() + matrix_offset(matrices, index),
          row_count(matrices) > 1 ? matrices.stride(matrices.rank() - 2) : 0};
}

// The bias with a row for each key, which every head that shares it can read a vector at a time.
Tensor bias_by_key(const Context& context, const Tensor& bias, const Dims& score_shape) {
  const Tensor own = linalg::transposed(without_repeats(expand(bias, score_shape)));
  const int64_t queries = column_count(own);
  Dims shape = own.shape();
  if (queries > 1) shape.back() = kernels::round_up(queries, kernels::kBiasPadding);
  const Tensor padded = context.empty(shape, DType::Float32);
  copy_into(context, narrow(padded, -1, 0, queries), own);
  if (shape.back() > queries) fill(context, narrow(padded, -1, queries, shape.back() - queries), 0);
  return expand(padded, linalg::joined(IntSpan(score_shape).first(score_shape.size() - 2),
                                       {score_shape.back(), shape.back()}));
}

}  // namespace

bool attend_fused(const Context& context, const Tensor& query, const Tensor& key,
                  const Tensor& value, const Tensor& result, const Attention& attention) {
  if (attention.weights.defined() || attention.log_sums.defined() || attention.dropout > 0 ||
      key.numel() == 0 || !has_dense_rows(result))
    return false;
  for (const Tensor* each : {&query, &key, &value, &result}) {
    if (each->dtype() != DType::Float32) return false;
  }
  const Tensor queries = with_dense_rows(context, query);
  const Tensor keys = with_dense_rows(context, key);
  const Tensor values = with_dense_rows(context, value);
  const IntSpan batch = batch_shape(query);
  const Tensor bias = attention.bias
                          ? bias_by_key(context, *attention.bias,
                                        linalg::joined(batch, {row_count(query), row_count(key)}))
                          : Tensor();
  kernels::attend(context,
                  {.heads = count_elements(batch),
                   .queries = row_count(query),
                   .keys = row_count(key),
                   .key_width = column_count(key),
                   .value_width = column_count(value),
                   .scale = static_cast<float>(attention.scale),
                   .is_causal = attention.is_causal,
                   .is_bias_shared = bias.defined() && column_count(bias) == 1,
                   .zeroes_if_blind = attention.softmax == Softmax::Safe},
                  [&](int64_t i) {
                    using Input = kernels::Rows<const float>;
                    return kernels::Head{rows_of<const float>(queries, i),
                                         rows_of<const float>(keys, i),
                                         rows_of<const float>(values, i),
                                         bias.defined() ? rows_of<const float>(bias, i) : Input(),
                                         rows_of<float>(result, i)};
                  });
  return true;
}

}  // namespace litevm::nn
