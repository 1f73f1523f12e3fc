// What a reduction computes, given as the running state of one result:
//
//   template <class T>
//   struct Count {
//     int64_t found = 0;
//     void add(T x, int64_t /*index*/) { found += x != T{}; }
//     void merge(const Count& later) { found += later.found; }
//     int64_t result(const Totals&) const { return found; }
//   };
//   constexpr Reducer kCount = make_reducer<Domain::All, Count>();
//
// As in element-wise kernels, T is float, double, int64_t or complex<double>. A state may also have
//
//   start_revisit(), revisit(x)      a second pass over the elements that it has just been given
//   position                         an index, which becomes a second result
//   parameter                        set to the operator's own number before the first element
//   static add_slab(slab, states)  a faster way to add a Slab; false if it declines
#pragma once

#include <memory>

#include "ops/elementwise/kernel.h"

namespace litevm::reduction {

using elementwise::Domain;

constexpr size_t kMaxStateSize = 48;
// Results computed together. Their states stay in the first-level cache.
constexpr int64_t kMaxSlabWidth = 256;

// `count` elements for each of `width` states. Either `step` or `spacing` is 1.
struct Slab {
  const void* data;
  int64_t width;
  int64_t spacing;  // Between the first elements of neighbouring states.
  int64_t count;
  int64_t step;  // Between the elements of one state.
  int64_t first_index;
  SimdTarget simd;
  double parameter;
};

struct Totals {
  int64_t count;     // Of the elements in one result.
  double parameter;  // The operator's own, such as the correction of a variance.
};

struct TypedReducer {
  DType input{};
  DType output{};
  bool has_position = false;
  // Makes the slab's states. Null outside the reducer's domain.
  void (*start)(const Slab& slab, void* states) = nullptr;
  void (*merge)(void* states, const void* later, int64_t width) = nullptr;
  void (*finish)(const void* states, int64_t width, const Totals& totals, void* values,
                 int64_t* positions) = nullptr;
};

struct Reducer {
  TypedReducer int64;
  TypedReducer float32;
  TypedReducer float64;
  TypedReducer complex128;
};

// The type in which sums and products of T are kept.
template <class T>
using Wide = std::conditional_t<std::is_same_v<T, float>, double, T>;

namespace detail {

template <class State>
concept HasPosition = requires(State state) {
  state.position;
};

template <class State, class T>
struct Loops {
  static_assert(sizeof(State) <= kMaxStateSize && std::is_trivially_copyable_v<State>);
  using Result = decltype(State().result({}));

  // Reads memory in order, whichever way the slab lies.
  template <class Visit>
  static void visit_each(const Slab slab, State* states, Visit visit) {
    const T* data = static_cast<const T*>(slab.data);
    if (slab.step == 1) {
      for (int64_t i = 0; i < slab.width; ++i) {
        State state = states[i];
        for (int64_t k = 0; k < slab.count; ++k)
          visit(state, data[i * slab.spacing + k], slab.first_index + k);
        states[i] = state;
      }
      return;
    }
    for (int64_t k = 0; k < slab.count; ++k) {
      for (int64_t i = 0; i < slab.width; ++i)
        visit(states[i], data[k * slab.step + i], slab.first_index + k);
    }
  }

  static void start(const Slab& slab, void* memory) {
    auto* states = static_cast<State*>(memory);
    State initial{};
    if constexpr (requires { initial.parameter; }) initial.parameter = slab.parameter;
    std::uninitialized_fill_n(states, slab.width, initial);
    bool is_added = false;
    if constexpr (requires { State::add_slab(slab, states); }) {
      is_added = State::add_slab(slab, states);
    }
    if (!is_added) {
      visit_each(slab, states, [](State& state, T x, int64_t index) { state.add(x, index); });
    }
    if constexpr (requires { &State::revisit; }) {
      for (int64_t i = 0; i < slab.width; ++i) states[i].start_revisit();
      visit_each(slab, states, [](State& state, T x, int64_t) { state.revisit(x); });
    }
  }

  static void merge(void* states, const void* later, int64_t width) {
    for (int64_t i = 0; i < width; ++i)
      static_cast<State*>(states)[i].merge(static_cast<const State*>(later)[i]);
  }

  static void finish(const void* states, int64_t width, const Totals& totals, void* values,
                     [[maybe_unused]] int64_t* positions) {
    for (int64_t i = 0; i < width; ++i) {
      const State& state = static_cast<const State*>(states)[i];
      static_cast<Result*>(values)[i] = state.result(totals);
      if constexpr (HasPosition<State>) positions[i] = state.position;
    }
  }
};

template <template <class> class State, class T>
constexpr TypedReducer typed_reducer() {
  using L = Loops<State<T>, T>;
  return {dtype_of<T>(), dtype_of<typename L::Result>(), HasPosition<State<T>>, L::start, L::merge,
          L::finish};
}

}  // namespace detail

template <Domain D, template <class> class State>
constexpr Reducer make_reducer() {
  Reducer reducer;
  if constexpr (elementwise::has_integers(D))
    reducer.int64 = detail::typed_reducer<State, int64_t>();
  if constexpr (elementwise::has_floats(D)) {
    reducer.float32 = detail::typed_reducer<State, float>();
    reducer.float64 = detail::typed_reducer<State, double>();
  }
  if constexpr (elementwise::has_complex(D))
    reducer.complex128 = detail::typed_reducer<State, std::complex<double>>();
  return reducer;
}

}  // namespace litevm::reduction
