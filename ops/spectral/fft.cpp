// torch.fft: the arguments of its transforms, and the order of their frequencies.

#include <numeric>

#include "core/copy.h"
#include "ops/creation/factory.h"
#include "ops/linalg/batches.h"
#include "ops/resampling/padding.h"
#include "ops/spectral/transform.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/views.h"

namespace litevm::spectral {
namespace {

using creation::factory;
using creation::MaybeDType;
using MaybeDims = std::optional<Dims>;
using Norm = std::optional<std::string>;
constexpr Direction kForward = Direction::Forward;
constexpr Direction kBackward = Direction::Backward;

// Which side of a transform is real, and so makes half of the other side redundant.
enum class RealSide : uint8_t { Neither, Input, Output };

Divisor divisor_for(const Norm& norm, Direction direction) {
  if (norm == "ortho") return Divisor::RootOfLength;
  LITEVM_CHECK(!norm || norm == "backward" || norm == "forward",
               "Invalid normalization mode: \"{}\"", *norm);
  return (norm == "forward") == (direction == kForward) ? Divisor::Length : Divisor::One;
}

void check_precision(DType dtype) {
  const DType real = linalg::real_dtype(dtype);
  LITEVM_CHECK(real == DType::Float32 || real == DType::Float64, "Unsupported dtype {}", dtype);
}

void check_length(int64_t length) {
  LITEVM_CHECK(length >= 1, "Invalid number of data points ({}) specified", length);
}

Dims last_axes(const Tensor& self, size_t count) {
  Dims axes(count);
  std::iota(axes.begin(), axes.end(), static_cast<int64_t>(self.rank() - count));
  return axes;
}

Dims distinct_axes(const Tensor& self, IntSpan dims) {
  Dims axes;
  for (const int64_t dim : dims) {
    const auto axis = static_cast<int64_t>(existing_axis(self, dim));
    LITEVM_CHECK(std::count(axes.begin(), axes.end(), axis) == 0, "FFT dims must be unique");
    axes.push_back(axis);
  }
  return axes;
}

// `self` cut short or padded with zeros, to have `lengths` along `axes`.
Tensor resized(Context& context, Tensor self, IntSpan axes, IntSpan lengths) {
  Dims padding(2 * self.rank());
  bool grows = false;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t missing = lengths[i] - self.size(axes[i]);
    if (missing < 0) self = narrow(self, axes[i], 0, lengths[i]);
    if (missing <= 0) continue;
    padding[padding.size() - 2 * axes[i] - 1] = missing;
    grows = true;
  }
  return grows ? pad(context, self, padding, "constant", std::nullopt) : self;
}

// A size of -1 stands for the default.
Tensor transform(Context& context, const Tensor& self, const MaybeDims& sizes,
                 const MaybeDims& dims, const Norm& norm, RealSide real_side, Direction direction) {
  LITEVM_CHECK(!sizes || !dims || sizes->size() == dims->size(),
               "When given, dim and shape arguments must have the same length");
  LITEVM_CHECK(!sizes || dims || sizes->size() <= self.rank(),
               "Got shape with {} values but input tensor only has {} dimensions.", sizes->size(),
               self.rank());
  const Dims axes =
      dims ? distinct_axes(self, *dims) : last_axes(self, sizes ? sizes->size() : self.rank());
  const auto is_given = [&](size_t i) { return sizes && (*sizes)[i] != -1; };
  Dims lengths;
  for (size_t i = 0; i < axes.size(); ++i) {
    lengths.push_back(is_given(i) ? (*sizes)[i] : self.size(axes[i]));
    check_length(lengths.back());
  }
  LITEVM_CHECK(real_side == RealSide::Neither || !axes.empty(), "must transform at least one axis");
  LITEVM_CHECK(real_side != RealSide::Input || !is_complex(self.dtype()),
               "expected a real input tensor, but got {}", self.dtype());

  DType dtype = can_cast(self.dtype(), DType::Int64) ? DType::Float32 : self.dtype();
  check_precision(dtype);
  const Divisor divisor = divisor_for(norm, direction);
  int64_t real_length = 0;
  if (real_side == RealSide::Output) {
    dtype = linalg::complex_dtype(dtype);
    real_length = is_given(axes.size() - 1) ? lengths.back() : checked_mul(lengths.back() - 1, 2);
    check_length(real_length);
    lengths.back() = real_length / 2 + 1;
  }
  const Tensor input = resized(context, cast(context, self, dtype), axes, lengths);
  if (real_side == RealSide::Neither)
    return complex_to_complex(context, input, axes, direction, divisor);
  if (real_side == RealSide::Output)
    return complex_to_real(context, input, axes, direction, divisor, real_length);
  if (direction == kForward || axes.size() == 1)
    return real_to_complex(context, input, axes, direction, divisor, true);
  // The same values either way, but PyTorch's two steps decide the strides.
  const Tensor lines = real_to_complex(context, input, {axes.back()}, direction, divisor, true);
  return complex_to_complex(context, lines, without(axes, axes.size() - 1), direction, divisor);
}

template <RealSide Side, Direction Sign>
Tensor along_one(Context& context, const Tensor& self, std::optional<int64_t> n, int64_t dim,
                 const Norm& norm) {
  if (n) check_length(*n);
  return transform(context, self, Dims{n.value_or(-1)}, Dims{dim}, norm, Side, Sign);
}

template <RealSide Side, Direction Sign, class Dim>
Tensor along_several(Context& context, const Tensor& self, const MaybeDims& sizes, const Dim& dims,
                     const Norm& norm) {
  return transform(context, self, sizes, dims, norm, Side, Sign);
}

// The operators under those, which take their input as it is.
struct Primitive {
  Primitive(const Tensor& self, IntSpan dims, int64_t normalization, bool takes_complex)
      : axes(distinct_axes(self, dims)), divisor(static_cast<Divisor>(normalization)) {
    check_precision(self.dtype());
    LITEVM_CHECK(is_complex(self.dtype()) == takes_complex, "expected a {} tensor, got {}",
                 takes_complex ? "complex" : "real", self.dtype());
    LITEVM_CHECK(normalization >= 0 && normalization <= 2, "Unsupported normalization type {}",
                 normalization);
    for (const int64_t axis : axes) check_length(self.size(axis));
  }

  Dims axes;
  Divisor divisor;
};

Tensor fft_c2c(Context& context, const Tensor& self, const Dims& dims, int64_t normalization,
               bool forward) {
  const Primitive call(self, dims, normalization, true);
  return complex_to_complex(context, self, call.axes, forward ? kForward : kBackward, call.divisor);
}

Tensor fft_r2c(Context& context, const Tensor& self, const Dims& dims, int64_t normalization,
               bool onesided) {
  const Primitive call(self, dims, normalization, false);
  LITEVM_CHECK(!dims.empty(), "must transform at least one axis");
  return real_to_complex(context, self, call.axes, kForward, call.divisor, onesided);
}

Tensor fft_c2r(Context& context, const Tensor& self, const Dims& dims, int64_t normalization,
               int64_t length) {
  const Primitive call(self, dims, normalization, true);
  LITEVM_CHECK(!dims.empty(), "must transform at least one axis");
  check_length(length);
  LITEVM_CHECK(self.size(call.axes.back()) > length / 2,
               "{} real values need {} complex ones along dimension {}, got shape {}", length,
               length / 2 + 1, call.axes.back(), self.shape());
  return complex_to_real(context, self, call.axes, kBackward, call.divisor, length);
}

// Moves frequency 0 to the middle, or back from there.
template <Direction Sign>
Tensor shift(Context& context, const Tensor& self, const MaybeDims& dims) {
  const Dims axes = dims ? *dims : last_axes(self, self.rank());
  Dims shifts;
  for (const int64_t dim : axes) {
    const int64_t size = self.size(distinct_axes(self, {dim})[0]);
    shifts.push_back(Sign == kForward ? size / 2 : size - size / 2);
  }
  return roll(context, self, shifts, axes);
}

template <bool Onesided>
Tensor frequencies(Context& context, MaybeDType asked, int64_t n, double spacing) {
  const DType dtype = asked.value_or(DType::Float32);
  LITEVM_CHECK(is_floating(dtype) || is_complex(dtype),
               "expected a floating point or complex dtype, got {}", dtype);
  const Tensor result = context.empty({Onesided ? n / 2 + 1 : n}, DType::Float64);
  const double unit = 1 / (static_cast<double>(n) * spacing);
  double* values = result.data<double>();
  for (int64_t i = 0, count = result.numel(); i < count; ++i)
    values[i] = static_cast<double>(Onesided || i < n - i ? i : i - n) * unit;
  return cast(context, result, dtype);
}

template <Literal Name, RealSide Side, Direction Sign>
constexpr std::array kTransforms{
    op<along_one<Side, Sign>>(
        kSchema<"aten::fft_", Name,
                "(Tensor self, SymInt? n=None, int dim=-1, str? norm=None) -> Tensor">)
        .out("out"),
    op<along_several<Side, Sign, Dims>>(
        kSchema<"aten::fft_", Name,
                "2(Tensor self, SymInt[1]? s=None, int[1] dim=[-2, -1], str? norm=None) -> Tensor">)
        .out("out"),
    op<along_several<Side, Sign, MaybeDims>>(
        kSchema<"aten::fft_", Name,
                "n(Tensor self, SymInt[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor">)
        .out("out"),
};

constexpr std::array kOthers{
    op<fft_c2c>(
        "aten::_fft_c2c(Tensor self, SymInt[] dim, int normalization, bool forward) -> Tensor")
        .out("out"),
    op<fft_r2c>(
        "aten::_fft_r2c(Tensor self, int[] dim, int normalization, bool onesided) -> Tensor")
        .out("out"),
    op<fft_c2r>(
        "aten::_fft_c2r(Tensor self, int[] dim, int normalization, SymInt last_dim_size) -> Tensor")
        .out("out"),
    op<shift<kForward>>("aten::fft_fftshift(Tensor self, int[1]? dim=None) -> Tensor"),
    op<shift<kBackward>>("aten::fft_ifftshift(Tensor self, int[1]? dim=None) -> Tensor"),
};

constexpr auto kRows = join(kTransforms<"fft", RealSide::Neither, kForward>,
                            kTransforms<"ifft", RealSide::Neither, kBackward>,
                            kTransforms<"rfft", RealSide::Input, kForward>,
                            kTransforms<"irfft", RealSide::Output, kBackward>,
                            kTransforms<"hfft", RealSide::Output, kForward>,
                            kTransforms<"ihfft", RealSide::Input, kBackward>,
                            factory<frequencies<false>, "aten::fft_fftfreq",
                                    "aten::fft_fftfreq.out", "int n, float d=1., *">,
                            factory<frequencies<true>, "aten::fft_rfftfreq",
                                    "aten::fft_rfftfreq.out", "int n, float d=1., *">,
                            kOthers);

}  // namespace
}  // namespace litevm::spectral

namespace litevm {

extern constinit const OpTable fft_operators = selected<spectral::kRows>();

}  // namespace litevm
