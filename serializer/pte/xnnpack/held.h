// How lowered code holds a value of an XNNPACK graph: with a permutation that is yet to be done.
//
// The graph's images are NHWC, with a transposition at each border. Our operators take NCHW, and
// choose for themselves how it lies in memory. So a transposition only changes `order`, and a
// permute is emitted when an operator needs an order other than the one held.
#pragma once

#include <array>
#include <span>

#include "serializer/pte/emitter.h"

namespace litevm::pte::xnnpack {

// The order in which our operators take what the graph has as NHWC.
constexpr std::array<int64_t, 4> kImageOrder{0, 3, 1, 2};

// 0, 1, 2 and so on: the order that the graph itself has.
Dims natural_order(size_t rank);
// numbers[order[0]], numbers[order[1]] and so on, and the order that undoes it.
Dims permuted(IntSpan numbers, IntSpan order);
Dims inverse(IntSpan order);

struct Held {
  size_t rank() const { return dims.size(); }
  // Which of the operand's dimensions is the graph's `dim`.
  int64_t axis_of(int64_t dim) const;

  Operand operand{};  // Unless it is a constant.
  Tensor constant;    // It stays a tensor so that views of it cost no code.
  Dims order;         // For each dimension of the operand or constant, which of the graph's it is.
  Dims dims;          // The largest, in the graph's order.
  DType dtype = DType::Float32;
  bool is_static = false;
};

Held held_constant(const Tensor& tensor);

// `like`, but held in `operand`, which is described to the emitter.
Held held_in(Emitter& code, Operand operand, Held like);

// `order` may be longer than the value's rank, which is then broadcast as the graph would.
Held reordered(Emitter& code, const Held& value, IntSpan order);
Held converted(Emitter& code, const Held& value, DType dtype);

// As it is held, and in a given order.
Operand operand_of(Emitter& code, const Held& value);
Operand operand_of(Emitter& code, const Held& value, IntSpan order);
// With one dimension.
Operand vector_of(Emitter& code, const Held& value);

// The order in which to do work that any order would suit. It has the highest of their ranks.
Dims working_order(std::span<const Held> values);

}  // namespace litevm::pte::xnnpack
