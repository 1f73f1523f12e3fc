#include "tools/input/npy.h"

#include <algorithm>

#include "tools/failure.h"
#include "tools/input/sizes.h"
#include "tools/npy_format.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

constexpr size_t kLongestHeader = size_t{1} << 20;

struct ElementFormat {
  DType dtype;
  size_t size;  // In the file.
  bool big_endian;
  bool widened;
};

std::string read_exactly(InputFile& file, size_t count, std::string_view part) {
  std::string bytes = file.read(count);
  if (bytes.size() < count) {
    fail("the .npy file is cut short: expected {} bytes of {}, got {}", count, part, bytes.size());
  }
  return bytes;
}

std::string read_header(InputFile& file) {
  const std::string start = read_exactly(file, kNpyMagic.size() + 2, "signature");
  const int version = static_cast<uint8_t>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) fail("expected .npy version 1, 2 or 3, got {}", version);
  const size_t length =
      integer_in(read_exactly(file, version == 1 ? 2 : 4, "header length"), /*big_endian=*/false);
  if (length > kLongestHeader) fail("the .npy header claims to be {} bytes long", length);
  std::string header = read_exactly(file, length, "header");
  std::replace(header.begin(), header.end(), '"', '\'');
  return header;
}

// The header is a Python dict. This is its text from the value of `key` on.
std::string_view field(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(fmt::format("'{}'", key)));
  if (colon == std::string_view::npos) fail("the .npy header has no '{}'", key);
  return trimmed(header.substr(colon + 1));
}

std::optional<std::string_view> enclosed(std::string_view text, char open, char close) {
  const size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return text.substr(1, end - 1);
}

ElementFormat element_format(std::string_view header) {
  const std::string_view description =
      enclosed(field(header, "descr"), '\'', '\'').value_or("structured");
  const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
  const bool big_endian = description.starts_with('>');
  for (const NpyType& type : kNpyTypes) {
    if (type.code == code) return {type.dtype, element_size(type.dtype), big_endian, false};
  }
  if (code == "u2" || code == "u4" || code == "u8") {
    return {DType::Int64, static_cast<size_t>(code[1] - '0'), big_endian, true};
  }
  fail("expected an array of bools, or of numbers of up to 64 bits, got the dtype '{:.40}'",
       description);
}

std::vector<int64_t> shape_in(std::string_view header) {
  const auto text = enclosed(field(header, "shape"), '(', ')');
  const auto shape = text ? parse_sizes(*text, ',') : std::nullopt;
  if (!shape) fail("the .npy header has an invalid shape: {:.40}", field(header, "shape"));
  return *shape;
}

bool is_fortran_ordered(std::string_view header) {
  const std::string_view text = field(header, "fortran_order");
  if (!text.starts_with("True") && !text.starts_with("False")) {
    fail("the .npy header's fortran_order is neither True nor False");
  }
  return text.starts_with("True");
}

size_t count_bytes(IntSpan shape, size_t element_bytes) {
  size_t bytes = element_bytes;
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) {
      fail("the shape {} is too large", bracketed(shape));
    }
  }
  return bytes;
}

void widen(std::string_view data, const ElementFormat& format, int64_t* out) {
  for (size_t at = 0; at < data.size(); at += format.size) {
    const uint64_t number = integer_in(data.substr(at, format.size), format.big_endian);
    if (number > INT64_MAX) fail("the element {} does not fit in int64", number);
    *out++ = static_cast<int64_t>(number);
  }
}

void decode(std::string_view data, const ElementFormat& format, const Tensor& tensor) {
  if (format.widened) return widen(data, format, tensor.data<int64_t>());
  if (format.dtype == DType::Bool) {
    std::transform(data.begin(), data.end(), tensor.data<bool>(), [](char c) { return c != 0; });
    return;
  }
  char* const out = static_cast<char*>(tensor.raw_data());
  std::copy(data.begin(), data.end(), out);
  if (!format.big_endian) return;
  const bool is_complex = format.dtype == DType::Complex64 || format.dtype == DType::Complex128;
  const size_t word = format.size / (is_complex ? 2 : 1);
  for (size_t at = 0; at < data.size(); at += word) std::reverse(out + at, out + at + word);
}

}  // namespace

Tensor read_npy(InputFile& file) {
  const std::string header = read_header(file);
  const ElementFormat format = element_format(header);
  const std::vector<int64_t> shape = shape_in(header);
  const bool fortran = is_fortran_ordered(header);

  const std::string data = read_exactly(file, count_bytes(shape, format.size), "data");
  if (!file.read(1).empty()) {
    fail("the .npy file holds more than the {} bytes of its shape {}", data.size(),
         bracketed(shape));
  }

  const Tensor stored =
      Tensor::empty(fortran ? std::vector(shape.rbegin(), shape.rend()) : shape, format.dtype);
  decode(data, format, stored);
  if (!fortran) return stored;
  const IntSpan strides = stored.strides();
  return stored.view_with(shape, std::vector(strides.rbegin(), strides.rend()), 0);
}

}  // namespace litevm::tools
