// The discrete Fourier transform along dimensions of a tensor, in O(n log n) for every length.
//
// Each line is widened to double as it is read: scalar arithmetic costs the same in either
// precision, and KissFFT's float32 twiddle factors would be less accurate than PyTorch's.
#pragma once

#include "core/context.h"
#include "core/shape.h"

namespace litevm::spectral {

// What a result is divided by. Numbered as in PyTorch's `normalization` arguments.
enum class Divisor : uint8_t { One = 0, RootOfLength = 1, Length = 2 };

// The sign of the exponent: negative for Forward.
enum class Direction : uint8_t { Forward, Backward };

// In all of these, `axes` are distinct, counted from the front, and not of size 0. The result is
// new and has PyTorch's strides: the transformed dimensions move fastest.

// `input` may be real.
Tensor complex_to_complex(const Context& context, const Tensor& input, IntSpan axes,
                          Direction direction, Divisor divisor);

// If `onesided`, the redundant half of the last of `axes` is left out. `window`, unless it is null,
// multiplies each line along that axis first.
Tensor real_to_complex(const Context& context, const Tensor& input, IntSpan axes,
                       Direction direction, Divisor divisor, bool onesided,
                       const double* window = nullptr);

// Along the last of `axes`, `input` has at least length / 2 + 1 values and the result has `length`.
Tensor complex_to_real(const Context& context, const Tensor& input, IntSpan axes,
                       Direction direction, Divisor divisor, int64_t length);

}  // namespace litevm::spectral
