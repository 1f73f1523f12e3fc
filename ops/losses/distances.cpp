#include "ops/losses/distances.h"

#include "core/copy.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/clamp.h"
#include "ops/elementwise/division.h"
#include "ops/elementwise/driver.h"
#include "ops/linalg/batches.h"
#include "ops/losses/loss.h"
#include "ops/nn/linear.h"
#include "ops/reduction/norms.h"
#include "ops/tensor/views.h"

namespace litevm {
namespace {

using namespace elementwise;
using namespace losses;
using linalg::batch_shape;
using linalg::matrix_at;
using linalg::row_count;
using linalg::with_batch;
using reduction::Axes;

// Fewer differences than this are not worth waking a thread for.
constexpr int64_t kGrain = 32768;

Tensor cosine_similarity(Context& context, const Tensor& x1, const Tensor& x2, int64_t dim,
                         double eps) {
  const DType dtype = common_dtype({x1, x2});
  LITEVM_CHECK(is_floating(dtype),
               "expected common dtype to be floating point, yet common dtype is {}", dtype);
  const Dims shape = broadcast_shapes(x1.shape(), x2.shape());
  const auto direction = [&](const Tensor& x) {
    // Norms are taken after broadcasting only along `dim`, where that changes them.
    Dims own(shape.size() - x.rank(), 1);
    own.append(x.shape().begin(), x.shape().end());
    if (!own.empty()) own[wrap_dim(dim, own.size())] = shape[wrap_dim(dim, own.size())];
    const Tensor vectors = expand(cast(context, x, dtype), own);
    const Tensor norms = reduction::vector_norm(context, vectors, 2, Axes::of(vectors, dim, true));
    return true_divide(context, vectors, clamp(context, norms, eps, std::nullopt));
  };
  const Tensor products = mul(context, direction(x1), direction(x2));
  return reduction::sum(context, products, Axes::of(products, dim, false));
}

template <class T>
T distance(const T* a, const T* b, int64_t length, double p) {
  const auto fold = [&](auto combine) {
    double total = 0;
    for (int64_t i = 0; i < length; ++i) total = combine(total, std::fabs(a[i] - b[i]));
    return total;
  };
  double result = 0;
  if (p == 0) {
    result = fold([](double total, double x) { return total + std::min(std::ceil(x), 1.0); });
  } else if (p == 1) {
    result = fold([](double total, double x) { return total + x; });
  } else if (p == 2) {
    result = std::sqrt(fold([](double total, double x) { return total + x * x; }));
  } else if (std::isinf(p)) {
    result = fold([](double total, double x) { return std::max(total, x); });
  } else {
    result = std::pow(fold([p](double total, double x) { return total + std::pow(x, p); }), 1 / p);
  }
  return static_cast<T>(result);
}

// The distances from each row of `from` to each row of `to`. All three are contiguous matrices.
void measure(const Context& context, const Tensor& from, const Tensor& to, double p,
             const Tensor& result) {
  const int64_t length = from.size(1);
  const int64_t targets = to.size(0);
  dispatch(FloatElements(), result.dtype(), [&]<class T>() {
    const T* const a = from.data<T>();
    const T* const b = to.data<T>();
    T* const out = result.data<T>();
    context.parallel_ranges(result.numel(), kGrain / length, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        if (i % 256 == 0) context.check_deadline();
        out[i] = distance(a + i / targets * length, b + i % targets * length, length, p);
      }
    });
  });
}

constexpr Kernel kFromProducts = make_kernel<Domain::Floats>(
    []<class T>(T product, T a, T b) { return std::sqrt(std::max<T>(a + b - 2 * product, 0)); });

// As `measure` for p = 2, by |a - b|^2 = |a|^2 + |b|^2 - 2 a.b: faster, but it cancels near 0.
void measure_by_product(const Context& context, const Tensor& from, const Tensor& to,
                        const Tensor& result) {
  const auto squares = [&](const Tensor& rows, bool keepdim) {
    return reduction::sum(context, mul(context, rows, rows), Axes::of(rows, 1, keepdim));
  };
  nn::multiply_into(context, from, to, std::nullopt, result);
  apply(context, kFromProducts,
        {Activation(result, Activation::Reuse::Intended), squares(from, true), squares(to, false)});
}

Tensor cdist(Context& context, const Tensor& x1, const Tensor& x2, double p,
             std::optional<int64_t> compute_mode) {
  LITEVM_CHECK(x1.rank() >= 2 && x2.rank() >= 2 && x1.shape().back() == x2.shape().back(),
               "expected matrices with the same number of columns, got {} and {}", x1.shape(),
               x2.shape());
  check_floating(x1);
  check_dtype(x2, x1.dtype());
  LITEVM_CHECK(p >= 0, "cdist only supports non-negative p values");
  const int64_t mode = compute_mode.value_or(0);
  LITEVM_CHECK(mode >= 0 && mode <= 2, "possible modes: 0, 1, 2, but was: {}", mode);

  const Dims batch = broadcast_shapes(batch_shape(x1), batch_shape(x2));
  const int64_t rows1 = row_count(x1);
  const int64_t rows2 = row_count(x2);
  const int64_t length = x1.shape().back();
  const DType working = arithmetic_dtype(x1.dtype());
  const Tensor result = context.empty(linalg::joined(batch, {rows1, rows2}), working);
  if (result.numel() == 0 || length == 0) {
    fill(context, result, 0);
    return cast(context, result, x1.dtype());
  }

  const Tensor from = with_batch(contiguous(context, x1, working), batch);
  const Tensor to = with_batch(contiguous(context, x2, working), batch);
  const bool uses_product = p == 2 && (mode == 1 || (mode == 0 && std::max(rows1, rows2) > 25));
  for (int64_t i = 0, count = count_elements(batch); i < count; ++i) {
    if (uses_product) {
      measure_by_product(context, matrix_at(from, i), matrix_at(to, i), matrix_at(result, i));
    } else {
      measure(context, matrix_at(from, i), matrix_at(to, i), p, matrix_at(result, i));
    }
  }
  return cast(context, result, x1.dtype());
}

Tensor pdist(Context& context, const Tensor& self, double p) {
  LITEVM_CHECK(self.rank() == 2, "pdist only supports 2D tensors, got: {}D", self.rank());
  check_floating(self);
  LITEVM_CHECK(p >= 0, "pdist only supports non-negative p values");
  const int64_t count = self.size(0);
  Tensor result = context.empty({checked_mul(count, count - 1) / 2}, self.dtype());
  if (self.numel() == 0) {
    fill(context, result, 0);
    return result;
  }
  const Tensor rows = contiguous(context, self);
  for (int64_t i = 0, done = 0; i + 1 < count; ++i) {
    const int64_t later = count - 1 - i;
    measure(context, narrow(rows, 0, i, 1), narrow(rows, 0, i + 1, later), p,
            narrow(result, 0, done, later));
    done += later;
  }
  return result;
}

Tensor pdist_of_contiguous(Context& context, const Tensor& self, double p) {
  LITEVM_CHECK(self.is_contiguous(), "_pdist_forward requires contiguous input");
  return pdist(context, self, p);
}

constexpr std::array kRows{
    op<pairwise_distance>("aten::pairwise_distance(Tensor x1, Tensor x2, float p=2., "
                          "float eps=9.9999999999999995e-07, bool keepdim=False) -> Tensor"),
    op<cosine_similarity>(
        "aten::cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor"),
    op<cdist>("aten::cdist(Tensor x1, Tensor x2, float p=2., int? compute_mode=None) -> Tensor"),
    op<cdist>("aten::_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
    op<pdist>("aten::pdist(Tensor self, float p=2.) -> Tensor"),
    op<pdist_of_contiguous>("aten::_pdist_forward(Tensor self, float p=2.) -> Tensor")
        .out("out")
        .with(Trait::ExactOut),
};

}  // namespace

Tensor losses::pairwise_distance(Context& context, const Tensor& x1, const Tensor& x2, double p,
                                 double eps, bool keepdim) {
  const Tensor difference = add(context, x1, x2, -1);
  const Tensor shifted =
      add(context, Activation(difference, Activation::Reuse::Allowed), Scalar(eps));
  return reduction::vector_norm(context, shifted, p, Axes::of(shifted, -1, keepdim));
}

extern constinit const OpTable distance_operators = selected<kRows>();

}  // namespace litevm
