#include "ops/kernels/attention.h"

#include "core/block_copy.h"
#include "ops/kernels/dot_products.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/row_product.h"
#include "ops/kernels/scratch.h"
#include "ops/kernels/softmax.h"

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/quick_exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

// A panel is up to three vectors of queries. With this many rows, a tile's sums fill three quarters
// of the 32 or 16 vector registers.
constexpr int64_t kMostVectors = 3;
constexpr int kRows = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 4;
constexpr int64_t kKeysAtOnce = kLanes > 8 ? 64 : 128;
static_assert(kBiasPadding % kLanes == 0 && kKeysAtOnce % kRows == 0);

// The floats that attend_panel works in.
int64_t panel_scratch(const AttentionShape& shape) {
  const int64_t rows = checked_add(shape.key_width, round_up(shape.value_width, kRows));
  return checked_mul(checked_add(rows, kKeysAtOnce), kMostVectors * kLanes);
}

// A matrix of any strides, on the left of a product.
struct Left {
  const float* data;
  int64_t rows;
  int64_t row_stride;
  int64_t depth;
  int64_t step;
};

// result := result * kept + left @ panel, or just the product if `kept` is null. `result` has room
// for whole tiles, whose spare rows repeat the last.
template <int Vectors>
HWY_NOINLINE void multiply(const Left& left, const float* panel, const float* kept, float* result) {
  constexpr int64_t kWidth = Vectors * kLanes;
  const Floats d;
  const int64_t step = left.step;
  const float* const end = panel + left.depth * kWidth;
  for (int64_t row = 0; row < left.rows; row += kRows, result += kRows * kWidth) {
    const float* inputs[kRows];
    Vector sums[kRows][Vectors];
    LITEVM_UNROLLED for (int r = 0; r < kRows; ++r) {
      inputs[r] = left.data + std::min(row + r, left.rows - 1) * left.row_stride;
      LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(d);
    }
    const float* next = panel;
    int64_t at = 0;
    do {
      Vector lanes[Vectors];
      LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) lanes[v] = hn::Load(d, next + v * kLanes);
      LITEVM_UNROLLED for (int r = 0; r < kRows; ++r) {
        const Vector input = hn::Set(d, inputs[r][at]);
        LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(input, lanes[v], sums[r][v]);
        }
      }
      at += step;
      next += kWidth;
    } while (next != end);
    LITEVM_UNROLLED for (int r = 0; r < kRows; ++r) {
      LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
        float* to = result + r * kWidth + v * kLanes;
        if (kept != nullptr)
          sums[r][v] = hn::MulAdd(hn::Load(d, to), hn::LoadU(d, kept + v * kLanes), sums[r][v]);
        hn::Store(sums[r][v], d, to);
      }
    }
  }
}

// Applies the bias and the causal mask to the scores of `keys`, for the queries from `first`.
template <int Vectors>
HWY_INLINE void mask_scores(const AttentionShape& shape, const Head& head, int64_t first,
                            Range keys, float* scores) {
  const Floats d;
  const Rows<float> rows{scores, Vectors * kLanes};
  if (head.bias.data != nullptr) {
    const bool is_shared = shape.is_bias_shared;
    const Rows<const float> bias{head.bias[keys.begin], head.bias.stride};
    for (int64_t i = 0; i < keys.size(); ++i) {
      LITEVM_UNROLLED for (int64_t at = 0; at < Vectors * kLanes; at += kLanes) {
        const Vector added = is_shared ? hn::Set(d, *bias[i]) : hn::LoadU(d, bias[i] + first + at);
        hn::Store(hn::Add(hn::Load(d, rows[i] + at), added), d, rows[i] + at);
      }
    }
  }
  if (!shape.is_causal) return;
  for (int64_t key = std::max(keys.begin, first + 1); key < keys.end; ++key)
    std::fill_n(rows[key - keys.begin], key - first, kHidden);
}

// Turns `count` rows of scores into weights relative to the largest score so far. Updates that and
// the sum of the weights, and says in `kept` how much of their worth the earlier weights keep.
template <int Vectors>
HWY_INLINE void weigh_scores(float* scores, int64_t count, Vector (&tops)[Vectors],
                             Vector (&sums)[Vectors], float* kept) {
  constexpr int64_t kWidth = Vectors * kLanes;
  const Floats d;
  float* const end = scores + count * kWidth;
  Vector raised[Vectors];
  LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) raised[v] = tops[v];
  for (const float* row = scores; row != end; row += kWidth) {
    LITEVM_UNROLLED for (int v = 0; v < Vectors; ++v) {
      raised[v] = hn::Max(raised[v], hn::Load(d, row + v * kLanes));
    }
  }
  for (int v = 0; v < Vectors; ++v) {
    // While every key is hidden, the weights must be 0 and not NaN.
    const Vector top = hn::IfThenZeroElse(hn::Eq(raised[v], hn::Set(d, kHidden)), raised[v]);
    Vector sum = hn::Zero(d);
    for (float* row = scores; row != end; row += kWidth) {
      const Vector weight = exp_below(hn::Load(d, row + v * kLanes), top);
      hn::Store(weight, d, row + v * kLanes);
      sum = hn::Add(sum, weight);
    }
    const Vector share = exp_below(tops[v], top);
    hn::StoreU(share, d, kept + v * kLanes);
    sums[v] = hn::MulAdd(sums[v], share, sum);
    tops[v] = raised[v];
  }
}

template <int Vectors>
void attend_vectors(const Context& context, const AttentionShape& shape, const Head& head,
                    Range queries, float* scratch) {
  constexpr int64_t kWidth = Vectors * kLanes;
  const Floats d;
  float* const panel = scratch;
  float* const scores = panel + shape.key_width * kWidth;
  float* const totals = scores + kKeysAtOnce * kWidth;

  if (queries.size() < kWidth) std::fill(panel, scores, 0.0F);
  transpose_block(head.query[queries.begin], head.query.stride, queries.size(), shape.key_width,
                  panel, kWidth);
  const Vector scale = hn::Set(d, shape.scale);
  for (float* at = panel; at != scores; at += kLanes)
    hn::Store(hn::Mul(hn::Load(d, at), scale), d, at);

  Vector tops[Vectors];
  Vector sums[Vectors];
  for (int v = 0; v < Vectors; ++v) {
    tops[v] = hn::Set(d, kHidden);
    sums[v] = hn::Zero(d);
  }
  const int64_t seen = shape.is_causal ? std::min(queries.end, shape.keys) : shape.keys;
  for (int64_t first = 0; first < seen; first += kKeysAtOnce) {
    if (first > 0) context.check_deadline();
    const int64_t count = std::min(kKeysAtOnce, seen - first);
    float kept[kWidth];
    multiply<Vectors>({head.key[first], count, head.key.stride, shape.key_width, 1}, panel, nullptr,
                      scores);
    mask_scores<Vectors>(shape, head, queries.begin, {first, first + count}, scores);
    weigh_scores(scores, count, tops, sums, kept);
    multiply<Vectors>({head.value[first], shape.value_width, 1, count, head.value.stride}, scores,
                      first > 0 ? kept : nullptr, totals);
  }

  for (int v = 0; v < Vectors; ++v) {
    Vector inverse = hn::Div(hn::Set(d, 1.0F), sums[v]);
    if (shape.zeroes_if_blind) inverse = hn::IfThenZeroElse(hn::Eq(sums[v], hn::Zero(d)), inverse);
    for (int64_t at = v * kLanes; at < shape.value_width * kWidth; at += kWidth)
      hn::Store(hn::Mul(hn::Load(d, totals + at), inverse), d, totals + at);
  }
  transpose_block(totals, kWidth, shape.value_width, queries.size(), head.result[queries.begin],
                  head.result.stride);
}

// `queries` start at a whole vector.
void attend_panel(const Context& context, const AttentionShape& shape, const Head& head,
                  Range queries, float* scratch) {
  static constexpr decltype(&attend_vectors<1>) kKernels[kMostVectors] = {
      attend_vectors<1>, attend_vectors<2>, attend_vectors<3>};
  kKernels[divide_up(queries.size(), kLanes) - 1](context, shape, head, queries, scratch);
}

int64_t count_panels(int64_t queries) {
  return divide_up(queries, kMostVectors * kLanes);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {
namespace {

// One query, with vectors along the keys and values.
void attend_query(SimdTarget target, const AttentionShape& shape, const Head& head, int64_t query,
                  float* scores) {
  const int64_t seen = shape.is_causal ? std::min(query + 1, shape.keys) : shape.keys;
  multiply_vector(target, head.key.data, seen, head.key.stride, head.query[query], shape.key_width,
                  scores);
  for (int64_t key = 0; key < seen; ++key) scores[key] *= shape.scale;
  if (head.bias.data != nullptr) {
    const int64_t column = shape.is_bias_shared ? 0 : query;
    for (int64_t key = 0; key < seen; ++key) scores[key] += head.bias[key][column];
  }
  const auto is_hidden = [](float score) {
    return score == -std::numeric_limits<float>::infinity();
  };
  if (shape.zeroes_if_blind && std::all_of(scores, scores + seen, is_hidden)) {
    std::fill_n(scores, seen, 0.0F);
  } else {
    softmax_row(target, scores, seen);
  }
  multiply_row(target, {scores, seen, head.value.data, head.value.stride, shape.value_width,
                        nullptr, head.result[query]});
}

// Rows that lie far apart, as a head's do among the others', compete for a few sets of the cache.
Rows<const float> gathered(Rows<const float> rows, int64_t count, int64_t width, float* to) {
  if (rows.stride <= width) return rows;
  for (int64_t row = 0; row < count; ++row) std::copy_n(rows[row], width, to + row * width);
  return {to, width};
}

}  // namespace

void attend(const Context& context, const AttentionShape& shape,
            FunctionRef<Head(int64_t index)> head_at) {
  constexpr int64_t kProductsPerTask = 1 << 16;
  const SimdTarget target = context.simd();
  const int64_t widths = checked_add(shape.key_width, shape.value_width);
  const int64_t products =
      checked_mul(checked_mul(shape.heads * shape.queries, shape.keys), widths);
  context.count_multiply_adds(products);

  // A piece of a head is a panel, or one query if most of a vector would be idle.
  const int64_t lanes = panel_shape(target).lanes;
  const bool is_by_query = shape.queries <= std::max<int64_t>(lanes / 4, 1);
  const int64_t vectors = divide_up(shape.queries, lanes);
  const int64_t pieces =
      is_by_query ? shape.queries : LITEVM_DISPATCH(target, count_panels)(shape.queries);
  const bool gathers = !is_by_query && pieces > 2;

  const auto threads = static_cast<int64_t>(context.thread_count());
  const int64_t tasks =
      std::clamp<int64_t>(products / kProductsPerTask, 1,
                          threads == 1 ? 1 : std::min(6 * threads, shape.heads * pieces));
  const Scratch<float> work(
      context, is_by_query ? shape.keys : LITEVM_DISPATCH(target, panel_scratch)(shape), threads);
  const Scratch<float> copies(context, gathers ? shape.keys * widths : 1, threads);
  const auto kernel = LITEVM_DISPATCH(target, attend_panel);

  context.parallel_for(tasks, [&](size_t task, size_t worker) {
    const Range part = even_part(shape.heads * pieces, tasks, static_cast<int64_t>(task));
    Head head;
    for (int64_t i = part.begin; i < part.end; ++i) {
      context.check_deadline();
      const int64_t piece = i % pieces;
      if (piece == 0 || i == part.begin) {
        head = head_at(i / pieces);
        if (gathers) {
          float* to = copies.get(worker);
          head.key = gathered(head.key, shape.keys, shape.key_width, to);
          head.value = gathered(head.value, shape.keys, shape.value_width,
                                to + shape.keys * shape.key_width);
        }
      }
      if (is_by_query) {
        attend_query(target, shape, head, piece, work.get(worker));
        continue;
      }
      const Range own = even_part(vectors, pieces, piece);
      kernel(context, shape, head, {own.begin * lanes, std::min(own.end * lanes, shape.queries)},
             work.get(worker));
    }
  });
}

}  // namespace litevm::kernels
#endif
