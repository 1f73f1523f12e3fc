// Makes an operator of a *layer*: a class that is built from all the arguments but the first, and
// then run on that one, by any number of threads.
//
// If those arguments are constant, the first call builds the layer and the Program keeps it, with
// whatever it has packed. Otherwise every call builds its own.
#pragma once

#include <mutex>
#include <utility>

#include "core/op_table.h"
#include "core/prepared_op.h"

namespace litevm::xnnpack {

class Layer {
 public:
  virtual ~Layer() = default;

  // The input may be relaid, and the result is not.
  virtual Tensor run(const Context& context, const Tensor& input) const = 0;
};

using LayerBuilder = std::unique_ptr<const Layer> (*)(Context& context, Arguments arguments);

// Null unless all the arguments but the first are known.
std::unique_ptr<Shortcut> keep_layer(LayerBuilder build, KnownArguments arguments);

template <class Kind, class... Parameters>
class LayerRow {
 public:
  static constexpr OpRow of(std::string_view schema) { return op<call>(schema).shortcut(keep); }

 private:
  static Tensor call(Context& context, Activation input, const Parameters&... parameters) {
    return Kind(context, parameters...).run(context, input.tensor);
  }

  template <size_t... Index>
  static std::unique_ptr<const Layer> build_from(Context& context, Arguments arguments,
                                                 std::index_sequence<Index...>) {
    return std::make_unique<const Kind>(
        context, detail::Boxing<Parameters>::unbox(context, arguments[Index + 1])...);
  }

  static std::unique_ptr<const Layer> build(Context& context, Arguments arguments) {
    return build_from(context, arguments, std::index_sequence_for<Parameters...>());
  }

  static std::unique_ptr<Shortcut> keep(Context& /*context*/, KnownArguments arguments) {
    return keep_layer(build, arguments);
  }
};

}  // namespace litevm::xnnpack
