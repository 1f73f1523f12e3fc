// The element-wise driver and its rows. Expected dtypes and strides are those of PyTorch 2.10.

#include <limits>

#include "core/copy.h"
#include "core/epilogue.h"
#include "core/thread_pool.h"
#include "ops/builtin.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/driver.h"
#include "tests/ops/kernels/kernel_support.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;
using Floats = std::vector<float>;
using Longs = std::vector<int64_t>;
using Reuse = Activation::Reuse;

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();

Tensor run(const std::string& name, std::vector<Value> arguments) {
  return call("aten::" + name, std::move(arguments)).as_tensor();
}

Tensor typed(DType dtype, const Longs& values) {
  return Tensor::from_values(values, {std::ssize(values)}).to(dtype);
}

Tensor strided(IntSpan shape, IntSpan strides) {
  return counting({span_of(shape, strides)}).view_with(shape, strides, 0);
}

Tensor relaid(IntSpan shape) {
  const Context context;
  Tensor tensor = empty_channels_last(context, shape, DType::Float32, MemoryFormat::Contiguous);
  copy_into(context, tensor, counting(shape));
  return tensor;
}

std::optional<Epilogue> epilogue_of(const std::string& name, std::vector<const Value*> known) {
  Context context;
  return builtin_registry().find(name)->row().epilogue_hook(context, known);
}

TEST_CASE("operands broadcast, and alpha scales the second") {
  const Tensor sum = run("add.Tensor", {counting({2, 1}), counting({3}), 10});
  CHECK(sum.shape() == IntSpan{2, 3});
  CHECK(sum.to_vector<float>() == Floats{0, 10, 20, 1, 11, 21});
  CHECK(run("sub.Scalar", {counting({2}), 3, 0.5}).to_vector<float>() == Floats{-1.5, -0.5});
  CHECK(run("mul.Tensor", {counting({0, 1}), counting({3})}).shape() == IntSpan{0, 3});
  CHECK_ERROR(run("add.Tensor", {counting({2}), counting({3})}), "must match the size");
}

TEST_CASE("element-wise results have PyTorch's dtype") {
  const Tensor bytes = typed(DType::UInt8, {1});
  const Tensor zero_dim_double = counting({}).to(DType::Float64);
  CHECK(run("add.Scalar", {bytes, 1}).dtype() == DType::UInt8);
  CHECK(run("add.Scalar", {bytes, 0.5}).dtype() == DType::Float32);
  CHECK(run("add.Tensor", {bytes, typed(DType::Int8, {1})}).dtype() == DType::Int16);
  CHECK(run("mul.Tensor", {bytes, zero_dim_double}).dtype() == DType::Float64);
  CHECK(run("mul.Tensor", {counting({1}), zero_dim_double}).dtype() == DType::Float32);
  CHECK(run("div.Tensor", {bytes, bytes}).dtype() == DType::Float32);
  CHECK(run("div.Tensor_mode", {bytes, bytes, "floor"}).dtype() == DType::UInt8);
  CHECK(run("exp", {typed(DType::Bool, {1})}).dtype() == DType::Float32);
  CHECK(run("tanh", {typed(DType::BFloat16, {1})}).dtype() == DType::BFloat16);
  CHECK(run("clamp", {bytes, 0.5}).dtype() == DType::Float32);
  CHECK(run("hardtanh", {bytes, 0.5, 2.5}).dtype() == DType::UInt8);

  const Tensor magnitude = run("abs", {Tensor::from_values<std::complex<float>>({{3, -4}}, {1})});
  CHECK(magnitude.dtype() == DType::Float32);
  CHECK(magnitude.item<float>() == 5);
}

TEST_CASE("a comparison gives bool, after rounding its inputs to their common dtype") {
  using namespace elementwise;
  constexpr Kernel kEqual = make_kernel<Domain::All>([](auto a, auto b) { return a == b; });
  const Context context;
  const Tensor halves = typed(DType::Float16, {2048, 2050});
  for (const Tensor& equal : {apply(context, kEqual, {halves, Scalar(2049)}),
                              apply(context, kEqual, {halves, typed(DType::Int32, {2049})})}) {
    CHECK(equal.dtype() == DType::Bool);
    CHECK(equal.to_vector<int64_t>() == Longs{1, 0});
  }
}

TEST_CASE("a number that multiplies halves is not rounded to a half") {
  CHECK(run("mul.Scalar", {floats({0x1p-10F}).to(DType::Float16), 0x1p20}).item<float>() == 1024);
}

TEST_CASE("integers wrap, and any nonzero byte is a true bool") {
  CHECK(run("add.Scalar", {typed(DType::UInt8, {250}), 10}).item<int64_t>() == 4);
  CHECK(run("abs", {typed(DType::Int8, {-128, -5})}).to_vector<int64_t>() == Longs{-128, 5});
  CHECK(run("neg", {typed(DType::Int64, {kLowest})}).item<int64_t>() == kLowest);
  CHECK(run("mul.Scalar", {typed(DType::Int64, {kLowest + 1}), 2}).item<int64_t>() == 2);
  CHECK(run("_add_relu.Scalar", {typed(DType::Int8, {127, 1}), 1}).to_vector<int64_t>() ==
        Longs{0, 2});

  std::array<uint8_t, 3> bytes{0, 16, 128};
  const Tensor flags = Tensor::from_memory(bytes.data(), DType::Bool, {3});
  CHECK(run("add.Tensor", {flags, flags}).to_vector<int64_t>() == Longs{0, 1, 1});
  CHECK(run("mul.Scalar", {flags, 3}).to_vector<int64_t>() == Longs{0, 3, 3});
}

TEST_CASE("division rounds as asked, and an integer zero divisor is an error") {
  const Tensor a = typed(DType::Int64, {7, -7, 7, -6, kLowest});
  const Tensor b = typed(DType::Int64, {2, 2, -2, 2, -1});
  CHECK(run("div.Tensor_mode", {a, b, "trunc"}).to_vector<int64_t>() ==
        Longs{3, -3, -3, -3, kLowest});
  CHECK(run("div.Tensor_mode", {a, b, "floor"}).to_vector<int64_t>() ==
        Longs{3, -4, -4, -3, kLowest});
  CHECK(run("div.Scalar_mode", {floats({1, -1}), 0.1, "floor"}).to_vector<float>() ==
        Floats{9, -10});
  CHECK(std::isinf(run("div.Scalar", {typed(DType::Int64, {1}), 0}).item<float>()));
  CHECK_ERROR(run("div.Scalar_mode", {a, 0, "floor"}), "ZeroDivisionError");
  CHECK_ERROR(run("div.Scalar_mode", {typed(DType::UInt8, {1}), 256, "trunc"}), "ZeroDivision");
  CHECK_ERROR(run("div.Scalar_mode", {a, 1, "round"}), "but found 'round'");
}

TEST_CASE("clamping applies the lower limit first") {
  const Tensor x = floats({-3, 0.5, 9});
  CHECK(run("relu", {x}).to_vector<float>() == Floats{0, 0.5, 9});
  CHECK(run("relu6", {x}).to_vector<float>() == Floats{0, 0.5, 6});
  CHECK(run("hardtanh", {x}).to_vector<float>() == Floats{-1, 0.5, 1});
  CHECK(run("clamp", {x, 5, 2}).to_vector<float>() == Floats{2, 2, 2});
  CHECK(run("clamp", {x, Value(), std::nan("")}).to_vector<float>() == Floats{-3, 0.5, 9});
  CHECK(run("clamp.Tensor", {x, Value(), floats({0})}).to_vector<float>() == Floats{-3, 0, 0});
}

TEST_CASE("arguments that PyTorch refuses are refused") {
  const Tensor flags = typed(DType::Bool, {1});
  const Tensor bytes = typed(DType::UInt8, {1});
  CHECK_ERROR(run("sub.Tensor", {bytes, flags}), "with a bool tensor is not supported");
  CHECK_ERROR(run("neg", {flags}), "not implemented for bool");
  CHECK_ERROR(run("relu", {typed(DType::Complex64, {1})}), "not implemented for complex64");
  CHECK_ERROR(run("exp", {Tensor::empty({1}, DType::QUInt8)}), "not implemented for quint8");
  CHECK_ERROR(run("add.Tensor", {bytes, bytes, 0.5}), "alpha must not be 0.5");
  CHECK_ERROR(run("clamp", {bytes, 0, 300}), "300 cannot be converted to type uint8");
  CHECK_ERROR(run("clamp", {bytes}), "At least one");
  CHECK_ERROR(run("hardtanh", {bytes}), "negative limits");
}

TEST_CASE("element-wise results have PyTorch's strides") {
  const Tensor last = strided({2, 3, 4, 5}, {60, 1, 15, 3});
  const Tensor plain = counting({2, 3, 4, 5});
  CHECK(run("add.Tensor", {last, plain}).strides() == last.strides());
  CHECK(run("add.Tensor", {plain, last}).strides() == plain.strides());
  CHECK(run("mul.Tensor", {counting({3, 1, 1}), last}).strides() == last.strides());
  CHECK(run("neg", {strided({3, 4}, {2, 12})}).strides() == IntSpan{1, 3});
  CHECK(run("neg", {strided({2, 1, 3}, {1, 50, 2})}).strides() == IntSpan{1, 50, 2});

  const Tensor pixel = strided({2, 3, 1, 1}, {3, 1, 3, 3});
  CHECK(run("relu", {pixel}).strides() == IntSpan{3, 1, 1, 1});
  CHECK(run("relu6", {pixel}).strides() == pixel.strides());
  CHECK(run("mul.Scalar", {pixel, 2}).strides() == pixel.strides());
}

TEST_CASE("a result is relaid where its input is, unless PyTorch's is not contiguous") {
  const Tensor input = relaid({2, 3, 2, 2});
  const Tensor sum = run("add.Tensor", {counting(input.shape()), input});
  CHECK(is_relaid(sum));
  CHECK(sum.to_vector<float>() == run("mul.Scalar", {input, 2}).to_vector<float>());

  const Tensor last = strided(input.shape(), input.strides());
  CHECK(is_relaid(run("add.Tensor", {input, last})));
  CHECK_FALSE(is_relaid(run("add.Tensor", {last, input})));
  CHECK(run("add.Tensor", {input, counting({2, 1, 1, 1, 1})}).is_contiguous());
  CHECK(is_relaid(run("relu_", {input})));
}

TEST_CASE("a spare operand becomes the result only if nothing would give that away") {
  const Context context;
  const auto reuses = [&](const Tensor& spare, const Tensor& other) {
    return elementwise::add(context, other, Activation(spare, Reuse::Allowed)).is(spare);
  };
  const Dims shape{2, 3, 2, 2};
  CHECK(reuses(counting(shape), counting({2})));
  CHECK(reuses(relaid(shape), counting(shape)));
  CHECK_FALSE(reuses(counting({2}), counting(shape)));
  CHECK_FALSE(reuses(counting({2}), typed(DType::Float64, {1})));
  CHECK_FALSE(reuses(strided({2, 2}, {1, 2}), counting({2, 2})));
  CHECK_FALSE(reuses(relaid(shape), strided(shape, {12, 1, 6, 3})));
  CHECK_FALSE(reuses(counting({3}).view_with({2}, {1}, 1), counting({2})));
}

TEST_CASE("an in-place operator writes through a view, and refuses to lose data") {
  const Tensor matrix = counting({2, 3});
  const Tensor column = matrix.view_with({2}, {3}, 0);
  CHECK(run("add_.Tensor", {column, matrix.view_with({2}, {3}, 1)}).is(column));
  CHECK(run("mul_.Tensor", {matrix, matrix}).to_vector<float>() == Floats{1, 1, 4, 49, 16, 25});
  CHECK(run("sub_.Tensor", {column, typed(DType::Float64, {1, 2})}).to_vector<float>() ==
        Floats{0, 47});

  CHECK_ERROR(run("add_.Tensor", {matrix, matrix.view_with({3}, {1}, 0)}), "overlap");
  CHECK_ERROR(run("relu_", {matrix.view_with({2}, {0}, 0)}), "expanded");
  CHECK_ERROR(run("add_.Tensor", {counting({3}), matrix}), "doesn't match the broadcast shape");
  CHECK_ERROR(run("div_.Scalar", {typed(DType::Int64, {1}), 2}), "can't be cast");
}

TEST_CASE("long operands of mixed dtypes and strides are right on several threads") {
  ThreadPool pool(3);
  const Context context({.threads = &pool, .simd = supported_simd_targets().front()});
  constexpr int64_t kRows = 67;
  constexpr int64_t kColumns = 1499;
  const Tensor dense = counting({kRows, kColumns});
  const Tensor gapped = strided({kRows, kColumns}, {2 * kColumns, 2});
  const Tensor column = counting({kRows, 1}).to(DType::Int16);
  Floats doubled;
  Floats shifted;
  for (int64_t i = 0; i < kRows * kColumns; ++i) {
    const int64_t row = i / kColumns;
    doubled.push_back(static_cast<float>(2 * i));
    shifted.push_back(static_cast<float>(2 * i + row));
  }
  CHECK(elementwise::mul(context, dense, Scalar(2)).to_vector<float>() == doubled);
  CHECK(elementwise::add(context, dense.to(DType::Int32), dense).to_vector<float>() == doubled);
  elementwise::add(context, Activation(gapped, Reuse::Intended), column);
  CHECK(gapped.to_vector<float>() == shifted);
}

TEST_CASE("an operator is an epilogue only where that changes no result and hides no error") {
  const Value one = 1;
  const Value two = 2.0;
  const Value huge = 1e40;
  const Value none;
  const Value tensor = counting({1});
  CHECK(epilogue_of("aten::relu6", {nullptr}).value().clamp.value().high == 6);
  const Clamp upper = epilogue_of("aten::clamp", {nullptr, &none, &two}).value().clamp.value();
  CHECK(upper.low == -std::numeric_limits<float>::infinity());
  CHECK(upper.high == 2);
  CHECK_FALSE(epilogue_of("aten::clamp", {nullptr, &none, &none}));
  CHECK_FALSE(epilogue_of("aten::clamp", {nullptr, &one, nullptr}));
  CHECK_FALSE(epilogue_of("aten::hardtanh", {nullptr, &one, &none}));
  CHECK_FALSE(epilogue_of("aten::hardtanh", {nullptr, &one, &huge}));

  const Epilogue fused = epilogue_of("aten::_add_relu.Tensor", {nullptr, nullptr, &one}).value();
  CHECK(fused.adds_residual);
  CHECK(fused.clamp.value().low == 0);
  CHECK_FALSE(epilogue_of("aten::add.Tensor", {nullptr, nullptr, &two}));
  CHECK_FALSE(epilogue_of("aten::add.Tensor", {nullptr, &tensor, &one}));
}

TEST_CASE("a few floats give what the same floats give among many") {
  on_every_target([](Context& context) {
    for (const int64_t count : {1, 3, 4, 7, 8, 15, 16, 17, 256, 257}) {
      CAPTURE(count);
      const Tensor all = counting({count + 2});
      const Tensor part = all.view_with({count}, {1}, 1);
      Floats expected;
      for (int64_t i = 1; i <= count; ++i) expected.push_back(static_cast<float>(i * (i + 3)));
      const Tensor sum = elementwise::add(context, part, floats({3}).view_with({}, {}, 0), 1);
      const Tensor product = elementwise::mul(context, Activation(sum, Reuse::Allowed), part);
      CHECK(product.is(sum));
      CHECK(product.to_vector<float>() == expected);

      // In place, its neighbours are left alone.
      elementwise::mul(context, Activation(part, Reuse::Intended), Scalar(0.0));
      expected.assign(count + 1, 0);
      expected.push_back(static_cast<float>(count + 1));
      CHECK(all.to_vector<float>() == expected);
    }
  });
}

}  // namespace
}  // namespace litevm
