// Operators that have done their one-off work, such as packing weights, ahead of time.
//
// The original operator stays behind each of them, so they handle only the common case: for any
// other input they decline, and it runs or fails just as it would have. They are shared by every
// Module of a Program, so whatever they do lazily must be thread-safe.
#pragma once

#include <litevm/operator.h>

#include "core/context.h"
#include "core/epilogue.h"
#include "core/hooks.h"

namespace litevm {

// A layer from one tensor to another, which may have absorbed the operators that follow it.
class PreparedOp {
 public:
  virtual ~PreparedOp() = default;

  // The rank of every result that run() gives, if that is fixed.
  virtual std::optional<size_t> result_rank() const = 0;

  // `input` is the operator's first argument; `residual` is set if the epilogue adds one. Either
  // may be relaid. Returns an undefined tensor to decline.
  virtual Tensor run(Context& context, const Tensor& input, const Tensor* residual) const = 0;

  // One that does this and then `next`, if together they are quicker. The residual is `next`'s.
  virtual std::unique_ptr<PreparedOp> followed_by(const PreparedOp& /*next*/) const {
    return nullptr;
  }
};

// A quicker way through one call of an operator, for the arguments that were known at load.
class Shortcut {
 public:
  virtual ~Shortcut() = default;

  // Takes what the operator's boxed function would. Declines by returning false, with no effect.
  virtual bool run(Context& context, Arguments arguments, Value* results) const = 0;
};

}  // namespace litevm
