// Calls any operator with arguments of the types in its schema.

#include <litevm/quantized.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "core/allocator.h"
#include "core/budget.h"
#include "core/copy.h"
#include "core/dtypes.h"
#include "core/generator.h"
#include "ops/builtin.h"
#include "tests/fuzz/targets.h"

namespace litevm::fuzz {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kOddInts[] = {-1,
                                -2,
                                -3,
                                7,
                                64,
                                65,
                                255,
                                256,
                                1000,
                                1 << 20,
                                INT32_MAX,
                                INT32_MIN,
                                1LL << 31,
                                1LL << 32,
                                1LL << 40,
                                1LL << 62,
                                INT64_MAX,
                                INT64_MIN,
                                INT64_MAX - 1,
                                INT64_MIN + 1};
constexpr double kReals[] = {
    1,      0,     0.5,  -1,    2,         1e-5,       3.5,
    1e10,   -1e10, 1e39, 1e300, kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN(),
    1e-320, -0.0};
constexpr DType kDTypes[] = {DType::Float32, DType::Int64,    DType::Float64,   DType::Bool,
                             DType::UInt8,   DType::Int32,    DType::Int8,      DType::Int16,
                             DType::Float16, DType::BFloat16, DType::Complex64, DType::Complex128};
constexpr const char* kWords[] = {
    "",       "a",        "none",      "mean",   "sum",   "floor", "same", "reflect",
    "linear", "constant", "ij,jk->ik", "...i,i", "{} {}", "%d %s", "fro",  "nuc",
    "ortho",  "tanh",     "reduced",   "L",      "ij",    "amax",  "left", "\xFF\xC3"};

// Zeros, which follow the input's end, give the most ordinary arguments.
class Maker {
 public:
  Maker(Bytes input, Context& context) : rest_(input), context_(context) {}

  size_t byte() {
    if (rest_.empty()) return 0;
    const auto value = std::to_integer<size_t>(rest_.front());
    rest_ = rest_.subspan(1);
    return value;
  }

  Value make(const Type& type) {
    const std::span<const Type> inner = type.arguments();
    switch (type.kind()) {
      case TypeKind::Tensor: return tensor();
      case TypeKind::Int: return integer();
      case TypeKind::Float: return pick(kReals);
      case TypeKind::Bool: return byte() % 2 == 1;
      case TypeKind::Complex: return std::complex<double>(pick(kReals), pick(kReals));
      case TypeKind::Str: return pick(kWords);
      case TypeKind::Device: return Value::device("cpu");
      case TypeKind::Number:
        return make(pick({TypeKind::Int, TypeKind::Float, TypeKind::Bool, TypeKind::Complex}));
      case TypeKind::Optional: return byte() % 2 == 0 ? Value() : make(inner[0]);
      case TypeKind::Any:
        return make(pick({TypeKind::Int, TypeKind::Tensor, TypeKind::Str, TypeKind::Float}));
      case TypeKind::List: {
        std::vector<Value> items((byte() + 2) % 7);
        for (Value& item : items) item = make(inner[0]);
        return Value::list(inner[0], std::move(items));
      }
      case TypeKind::Tuple: {
        std::vector<Value> items;
        for (const Type& each : inner) items.push_back(make(each));
        return Value::tuple(std::move(items));
      }
      case TypeKind::Dict: {
        Value dict = Value::dict(inner[0], inner[1]);
        for (size_t count = byte() % 3; count > 0; --count)
          dict.as_dict().set(make(inner[0]), make(inner[1]));
        return dict;
      }
      default: return {};
    }
  }

 private:
  template <class T, size_t N>
  T pick(const T (&choices)[N]) {
    return choices[byte() % N];
  }

  int64_t integer() {
    constexpr size_t kSmall = 160;
    const size_t choice = byte();
    return choice < kSmall ? static_cast<int64_t>((choice + 1) % 6)
                           : kOddInts[choice % std::size(kOddInts)];
  }

  Tensor tensor() {
    const size_t kind = byte();
    if (kind % 16 == 15 && !made_.empty()) return made_[kind / 16 % made_.size()];
    Dims shape((byte() + 2) % 6);
    for (int64_t& size : shape) size = pick<int64_t>({2, 1, 3, 4, 0, 5, 8, 17});
    if (kind % 16 >= 12 && !made_.empty()) shape = made_.back().shape();
    Tensor result = laid_out(filled(shape, kind / 16 < 4 ? DType::Float32 : pick(kDTypes)));
    if (kind % 16 == 11 && result.dtype() == DType::UInt8)
      result = make_quantized({.integers = result, .scale = 0.5, .zero_point = 3});
    return made_.emplace_back(result);
  }

  Tensor filled(const Dims& shape, DType dtype) {
    const bool is_whole = is_integer(dtype);
    const Tensor values = context_.empty(shape, is_whole ? DType::Int64 : DType::Float64);
    // A few values that are chosen, and then a pattern.
    const auto chosen = static_cast<int64_t>(byte() % 8);
    for (int64_t i = 0; i < values.numel(); ++i) {
      if (is_whole) values.data<int64_t>()[i] = i < chosen ? integer() : i % 2;
      if (!is_whole)
        values.data<double>()[i] = i < chosen ? pick(kReals) : static_cast<double>(i * i % 7) / 8;
    }
    return cast(context_, values, dtype);
  }

  Tensor laid_out(const Tensor& tensor) {
    const size_t choice = byte() % 16;
    if (tensor.rank() == 0 || tensor.numel() == 0 || choice < 12) return tensor;
    Dims shape = tensor.shape();
    Dims strides = tensor.strides();
    const size_t axis = byte() % shape.size();
    if (choice == 12) {
      std::swap(shape[axis], shape.back());
      std::swap(strides[axis], strides.back());
    } else if (choice == 13) {
      shape[axis] = (shape[axis] + 1) / 2;
      strides[axis] *= 2;
    } else {
      // Far larger than its memory, or empty beside a dimension that is.
      shape[axis] = pick<int64_t>({3, 1 << 10, 1 << 24, 1LL << 33});
      strides[axis] = 0;
      if (choice == 15 && shape.size() > 1) shape[(axis + 1) % shape.size()] = 0;
    }
    return tensor.view_with(shape, strides, 0);
  }

  Bytes rest_;
  Context& context_;
  std::vector<Tensor> made_;
};

const std::vector<std::string>& names() {
  static const std::vector<std::string> all = builtin_registry().names();
  return all;
}

}  // namespace

// The input is the operator's name, a newline, and the choices. A name that is not quite one means
// the next in order, so a saved input outlasts changes to the registry.
void call_any_operator(Bytes input) {
  const auto end = std::ranges::find(input, std::byte{'\n'});
  const std::string wanted(reinterpret_cast<const char*>(input.data()),
                           static_cast<size_t>(end - input.begin()));
  const auto name = std::ranges::lower_bound(names(), wanted);
  if (name == names().end() || end == input.end()) return;
  const std::shared_ptr<const Operator> callee = builtin_registry().find(*name);

  const auto allocator = Ref<Allocator>::adopt(new Allocator(Budget::memory()));
  allocator->close();
  Generator generator(0);
  const LogCallback quiet = [](LogKind, std::string_view) {};
  Context context({.allocator = allocator.get(),
                   .generator = &generator,
                   .simd = supported_simd_targets().front(),
                   .deadline = Budget::timing().deadline,
                   .log = &quiet});
  Maker maker({end + 1, input.end()}, context);
  std::vector<Value> arguments;
  for (const SchemaArgument& each : callee->schema().arguments) {
    const bool takes_default = each.default_value && maker.byte() % 2 == 0;
    arguments.push_back(!takes_default ? maker.make(each.type) : each.default_value.value());
  }
  for (size_t more = callee->schema().is_variadic ? maker.byte() % 4 : 0; more > 0; --more)
    arguments.push_back(maker.make(TypeKind::Any));
  if (std::getenv("LITEVM_FUZZ_SHOW") != nullptr)
    std::fprintf(stderr, "%s%s\n", name->c_str(), Value::tuple(arguments).repr().c_str());

  std::vector<const Value*> pointers;
  pointers.reserve(arguments.size());
  for (const Value& argument : arguments) pointers.push_back(&argument);
  std::vector<Value> results(callee->schema().results.size());
  callee->invoke(context, Arguments(pointers), results.data());
  for (const Value& result : results) hand_to_caller(context, result);
}

std::vector<std::string> operator_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& name : names()) seeds.push_back(name + '\n' + std::string(24, '\0'));
  return seeds;
}

}  // namespace litevm::fuzz
