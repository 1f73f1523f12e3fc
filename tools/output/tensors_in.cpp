#include "tools/failure.h"
#include "tools/output/result.h"

namespace litevm::tools {
namespace {

constexpr int kMaxDepth = 200;
// A few lists that share their items can unfold into more than any disk holds.
constexpr size_t kMaxValues = 50'000'000;

struct Collector {
  std::vector<Tensor> tensors;
  size_t visited = 0;

  void visit(const Value& value, int depth) {
    if (depth > kMaxDepth) fail("the result is cyclic, or over {} levels deep", kMaxDepth);
    if (++visited > kMaxValues) fail("the result holds over {} values", kMaxValues);
    if (value.is_tensor()) {
      tensors.push_back(value.as_tensor());
    } else if (value.is_list()) {
      for (const Value& item : value.as_list()) visit(item, depth + 1);
    } else if (value.is_tuple()) {
      for (const Value& item : value.as_tuple()) visit(item, depth + 1);
    } else if (value.is_dict()) {
      for (const auto& [key, item] : value.as_dict().items()) {
        visit(key, depth + 1);
        visit(item, depth + 1);
      }
    }
  }
};

}  // namespace

std::vector<Tensor> tensors_in(const Value& value) {
  Collector collector;
  collector.visit(value, 0);
  return std::move(collector.tensors);
}

}  // namespace litevm::tools
