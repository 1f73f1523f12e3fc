// Random tensors. Numbers are drawn in PyTorch's order, so that a seed gives its float32 and
// float64 values.

#include <numbers>

#include "core/copy.h"
#include "core/generator.h"
#include "ops/creation/factory.h"
#include "ops/elementwise/kernel.h"

namespace litevm {
namespace {

using namespace creation;

enum class Distribution : uint8_t { Uniform, Normal };

template <class T>
void draw_uniform(Generator& generator, std::span<T> values) {
  for (T& value : values) {
    if constexpr (std::is_same_v<T, double>) {
      value = generator.next_double();
    } else {
      // Rounding to a half can reach 1, which is outside the range.
      value = convert<T>(generator.next_float());
      if (convert<float>(value) == 1) value = convert<T>(0.0F);
    }
  }
}

// Box and Muller's transform of two uniform numbers into two normal ones.
template <class T>
std::pair<T, T> normal_pair(T for_radius, T for_angle) {
  const T radius = std::sqrt(-2 * std::log(1 - for_radius));
  const T angle = 2 * std::numbers::pi_v<T> * for_angle;
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

template <class T>
void draw_normal_singly(Generator& generator, std::span<T> values) {
  for (size_t i = 0; i < values.size(); i += 2) {
    const double for_angle = generator.next_double();
    const auto [first, second] = normal_pair(generator.next_double(), for_angle);
    values[i] = convert<T>(first);
    if (i + 1 < values.size()) values[i + 1] = convert<T>(second);
  }
}

template <class T>
void draw_normal(Generator& generator, std::span<T> values, bool is_contiguous) {
  constexpr size_t kBlock = 16;
  if (values.size() < kBlock || !is_contiguous) return draw_normal_singly(generator, values);
  const auto transform = [](std::span<T> block) {
    using Real = std::conditional_t<kIsHalf<T>, float, T>;
    for (size_t i = 0; i < kBlock / 2; ++i) {
      const auto [first, second] = normal_pair<Real>(block[i], block[i + kBlock / 2]);
      block[i] = convert<T>(first);
      block[i + kBlock / 2] = convert<T>(second);
    }
  };
  draw_uniform(generator, values);
  for (size_t at = 0; at + kBlock <= values.size(); at += kBlock) transform(values.subspan(at));
  if (values.size() % kBlock == 0) return;
  draw_uniform(generator, values.last(kBlock));
  transform(values.last(kBlock));
}

// `tensor` is dense.
Tensor drawn(const Context& context, Distribution distribution, Tensor tensor) {
  const size_t parts = is_complex(tensor.dtype()) ? 2 : 1;
  dispatch(Elements<float, double, Float16, BFloat16>(), elementwise::real_dtype(tensor.dtype()),
           [&]<class T>() {
             const std::span values(static_cast<T*>(tensor.raw_data()), tensor.numel() * parts);
             if (distribution == Distribution::Uniform)
               return draw_uniform(context.generator(), values);
             draw_normal(context.generator(), values, tensor.is_contiguous());
             if (parts == 1) return;
             // The two parts share a variance of 1.
             for (T& value : values) value = convert<T>(value / std::numbers::sqrt2);
           });
  return tensor;
}

template <Distribution D, class... Source>
Tensor of_size(Context& context, MaybeDType dtype, const Dims& size, Source...) {
  return drawn(context, D, allocate(context, size, dtype.value_or(DType::Float32)));
}

template <Distribution D, class... Source>
Tensor like(Context& context, MaybeDType dtype, MaybeFormat format, Activation self, Source...) {
  return drawn(context, D, allocate_like(context, self.tensor, dtype, format));
}

// Each names one function, which a template with a trailing pack does not.
template <Distribution D, class... Source>
constexpr Tensor (*kOfSize)(Context&, MaybeDType, const Dims&, Source...) = of_size<D, Source...>;
template <Distribution D, class... Source>
constexpr Tensor (*kLike)(Context&, MaybeDType, MaybeFormat, Activation,
                          Source...) = like<D, Source...>;

template <Distribution D, Literal Name>
constexpr auto family =
    join(factory<kOfSize<D>, Name, kSchema<Name, ".out">, "SymInt[] size, *">,
         factory<kOfSize<D, OwnGenerator>, kSchema<Name, ".generator">,
                 kSchema<Name, ".generator_out">, "SymInt[] size, *, Generator? generator">,
         formatted_factory<kLike<D>, kSchema<Name, "_like">, kSchema<Name, "_like.out">,
                           "Tensor self, *">,
         formatted_factory<kLike<D, OwnGenerator>, kSchema<Name, "_like.generator">,
                           kSchema<Name, "_like.generator_out">,
                           "Tensor self, *, Generator? generator">);

constexpr auto kRows = [] {
  auto rows = join(family<Distribution::Uniform, "aten::rand">,
                   family<Distribution::Normal, "aten::randn">);
  for (OpRow& row : rows) row = row.with(Trait::Impure);
  return rows;
}();

}  // namespace

extern constinit const OpTable random_tensor_operators{kRows};

}  // namespace litevm
