#include "ops/reduction/sums.h"

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/reduction/driver.h"

namespace litevm {
namespace {

using namespace reduction;

template <class T>
struct Mean : Sum<T> {
  T result(const Totals& totals) const {
    return static_cast<T>(this->total / static_cast<double>(totals.count));
  }
};

constexpr Reducer kSum = make_reducer<Domain::All, Sum>();
constexpr Reducer kMean = make_reducer<Domain::FloatsAndComplex, Mean>();
constexpr Reducer kProduct = make_reducer<Domain::All, Product>();

template <const Reducer& R, class Dim>
Tensor along(Context& context, Activation self, const Dim& dim, bool keepdim,
             std::optional<DType> asked) {
  constexpr bool kTakesIntegers = R.int64.input == DType::Int64;
  const DType given = asked.value_or(self->dtype());
  LITEVM_CHECK(kTakesIntegers || is_floating(given) || is_complex(given),
               "mean(): could not infer output dtype. It must be either a floating point or "
               "complex dtype. Got: {}",
               given);
  const DType dtype = sum_dtype(self.tensor, asked);
  const Axes axes = Axes::of(self.tensor, dim, keepdim);
  return reduce(context, R, cast(context, self.tensor, dtype), axes, dtype).values;
}

template <const Reducer& R>
Tensor of_all(Context& context, Activation self, std::optional<DType> dtype) {
  return along<R, std::optional<Dims>>(context, self, std::nullopt, false, dtype);
}

constexpr std::array kRows{
    op<of_all<kSum>>("aten::sum(Tensor self, *, ScalarType? dtype=None) -> Tensor").out("out"),
    op<along<kSum, std::optional<Dims>>>("aten::sum.dim_IntList(Tensor self, int[1]? dim, bool "
                                         "keepdim=False, *, ScalarType? dtype=None) -> Tensor")
        .out("IntList_out"),
    op<of_all<kMean>>("aten::mean(Tensor self, *, ScalarType? dtype=None) -> Tensor")
        .out("dtype_out"),
    op<along<kMean, std::optional<Dims>>>("aten::mean.dim(Tensor self, int[1]? dim, bool "
                                          "keepdim=False, *, ScalarType? dtype=None) -> Tensor")
        .out("out"),
    op<of_all<kProduct>>("aten::prod(Tensor self, *, ScalarType? dtype=None) -> Tensor").out("out"),
    op<along<kProduct, int64_t>>("aten::prod.dim_int(Tensor self, int dim, bool keepdim=False, *, "
                                 "ScalarType? dtype=None) -> Tensor")
        .out("int_out"),
};

}  // namespace

extern constinit const OpTable sum_operators{kRows};

}  // namespace litevm
