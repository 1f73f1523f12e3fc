// The working form of the factorisations: dense column-major matrices of double or complex<double>.
//
// The routines are our own, unblocked versions of the textbook algorithms. Eigen's decompositions
// would take minutes to compile for these two types, allocate outside the Context, ignore its
// deadline, and pivot differently from LAPACK, whose conventions PyTorch's results show.
#pragma once

#include <complex>

#include "core/copy.h"
#include "ops/creation/zeros.h"
#include "ops/kernels/scratch.h"
#include "ops/linalg/batches.h"

namespace litevm::linalg {

using Complex = std::complex<double>;
using kernels::Scratch;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// std::conj would make a real number complex.
inline double conjugate_of(double x) {
  return x;
}
inline Complex conjugate_of(Complex x) {
  return std::conj(x);
}

// The cheap measure of size by which LAPACK chooses pivots.
template <class T>
double magnitude(T x) {
  return std::abs(std::real(x)) + std::abs(std::imag(x));
}

// Borrows its elements.
template <class T>
struct Matrix {
  T* data;
  int64_t rows;
  int64_t columns;
  int64_t step;  // From one column to the next.

  T* column(int64_t index) const { return data + index * step; }
  T& operator()(int64_t row, int64_t index) const { return column(index)[row]; }
  Matrix block(int64_t row, int64_t index, int64_t height, int64_t width) const {
    return {height > 0 && width > 0 ? column(index) + row : data, height, width, step};
  }
  // The block from an element to the bottom right corner.
  Matrix from(int64_t row, int64_t index) const {
    return block(row, index, rows - row, columns - index);
  }
};

// to += factor * from
template <class T>
void add_multiple(T* to, const T* from, T factor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

// Each throws unless the tensor is a batch of such matrices, in a dtype that LAPACK has.
void check_matrices(const Tensor& tensor);
void check_square(const Tensor& tensor);

// All of these are new and column-major, as are PyTorch's results unless it computes them further.
Tensor empty_matrices(const Context& context, IntSpan batch, int64_t rows, int64_t columns,
                      DType dtype);
Tensor identities(const Context& context, IntSpan batch, int64_t rows, int64_t columns,
                  DType dtype);
Tensor column_major(const Context& context, const Tensor& matrices, DType dtype);
inline Tensor working_copy(const Context& context, const Tensor& matrices) {
  return column_major(context, matrices, wide_dtype(matrices.dtype()));
}

// Clears the rest of each matrix of a working copy. The diagonal stays.
enum class Triangle : uint8_t { Lower, Upper };
void keep_triangle(const Context& context, const Tensor& work, Triangle kept);

// Whether `b` is a batch of vectors, not of matrices, on the right of `a`.
bool is_vector_batch(const Tensor& a, const Tensor& b);

// One matrix of a working copy, whose batch may have been broadcast.
template <class T>
Matrix<T> matrix_of(const Tensor& work, int64_t index) {
  const int64_t rows = row_count(work);
  return {work.data<T>() + matrix_offset(work, index), rows, column_count(work), rows};
}

// Calls body(matrix, index) for each matrix of a working copy, unless they are empty.
template <class Body>
void for_each_matrix(const Context& context, const Tensor& work, const Body& body) {
  const int64_t count = work.numel() > 0 ? count_elements(batch_shape(work)) : 0;
  for (int64_t index = 0; index < count; ++index) {
    context.check_deadline();
    if (is_complex(work.dtype()))
      body(matrix_of<Complex>(work, index), index);
    else
      body(matrix_of<double>(work, index), index);
  }
}

}  // namespace litevm::linalg
