// A tensor as PyTorch's C++ library prints it, which is what TorchScript's str() gives.

#include <cmath>
#include <limits>

#include "core/copy.h"
#include "core/shape.h"
#include "ops/builtins/printing.h"
#include "ops/builtins/sequence.h"
#include "ops/quantized/quantized_tensor.h"
#include "selected_parts.h"

namespace litevm::builtins {
namespace {

using Numbers = std::span<const double>;
constexpr size_t kLineWidth = 80;

std::string_view type_name(DType dtype) {
  switch (dtype) {
    case DType::UInt8: return "Byte";
    case DType::Int8: return "Char";
    case DType::Int16: return "Short";
    case DType::Int32: return "Int";
    case DType::Int64: return "Long";
    case DType::Float16: return "Half";
    case DType::BFloat16: return "BFloat16";
    case DType::Float32: return "Float";
    case DType::Float64: return "Double";
    case DType::Complex64: return "ComplexFloat";
    case DType::Complex128: return "ComplexDouble";
    case DType::Bool: return "Bool";
    case DType::QUInt8: return "QUInt8";
    case DType::QInt8: return "QInt8";
    case DType::QInt32: return "QInt32";
    default: fail(ErrorKind::Operator, "cannot print a {} tensor", dtype);
  }
}

// The one notation in which a vector's or a matrix's numbers are all written.
struct Notation {
  explicit Notation(Numbers numbers) {
    bool are_whole = true;
    double smallest = std::numeric_limits<double>::infinity();
    double largest = 0;
    for (const double number : numbers) {
      if (!std::isfinite(number)) continue;
      are_whole = are_whole && number == std::ceil(number);
      smallest = std::min(smallest, std::fabs(number));
      largest = std::max(largest, std::fabs(number));
    }
    const int fewest = digits_before_point(std::min(smallest, largest));
    const int most = digits_before_point(largest);
    if (are_whole ? most > 9 : most - fewest > 4) {
      pattern = "{:>{}.4e}";
      width = !are_whole && std::max(std::abs(most), std::abs(fewest)) > 99 ? 12 : 11;
    } else if (are_whole) {
      pattern = "{:>{}g}";
      width = static_cast<size_t>(most) + 1;
    } else if (most > 5 || most < 0) {
      scale = std::pow(10, most - 1);
    } else {
      width = static_cast<size_t>(std::max(most, 1)) + 6;
    }
  }

  static int digits_before_point(double size) {
    return size == 0 ? 1 : static_cast<int>(std::floor(std::log10(size))) + 1;
  }

  std::string heading() const { return scale == 1 ? "" : text("{} *\n", scale); }
  std::string write(double number) const {
    return fmt::format(fmt::runtime(pattern), number / scale, width);
  }

  const char* pattern = "{:>{}.4f}";
  size_t width = 7;
  double scale = 1;
};

void append_vector(std::string& out, Numbers numbers) {
  const Notation notation(numbers);
  append_text(out, notation.heading());
  for (const double number : numbers) append_text(out, notation.write(number) + '\n');
}

// Columns that do not fit on a line follow in further blocks.
void append_matrix(std::string& out, Numbers numbers, size_t columns, const std::string& indent) {
  const Notation notation(numbers);
  const size_t per_line = (kLineWidth - indent.size()) / (notation.width + 1);
  const bool is_scaled = notation.scale != 1;
  for (size_t first = 0; first < columns; first += per_line) {
    const size_t end = std::min(first + per_line, columns);
    if (per_line < columns) {
      out += text("{}Columns {} to {}{}", first > 0 ? "\n" : "", first + 1, end, indent);
    }
    if (is_scaled) out += notation.heading() + indent;
    for (size_t row = 0; row < numbers.size(); row += columns) {
      if (row > 0) out += is_scaled ? indent + ' ' : indent;
      for (size_t column = first; column < end; ++column) {
        append_text(out, notation.write(numbers[row + column]) + (column + 1 < end ? ' ' : '\n'));
      }
    }
  }
}

// The first dimension varies fastest.
void append_matrices(std::string& out, Numbers numbers, IntSpan shape) {
  const size_t outer_rank = shape.size() - 2;
  const Dims strides = strides_for(shape);
  const auto matrix_size = static_cast<size_t>(strides[outer_rank - 1]);
  for (size_t matrix = 0; matrix < numbers.size() / matrix_size; ++matrix) {
    out += matrix > 0 ? "\n(" : "(";
    auto rest = static_cast<int64_t>(matrix);
    int64_t offset = 0;
    for (size_t axis = 0; axis < outer_rank; rest /= shape[axis++]) {
      out += text("{},", rest % shape[axis] + 1);
      offset += rest % shape[axis] * strides[axis];
    }
    out += ".,.) = \n";
    append_matrix(out, numbers.subspan(static_cast<size_t>(offset), matrix_size),
                  static_cast<size_t>(shape.back()), " ");
  }
}

void append_elements(const Context& context, std::string& out, const Tensor& tensor) {
  const auto count = static_cast<size_t>(tensor.numel());
  check_string_size(count);
  check_string_size(out.size() + 2 * count);
  const Tensor dense = contiguous(context, tensor, DType::Float64);
  const Numbers numbers(dense.data<const double>(), count);
  switch (tensor.rank()) {
    case 0: return append_text(out, text("{}\n", numbers[0]));
    case 1: return append_vector(out, numbers);
    case 2: return append_matrix(out, numbers, static_cast<size_t>(tensor.size(1)), "");
    default: return append_matrices(out, numbers, tensor.shape());
  }
}

void append_quantization(const Context& context, std::string& out, const Quantization& parameters) {
  if (!parameters.axis) {
    return append_text(out, text(", qscheme: per_tensor_affine, scale: {}, zero_point: {}",
                                 parameters.scale, parameters.zero_point));
  }
  append_text(out, text(", qscheme: per_channel_affine{}, scales: ",
                        is_floating(parameters.zero_points.dtype()) ? "_float_qparams" : ""));
  append_tensor(context, out, parameters.scales);
  append_text(out, ", zero_points: ");
  append_tensor(context, out, parameters.zero_points);
  append_text(out, text(", axis: {}", *parameters.axis));
}

}  // namespace

void append_tensor(const Context& context, std::string& out, const Tensor& tensor) {
  const std::string_view type = type_name(tensor.dtype());
  const bool has_levels = LITEVM_HAS_QUANTIZED && is_quantized(tensor.dtype());
  if (tensor.numel() > 0)
    append_elements(context, out, has_levels ? quantized::dequantize(context, tensor) : tensor);
  std::string sizes;
  for (const int64_t size : tensor.shape()) add_to_list(sizes, text("{}", size), ",");
  append_text(out, text("[ {}CPU{}Type{{{}}}", has_levels ? "Quantized" : "", type, sizes));
  if (has_levels) append_quantization(context, out, quantized::quantization_of(tensor));
  append_text(out, " ]");
}

}  // namespace litevm::builtins
