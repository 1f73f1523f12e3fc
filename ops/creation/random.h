// Filling tensors with random numbers, in the order in which PyTorch's CPU operators draw them.
#pragma once

#include "ops/creation/factory.h"

namespace litevm::sampling {

// Stores draw() in each element, in memory order.
void fill_with(const Context& context, const Tensor& tensor, FunctionRef<double()> draw);

// A new contiguous tensor of the same dtype, with draw(x) for each element x, in row-major order.
Tensor draw_for_each(const Context& context, const Tensor& parameters,
                     FunctionRef<double(double)> draw);

// Each returns `tensor`.
Tensor fill_bernoulli(const Context& context, const Tensor& tensor, double p);
Tensor fill_exponential(const Context& context, const Tensor& tensor, double rate);
Tensor fill_normal(const Context& context, const Tensor& tensor, double mean, double deviation);

template <size_t N>
constexpr std::array<OpRow, N> impure(std::array<OpRow, N> rows) {
  for (OpRow& row : rows) row = row.with(Trait::Impure);
  return rows;
}

}  // namespace litevm::sampling
