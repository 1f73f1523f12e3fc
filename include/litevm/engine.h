// Adding a backend: another library's kernels for a model's float32 layers.
//
// An engine sees only sizes and dense memory. litevm finds the layers, folds batch norms into their
// weights, lays out their tensors, and runs everything else itself.
#pragma once

#include <litevm/ref.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace litevm {

struct LayerSpec {
  enum class Kind : uint8_t {
    Convolution,
    TransposedConvolution,
    Linear,
    MaxPool,
    AveragePool,  // Padding is not counted.
    GlobalAveragePool,
  };
  using Pair = std::array<int64_t, 2>;  // Down, then across. Each is less than 2**31.

  Kind kind = Kind::Linear;
  // A pooling layer's are 0 until it is prepared.
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  int64_t groups = 1;
  Pair window{1, 1};
  Pair stride{1, 1};
  Pair dilation{1, 1};
  Pair padding{};  // On both sides.
  Pair output_padding{};
  // Results are clamped between these, which may be infinite. `low` is less than `high`.
  float low = 0;
  float high = 0;
};

// Both tensors are [batch, height, width, channels]. A linear layer's rows are the batch. The
// output of a transposed convolution is at least as large as its stride.
struct LayerCall {
  static constexpr size_t kSlack = 64;  // Bytes past the input's end that may be read.

  const float* input = nullptr;
  float* output = nullptr;
  int64_t batch = 0;
  int64_t height = 1;  // Of the input.
  int64_t width = 1;
  size_t threads = 1;
};

// One thread uses it at a time. More are made if several Modules reach the layer at once.
class LayerKernel {
 public:
  virtual ~LayerKernel() = default;
  virtual void run(const LayerCall& call) = 0;
};

// Several threads may use it at once. A std::exception from it or its kernels fails the call.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual bool supports_this_cpu() = 0;
  // Asked at load, perhaps several times for a layer.
  virtual bool takes(const LayerSpec& layer) = 0;
  // Runs when the layer first does, and must copy what it needs. `weight` is [output channels,
  // window height, window width, input channels of a group]. A pooling layer's two are null.
  virtual std::unique_ptr<LayerKernel> prepare(const LayerSpec& layer, const float* weight,
                                               const float* bias) = 0;
};

// For the whole process, from any thread. Throws ErrorKind::Argument if the name is taken.
LITEVM_API void register_backend(const std::string& name, std::shared_ptr<Engine> engine);

}  // namespace litevm
