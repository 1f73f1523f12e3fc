// Python's numbers and nested lists from tensors.

#include "core/copy.h"
#include "core/op_table.h"
#include "ops/builtins/sequence.h"

namespace litevm {
namespace {

template <class T>
T number_in(const Tensor& tensor) {
  const Scalar number = item(tensor);
  check_fits(number, dtype_of<T>());
  return number.to<T>();
}

// For a tensor passed where an operator takes a number.
Scalar implicit_scalar(const Tensor& tensor) {
  LITEVM_CHECK(tensor.rank() == 0,
               "Cannot input a tensor of dimension other than 0 as a scalar argument, got shape {}",
               tensor.shape());
  return item(tensor);
}

int64_t implicit_int(const Tensor& tensor) {
  LITEVM_CHECK(is_integer(tensor.dtype()),
               "Cannot input a tensor of type {} as an integral argument", tensor.dtype());
  return implicit_scalar(tensor).to<int64_t>();
}

double implicit_float(const Tensor& tensor) {
  const Scalar number = implicit_scalar(tensor);
  check_fits(number, DType::Float64);
  return number.to<double>();
}

bool is_nonzero(const Tensor& tensor) {
  LITEVM_CHECK(tensor.numel() == 1, "Boolean value of Tensor with {} is ambiguous",
               tensor.numel() == 0 ? "no values" : "more than one value");
  return item(tensor).to<bool>();
}

struct ElementKind {
  TypeKind type;
  DType dtype;
};

// Indexed by the `kind` of prim::tolist.
constexpr std::array<ElementKind, 4> kElementKinds{{{TypeKind::Int, DType::Int64},
                                                    {TypeKind::Float, DType::Float64},
                                                    {TypeKind::Bool, DType::Bool},
                                                    {TypeKind::Complex, DType::Complex128}}};

// Takes a value of `type` from the row-major elements at `next`.
template <class T>
Value take(const Context& context, const Type& type, std::span<const int64_t> shape,
           const T*& next) {
  if (shape.empty()) {
    if constexpr (std::is_same_v<T, uint8_t>) {
      return *next++ != 0;
    } else {
      return *next++;
    }
  }
  context.check_deadline();
  const Type& inner = type.arguments().front();
  std::vector<Value> items;
  items.reserve(shape.front());
  for (int64_t i = 0; i < shape.front(); ++i)
    items.push_back(take(context, inner, shape.subspan(1), next));
  return Value::list(inner, std::move(items));
}

// Lists are charged only once they are made, and even an empty tensor can ask for any number.
void check_lists_fit(IntSpan shape) {
  constexpr auto kMaxItems = static_cast<int64_t>(builtins::kLongestList);
  int64_t at_depth = 1;
  int64_t total = 0;
  uint64_t lists = 0;
  for (const int64_t size : shape) {
    lists += static_cast<uint64_t>(at_depth);
    at_depth *= size;
    LITEVM_CHECK_AS(Limit, at_depth <= kMaxItems - total,
                    "tolist() makes at most {} items, got shape {}", kMaxItems, shape);
    total += at_depth;
  }
  Budget::check_fits(static_cast<uint64_t>(total) * sizeof(Value) + lists * kBytesOfHeader);
}

Value to_list(Context& context, const Tensor& self, int64_t dim, int64_t kind) {
  LITEVM_CHECK(kind >= 0 && kind < std::ssize(kElementKinds), "{} is not a kind of element", kind);
  const ElementKind& element = kElementKinds[kind];
  const bool matches = element.dtype == self.dtype() ||
                       (is_floating(element.dtype) && is_floating(self.dtype())) ||
                       (is_complex(element.dtype) && is_complex(self.dtype()));
  LITEVM_CHECK(matches,
               "Output annotation element type and runtime tensor element type must match for "
               "tolist(), got {} and {}",
               Type(element.type), self.dtype());
  LITEVM_CHECK(dim == static_cast<int64_t>(self.rank()),
               "Output annotation list dimension and runtime tensor dimension must match for "
               "tolist(), got {} and {}",
               dim, self.rank());

  check_lists_fit(self.shape());

  Type type = element.type;
  for (size_t axis = 0; axis < self.rank(); ++axis) type = Type(TypeKind::List, {type});
  const Tensor dense = contiguous(context, self, element.dtype);
  // A bool is read as a byte, since a file may hold any byte there.
  const DType stored = element.dtype == DType::Bool ? DType::UInt8 : element.dtype;
  return dispatch(Elements<int64_t, double, uint8_t, std::complex<double>>(), stored,
                  [&]<class T>() {
                    const T* next = static_cast<const T*>(dense.raw_data());
                    return take(context, type, self.shape(), next);
                  });
}

Value ints_of(Context& context, const Tensor& self) {
  LITEVM_CHECK(self.dtype() == DType::Int32, "expected an int32 tensor, got {}", self.dtype());
  return to_list(context, cast(context, self, DType::Int64), 1, 0);
}

std::complex<double> implicit_complex(const Tensor& tensor) {
  return implicit_scalar(tensor).to<std::complex<double>>();
}

std::complex<double> complex_from(const Value& real, const Value& imaginary) {
  const auto part = [](const Value& value) {
    return value.is_tensor() ? number_in<double>(value.as_tensor())
                             : Scalar::from(value).to<double>();
  };
  return {part(real), part(imaginary)};
}

void assert_with(const Tensor& condition, const std::string& message) {
  LITEVM_CHECK(is_nonzero(condition), "{}", message.empty() ? "Assertion is failed" : message);
}

void assert_nonzero(const Tensor& condition) {
  assert_with(condition, "Expected Tensor with single nonzero value, but got zero");
}

Scalar first_element(const Tensor& self) {
  LITEVM_CHECK(self.numel() > 0, "Empty tensor not supported");
  return item(self.view_with({}, {}, self.offset()));
}

constexpr std::array kRows{
    op<item>("aten::item(Tensor self) -> Scalar"),
    op<number_in<int64_t>>("aten::Int.Tensor(Tensor a) -> int"),
    op<number_in<double>>("aten::Float.Tensor(Tensor a) -> float"),
    op<is_nonzero>("aten::Bool.Tensor(Tensor a) -> bool"),
    op<is_nonzero>("aten::is_nonzero(Tensor self) -> bool"),
    op<implicit_int>("aten::IntImplicit(Tensor a) -> int"),
    op<implicit_float>("aten::FloatImplicit(Tensor a) -> float"),
    op<implicit_scalar>("aten::ScalarImplicit(Tensor a) -> Scalar"),
    op<to_list>("prim::tolist(Tensor self, int dim, int kind) -> Any"),
    op<first_element>("aten::_local_scalar_dense(Tensor self) -> Scalar"),
    op<ints_of>("aten::_tensor_to_list(Tensor self) -> int[]"),
    op<implicit_complex>("aten::ComplexImplicit(Tensor a) -> complex"),
    op<complex_from>("aten::Complex.Tensor_Tensor(Tensor a, Tensor b) -> complex"),
    op<complex_from>("aten::Complex.Tensor_bool(Tensor x, bool y) -> complex"),
    op<complex_from>("aten::Complex.Tensor_int(Tensor x, int y) -> complex"),
    op<complex_from>("aten::Complex.Tensor_float(Tensor x, float y) -> complex"),
    op<complex_from>("aten::Complex.bool_Tensor(bool x, Tensor y) -> complex"),
    op<complex_from>("aten::Complex.int_Tensor(int x, Tensor y) -> complex"),
    op<complex_from>("aten::Complex.float_Tensor(float x, Tensor y) -> complex"),
    op<assert_nonzero>("aten::_assert_async(Tensor self) -> ()").with(Trait::Impure),
    op<assert_with>("aten::_assert_async.msg(Tensor self, str assert_msg) -> ()")
        .with(Trait::Impure),
};

}  // namespace

extern constinit const OpTable tensor_to_value_operators = selected<kRows>();

}  // namespace litevm
