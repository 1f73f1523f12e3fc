#include "serializer/pte/xnnpack/quantized.h"

namespace litevm::pte::xnnpack {
namespace {

[[noreturn]] void refuse() {
  fail(ErrorKind::Load, "this library cannot lower quantized values");
}

}  // namespace

Held lower_quantized(const Step&) {
  refuse();
}

Held quantized_input(Emitter&, const GraphValue&, const Held&) {
  refuse();
}

Held quantized_output(Emitter&, const GraphValue&, const Held&) {
  refuse();
}

}  // namespace litevm::pte::xnnpack
