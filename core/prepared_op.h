// The hooks through which the optimiser specialises operators without naming any of them.
//
// An operator with a `prepare` hook can do its one-off work, such as packing weights, ahead of
// time, and can absorb the operators that follow it. Those describe themselves with an `epilogue`
// hook. The original instructions stay in the code behind the prepared one, so a PreparedOp handles
// only the common case: for any other input it declines, and they run or fail just as they would
// have.
#pragma once

#include <litevm/value.h>

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/context.h"

namespace litevm {

// An operator's arguments at load: null where the value is not known until the call.
using KnownArguments = std::span<const Value* const>;

// x * scale[c] + shift[c], with c along dimension 1.
struct ChannelAffine {
  std::vector<double> scale;
  std::vector<double> shift;
};

// min(max(x, low), high), which passes NaN through.
struct Clamp {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// Work on a float32 result before it is stored. The parts that are present apply in this order.
struct Epilogue {
  std::optional<ChannelAffine> affine;
  bool adds_residual = false;
  std::optional<Clamp> clamp;
};

enum class Layout : bool {
  Exact,  // The result has PyTorch's strides.
  Free,   // The result may be relaid; see core/layout.h.
};

// Shared by every Module of a Program, so whatever it does lazily must be thread-safe.
class PreparedOp {
 public:
  virtual ~PreparedOp() = default;

  // The rank of every result that run() gives, if that is fixed.
  virtual std::optional<size_t> result_rank() const = 0;

  // `input` is the operator's first argument; `residual` is set if the epilogue adds one. Either
  // may be relaid. Returns an undefined tensor to decline.
  virtual Tensor run(Context& context, const Tensor& input, const Tensor* residual) const = 0;
};

// Every argument but the first is known. Returns null if it cannot handle them or this epilogue.
// It is called once for each longer epilogue, so it must leave costly work to the first run().
using PrepareHook = std::unique_ptr<PreparedOp> (*)(Context& context, KnownArguments arguments,
                                                    const Epilogue& epilogue, Layout layout);

// What the operator does to a float32 tensor, or nothing if an Epilogue cannot say it. That tensor
// is the one unknown argument. If two are unknown, the operator must add them.
using EpilogueHook = std::optional<Epilogue> (*)(Context& context, KnownArguments arguments);

}  // namespace litevm
