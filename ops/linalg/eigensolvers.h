// Singular values and eigenvalues, by reduction with reflectors and then shifted QR iteration.
//
// Results are wide, and matrices column-major. A vector's sign or phase is as arbitrary as
// LAPACK's, and need not be the same. An input that is not finite is an error, and every iteration
// has a bound.
#pragma once

#include "core/context.h"

namespace litevm::linalg {

enum class Vectors : uint8_t { None, Reduced, Full };

// input = left @ diag(values) @ adjoint(right), with descending values.
struct Svd {
  Tensor left;
  Tensor values;
  Tensor right;
};
Svd singular_system(Context& context, const Tensor& matrices, Vectors vectors);

struct Eigensystem {
  Tensor values;
  Tensor vectors;  // Of unit length. Undefined unless asked for.
};
// Reads only the lower triangle. The values are real and ascending.
Eigensystem hermitian_eigensystem(Context& context, const Tensor& matrices, bool with_vectors);
// Both results are complex. The largest element of each vector is real. For a real matrix, a value
// is exactly real or is followed by its exact conjugate.
Eigensystem general_eigensystem(Context& context, const Tensor& matrices, bool with_vectors);

}  // namespace litevm::linalg
