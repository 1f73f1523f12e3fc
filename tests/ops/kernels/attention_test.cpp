#include "ops/kernels/attention.h"

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using kernels::AttentionShape;
using kernels::Head;

// Heads lie side by side in each row, as they do in a model.
struct Problem {
  Problem(Draw& draw, const AttentionShape& shape, bool has_bias)
      : shape(shape),
        bias_width(shape.is_bias_shared ? 1
                                        : kernels::round_up(shape.queries, kernels::kBiasPadding)),
        query(draw.floats(shape.queries * shape.heads * shape.key_width)),
        key(draw.floats(shape.keys * shape.heads * shape.key_width)),
        value(draw.floats(shape.keys * shape.heads * shape.value_width)) {
    if (has_bias) bias = draw.floats(shape.keys * bias_width);
  }

  Head head(int64_t index, std::vector<float>& result) const {
    const int64_t narrow = shape.key_width;
    const int64_t wide = shape.value_width;
    return {{query.data() + index * narrow, shape.heads * narrow},
            {key.data() + index * narrow, shape.heads * narrow},
            {value.data() + index * wide, shape.heads * wide},
            {bias.empty() ? nullptr : bias.data(), bias_width},
            {result.data() + index * wide, shape.heads * wide}};
  }

  void attend_plainly(const Head& head, int64_t row) const {
    std::vector<double> totals(shape.value_width);
    double sum = 0;
    for (int64_t k = 0; k < (shape.is_causal ? std::min(row + 1, shape.keys) : shape.keys); ++k) {
      double score = 0;
      for (int64_t i = 0; i < shape.key_width; ++i) score += head.query[row][i] * head.key[k][i];
      const double added = bias.empty() ? 0 : head.bias[k][shape.is_bias_shared ? 0 : row];
      const double weight = std::exp(score * shape.scale + added);
      sum += weight;
      for (int64_t i = 0; i < shape.value_width; ++i) totals[i] += weight * head.value[k][i];
    }
    for (int64_t i = 0; i < shape.value_width; ++i)
      head.result[row][i] =
          sum == 0 && shape.zeroes_if_blind ? 0 : static_cast<float>(totals[i] / sum);
  }

  void check() const {
    std::vector<float> expected(shape.queries * shape.heads * shape.value_width);
    for (int64_t i = 0; i < shape.heads * shape.queries; ++i)
      attend_plainly(head(i / shape.queries, expected), i % shape.queries);
    on_every_target([&](Context& context) {
      std::vector<float> result(expected.size(), 7);
      kernels::attend(context, shape, [&](int64_t index) { return head(index, result); });
      CHECK(relative_error(result, expected) < 3e-6);
    });
  }

  AttentionShape shape;
  int64_t bias_width;
  std::vector<float> query;
  std::vector<float> key;
  std::vector<float> value;
  std::vector<float> bias;
};

TEST_CASE("fused attention matches a plain loop, for few queries and for several blocks of keys") {
  for_seeds(40, [](Draw& draw) {
    const auto flip = [&] { return draw.between(0, 1) == 1; };
    const AttentionShape shape{draw.between(1, 3),
                               draw.between(1, flip() ? 4 : 150),
                               draw.between(1, flip() ? 20 : 270),
                               draw.between(1, 19),
                               draw.between(1, flip() ? 9 : 70),
                               0.6F,
                               flip(),
                               flip(),
                               flip()};
    Problem problem(draw, shape, flip());
    for (float& added : problem.bias) added = draw.between(0, 3) == 0 ? -kInfinity : added * 4;
    problem.check();
  });
}

TEST_CASE("fused attention outlasts a hidden block of keys, and keeps a NaN to its own query") {
  for (const int64_t queries : {1, 21}) {
    for (const int64_t hidden : {140, 150}) {
      for (const bool zeroes : {false, true}) {
        Draw draw(1);
        Problem problem(draw, {2, queries, 150, 5, 3, 1, false, true, zeroes}, true);
        std::fill_n(problem.bias.begin(), hidden, -kInfinity);
        problem.query.back() = kNaN;
        problem.check();
      }
    }
  }
}

}  // namespace
}  // namespace litevm::testing
