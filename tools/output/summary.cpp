// A result as a person reads it.

#include "tools/output/elements.h"
#include "tools/output/result.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

// A tensor with more elements than this shows only the ends of each dimension.
constexpr int64_t kShownWhole = 100;
constexpr int64_t kShownAtEachEnd = 3;
// Even the ends are too many when there are many dimensions.
constexpr int kMostElements = 250;
constexpr size_t kMostItems = 20;

std::string show(bool flag) {
  return flag ? "True" : "False";
}

std::string show(int64_t number) {
  return std::to_string(number);
}

std::string show(double number) {
  return fmt::format("{:.6g}", number);
}

std::string show(std::complex<double> number) {
  return fmt::format("{:.6g}{:+.6g}j", number.real(), number.imag());
}

// Follows the strides, so that a few elements of a huge view cost no copy of it.
struct ElementPrinter {
  const Tensor& tensor;
  size_t indent;
  int printed = 0;

  void print_from(size_t axis, int64_t offset) {
    if (axis == tensor.rank()) {
      visit_elements(tensor.view_with({}, {}, offset),
                     [](auto one) { write_output(show(one[0])); });
      ++printed;
      return;
    }
    const bool is_row = axis + 1 == tensor.rank();
    const std::string separator = is_row ? ", " : ",\n" + std::string(indent + axis + 1, ' ');
    const int64_t size = tensor.size(axis);
    const bool abridge = tensor.numel() > kShownWhole && size > 2 * kShownAtEachEnd;
    write_output("[");
    for (int64_t index = 0; index < size; ++index) {
      if (index > 0) write_output(separator);
      if (printed >= kMostElements) {
        write_output("...");
        break;
      }
      if (abridge && index == kShownAtEachEnd) {
        print("...{}", separator);
        index = size - kShownAtEachEnd;
      }
      print_from(axis + 1, offset + index * tensor.stride(axis));
    }
    write_output("]");
  }
};

void print_tensor(const Tensor& tensor, size_t indent) {
  print("{} {}\n", dtype_name(tensor.dtype()), bracketed(tensor.shape()));
  if (tensor.numel() == 0) return;
  write_output(std::string(indent, ' '));
  ElementPrinter{tensor, indent}.print_from(0, tensor.offset());
  write_output("\n");
}

void print_value(const Value& value, size_t indent);

// `entry` gives the name and the value at an index.
template <class Entry>
void print_entries(std::string_view kind, size_t count, size_t indent, Entry entry) {
  print("{} of {}\n", kind, count);
  const std::string margin(indent, ' ');
  for (size_t index = 0; index < std::min(count, kMostItems); ++index) {
    const auto [name, item] = entry(index);
    print("{}{}: ", margin, printable(name));
    print_value(item, indent + 2);
  }
  if (count > kMostItems) print("{}... and {} more\n", margin, count - kMostItems);
}

void print_value(const Value& value, size_t indent) {
  if (value.is_tensor()) {
    print_tensor(value.as_tensor(), indent);
  } else if (tensors_in(value).empty()) {
    print("{}\n", printable(value.repr()));
  } else if (value.is_list()) {
    print_entries("list", value.as_list().size(), indent, [&](size_t index) {
      return std::pair(std::to_string(index), value.as_list()[index]);
    });
  } else if (value.is_tuple()) {
    const Tuple& tuple = value.as_tuple();
    const auto fields = tuple.named_type().field_names();
    print_entries("tuple", tuple.size(), indent, [&](size_t index) {
      return std::pair(index < fields.size() ? fields[index] : std::to_string(index), tuple[index]);
    });
  } else {
    const auto entries = value.as_dict().items();
    print_entries("dict", entries.size(), indent, [&](size_t index) {
      return std::pair(entries[index].first.repr(), entries[index].second);
    });
  }
}

}  // namespace

void print_summary(const Value& value) {
  print_value(value, 0);
}

}  // namespace litevm::tools
