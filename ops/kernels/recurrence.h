// The steps of a float32 recurrent layer, once the input's share of every gate is known.
//
// A step reads all the hidden weights and does little with each, so its speed is that of the cache
// that holds them. Steps therefore walk the weights forwards and backwards by turns, starting with
// those that the step before left in cache. Threads keep to their own units for the same reason.
#pragma once

#include <span>

#include "core/context.h"
#include "ops/kernels/convolution.h"
#include "ops/kernels/gates.h"

namespace litevm::kernels {

// The hidden weights and bias: for each panel of units, a panel for each gate.
struct PackedRecurrence {
  SimdTarget target;  // The only one that can use it.
  Ref<Storage> weights;
  Ref<Storage> bias;
  Ref<Storage> starts;  // The first unit of each panel, and then the padded number of units.
};

// `filter` has the units as its inputs, and each gate's units in turn as its outputs.
PackedRecurrence pack_recurrence(const Context& context, const Filter& filter, Lifetime lifetime);

// Each matrix is dense, and the states have a row for each sequence and are updated.
struct Direction {
  const PackedRecurrence* packed;
  const float* from_input;  // [rows][gates][units]
  float* hidden;
  float* memory;  // An LSTM's.
};

// Step t has the next batch_sizes[t] of `rows`, one for each of the first sequences. A second
// direction takes the steps backwards. `result` is [rows][directions][units]. No size may be zero.
struct Recurrence {
  Cell cell;
  int64_t units;
  int64_t rows;
  IntSpan batch_sizes;
  std::span<const Direction> directions;
  float* result;
};

void run_recurrence(const Context& context, const Recurrence& recurrence);

}  // namespace litevm::kernels
