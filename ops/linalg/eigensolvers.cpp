#include "ops/linalg/eigensolvers.h"

#include <utility>

#include "ops/linalg/reflectors.h"

namespace litevm::linalg {
namespace {

// Counts the steps of a QR iteration, which needs about three for each value.
class Iterations {
 public:
  Iterations(const Context& context, int64_t size)
      : context_(context), left_(30 * std::max<int64_t>(size, 10)) {}

  void count() {
    context_.check_deadline();
    LITEVM_CHECK(left_-- > 0, "the algorithm failed to converge");
  }

 private:
  const Context& context_;
  int64_t left_;
};

// Divides a whole matrix by a power of two, which it returns, so that its largest element is
// about 1. Squares then cannot overflow, and kEpsilon is negligible.
template <class T>
double normalize(Matrix<T> a) {
  const int64_t count = a.rows * a.columns;
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    LITEVM_CHECK(std::isfinite(std::real(a.data[i])) && std::isfinite(std::imag(a.data[i])),
                 "the input matrix contains non-finite values");
    largest = std::max({largest, std::abs(std::real(a.data[i])), std::abs(std::imag(a.data[i]))});
  }
  const double scale = largest > 0 ? std::ldexp(1.0, std::ilogb(largest)) : 1;
  for (int64_t i = 0; i < count; ++i) a.data[i] /= scale;
  return scale;
}

// Vectors that were not asked for are matrices without rows, which every update leaves alone.
template <class T>
Matrix<T> vectors_of(const Tensor& work, int64_t index) {
  return work.defined() ? matrix_of<T>(work, index) : Matrix<T>{nullptr, 0, 0, 0};
}

// The plane rotation that takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y) : length(std::copysign(std::hypot(x, y), x)) {
    if (length == 0) return;
    cosine = x / length;
    sine = y / length;
  }

  template <class T>
  void apply(T& x, T& y) const {
    const T rotated = cosine * x + sine * y;
    y = cosine * y - sine * x;
    x = rotated;
  }
  template <class T>
  void apply_to_columns(Matrix<T> a, int64_t first, int64_t second) const {
    T* x = a.column(first);
    T* y = a.column(second);
    for (int64_t i = 0; i < a.rows; ++i) apply(x[i], y[i]);
  }

  double length;
  double cosine = 1;
  double sine = 0;
};

// The eigenvalue of the symmetric matrix [[a, b], [b, c]] that is nearer to c.
double wilkinson_shift(double a, double b, double c) {
  const double half = (a - c) / 2;
  return b == 0 ? c : c - b * b / (half + std::copysign(std::hypot(half, b), half));
}

// Calls step(first, last) on the last block of a tridiagonal or bidiagonal matrix that its
// off-diagonal `e` still holds together, until there is none.
void iterate_blocks(const Context& context, const double* d, double* e, int64_t size,
                    FunctionRef<void(int64_t, int64_t)> step) {
  const auto is_negligible = [&](int64_t i) {
    return std::abs(e[i]) <= kEpsilon * std::max(std::abs(d[i]) + std::abs(d[i + 1]), 0.125);
  };
  Iterations iterations(context, size);
  for (int64_t last = size - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first > 0) e[first - 1] = 0;
    if (first == last) {
      --last;
    } else {
      iterations.count();
      step(first, last);
    }
  }
}

// Sorts `values` by `is_before`, and the columns of both matrices with them.
template <class T, class Order>
void sort_values(double* values, int64_t count, Order is_before, Matrix<T> left, Matrix<T> right) {
  for (int64_t i = 0; i < count; ++i) {
    const int64_t best = std::min_element(values + i, values + count, is_before) - values;
    if (best == i) continue;
    std::swap(values[i], values[best]);
    for (const Matrix<T>& a : {left, right})
      std::swap_ranges(a.column(i), a.column(i) + a.rows, a.column(best));
  }
}

// One step of Golub and Kahan's iteration on rows `first` to `last` of a bidiagonal matrix.
template <class T>
void bidiagonal_step(double* d, double* e, int64_t first, int64_t last, Matrix<T> u, Matrix<T> v) {
  // A zero on the diagonal would stop the shift from passing, but lets the block be split.
  for (int64_t k = first; k < last; ++k) {
    if (std::abs(d[k]) > kEpsilon / 8) continue;
    d[k] = 0;
    double stray = std::exchange(e[k], 0);
    for (int64_t j = k + 1; j <= last; ++j) {
      const Rotation rotation(d[j], stray);
      d[j] = rotation.length;
      stray = 0;
      if (j < last) rotation.apply(e[j], stray);
      rotation.apply_to_columns(u, j, k);
    }
    return;
  }
  const double above = last - 1 > first ? e[last - 2] : 0;
  const double shift =
      wilkinson_shift(d[last - 1] * d[last - 1] + above * above, d[last - 1] * e[last - 1],
                      d[last] * d[last] + e[last - 1] * e[last - 1]);
  double bulge = d[first] * e[first];
  for (int64_t k = first; k < last; ++k) {
    const Rotation right(k == first ? d[k] * d[k] - shift : e[k - 1], bulge);
    if (k > first) e[k - 1] = right.length;
    bulge = 0;
    right.apply(d[k], e[k]);
    right.apply(bulge, d[k + 1]);
    right.apply_to_columns(v, k, k + 1);

    const Rotation left(d[k], bulge);
    d[k] = left.length;
    bulge = 0;
    left.apply(e[k], d[k + 1]);
    if (k + 1 < last) left.apply(bulge, e[k + 1]);
    left.apply_to_columns(u, k, k + 1);
  }
}

// `a` is not wider than it is tall, and `u` and `v` hold the identity.
template <class T>
void decompose_singular(const Context& context, Matrix<T> a, double* d, Matrix<T> u, Matrix<T> v) {
  const double scale = normalize(a);
  const int64_t n = a.columns;
  const Scratch<double> off_diagonal(context, n);
  const Scratch<T> taus(context, n, 2);
  const Scratch<T> along(context, a.rows);
  const Scratch<T> stored(context, n * n);
  const Matrix<T> row_reflectors{stored.get(), n - 1, n - 1, n};
  double* e = off_diagonal.get();
  for (int64_t k = 0; k < n; ++k) {
    context.check_deadline();
    taus.get(0)[k] = clear_column(a, k);
    d[k] = std::real(a(k, k));
    if (k == n - 1) break;
    T* row = &row_reflectors(k, k);
    for (int64_t j = k + 1; j < n; ++j) row[j - k - 1] = conjugate_of(a(k, j));
    taus.get(1)[k] = make_reflector(row, n - k - 1);
    e[k] = std::real(row[0]);
    reflect_rows(a.from(k + 1, k + 1), row, taus.get(1)[k], along.get());
  }
  if (u.rows > 0) {
    form_product(context, a, taus.get(0), n, u);
    form_product(context, row_reflectors, taus.get(1), n - 1, v.from(1, 1));
  }
  iterate_blocks(context, d, e, n,
                 [&](int64_t first, int64_t last) { bidiagonal_step(d, e, first, last, u, v); });
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t i = 0; i < v.rows && d[k] < 0; ++i) v(i, k) = -v(i, k);
    d[k] = std::abs(d[k]) * scale;
  }
  sort_values(d, n, std::greater<>(), u, v);
}

// a := adjoint(q) @ a @ q, which is zero below its real subdiagonal. `q` holds the identity.
template <class T>
void reduce_to_hessenberg(const Context& context, Matrix<T> a, Matrix<T> q) {
  const int64_t n = a.rows;
  const Scratch<T> taus(context, n);
  const Scratch<T> along(context, n);
  const Matrix<T> lower = a.from(1, 0);
  for (int64_t k = 0; k < n - 1; ++k) {
    context.check_deadline();
    taus.get()[k] = clear_column(lower, k);
    reflect_rows(a.from(0, k + 1), &lower(k, k), taus.get()[k], along.get());
  }
  if (q.rows > 0) form_product(context, lower, taus.get(), n - 1, q.from(1, 1));
  for (int64_t k = 0; k < n - 2; ++k) std::fill(&a(k + 2, k), a.column(k) + n, T{});
}

template <class T>
void decompose_hermitian(const Context& context, Matrix<T> a, double* d, Matrix<T> q) {
  const int64_t n = a.rows;
  for (int64_t j = 0; j < n; ++j) {
    a(j, j) = std::real(a(j, j));
    for (int64_t i = j + 1; i < n; ++i) a(j, i) = conjugate_of(a(i, j));
  }
  const double scale = normalize(a);
  reduce_to_hessenberg(context, a, q);
  const Scratch<double> off_diagonal(context, n);
  double* e = off_diagonal.get();
  for (int64_t k = 0; k < n; ++k) {
    d[k] = std::real(a(k, k));
    if (k > 0) e[k - 1] = std::real(a(k, k - 1));
  }
  iterate_blocks(context, d, e, n, [&](int64_t first, int64_t last) {
    const double shift = wilkinson_shift(d[last - 1], e[last - 1], d[last]);
    double bulge = e[first];
    for (int64_t k = first; k < last; ++k) {
      const Rotation rotation(k == first ? d[k] - shift : e[k - 1], bulge);
      if (k > first) e[k - 1] = rotation.length;
      double below = e[k];
      rotation.apply(d[k], below);
      rotation.apply(e[k], d[k + 1]);
      rotation.apply(d[k], e[k]);
      rotation.apply(below, d[k + 1]);
      bulge = 0;
      if (k + 1 < last) rotation.apply(bulge, e[k + 1]);
      rotation.apply_to_columns(q, k, k + 1);
    }
  });
  for (int64_t k = 0; k < n; ++k) d[k] *= scale;
  sort_values(d, n, std::less<>(), q, vectors_of<T>({}, 0));
}

// a := inverse(diag(scales)) @ a @ diag(scales), so that each row is about as large as its column.
// Without this, the eigenvalues of a companion matrix lose most of their digits.
template <class T>
void balance(const Context& context, Matrix<T> a, double* scales) {
  constexpr int kMostSweeps = 32;
  constexpr double kLargestScale = 0x1p200;
  std::fill_n(scales, a.rows, 1);
  bool has_changed = true;
  for (int sweep = 0; sweep < kMostSweeps && std::exchange(has_changed, false); ++sweep) {
    context.check_deadline();
    for (int64_t k = 0; k < a.rows; ++k) {
      double column = 0;
      double row = 0;
      for (int64_t i = 0; i < a.rows; ++i) {
        column = std::hypot(column, magnitude(a(i, k)));
        row = std::hypot(row, magnitude(a(k, i)));
      }
      if (column == 0 || row == 0) continue;
      const double factor = std::exp2(std::round((std::log2(row) - std::log2(column)) / 2));
      const double scale = scales[k] * factor;
      if (column * factor + row / factor >= 0.95 * (column + row) ||
          std::max(scale, 1 / scale) > kLargestScale)
        continue;
      has_changed = true;
      scales[k] = scale;
      for (int64_t i = 0; i < a.rows; ++i) {
        a(i, k) *= factor;
        a(k, i) /= factor;
      }
    }
  }
}

// The eigenvalues of the 2x2 block at (k, k). The second is the nearer to its last element; of a
// conjugate pair, the first is above the real axis.
template <class T>
std::array<Complex, 2> block_eigenvalues(Matrix<T> h, int64_t k) {
  const T corner = h(k + 1, k + 1);
  const T half = (h(k, k) - corner) / 2.0;
  const T product = h(k, k + 1) * h(k + 1, k);
  Complex root = std::sqrt(Complex(half * half + product));
  if (!kIsComplex<T> && root.imag() != 0) {
    const Complex above(std::real(corner + half), std::abs(root.imag()));
    return {above, std::conj(above)};
  }
  if ((std::conj(root) * half).real() < 0) root = -root;
  const Complex far = half + root;
  return {corner + far, far == 0.0 ? corner : corner - product / far};
}

// Francis's iteration, which makes a Hessenberg matrix triangular. A real one takes two shifts at
// once so as to stay real, and keeps 2x2 blocks on its diagonal.
template <class T>
void reduce_to_schur(const Context& context, Matrix<T> h, Matrix<T> q) {
  constexpr int64_t kShifts = kIsComplex<T> ? 1 : 2;
  constexpr int kStepsBeforeOddShift = 10;
  const int64_t n = h.rows;
  const Scratch<T> along(context, n);
  const auto is_negligible = [&](int64_t k) {
    const double nearby = magnitude(h(k - 1, k - 1)) + magnitude(h(k, k));
    return magnitude(h(k, k - 1)) <= kEpsilon * (nearby > kEpsilon ? nearby : kEpsilon);
  };
  Iterations iterations(context, n);
  for (int64_t last = n - 1, steps = 0; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(first)) --first;
    if (first > 0) h(first, first - 1) = 0;
    if (last - first < kShifts) {
      last = first - 1;
      steps = 0;
      continue;
    }
    iterations.count();
    std::array<Complex, 2> shifts = block_eigenvalues(h, last - 1);
    if (++steps % kStepsBeforeOddShift == 0) {
      // Breaks the cycles that matrices such as permutations fall into.
      const double size = magnitude(h(last, last - 1)) + magnitude(h(first + 1, first));
      shifts[1] = h(last, last) + size * Complex(0.75, 0.66);
    }
    // The first column of the product of the shifted matrices.
    std::array<T, 3> v{};
    const Complex offset = h(first, first) - shifts[1];
    const T below = h(first + 1, first);
    if constexpr (kIsComplex<T>) {
      v = {offset, below};
    } else {
      v = {std::norm(offset) + below * h(first, first + 1),
           below * (offset.real() + h(first + 1, first + 1) - shifts[1].real()),
           below * h(first + 2, first + 1)};
    }
    for (int64_t k = first; k < last; ++k) {
      const int64_t size = std::min(kShifts, last - k) + 1;
      for (int64_t i = 0; i < size && k > first; ++i) v[i] = std::exchange(h(k + i, k - 1), T{});
      const T tau = make_reflector(v.data(), size);
      if (k > first) h(k, k - 1) = v[0];
      reflect_columns(h.block(k, k, size, n - k), v.data(), conjugate_of(tau));
      reflect_rows(h.block(0, k, std::min(k + size, last) + 1, size), v.data(), tau, along.get());
      if (q.rows > 0) reflect_rows(q.block(0, k, n, size), v.data(), tau, along.get());
    }
  }
}

// Reads the eigenvalues off a Schur form.
template <class T>
void read_eigenvalues(Matrix<T> h, Complex* values) {
  for (int64_t k = 0; k < h.rows; ++k) {
    values[k] = h(k, k);
    if (k == 0 || h(k, k - 1) == T{}) continue;
    const std::array<Complex, 2> pair = block_eigenvalues(h, k - 1);
    std::copy(pair.begin(), pair.end(), values + k - 1);
  }
}

// Replaces the Schur vectors `q` with eigenvectors, which are not yet normalised.
void find_eigenvectors(const Context& context, Matrix<Complex> h, const Complex* values,
                       Matrix<Complex> q) {
  constexpr double kLargest = 1e100;
  const int64_t n = h.rows;
  const Scratch<Complex> scratch(context, n);
  Complex* x = scratch.get();
  // A 2x2 block becomes triangular in a basis that starts with one of its eigenvectors.
  for (int64_t k = 0; k < n - 1; ++k) {
    if (h(k + 1, k) == 0.0) continue;
    std::array<Complex, 2> v{values[k] - h(k + 1, k + 1), h(k + 1, k)};
    const Complex tau = make_reflector(v.data(), 2);
    reflect_columns(h.block(k, k, 2, n - k), v.data(), std::conj(tau));
    reflect_rows(h.block(0, k, k + 2, 2), v.data(), tau, x);
    reflect_rows(q.block(0, k, n, 2), v.data(), tau, x);
  }
  for (int64_t k = n - 1; k >= 0; --k) {
    context.check_deadline();
    const double least_gap = kEpsilon * std::max(magnitude(values[k]), kEpsilon);
    std::fill_n(x, k, 0);
    x[k] = 1;
    for (int64_t i = k; i >= 0; --i) {
      const Complex gap = values[k] - values[i];
      if (i < k) x[i] /= magnitude(gap) < least_gap ? least_gap : gap;
      if (const double size = magnitude(x[i]); size > kLargest)
        std::for_each(x, x + k + 1, [&](Complex& each) { each /= size; });
      add_multiple(x, h.column(i), x[i], i);
    }
    for (int64_t i = 0; i < n; ++i) q(i, k) *= x[k];
    for (int64_t j = 0; j < k; ++j) add_multiple(q.column(k), q.column(j), x[j], n);
  }
}

void normalize_eigenvectors(Matrix<Complex> q, const double* scales, const Complex* values,
                            bool is_real) {
  for (int64_t k = 0; k < q.columns; ++k) {
    Complex* x = q.column(k);
    if (is_real && values[k].imag() < 0) {
      for (int64_t i = 0; i < q.rows; ++i) x[i] = std::conj(q(i, k - 1));
      continue;
    }
    int64_t largest = 0;
    for (int64_t i = 0; i < q.rows; ++i) {
      x[i] *= scales[i];
      if (std::abs(x[i]) > std::abs(x[largest])) largest = i;
    }
    const Complex top = x[largest];
    for (int64_t i = 0; i < q.rows; ++i) {
      x[i] /= top;
      if (i == largest || (is_real && values[k].imag() == 0)) x[i].imag(0);
    }
    const double length = length_of(x, q.rows);
    for (int64_t i = 0; i < q.rows; ++i) x[i] /= length;
  }
}

Tensor identities_if(const Context& context, bool is_wanted, const Tensor& work, int64_t rows,
                     int64_t columns) {
  return is_wanted ? identities(context, batch_shape(work), rows, columns, work.dtype()) : Tensor();
}

}  // namespace

Svd singular_system(Context& context, const Tensor& matrices, Vectors vectors) {
  check_matrices(matrices);
  if (row_count(matrices) < column_count(matrices)) {
    Svd svd = singular_system(context, adjoint(context, matrices), vectors);
    std::swap(svd.left, svd.right);
    return svd;
  }
  const Tensor work = working_copy(context, matrices);
  const int64_t m = row_count(work);
  const int64_t n = column_count(work);
  Svd svd{
      identities_if(context, vectors != Vectors::None, work, m, vectors == Vectors::Full ? m : n),
      context.empty(joined(batch_shape(work), {n}), DType::Float64),
      identities_if(context, vectors != Vectors::None, work, n, n)};
  for_each_matrix(context, work, [&]<class T>(Matrix<T> a, int64_t index) {
    decompose_singular(context, a, svd.values.data<double>() + index * n,
                       vectors_of<T>(svd.left, index), vectors_of<T>(svd.right, index));
  });
  return svd;
}

Eigensystem hermitian_eigensystem(Context& context, const Tensor& matrices, bool with_vectors) {
  check_square(matrices);
  const Tensor work = working_copy(context, matrices);
  const int64_t n = row_count(work);
  Eigensystem system{context.empty(joined(batch_shape(work), {n}), DType::Float64),
                     identities_if(context, with_vectors, work, n, n)};
  for_each_matrix(context, work, [&]<class T>(Matrix<T> a, int64_t index) {
    decompose_hermitian(context, a, system.values.data<double>() + index * n,
                        vectors_of<T>(system.vectors, index));
  });
  return system;
}

Eigensystem general_eigensystem(Context& context, const Tensor& matrices, bool with_vectors) {
  check_square(matrices);
  const Tensor work = working_copy(context, matrices);
  const int64_t n = row_count(work);
  const Dims shape = joined(batch_shape(work), {n});
  Eigensystem system{context.empty(shape, DType::Complex128),
                     identities_if(context, with_vectors, work, n, n)};
  const Tensor scales = context.empty(shape, DType::Float64);
  const Scratch<double> sizes(context, system.values.numel() / std::max<int64_t>(n, 1));
  const auto values_of = [&](int64_t index) { return system.values.data<Complex>() + index * n; };
  for_each_matrix(context, work, [&]<class T>(Matrix<T> a, int64_t index) {
    const Matrix<T> q = vectors_of<T>(system.vectors, index);
    sizes.get()[index] = normalize(a);
    balance(context, a, scales.data<double>() + index * n);
    sizes.get()[index] *= normalize(a);
    reduce_to_hessenberg(context, a, q);
    reduce_to_schur(context, a, q);
    read_eigenvalues(a, values_of(index));
  });
  const Tensor forms = with_vectors ? cast(context, work, DType::Complex128) : Tensor();
  if (with_vectors) system.vectors = cast(context, system.vectors, DType::Complex128);
  for (int64_t index = 0; index * n < system.values.numel(); ++index) {
    Complex* values = values_of(index);
    if (with_vectors) {
      const Matrix<Complex> q = matrix_of<Complex>(system.vectors, index);
      find_eigenvectors(context, matrix_of<Complex>(forms, index), values, q);
      normalize_eigenvectors(q, scales.data<double>() + index * n, values,
                             !is_complex(work.dtype()));
    }
    for (int64_t k = 0; k < n; ++k) values[k] *= sizes.get()[index];
  }
  return system;
}

}  // namespace litevm::linalg
