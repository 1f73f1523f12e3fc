#include "ops/nn/plain.h"

#include "core/dtypes.h"
#include "core/wrapping.h"
#include "ops/kernels/parallel.h"

namespace litevm::nn {
namespace {

using kernels::Range;
using kernels::Windows;
using WideElements = Elements<double, int64_t>;

// One element of a result.
struct Place {
  int64_t image;
  int64_t y;
  int64_t x;
  int64_t channel;
};

template <class T>
void compute_each(const Context& context, const Windows& windows, const Tensor& result,
                  FunctionRef<T(const Place&)> element) {
  const int64_t channels = result.size(1);
  T* output = result.data<T>();
  kernels::parallel_rows(context, windows.output_pixels(), channels, [&](Range pixels) {
    for (int64_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      const int64_t row = pixel / windows.x.output;
      Place place{row / windows.y.output, row % windows.y.output, pixel % windows.x.output, 0};
      for (; place.channel < channels; ++place.channel) {
        // With expanded weights, even one pixel can take hours.
        if (place.channel % 64 == 0) context.check_deadline();
        output[pixel * channels + place.channel] = element(place);
      }
    }
  });
}

// Calls visit(pixel, ky, kx) for each tap that misses the padding.
template <class Visit>
void for_each_tap(const Windows& windows, const Place& place, const Visit& visit) {
  const Range rows = windows.y.taps(place.y);
  const Range columns = windows.x.taps(place.x);
  for (int64_t ky = rows.begin; ky < rows.end; ++ky) {
    const int64_t row = place.image * windows.y.input + windows.y.source(place.y, ky);
    for (int64_t kx = columns.begin; kx < columns.end; ++kx)
      visit(row * windows.x.input + windows.x.source(place.x, kx), ky, kx);
  }
}

}  // namespace

void plain_convolve(const Context& context, const Windows& windows, const Tensor& input,
                    const Tensor& weight, const std::optional<Tensor>& bias, const Tensor& result) {
  const int64_t channels = input.size(1);
  const int64_t group_inputs = weight.size(1);
  const int64_t group_outputs = weight.size(0) / (channels / group_inputs);
  const IntSpan strides = weight.strides();
  dispatch(WideElements(), input.dtype(), [&]<class T>() {
    const T* pixels = input.data<T>();
    const T* weights = weight.data<T>();
    compute_each<T>(context, windows, result, [&](const Place& place) {
      Wrapping<T> sum = bias ? bias->data<T>()[place.channel * bias->stride(0)] : 0;
      for_each_tap(windows, place, [&](int64_t pixel, int64_t ky, int64_t kx) {
        const T* from = pixels + pixel * channels + place.channel / group_outputs * group_inputs;
        const T* tap = weights + place.channel * strides[0] + ky * strides[2] + kx * strides[3];
        for (int64_t i = 0; i < group_inputs; ++i)
          sum += static_cast<Wrapping<T>>(from[i]) * tap[i * strides[1]];
      });
      return static_cast<T>(sum);
    });
  });
}

void plain_max_pool(const Context& context, const Windows& windows, const Tensor& input,
                    const Tensor& result) {
  const int64_t channels = input.size(1);
  dispatch(WideElements(), input.dtype(), [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    const T* pixels = input.data<T>();
    compute_each<T>(context, windows, result, [&](const Place& place) {
      T best = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
      for_each_tap(windows, place, [&](int64_t pixel, int64_t, int64_t) {
        const T value = pixels[pixel * channels + place.channel];
        if (value > best || std::isnan(value)) best = value;
      });
      return best;
    });
  });
}

void plain_average_pool(const Context& context, const Windows& windows, const Tensor& input,
                        const Tensor& result) {
  const int64_t channels = input.size(1);
  const double* pixels = input.data<double>();
  compute_each<double>(context, windows, result, [&](const Place& place) {
    const Range rows = windows.y.share(place.y);
    const Range columns = windows.x.share(place.x);
    double sum = 0;
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const int64_t first = (place.image * windows.y.input + y) * windows.x.input;
      for (int64_t x = columns.begin; x < columns.end; ++x)
        sum += pixels[(first + x) * channels + place.channel];
    }
    return sum / static_cast<double>(rows.size() * columns.size());
  });
}

void plain_softmax(const Context& context, const double* input, int64_t outer, int64_t length,
                   int64_t inner, bool as_logarithm, double* output) {
  kernels::parallel_rows(context, outer * inner, length, [&](Range lines) {
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t first = line / inner * length * inner + line % inner;
      const int64_t end = first + length * inner;
      double top = input[first];
      for (int64_t at = first; at < end; at += inner) top = std::max(top, input[at]);
      double sum = 0;
      for (int64_t at = first; at < end; at += inner) sum += output[at] = std::exp(input[at] - top);
      const double log_sum = std::log(sum);
      for (int64_t at = first; at < end; at += inner)
        output[at] = as_logarithm ? input[at] - top - log_sum : output[at] / sum;
    }
  });
}

}  // namespace litevm::nn
