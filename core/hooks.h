// The hooks through which the optimiser specialises operators without naming any of them.
//
// What they give is defined in core/prepared_op.h and core/epilogue.h, which only the operators
// that have a hook need.
#pragma once

#include <litevm/value.h>

#include <memory>
#include <optional>
#include <span>

namespace litevm {

class Context;
class PreparedOp;
class Shortcut;
struct Epilogue;

// An operator's arguments at load: null where the value is not known until the call.
using KnownArguments = std::span<const Value* const>;

enum class Layout : bool {
  Exact,  // The result has PyTorch's strides.
  Free,   // The result may be relaid; see core/layout.h.
};

// Every argument but the first is known. Returns null if it cannot handle them or this epilogue.
// It is called once for each longer epilogue, so it must leave costly work to the first run().
using PrepareHook = std::unique_ptr<PreparedOp> (*)(Context& context, KnownArguments arguments,
                                                    const Epilogue& epilogue, Layout layout);

// What the operator does to a float32 tensor, or nothing if an Epilogue cannot say it. That tensor
// is the one unknown argument. If two are unknown, the operator must add them.
using EpilogueHook = std::optional<Epilogue> (*)(Context& context, KnownArguments arguments);

// Any arguments may be unknown. Returns null if the known ones allow nothing quicker.
using ShortcutHook = std::unique_ptr<Shortcut> (*)(Context& context, KnownArguments arguments);

}  // namespace litevm
