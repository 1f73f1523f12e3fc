// Sharing out work that does little arithmetic for each float that it moves.
#pragma once

#include "core/context.h"
#include "ops/kernels/window.h"

namespace litevm::kernels {

// Covers `rows` of `row_length` floats with ranges that are worth waking a thread for.
inline void parallel_rows(const Context& context, int64_t rows, int64_t row_length,
                          FunctionRef<void(Range)> body) {
  constexpr int64_t kFloatsPerTask = 1 << 13;
  context.parallel_ranges(rows, kFloatsPerTask / std::max<int64_t>(row_length, 1),
                          [&](int64_t begin, int64_t end) {
                            body({begin, end});
                          });
}

}  // namespace litevm::kernels
