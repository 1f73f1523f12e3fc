// Operators that go faster when they are handed what was prepared from their constant arguments.
#pragma once

#include "core/op_table.h"
#include "core/prepared_op.h"

namespace litevm::nn {

// `Function` is an operator with one more parameter in front, a `const Prepared&`. It must give the
// same results and errors with a default-constructed one.
template <auto Function>
struct Preparable;

template <class Prepared, class Result, class... Parameters,
          Result (*Function)(const Prepared&, Context&, Parameters...)>
struct Preparable<Function> {
  // For the operator's row.
  static Result plain(Context& context, Parameters... arguments) {
    return Function(Prepared(), context, arguments...);
  }

  // For its hook.
  class With final : public Shortcut {
   public:
    explicit With(Prepared prepared) : prepared_(std::move(prepared)) {}

    bool run(Context& context, Arguments arguments, Value* results) const override {
      const auto call = [this](Context& own, Parameters... unboxed) {
        return Function(prepared_, own, unboxed...);
      };
      detail::Unboxer<true, Result, Parameters...>::call(call, context, arguments, results);
      return true;
    }

   private:
    Prepared prepared_;
  };
};

inline bool are_known(KnownArguments arguments, std::initializer_list<size_t> indices) {
  return std::all_of(indices.begin(), indices.end(),
                     [&](size_t index) { return arguments[index] != nullptr; });
}

}  // namespace litevm::nn
