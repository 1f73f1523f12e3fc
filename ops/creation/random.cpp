// Random tensors whose elements all have one distribution.

#include "ops/creation/random.h"

#include <bit>
#include <numbers>
#include <numeric>

#include "core/copy.h"
#include "core/generator.h"
#include "core/strided_loop.h"
#include "core/wrapping.h"
#include "ops/elementwise/float_limits.h"
#include "ops/elementwise/kernel.h"
#include "ops/tensor/checks.h"
#include "ops/tensor/destination.h"

namespace litevm {
namespace {

using namespace creation;
using namespace sampling;
using FloatingElements = Elements<float, double, Float16, BFloat16>;

constexpr int64_t kChunk = 512;
constexpr int64_t kLowestInt = std::numeric_limits<int64_t>::min();

template <class T>
void fill_in_order(const Context& context, const Tensor& tensor, FunctionRef<T()> draw) {
  LITEVM_CHECK(!is_complex(tensor.dtype()) && !is_quantized(tensor.dtype()),
               "not implemented for {} tensors", tensor.dtype());
  check_writable(tensor);
  const ConvertRun store = converter(tensor.dtype(), dtype_of<T>());
  StridedLoop(tensor.shape()).add(tensor).run([&](const StridedLoop::Run& run) {
    std::array<T, kChunk> values;
    for (int64_t done = 0; done < run.count; done += kChunk) {
      context.check_deadline();
      const int64_t count = std::min(kChunk, run.count - done);
      std::generate_n(values.begin(), count, draw);
      store(run.data[0] + done * run.step[0], run.step[0],
            reinterpret_cast<const std::byte*>(values.data()), sizeof(T), count);
    }
  });
}

// Runs `fill` on a complex tensor's parts, as if they were a last dimension of 2.
Tensor fill_parts(const Tensor& tensor, FunctionRef<void(const Tensor&)> fill) {
  if (tensor.numel() == 0) return tensor;
  Dims shape(tensor.shape());
  Dims strides(tensor.strides());
  for (int64_t& stride : strides) stride = checked_mul(stride, 2);
  shape.push_back(2);
  strides.push_back(1);
  fill(Tensor::from_memory(tensor.raw_data(), elementwise::real_dtype(tensor.dtype()), shape,
                           strides));
  return tensor;
}

// `value` as an element of the floating `dtype` would hold it.
double rounded(const Scalar& value, DType dtype) {
  return dispatch(FloatingElements(), dtype,
                  [&]<class T>() { return convert<double>(value.to<T>()); });
}

Tensor fill_uniform(const Context& context, const Tensor& tensor, double from, double to) {
  const DType dtype = tensor.dtype();
  if (is_complex(dtype)) {
    return fill_parts(tensor, [&](const Tensor& parts) { fill_uniform(context, parts, from, to); });
  }
  check_floating(tensor);
  const double largest = largest_finite(dtype);
  LITEVM_CHECK(from <= to,
               "uniform_ expects to return a [from, to) range, but found from={} > to={}", from,
               to);
  LITEVM_CHECK(from >= -largest && to <= largest && to - from <= largest,
               "the range from {} to {} is out of bounds for {}", from, to, dtype);
  const double low = rounded(from, dtype);
  const double width = rounded(rounded(to, dtype) - low, dtype);
  const int bits = significant_bits(dtype);
  Generator& generator = context.generator();
  fill_with(context, tensor, [&] {
    return (dtype == DType::Float64 ? generator.next_double() : generator.next_float(bits)) *
               width +
           low;
  });
  return tensor;
}

// A contiguous tensor of at least one block is filled with uniform numbers, and each block then
// transformed, rounding to T at every step. A last, partial block is drawn again as a whole one.
constexpr int64_t kNormalBlock = 16;

template <class T>
void fill_normal_blocks(const Context& context, const Tensor& tensor, double mean,
                        double deviation) {
  using Real = std::conditional_t<kIsHalf<T>, float, T>;
  const auto held = [](auto value) { return convert<Real>(convert<T>(value)); };
  const auto transform = [&, shift = held(mean), scale = held(deviation)](T* block) {
    for (T* pair = block; pair != block + kNormalBlock / 2; ++pair) {
      T& second = pair[kNormalBlock / 2];
      const Real radius = held(std::sqrt(-2 * held(std::log(1 - convert<Real>(*pair)))));
      const Real angle = held(2 * std::numbers::pi * convert<Real>(second));
      *pair = convert<T>(held(held(radius * held(std::cos(angle))) * scale) + shift);
      second = convert<T>(held(held(radius * held(std::sin(angle))) * scale) + shift);
    }
  };
  T* const values = static_cast<T*>(tensor.raw_data());
  const int64_t count = tensor.numel();
  fill_uniform(context, tensor, 0, 1);
  context.parallel_ranges(count / kNormalBlock, kChunk, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) transform(values + block * kNormalBlock);
  });
  if (count % kNormalBlock == 0) return;
  const int64_t last = count - kNormalBlock;
  fill_uniform(context, tensor.view_with({kNormalBlock}, {1}, tensor.offset() + last), 0, 1);
  transform(values + last);
}

Tensor fill_log_normal(const Context& context, const Tensor& tensor, double mean,
                       double deviation) {
  LITEVM_CHECK(deviation > 0, "log_normal_ expects std > 0.0, but found std={}", deviation);
  check_floating(tensor);
  Generator& generator = context.generator();
  fill_with(context, tensor, [&] { return std::exp(generator.next_normal() * deviation + mean); });
  return tensor;
}

Tensor fill_cauchy(const Context& context, const Tensor& tensor, double median, double sigma) {
  LITEVM_CHECK(sigma > 0, "cauchy_ expects sigma > 0.0, but found sigma={}", sigma);
  check_floating(tensor);
  Generator& generator = context.generator();
  fill_with(context, tensor, [&] {
    return median + sigma * std::tan(std::numbers::pi * (generator.next_double() - 0.5));
  });
  return tensor;
}

Tensor fill_geometric(const Context& context, const Tensor& tensor, double p) {
  LITEVM_CHECK(p > 0 && p < 1, "geometric_ expects p to be in (0, 1), but got p={}", p);
  LITEVM_CHECK(tensor.dtype() != DType::Bool, "not implemented for bool tensors");
  Generator& generator = context.generator();
  const double log_miss = std::log1p(-p);
  fill_with(context, tensor,
            [&] { return std::ceil(std::log(generator.next_double()) / log_miss); });
  return tensor;
}

// The whole numbers that a dtype holds with none missing between them.
std::pair<int64_t, int64_t> whole_range(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (is_floating(dtype)) {
    const int64_t limit = int64_t{1} << significant_bits(dtype);
    return {-limit, limit};
  }
  return dispatch(IntegerElements(), dtype, []<class T>() {
    return std::pair<int64_t, int64_t>(std::numeric_limits<T>::min(),
                                       std::numeric_limits<T>::max());
  });
}

// A limit of a range, moved inward if rounding `inner`, the number next to it on the inside, to a
// floating dtype would leave the range. `inward` is 1 for the lower limit and -1 for the upper.
int64_t representable_limit(int64_t limit, int64_t inward, DType dtype) {
  if (!is_floating(dtype)) return limit;
  const int64_t inner = wrapping_add(limit, inward);
  const auto held = convert<int64_t>(rounded(inner, dtype));
  if (inward > 0 ? held >= limit : held < limit) return limit;
  const auto magnitude = static_cast<uint64_t>(inner < 0 ? wrapping_neg(inner) : inner);
  const int spacing = static_cast<int>(std::bit_width(magnitude)) - significant_bits(dtype);
  return wrapping_add(held, inward * (int64_t{1} << std::max(spacing, 0)));
}

// `count` numbers from `first` on, where 0 means all 2^64.
Tensor fill_whole(const Context& context, const Tensor& tensor, int64_t first, uint64_t count,
                  bool draws_64_bits) {
  Generator& generator = context.generator();
  fill_in_order<int64_t>(context, tensor, [&] {
    const uint64_t bits = draws_64_bits ? generator.next64() : generator.next32();
    return count == 0 ? static_cast<int64_t>(bits)
                      : wrapping_add(first, static_cast<int64_t>(bits % count));
  });
  return tensor;
}

Tensor fill_between(const Context& context, const Tensor& tensor, int64_t from,
                    std::optional<int64_t> to) {
  const DType dtype = tensor.dtype();
  if (!to && from == kLowestInt) {
    LITEVM_CHECK(dtype == DType::Int64 || (is_floating(dtype) && dtype != DType::Float16),
                 "the full range of 64 bits is out of bounds for {}", dtype);
    return fill_whole(context, tensor, 0, 0, true);
  }
  LITEVM_CHECK(!to || from < *to,
               "random_ expects 'from' to be less than 'to', but got from={} >= to={}", from, *to);
  const auto [lowest, highest] = whole_range(dtype);
  const int64_t first = representable_limit(from, 1, dtype);
  const int64_t last = to ? wrapping_sub<int64_t>(representable_limit(*to, -1, dtype), 1) : highest;
  const bool fits = is_floating(dtype)
                        ? std::max(-static_cast<double>(first), static_cast<double>(last)) <=
                              largest_finite(dtype)
                        : first >= lowest && last <= highest;
  LITEVM_CHECK(fits && first <= last, "the range from {} to {} is out of bounds for {}", first,
               last, dtype);
  const auto count = static_cast<uint64_t>(wrapping_sub(last, first)) + 1;
  return fill_whole(context, tensor, first, count, count >= 1U << 28U);
}

Tensor fill_below(const Context& context, const Tensor& tensor, int64_t to) {
  return fill_between(context, tensor, 0, to);
}

Tensor fill_natural(const Context& context, const Tensor& tensor) {
  const auto highest = static_cast<uint64_t>(whole_range(tensor.dtype()).second);
  return fill_whole(context, tensor, 0, highest + 1, element_size(tensor.dtype()) == 8);
}

// The operator that fills its first argument, or else a tensor like it.
template <auto Fill>
struct Refill;

template <class... Settings, Tensor (*Fill)(const Context&, const Tensor&, Settings...)>
struct Refill<Fill> {
  static Tensor call(Context& context, Activation self, Settings... settings, OwnGenerator) {
    return Fill(context, destination_for(context, self, MemoryFormat::Preserve), settings...);
  }
  static Tensor in_place(Context& context, const Tensor& self, Settings... settings, OwnGenerator) {
    return Fill(context, self, settings...);
  }
};

// The factories of a distribution, with and without the argument `generator`.
template <auto Fill, class... Source>
struct Factory;

template <class... Settings, Tensor (*Fill)(const Context&, const Tensor&, Settings...),
          class... Source>
struct Factory<Fill, Source...> {
  static Tensor of_size(Context& context, MaybeDType dtype, Settings... settings, const Dims& size,
                        Source...) {
    return Fill(context, allocate(context, size, dtype.value_or(DType::Float32)), settings...);
  }
  static Tensor like(Context& context, MaybeDType dtype, MaybeFormat format, Activation self,
                     Settings... settings, Source...) {
    return Fill(context, allocate_like(context, self.tensor, dtype, format), settings...);
  }
};

Tensor fill_unit(const Context& context, const Tensor& tensor) {
  return fill_uniform(context, tensor, 0, 1);
}

Tensor fill_standard_normal(const Context& context, const Tensor& tensor) {
  return fill_normal(context, tensor, 0, 1);
}

Tensor fill_range(const Context& context, const Tensor& tensor, int64_t low, int64_t high) {
  return fill_between(context, tensor, low, high);
}

Tensor fill_below_item(const Context& context, const Tensor& tensor, const Tensor& high) {
  LITEVM_CHECK(high.rank() == 0, "high must be a 0-d tensor, got shape {}", high.shape());
  return fill_below(context, tensor, item(high).to<int64_t>());
}

// Fisher and Yates's shuffle. Where 32 random bits would be biased, PyTorch turns it inside out.
Tensor permutation(Context& context, MaybeDType asked, int64_t n) {
  const DType dtype = asked.value_or(DType::Int64);
  LITEVM_CHECK(n >= 0, "n must be non-negative, got {}", n);
  LITEVM_CHECK(
      dtype != DType::Bool && (dtype == DType::BFloat16 || n - 1 <= whole_range(dtype).second),
      "{} cannot hold every number below {}", dtype, n);
  const Tensor result = context.empty({n}, DType::Int64);
  auto* const order = result.data<int64_t>();
  std::iota(order, order + n, 0);
  Generator& generator = context.generator();
  const bool is_long = n >= std::numeric_limits<uint32_t>::max() / 20;
  for (int64_t i = 0; i < (is_long ? n : n - 1); ++i) {
    if (i % kChunk == 0) context.check_deadline();
    std::swap(order[i],
              order[is_long ? generator.next64() % (i + 1) : i + generator.next32() % (n - i)]);
  }
  return cast(context, result, dtype);
}

Tensor permutation_with_generator(Context& context, MaybeDType dtype, int64_t n, OwnGenerator) {
  return permutation(context, dtype, n);
}

constexpr Literal kGenerator = ", *, Generator? generator";

// As `factory`, for one whose dtype defaults to int64.
template <auto Make, Literal Name, Literal OutName, Literal Own>
constexpr std::array<OpRow, 2> integer_factory{
    op<Forms<Make>::fresh>(
        kSchema<Name, "(", Own,
                ", ScalarType? dtype=4, Layout? layout=None, Device? device=None, "
                "bool? pin_memory=None) -> Tensor">),
    out_form<Make, OutName, Own>};

template <auto Fill, Literal Name>
constexpr auto of_size =
    join(factory<Factory<Fill>::of_size, Name, kSchema<Name, ".out">, "SymInt[] size, *">,
         factory<Factory<Fill, OwnGenerator>::of_size, kSchema<Name, ".generator">,
                 kSchema<Name, ".generator_out">, kSchema<"SymInt[] size", kGenerator>>);

// `Seeded` is the overload that takes a generator.
template <auto Fill, Literal Name, Literal OutName, Literal Seeded, Literal Own>
constexpr auto like =
    join(formatted_factory<Factory<Fill>::like, Name, OutName, kSchema<Own, ", *">>,
         formatted_factory<Factory<Fill, OwnGenerator>::like, Seeded, kSchema<Seeded, "_out">,
                           kSchema<Own, kGenerator>>);

constexpr auto kFactories =
    join(of_size<fill_unit, "aten::rand">, of_size<fill_standard_normal, "aten::randn">,
         like<fill_unit, "aten::rand_like", "aten::rand_like.out", "aten::rand_like.generator",
              "Tensor self">,
         like<fill_standard_normal, "aten::randn_like", "aten::randn_like.out",
              "aten::randn_like.generator", "Tensor self">,
         like<fill_below, "aten::randint_like", "aten::randint_like.out",
              "aten::randint_like.generator", "Tensor self, SymInt high">,
         like<fill_below_item, "aten::randint_like.Tensor", "aten::randint_like.Tensor_out",
              "aten::randint_like.Tensor_generator", "Tensor self, Tensor high">,
         like<fill_range, "aten::randint_like.low_dtype", "aten::randint_like.low_dtype_out",
              "aten::randint_like.low_generator_dtype", "Tensor self, SymInt low, SymInt high">,
         integer_factory<Factory<fill_below>::of_size, "aten::randint", "aten::randint.out",
                         "SymInt high, SymInt[] size, *">,
         integer_factory<Factory<fill_below, OwnGenerator>::of_size, "aten::randint.generator",
                         "aten::randint.generator_out",
                         kSchema<"SymInt high, SymInt[] size", kGenerator>>,
         integer_factory<Factory<fill_range>::of_size, "aten::randint.low", "aten::randint.low_out",
                         "SymInt low, SymInt high, SymInt[] size, *">,
         integer_factory<Factory<fill_range, OwnGenerator>::of_size, "aten::randint.low_generator",
                         "aten::randint.low_generator_out",
                         kSchema<"SymInt low, SymInt high, SymInt[] size", kGenerator>>,
         integer_factory<permutation, "aten::randperm", "aten::randperm.out", "SymInt n, *">,
         integer_factory<permutation_with_generator, "aten::randperm.generator",
                         "aten::randperm.generator_out", kSchema<"SymInt n", kGenerator>>,
         factory<Factory<fill_normal, OwnGenerator>::of_size, "aten::normal.float_float",
                 "aten::normal.float_float_out",
                 kSchema<"float mean, float std, SymInt[] size", kGenerator, "=None">>);

// name, name_ and name.out
template <auto Fill, Literal Name, Literal Own>
constexpr OpRow refill =
    op<Refill<Fill>::call>(kSchema<Name, "(Tensor self", Own, kGenerator, "=None) -> Tensor">)
        .in_place()
        .out("out");

template <auto Fill, Literal Name, Literal Own>
constexpr OpRow only_in_place = op<Refill<Fill>::in_place>(
    kSchema<Name, "(Tensor(a!) self", Own, kGenerator, "=None) -> Tensor(a!)">);

constexpr std::array kRefills{
    refill<fill_uniform, "aten::uniform", ", float from=0., float to=1.">,
    refill<fill_exponential, "aten::exponential", ", float lambd=1.">,
    refill<fill_log_normal, "aten::log_normal", ", float mean=1., float std=2.">,
    refill<fill_cauchy, "aten::cauchy", ", float median=0., float sigma=1.">,
    refill<fill_geometric, "aten::geometric", ", float p">,
    refill<fill_natural, "aten::random", "">,
    refill<fill_below, "aten::random.to", ", int to">.out("to_out"),
    refill<fill_between, "aten::random.from", ", int from, int? to">.out("from_out"),
    only_in_place<fill_normal, "aten::normal_", ", float mean=0., float std=1.">,
    only_in_place<fill_bernoulli, "aten::bernoulli_.float", ", float p=0.5">,
};

constexpr auto kRows = impure(join(kFactories, kRefills));

}  // namespace

void sampling::fill_with(const Context& context, const Tensor& tensor, FunctionRef<double()> draw) {
  fill_in_order(context, tensor, draw);
}

Tensor sampling::draw_for_each(const Context& context, const Tensor& parameters,
                               FunctionRef<double(double)> draw) {
  check_floating(parameters);
  const Tensor wide = contiguous(context, parameters, DType::Float64);
  const double* next = wide.data<double>();
  Tensor result = context.empty(parameters.shape(), parameters.dtype());
  fill_with(context, result, [&] { return draw(*next++); });
  return result;
}

Tensor sampling::fill_bernoulli(const Context& context, const Tensor& tensor, double p) {
  LITEVM_CHECK(p >= 0 && p <= 1, "bernoulli_ expects p to be in [0, 1], but got p={}", p);
  Generator& generator = context.generator();
  fill_with(context, tensor, [&] { return generator.next_double() < p ? 1.0 : 0.0; });
  return tensor;
}

Tensor sampling::fill_exponential(const Context& context, const Tensor& tensor, double rate) {
  LITEVM_CHECK(rate > 0, "exponential_ expects lambda > 0.0, but found lambda={}", rate);
  check_floating(tensor);
  Generator& generator = context.generator();
  fill_with(context, tensor, [&] { return -1 / rate * std::log1p(-generator.next_double()); });
  return tensor;
}

Tensor sampling::fill_normal(const Context& context, const Tensor& tensor, double mean,
                             double deviation) {
  LITEVM_CHECK(deviation >= 0, "normal expects std >= 0.0, but found std {}", deviation);
  if (is_complex(tensor.dtype())) {
    // The two parts share the variance.
    return fill_parts(tensor, [&](const Tensor& parts) {
      fill_normal(context, parts, mean, deviation / std::numbers::sqrt2);
    });
  }
  check_floating(tensor);
  if (tensor.numel() >= kNormalBlock && tensor.is_contiguous()) {
    dispatch(FloatingElements(), tensor.dtype(),
             [&]<class T>() { fill_normal_blocks<T>(context, tensor, mean, deviation); });
  } else {
    Generator& generator = context.generator();
    fill_with(context, tensor, [&] { return generator.next_normal() * deviation + mean; });
  }
  return tensor;
}

extern constinit const OpTable random_tensor_operators = selected<kRows>();

}  // namespace litevm
