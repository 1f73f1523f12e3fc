#include "ops/kernels/gates.h"

#include <cmath>

#include "ops/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/kernels/gates.cpp"
#include <hwy/foreach_target.h>

#include "ops/kernels/quick_exp-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litevm::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector sigmoid(Vector x) {
  const Floats d;
  const Vector one = hn::Set(d, 1.0F);
  const Exponential<> power(clamp_lanes(hn::Neg(x), hn::Set(d, -20.0F), hn::Set(d, 128 * kLn2)));
  return hn::Div(one, hn::MulAdd(power.significand(), power.scale, one));
}

// (e^2x - 1) / (e^2x + 1), without cancellation near zero.
HWY_INLINE Vector tanh(Vector x) {
  const Floats d;
  const Exponential<> power(clamp_lanes(hn::Add(x, x), hn::Set(d, -20.0F), hn::Set(d, 20.0F)));
  const Vector excess = hn::MulAdd(hn::Mul(power.slope, power.fraction), power.scale,
                                   hn::Sub(power.scale, hn::Set(d, 1.0F)));
  return hn::Div(excess, hn::Add(excess, hn::Set(d, 2.0F)));
}

// The units are a whole number of vectors, at most kUnitsAtOnce. Each function has a loop of its
// own, since short loops let the processor overlap their long chains of dependent operations.
constexpr int64_t kUnitsAtOnce = 16 * kLanes;

HWY_NOINLINE void apply_to_vectors(const Gates<float>& gates) {
  const Floats d;
  const int64_t units = gates.units;
  const auto input = [&](int64_t gate) { return gates.from_input + gate * gates.input_stride; };
  const auto hidden = [&](int64_t gate) { return gates.from_hidden + gate * gates.hidden_stride; };
  if (gates.cell == Cell::Relu) {
    for (int64_t i = 0; i < units; i += kLanes) {
      const Vector sum = hn::Add(hn::LoadU(d, input(0) + i), hn::LoadU(d, hidden(0) + i));
      hn::StoreU(hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(d)), sum), d, gates.hidden + i);
    }
    return;
  }

  HWY_ALIGN float opened[4][kUnitsAtOnce];
  const int64_t candidate = gates.cell == Cell::Tanh ? 0 : 2;
  for (int64_t gate = 0; gate < count_gates(gates.cell); ++gate) {
    if (gate == candidate) continue;
    const float* x = input(gate);
    const float* h = hidden(gate);
    for (int64_t i = 0; i < units; i += kLanes)
      hn::Store(sigmoid(hn::Add(hn::LoadU(d, x + i), hn::LoadU(d, h + i))), d, opened[gate] + i);
  }
  const float* x = input(candidate);
  const float* h = hidden(candidate);
  float* fresh = gates.cell == Cell::Tanh ? gates.hidden : opened[2];
  const bool is_reset = gates.cell == Cell::Gru;
  for (int64_t i = 0; i < units; i += kLanes) {
    const Vector share = is_reset ? hn::Load(d, opened[0] + i) : hn::Set(d, 1.0F);
    hn::StoreU(tanh(hn::MulAdd(share, hn::LoadU(d, h + i), hn::LoadU(d, x + i))), d, fresh + i);
  }

  if (gates.cell == Cell::Gru) {
    for (int64_t i = 0; i < units; i += kLanes) {
      const Vector next = hn::Load(d, fresh + i);
      const Vector change = hn::Sub(hn::LoadU(d, gates.previous + i), next);
      hn::StoreU(hn::MulAdd(change, hn::Load(d, opened[1] + i), next), d, gates.hidden + i);
    }
  } else if (gates.cell == Cell::Lstm) {
    for (int64_t i = 0; i < units; i += kLanes) {
      const Vector memory = hn::MulAdd(hn::Load(d, opened[1] + i), hn::LoadU(d, gates.memory + i),
                                       hn::Mul(hn::Load(d, opened[0] + i), hn::Load(d, fresh + i)));
      hn::StoreU(memory, d, gates.memory + i);
      hn::StoreU(hn::Mul(hn::Load(d, opened[3] + i), tanh(memory)), d, gates.hidden + i);
    }
  }
}

// The units from `first`, which are fewer than a vector, through padded copies.
void apply_to_rest(const Gates<float>& gates, int64_t first) {
  const int64_t count = gates.units - first;
  float shares[2][4 * kLanes] = {};
  float state[kLanes] = {};
  float hidden[kLanes];
  for (int64_t gate = 0; gate < count_gates(gates.cell); ++gate) {
    std::copy_n(gates.from_input + gate * gates.input_stride + first, count,
                shares[0] + gate * kLanes);
    std::copy_n(gates.from_hidden + gate * gates.hidden_stride + first, count,
                shares[1] + gate * kLanes);
  }
  const bool is_lstm = gates.cell == Cell::Lstm;
  std::copy_n((is_lstm ? gates.memory : gates.previous) + first, count, state);
  apply_to_vectors(
      {gates.cell, kLanes, shares[0], kLanes, shares[1], kLanes, state, state, hidden});
  if (is_lstm) std::copy_n(state, count, gates.memory + first);
  std::copy_n(hidden, count, gates.hidden + first);
}

void apply_to_floats(const Gates<float>& gates) {
  const int64_t whole = gates.units - gates.units % kLanes;
  const bool is_lstm = gates.cell == Cell::Lstm;
  for (int64_t at = 0; at < whole; at += kUnitsAtOnce) {
    apply_to_vectors({gates.cell, std::min(kUnitsAtOnce, whole - at), gates.from_input + at,
                      gates.input_stride, gates.from_hidden + at, gates.hidden_stride,
                      is_lstm ? nullptr : gates.previous + at,
                      is_lstm ? gates.memory + at : nullptr, gates.hidden + at});
  }
  if (whole < gates.units) apply_to_rest(gates, whole);
}

}  // namespace
}  // namespace litevm::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litevm::kernels {

void apply_gates(SimdTarget target, const Gates<float>& gates) {
  LITEVM_DISPATCH(target, apply_to_floats)(gates);
}

void apply_gates(SimdTarget, const Gates<double>& gates) {
  for (int64_t i = 0; i < gates.units; ++i) {
    const auto x = [&](int64_t gate) { return gates.from_input[gate * gates.input_stride + i]; };
    const auto h = [&](int64_t gate) { return gates.from_hidden[gate * gates.hidden_stride + i]; };
    const auto open = [&](int64_t gate) { return 1 / (1 + std::exp(-(x(gate) + h(gate)))); };
    if (gates.cell == Cell::Lstm) {
      gates.memory[i] = open(1) * gates.memory[i] + open(0) * std::tanh(x(2) + h(2));
      gates.hidden[i] = open(3) * std::tanh(gates.memory[i]);
    } else if (gates.cell == Cell::Gru) {
      const double fresh = std::tanh(x(2) + open(0) * h(2));
      gates.hidden[i] = (gates.previous[i] - fresh) * open(1) + fresh;
    } else {
      const double sum = x(0) + h(0);
      gates.hidden[i] = gates.cell == Cell::Tanh ? std::tanh(sum) : std::max(sum, 0.0);
    }
  }
}

}  // namespace litevm::kernels
#endif
