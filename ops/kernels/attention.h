// Fused float32 attention: softmax(scale * query @ key.T + bias) @ value, for a batch of heads.
//
// Each lane of a vector follows one query. So scores are held transposed, softmax needs no sums
// across lanes, and keys and values are read a float at a time and never packed. Keys come in
// blocks whose scores fit the first-level cache, and earlier results are rescaled as the largest
// score grows.
#pragma once

#include "core/context.h"

namespace litevm::kernels {

// A matrix whose rows are contiguous.
template <class T>
struct Rows {
  T* data = nullptr;
  int64_t stride = 0;

  T* operator[](int64_t row) const { return data + row * stride; }
};

// Where a bias differs between queries, it is read up to a multiple of this many.
constexpr int64_t kBiasPadding = 16;

struct Head {
  Rows<const float> query;
  Rows<const float> key;
  Rows<const float> value;
  Rows<const float> bias;  // A row for each key. Null: none.
  Rows<float> result;
};

// No size may be zero.
struct AttentionShape {
  int64_t heads;
  int64_t queries;
  int64_t keys;
  int64_t key_width;
  int64_t value_width;
  float scale;
  bool is_causal;        // Whether query i sees no key after i.
  bool is_bias_shared;   // Whether a row of the bias is one float, for every query.
  bool zeroes_if_blind;  // Whether a query that sees no key gives zeros, not NaN.
};

void attend(const Context& context, const AttentionShape& shape,
            FunctionRef<Head(int64_t index)> head_at);

}  // namespace litevm::kernels
