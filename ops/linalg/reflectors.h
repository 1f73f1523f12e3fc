// Householder reflectors, in LAPACK's form: H = I - tau * v * adjoint(v), where v[0] is 1.
//
// That first element is never read, so a reflector is stored in the column that it cleared.
#pragma once

#include "ops/linalg/matrix.h"

namespace litevm::linalg {

// The Euclidean length, without overflow on the way.
template <class T>
double length_of(const T* x, int64_t count) {
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (!(magnitude(x[i]) <= largest) && !std::isnan(largest)) largest = magnitude(x[i]);
  }
  if (largest == 0 || !std::isfinite(largest)) return largest;
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    const T scaled = x[i] / largest;
    sum += std::real(scaled) * std::real(scaled) + std::imag(scaled) * std::imag(scaled);
  }
  return largest * std::sqrt(sum);
}

// Finds the H whose adjoint leaves only a real first element of `x`. Stores that element in x[0]
// and v in the rest, and returns tau.
template <class T>
T make_reflector(T* x, int64_t count) {
  const T first = x[0];
  const double rest = length_of(x + 1, count - 1);
  if (rest == 0 && std::imag(first) == 0) return 0;
  const double image = -std::copysign(std::hypot(std::abs(first), rest), std::real(first));
  for (int64_t i = 1; i < count; ++i) x[i] /= first - image;
  x[0] = image;
  return (image - first) / image;
}

// a := H @ a
template <class T>
void reflect_columns(Matrix<T> a, const T* v, T tau) {
  if (tau == T{}) return;
  for (int64_t j = 0; j < a.columns; ++j) {
    T* column = a.column(j);
    T along = column[0];
    for (int64_t i = 1; i < a.rows; ++i) along += conjugate_of(v[i]) * column[i];
    along *= tau;
    column[0] -= along;
    add_multiple(column + 1, v + 1, -along, a.rows - 1);
  }
}

// a := a @ H. `along` has room for a column.
template <class T>
void reflect_rows(Matrix<T> a, const T* v, T tau, T* along) {
  if (tau == T{}) return;
  std::copy_n(a.column(0), a.rows, along);
  for (int64_t j = 1; j < a.columns; ++j) add_multiple(along, a.column(j), v[j], a.rows);
  for (int64_t j = 0; j < a.columns; ++j)
    add_multiple(a.column(j), along, j == 0 ? -tau : -tau * conjugate_of(v[j]), a.rows);
}

// Clears column k of `a` below the diagonal, updates the later columns, and returns tau.
template <class T>
T clear_column(Matrix<T> a, int64_t k) {
  const T tau = make_reflector(&a(k, k), a.rows - k);
  reflect_columns(a.from(k, k + 1), &a(k, k), conjugate_of(tau));
  return tau;
}

// Turns `q`, which holds the identity, into the product of the first `count` stored reflectors.
template <class T>
void form_product(const Context& context, Matrix<T> stored, const T* taus, int64_t count,
                  Matrix<T> q) {
  for (int64_t k = count - 1; k >= 0; --k) {
    context.check_deadline();
    reflect_columns(q.from(k, k), &stored(k, k), taus[k]);
  }
}

}  // namespace litevm::linalg
