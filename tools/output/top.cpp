// A classifier's best classes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/failure.h"
#include "tools/output/result.h"
#include "tools/output/terminal.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

using Labels = std::optional<std::vector<std::string>>;

// The last dimension, but [N, C, 1, 1], which a convolutional head gives, has C classes.
size_t count_classes(const Tensor& scores) {
  const bool is_complex = scores.dtype() == DType::Complex64 || scores.dtype() == DType::Complex128;
  if (scores.rank() == 0 || scores.numel() == 0 || is_complex) {
    fail("--top needs a score for each class, but the result is {} {}", dtype_name(scores.dtype()),
         bracketed(scores.shape()));
  }
  size_t axis = scores.rank() - 1;
  while (axis > 1 && scores.size(axis) == 1) --axis;
  return scores.size(axis);
}

// NaN comes first, as in torch.topk, and equal scores keep their order.
std::vector<size_t> best_classes(std::span<const double> row, size_t count) {
  const auto key = [&](size_t index) {
    const bool is_number = !std::isnan(row[index]);
    return std::tuple(is_number, is_number ? -row[index] : 0.0, index);
  };
  std::vector<size_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + static_cast<ptrdiff_t>(std::min(count, row.size()));
  std::partial_sort(order.begin(), end, order.end(),
                    [&](size_t a, size_t b) { return key(a) < key(b); });
  return {order.begin(), end};
}

void print_table(std::span<const double> row, std::span<const size_t> best, const Labels& labels) {
  print("{:>5}  {:>12}{}\n", "class", "score", labels ? "  label" : "");
  for (const size_t index : best) {
    print("{:>5}  {:>12.6f}{}\n", index, row[index],
          labels ? "  " + printable((*labels)[index]) : "");
  }
}

void print_array(std::span<const double> row, std::span<const size_t> best, const Labels& labels) {
  print("[{}]", joined(best, [&](size_t index) {
          return fmt::format(R"({{"class": {}, "score": {}{}}})", index, json_number(row[index]),
                             labels ? R"(, "label": )" + json_string((*labels)[index]) : "");
        }));
}

}  // namespace

void print_top(const Tensor& scores, size_t count, const Labels& labels, bool as_json) {
  const size_t classes = count_classes(scores);
  if (labels && labels->size() != classes) {
    fail("the labels file has {} line(s), but the result {} has {} classes: give one label a line",
         labels->size(), bracketed(scores.shape()), classes);
  }
  const std::vector<double> values = scores.to_vector<double>();
  const size_t rows = values.size() / classes;

  if (as_json) write_output(R"({"top": [)");
  for (size_t index = 0; index < rows; ++index) {
    const auto row = std::span(values).subspan(index * classes, classes);
    if (index > 0) write_output(as_json ? ", " : "\n");
    if (!as_json && rows > 1) print("row {}\n", index);
    (as_json ? print_array : print_table)(row, best_classes(row, count), labels);
  }
  if (as_json) write_output("]}\n");
}

}  // namespace litevm::tools
