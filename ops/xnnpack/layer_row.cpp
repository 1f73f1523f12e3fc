#include "ops/xnnpack/layer_row.h"

#include <atomic>

namespace litevm::xnnpack {
namespace {

class KeptLayer final : public Shortcut {
 public:
  explicit KeptLayer(LayerBuilder build) : build_(build) {}

  bool run(Context& context, Arguments arguments, Value* results) const override {
    *results = layer(context, arguments).run(context, arguments[0].as_tensor());
    if (!has_run_.exchange(true, std::memory_order_relaxed)) drop_pages(arguments);
    return true;
  }

 private:
  const Layer& layer(Context& context, Arguments arguments) const {
    const std::scoped_lock lock(mutex_);
    if (layer_ == nullptr) layer_ = build_(context, arguments);
    return *layer_;
  }

  // The layer now has its own copy of the weights.
  static void drop_pages(Arguments arguments) {
    constexpr int64_t kFewestBytes = 1 << 12;
    for (size_t i = 1; i < arguments.size(); ++i) {
      if (!arguments[i].is_tensor()) continue;
      const Tensor& tensor = arguments[i].as_tensor();
      if (!is_dense(tensor.shape(), tensor.strides())) continue;
      const int64_t bytes = tensor.numel() * static_cast<int64_t>(element_size(tensor.dtype()));
      if (bytes >= kFewestBytes) storage_of(tensor).drop_pages(tensor.raw_data(), bytes);
    }
  }

  LayerBuilder build_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const Layer> layer_;
  mutable std::atomic<bool> has_run_ = false;
};

}  // namespace

std::unique_ptr<Shortcut> keep_layer(LayerBuilder build, KnownArguments arguments) {
  if (std::find(arguments.begin() + 1, arguments.end(), nullptr) != arguments.end()) return nullptr;
  return std::make_unique<KeptLayer>(build);
}

}  // namespace litevm::xnnpack
