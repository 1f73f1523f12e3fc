#include "ops/kernels/recurrence.h"

#include <numeric>

#include "tests/ops/kernels/kernel_support.h"

namespace litevm::testing {
namespace {

using kernels::Cell;
using Floats = std::vector<float>;

struct Side {
  Floats weights;
  Floats bias;
  Floats from_input;
  Floats hidden;
  Floats memory;
};

// PyTorch's equations, for one sequence.
void step_plainly(Cell cell, int64_t units, const Side& side, const float* x, float* hidden,
                  float* memory) {
  std::vector<double> h(side.bias.begin(), side.bias.end());
  for (size_t i = 0; i < h.size(); ++i)
    h[i] = std::inner_product(hidden, hidden + units, &side.weights[i * units], h[i]);
  for (int64_t i = 0; i < units; ++i) {
    const auto sum = [&](int64_t gate) { return x[gate * units + i] + h[gate * units + i]; };
    const auto open = [&](int64_t gate) { return 1 / (1 + std::exp(-sum(gate))); };
    double next = cell == Cell::Tanh ? std::tanh(sum(0)) : std::max(sum(0), 0.0);
    if (cell == Cell::Lstm) {
      memory[i] = static_cast<float>(open(1) * memory[i] + open(0) * std::tanh(sum(2)));
      next = open(3) * std::tanh(memory[i]);
    } else if (cell == Cell::Gru) {
      next = (1 - open(1)) * std::tanh(x[2 * units + i] + open(0) * h[2 * units + i]) +
             open(1) * hidden[i];
    }
    hidden[i] = static_cast<float>(next);
  }
}

void check_recurrence(Draw& draw, Cell cell, int64_t units, const std::vector<int64_t>& sizes,
                      int64_t directions) {
  const int64_t gates = kernels::count_gates(cell) * units;
  const int64_t rows = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  std::vector<Side> given;
  for (int64_t i = 0; i < directions; ++i) {
    given.push_back({draw.floats(gates * units), draw.floats(gates), draw.floats(rows * gates),
                     draw.floats(sizes[0] * units), draw.floats(sizes[0] * units)});
    for (float& weight : given[i].weights) weight /= std::sqrt(static_cast<float>(units));
  }

  std::vector<Side> wanted = given;
  Floats expected(rows * directions * units);
  for (int64_t i = 0; i < directions; ++i) {
    for (size_t turn = 0; turn < sizes.size(); ++turn) {
      const auto step =
          sizes.begin() + static_cast<int64_t>(i == 0 ? turn : sizes.size() - 1 - turn);
      const int64_t first = std::accumulate(sizes.begin(), step, int64_t{0});
      for (int64_t row = 0; row < *step; ++row) {
        float* hidden = &wanted[i].hidden[row * units];
        step_plainly(cell, units, given[i], &given[i].from_input[(first + row) * gates], hidden,
                     &wanted[i].memory[row * units]);
        std::copy_n(hidden, units, &expected[((first + row) * directions + i) * units]);
      }
    }
  }

  on_every_target([&](Context& context) {
    std::vector<Side> sides = given;
    std::array<kernels::PackedRecurrence, 2> packed{};
    std::vector<kernels::Direction> parts;
    for (int64_t i = 0; i < directions; ++i) {
      Side& side = sides[i];
      packed[i] = kernels::pack_recurrence(context,
                                           {.shape = {.outputs = gates, .inputs = units},
                                            .weights = side.weights.data(),
                                            .strides = {units, 1},
                                            .bias = side.bias.data()},
                                           Lifetime::Call);
      parts.push_back({&packed[i], side.from_input.data(), side.hidden.data(), side.memory.data()});
    }
    Floats result(expected.size());
    kernels::run_recurrence(context, {cell, units, rows, sizes, parts, result.data()});
    CHECK(relative_error(result, expected) < 1e-5);
    for (int64_t i = 0; i < directions; ++i) {
      CHECK(relative_error(sides[i].hidden, wanted[i].hidden) < 1e-5);
      CHECK(relative_error(sides[i].memory, wanted[i].memory) < 1e-5);
    }
  });
}

TEST_CASE("each recurrent cell matches a plain loop over sequences of different lengths") {
  for_seeds(32, [](Draw& draw) {
    std::vector<int64_t> sizes(draw.between(1, 5));
    for (int64_t& size : sizes) size = draw.between(1, draw.between(0, 5) == 0 ? 60 : 3);
    std::sort(sizes.rbegin(), sizes.rend());
    const auto cell = static_cast<Cell>(draw.between(0, 3));
    const int64_t units = draw.between(1, 75);
    check_recurrence(draw, cell, units, sizes, draw.between(1, 2));
  });
}

TEST_CASE("threads share the steps of a wide recurrent layer") {
  Draw draw(0);
  check_recurrence(draw, Cell::Lstm, 141, std::vector<int64_t>(30, 1), 1);
  check_recurrence(draw, Cell::Gru, 261, {3, 2, 2, 1, 1}, 1);
}

TEST_CASE("gates saturate, pass NaN through, and keep their precision near zero") {
  const Floats sums{-kInfinity, -200,   -88,   -30, -3,  -0.2F,     -1e-6F,
                    0,          1e-20F, 0.17F, 9,   200, kInfinity, kNaN};
  const int64_t units = std::ssize(sums);
  const Floats zeros(units);
  on_every_target([&](Context& context) {
    Floats memory(units);
    Floats hidden(units);
    // With no stride, every gate has the same sum.
    kernels::apply_gates(context.simd(),
                         kernels::Gates<float>{Cell::Lstm, units, sums.data(), 0, zeros.data(), 0,
                                               nullptr, memory.data(), hidden.data()});
    for (int64_t i = 0; i + 1 < units; ++i) {
      const double open = 1 / (1 + std::exp(-double{sums[i]}));
      const double kept = open * std::tanh(double{sums[i]});
      CHECK(std::fabs(memory[i] - kept) <= 2e-6 * std::fabs(kept) + 1e-38);
      CHECK(std::fabs(hidden[i] - open * std::tanh(kept)) <= 4e-6 * open * std::fabs(kept) + 1e-38);
    }
    CHECK(std::isnan(hidden.back()));
  });
}

TEST_CASE("the time limit stops every thread of a recurrent layer") {
  constexpr int64_t kUnits = 256;
  constexpr int64_t kBatch = 500;
  const Floats zeros(kUnits * kBatch * 8);
  Floats hidden(kUnits * kBatch);
  Floats result(zeros.size());
  const std::vector<int64_t> sizes(8, kBatch);
  const kernels::PackedRecurrence packed =
      kernels::pack_recurrence(Context(),
                               {.shape = {.outputs = kUnits, .inputs = kUnits},
                                .weights = zeros.data(),
                                .strides = {kUnits, 1}},
                               Lifetime::Call);
  const kernels::Direction direction{&packed, zeros.data(), hidden.data(), nullptr};
  ThreadPool pair(2);
  const Context context(
      {.threads = &pair,
       .deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500)});
  CHECK(error_text([&] {
          kernels::run_recurrence(
              context, {Cell::Tanh, kUnits, 8 * kBatch, sizes, {&direction, 1}, result.data()});
        }).find("time limit") != std::string::npos);
}

}  // namespace
}  // namespace litevm::testing
