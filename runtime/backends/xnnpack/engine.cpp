// The backend "xnnpack", on the library's operator API of 2022. It sees only the installed headers.

#include <litevm/engine.h>
#include <litevm/xnnpack.h>
#include <pthreadpool.h>
#include <unistd.h>
#include <xnnpack.h>

#include <new>
#include <stdexcept>

namespace litevm {
namespace {

using Kind = LayerSpec::Kind;

static_assert(LayerCall::kSlack >= XNN_EXTRA_BYTES);

void check(xnn_status status) {
  if (status == xnn_status_out_of_memory) throw std::bad_alloc();
  if (status != xnn_status_success)
    throw std::runtime_error("XNNPACK gave status " + std::to_string(status));
}

// XNNPACK can use only its own kind of pool. Each calling thread has one.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { release(); }

  pthreadpool_t sized(size_t threads) {
    if (threads == 1) return nullptr;
    if (pool_ != nullptr && process_ == getpid() && pthreadpool_get_threads_count(pool_) == threads)
      return pool_;
    release();
    pool_ = pthreadpool_create(threads);
    process_ = getpid();
    if (pool_ == nullptr) throw std::bad_alloc();
    return pool_;
  }

 private:
  // After a fork its threads are gone, and waiting for them would hang.
  void release() {
    if (pool_ != nullptr && process_ == getpid()) pthreadpool_destroy(pool_);
    pool_ = nullptr;
  }

  pthreadpool_t pool_ = nullptr;
  pid_t process_ = 0;
};

struct Pair32 {
  explicit Pair32(LayerSpec::Pair pair)
      : y(static_cast<uint32_t>(pair[0])), x(static_cast<uint32_t>(pair[1])) {}

  uint32_t y;
  uint32_t x;
};

xnn_status create(const LayerSpec& layer, const float* weight, const float* bias,
                  xnn_operator_t* made) {
  const Pair32 pad(layer.padding);
  const Pair32 window(layer.window);
  const Pair32 stride(layer.stride);
  const Pair32 dilation(layer.dilation);
  const auto groups = static_cast<uint32_t>(layer.groups);
  const auto inputs = static_cast<size_t>(layer.input_channels);
  const auto outputs = static_cast<size_t>(layer.output_channels);
  const auto convolution = [&](auto function) {
    return function(pad.y, pad.x, pad.y, pad.x, window.y, window.x, stride.y, stride.x, dilation.y,
                    dilation.x, groups, inputs / groups, outputs / groups, inputs, outputs, weight,
                    bias, layer.low, layer.high, 0, made);
  };
  switch (layer.kind) {
    case Kind::Convolution: return convolution(xnn_create_convolution2d_nhwc_f32);
    case Kind::TransposedConvolution: return convolution(xnn_create_deconvolution2d_nhwc_f32);
    case Kind::Linear:
      return xnn_create_fully_connected_nc_f32(inputs, outputs, inputs, outputs, weight, bias,
                                               layer.low, layer.high, 0, made);
    case Kind::MaxPool:
      return xnn_create_max_pooling2d_nhwc_f32(pad.y, pad.x, pad.y, pad.x, window.y, window.x,
                                               stride.y, stride.x, dilation.y, dilation.x, inputs,
                                               inputs, inputs, layer.low, layer.high, 0, made);
    case Kind::AveragePool:
      return xnn_create_average_pooling2d_nhwc_f32(pad.y, pad.x, pad.y, pad.x, window.y, window.x,
                                                   stride.y, stride.x, inputs, inputs, inputs,
                                                   layer.low, layer.high, 0, made);
    case Kind::GlobalAveragePool:
      return xnn_create_global_average_pooling_nwc_f32(inputs, inputs, inputs, layer.low,
                                                       layer.high, 0, made);
  }
  return xnn_status_unsupported_parameter;
}

class XnnpackKernel final : public LayerKernel {
 public:
  XnnpackKernel(const LayerSpec& layer, const float* weight, const float* bias) : layer_(layer) {
    check(create(layer, weight, bias, &operator_));
  }
  XnnpackKernel(const XnnpackKernel&) = delete;
  XnnpackKernel& operator=(const XnnpackKernel&) = delete;
  ~XnnpackKernel() override { xnn_delete_operator(operator_); }

  void run(const LayerCall& call) override {
    thread_local Workers workers;
    pthreadpool_t pool = workers.sized(call.threads);
    check(set_up(call, pool));
    check(xnn_run_operator(operator_, pool));
  }

 private:
  xnn_status set_up(const LayerCall& call, pthreadpool_t pool) const {
    const auto batch = static_cast<size_t>(call.batch);
    const auto height = static_cast<size_t>(call.height);
    const auto width = static_cast<size_t>(call.width);
    const auto on_images = [&](auto function) {
      return function(operator_, batch, height, width, call.input, call.output, pool);
    };
    const Pair32 extra(layer_.output_padding);
    switch (layer_.kind) {
      case Kind::Convolution: return on_images(xnn_setup_convolution2d_nhwc_f32);
      case Kind::MaxPool: return on_images(xnn_setup_max_pooling2d_nhwc_f32);
      case Kind::AveragePool: return on_images(xnn_setup_average_pooling2d_nhwc_f32);
      case Kind::TransposedConvolution:
        return xnn_setup_deconvolution2d_nhwc_f32(operator_, batch, height, width, extra.y, extra.x,
                                                  call.input, call.output, pool);
      case Kind::Linear:
        return xnn_setup_fully_connected_nc_f32(operator_, batch, call.input, call.output, pool);
      case Kind::GlobalAveragePool:
        return xnn_setup_global_average_pooling_nwc_f32(operator_, batch, height * width,
                                                        call.input, call.output, pool);
    }
    return xnn_status_unsupported_parameter;
  }

  LayerSpec layer_;
  xnn_operator_t operator_ = nullptr;
};

// It multiplies some of these together in 32 bits.
bool is_modest(const LayerSpec& layer) {
  constexpr int64_t kMost = 1 << 10;
  for (const LayerSpec::Pair& pair : {layer.window, layer.stride, layer.dilation, layer.padding}) {
    if (pair[0] > kMost || pair[1] > kMost) return false;
  }
  return layer.groups <= INT32_MAX;
}

class XnnpackEngine final : public Engine {
 public:
  bool supports_this_cpu() override {
    static const bool is_ready = xnn_initialize(nullptr) == xnn_status_success;
    return is_ready;
  }

  bool takes(const LayerSpec& layer) override {
    if (!is_modest(layer)) return false;
    switch (layer.kind) {
      case Kind::TransposedConvolution:
        return layer.output_padding[0] < layer.stride[0] &&
               layer.output_padding[1] < layer.stride[1];
      case Kind::MaxPool:
      case Kind::AveragePool:
        // With dilation, a window may hold nothing but padding.
        return layer.window != LayerSpec::Pair{1, 1} && layer.stride[0] <= layer.window[0] &&
               layer.stride[1] <= layer.window[1] &&
               (layer.dilation == LayerSpec::Pair{1, 1} || layer.padding == LayerSpec::Pair{});
      default: return true;
    }
  }

  std::unique_ptr<LayerKernel> prepare(const LayerSpec& layer, const float* weight,
                                       const float* bias) override {
    return std::make_unique<XnnpackKernel>(layer, weight, bias);
  }
};

}  // namespace
}  // namespace litevm

bool litevm_register_xnnpack() {
  static const bool is_registered = [] {
    try {
      litevm::register_backend("xnnpack", std::make_shared<litevm::XnnpackEngine>());
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }();
  return is_registered;
}
