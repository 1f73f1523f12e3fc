// The element-wise part of a recurrent step: from the gates' sums to the next states.
#pragma once

#include <litevm/system.h>

#include <cstdint>

namespace litevm::kernels {

enum class Cell : uint8_t { Tanh, Relu, Gru, Lstm };

constexpr int64_t count_gates(Cell cell) {
  if (cell == Cell::Lstm) return 4;
  return cell == Cell::Gru ? 3 : 1;
}

// Some adjacent units of one sequence. Each gate has a share from the input and one from the hidden
// state, in PyTorch's order of gates.
template <class T>
struct Gates {
  Cell cell;
  int64_t units;
  const T* from_input;
  int64_t input_stride;  // Between gates.
  const T* from_hidden;
  int64_t hidden_stride;
  const T* previous;  // The hidden state before, unless this is an LSTM. It may be `hidden`.
  T* memory;          // An LSTM's cell state, which is updated.
  T* hidden;
};

void apply_gates(SimdTarget target, const Gates<float>& gates);
void apply_gates(SimdTarget target, const Gates<double>& gates);

}  // namespace litevm::kernels
