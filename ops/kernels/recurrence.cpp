#include "ops/kernels/recurrence.h"

#include <array>
#include <atomic>
#include <limits>
#include <thread>

#include "ops/kernels/filter.h"
#include "ops/kernels/gemm.h"
#include "ops/kernels/row_product.h"
#include "ops/kernels/scratch.h"

namespace litevm::kernels {
namespace {

constexpr int64_t kMostShares = 8;
constexpr int64_t kRowsAtOnce = 8 * kTileRows;

// Lets threads share each step of one direction. Any thread may take a share that its owner has not
// come for, and waits only for shares that are under way. So it needs no other thread to be
// running.
class Lockstep {
 public:
  // Whether the caller is the one to do this share of this step.
  bool claim(int64_t share, int64_t step) {
    std::atomic<int64_t>& next = next_steps_[share].value;
    return next.load(std::memory_order_relaxed) == step &&
           next.compare_exchange_strong(step, step + 1);
  }
  void finish() { ++finished_.value; }
  // Releases the threads that wait. The time limit that stopped the caller will stop them too.
  void abandon() { finished_.value = std::numeric_limits<int64_t>::max() / 2; }
  void await(int64_t shares) const {
    constexpr int kPatience = 4000;
    for (int tries = 0; finished_.value.load(std::memory_order_acquire) < shares;) {
      tries < kPatience ? static_cast<void>(++tries) : std::this_thread::yield();
    }
  }

 private:
  struct alignas(kAlignment) Counter {
    std::atomic<int64_t> value{0};
  };
  std::array<Counter, kMostShares> next_steps_;
  Counter finished_;
};

// One direction, as a series of steps.
class Walk {
 public:
  Walk(SimdTarget target, const Recurrence& layer, int64_t index)
      : target_(target),
        layer_(layer),
        direction_(layer.directions[index]),
        gates_(count_gates(layer.cell)),
        padded_(panel_shape(target).padded(layer.units)),
        stride_(layer.units * std::ssize(layer.directions)),
        result_(layer.result + index * layer.units),
        is_backwards_(index == 1),
        now_{is_backwards_ ? layer.rows : 0, is_backwards_ ? layer.rows : 0} {}

  // Moves on to step `step`, which is the one after the last.
  void advance(int64_t step) {
    const IntSpan sizes = layer_.batch_sizes;
    before_ = now_;
    now_ = is_backwards_ ? Range{now_.begin - sizes[sizes.size() - 1 - step], now_.begin}
                         : Range{now_.end, now_.end + sizes[step]};
    is_reversed_ = step % 2 == 1;
  }

  // This step, for the units of some panels. `sums` has room for kRowsAtOnce rows of padded gates.
  void compute(const Context& context, Range panels, float* sums) const {
    const int64_t units = layer_.units;
    const int64_t* starts = direction_.packed->starts->as<int64_t>();
    const int64_t first = starts[panels.begin];
    const int64_t count = std::min(starts[panels.end], units) - first;
    for (int64_t row = 0; row < now_.size(); row += kRowsAtOnce) {
      if (row > 0) context.check_deadline();
      const int64_t rows = std::min(kRowsAtOnce, now_.size() - row);
      std::array<const float*, kRowsAtOnce> previous;
      for (int64_t i = 0; i < rows; ++i) {
        previous[i] = row + i < before_.size() ? result_ + (before_.begin + row + i) * stride_
                                               : direction_.hidden + (row + i) * units;
      }
      multiply(previous.data(), rows, panels, sums);
      for (int64_t i = 0; i < rows; ++i) {
        const int64_t at = now_.begin + row + i;
        float* memory =
            layer_.cell == Cell::Lstm ? direction_.memory + (row + i) * units + first : nullptr;
        apply_gates(
            target_,
            Gates<float>{layer_.cell, count, direction_.from_input + at * gates_ * units + first,
                         units, sums + i * gates_ * padded_ + first, padded_, previous[i] + first,
                         memory, result_ + at * stride_ + first});
      }
    }
  }

  // Takes every step without computing it, to copy each sequence's last result to its state.
  void keep_last_states() {
    const auto keep = [&](Range rows, int64_t from) {
      for (int64_t i = from; i < rows.size(); ++i)
        std::copy_n(result_ + (rows.begin + i) * stride_, layer_.units,
                    direction_.hidden + i * layer_.units);
    };
    for (int64_t step = 0; step < std::ssize(layer_.batch_sizes); ++step) {
      advance(step);
      keep(before_, now_.size());
    }
    keep(now_, 0);
  }

 private:
  void multiply(const float* const* previous, int64_t rows, Range panels, float* sums) const {
    const int64_t units = layer_.units;
    const float* weights = direction_.packed->weights->as<float>();
    const int64_t* starts = direction_.packed->starts->as<int64_t>();
    const float* biases = direction_.packed->bias->as<float>();
    for (int64_t p = 0; p < panels.size(); ++p) {
      const int64_t index = is_reversed_ ? panels.end - 1 - p : panels.begin + p;
      const int64_t first = starts[index];
      const int64_t width = starts[index + 1] - first;
      const float* matrices = weights + first * gates_ * units;
      if (rows == 1) {
        multiply_row(target_, {*previous, units, matrices, width, width, biases + first,
                               sums + first, gates_, width * units, padded_});
        continue;
      }
      for (int64_t gate = 0; gate < gates_; ++gate) {
        const int64_t column = gate * padded_ + first;
        multiply_panel(target_, {.runs = previous,
                                 .rows = rows,
                                 .run_count = 1,
                                 .run_length = units,
                                 .offset = 0,
                                 .weights = matrices + gate * width * units,
                                 .bias = biases + column,
                                 .columns = width,
                                 .output = {sums + column},
                                 .output_stride = gates_ * padded_});
      }
    }
  }

  SimdTarget target_;
  const Recurrence& layer_;
  const Direction& direction_;
  int64_t gates_;
  int64_t padded_;
  int64_t stride_;  // Of the result.
  float* result_;
  bool is_backwards_;
  Range now_;  // The rows of this step.
  Range before_;
  bool is_reversed_ = false;
};

}  // namespace

PackedRecurrence pack_recurrence(const Context& context, const Filter& filter, Lifetime lifetime) {
  const PanelShape panel = panel_shape(context.simd());
  const int64_t units = filter.shape.inputs;
  const int64_t gates = filter.shape.outputs / units;
  const int64_t padded = panel.padded(units);
  const Ref<Storage> weights = allocate_floats(context, {gates, padded, units}, lifetime);
  const Ref<Storage> bias = allocate_floats(context, {gates, padded}, lifetime);
  const int64_t panels = panel.count(units);
  const Ref<Storage> starts = context.allocate((panels + 1) * sizeof(int64_t), lifetime);
  starts->as<int64_t>()[panels] = padded;
  context.parallel_for(panels, [&](size_t task, size_t) {
    const Range part = panel.columns_of(static_cast<int64_t>(task), units);
    const int64_t width = panel.padded(part.size());
    starts->as<int64_t>()[task] = part.begin;
    for (int64_t gate = 0; gate < gates; ++gate) {
      const int64_t first = gate * units + part.begin;
      pack_panel(filter, {first, first + part.size()}, width,
                 weights->as<float>() + (part.begin * gates + gate * width) * units);
      float* to = bias->as<float>() + gate * padded + part.begin;
      for (int64_t i = 0; i < width; ++i)
        to[i] = i < part.size() ? filter.folded_bias(first + i) : 0;
    }
  });
  return {context.simd(), weights, bias, starts};
}

void run_recurrence(const Context& context, const Recurrence& recurrence) {
  // Fewer than this take less time than threads take to agree that a step is over.
  constexpr int64_t kProductsPerShare = 24 << 10;
  const SimdTarget target = context.simd();
  const PanelShape panel = panel_shape(target);
  const int64_t panels = panel.count(recurrence.units);
  const int64_t gates = count_gates(recurrence.cell);
  const int64_t steps = std::ssize(recurrence.batch_sizes);
  const int64_t directions = std::ssize(recurrence.directions);
  const int64_t products =
      checked_mul(recurrence.rows * gates * recurrence.units, recurrence.units);
  context.count_multiply_adds(checked_mul(products, directions));

  const auto threads = static_cast<int64_t>(context.thread_count());
  const int64_t shares = std::max<int64_t>(
      std::min({threads / directions, products / steps / kProductsPerShare, panels, kMostShares}),
      1);
  const int64_t rows = std::min(recurrence.batch_sizes.front(), kRowsAtOnce);
  const Scratch<float> sums(context, rows * gates * panel.padded(recurrence.units), threads);
  std::array<Lockstep, 2> locksteps;

  context.parallel_for(directions * shares, [&](size_t task, size_t worker) {
    const int64_t index = static_cast<int64_t>(task) / shares;
    Walk walk(target, recurrence, index);
    Lockstep& lockstep = locksteps[index];
    for (int64_t step = 0; step < steps; ++step) {
      walk.advance(step);
      for (int64_t turn = 0; turn < shares; ++turn) {
        context.check_deadline();
        const int64_t share = (static_cast<int64_t>(task) + turn) % shares;
        if (!lockstep.claim(share, step)) continue;
        try {
          walk.compute(context, even_part(panels, shares, share), sums.get(worker));
        } catch (...) {
          lockstep.abandon();
          throw;
        }
        lockstep.finish();
      }
      lockstep.await((step + 1) * shares);
    }
  });
  for (int64_t index = 0; index < directions; ++index)
    Walk(target, recurrence, index).keep_last_states();
}

}  // namespace litevm::kernels
