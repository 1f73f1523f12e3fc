#include "serializer/pte/xnnpack/graph.h"

namespace litevm::pte::xnnpack {

struct Graph::Parts {};

Graph::Graph(const FilePart&, DataStore&) {
  fail(ErrorKind::Load, "this library cannot lower XNNPACK graphs");
}

Graph::~Graph() = default;

size_t Graph::input_count() const {
  return 0;
}

size_t Graph::output_count() const {
  return 0;
}

Operands Graph::lower(Emitter&, const Operands&, std::span<const TensorSpec* const>) const {
  return {};
}

}  // namespace litevm::pte::xnnpack
