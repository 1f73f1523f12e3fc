// Tensors, shapes, dtypes and copies. Expected strides and dtypes are those of PyTorch 2.10.

#include <limits>

#include "core/copy.h"
#include "core/layout.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;
using Floats = std::vector<float>;

constexpr int64_t kHuge = std::numeric_limits<int64_t>::max();

TEST_CASE("a view shares its storage, and keeps it alive") {
  Tensor column;
  {
    const Tensor matrix = counting({2, 3});
    column = matrix.view_with({2}, {3}, 1);
    matrix.data<float>()[4] = 40;
    CHECK_FALSE(has_one_owner(column));
  }
  CHECK(has_one_owner(column));
  CHECK_FALSE(column.is_contiguous());
  CHECK(column.to_vector<float>() == Floats{1, 40});
}

TEST_CASE("a view may not reach outside its storage") {
  const Tensor six = counting({6});
  CHECK_ERROR(six.view_with({2, 3}, {3, 1}, 1), "needs 28 bytes, but its storage has 24");
  CHECK_ERROR(six.view_with({2}, {-1}, 1), "may not be negative");
  CHECK_ERROR(six.view_with({2}, {1}, -1), "may not be negative");
  CHECK_ERROR(six.view_with({3}, {kHuge}, 0), "overflows");
  CHECK_ERROR(six.view_with({2, 3}, {1}, 0), "differ in length");
  CHECK(six.view_with({0}, {1}, 100).numel() == 0);
}

TEST_CASE("the caller's memory is used in place and never counts as spare") {
  std::array<float, 2> memory{1, 2};
  const Tensor tensor = Tensor::from_memory(memory.data(), {2});
  CHECK(tensor.data<float>() == memory.data());
  CHECK_FALSE(has_one_owner(tensor));
  CHECK_ERROR(tensor.data<int64_t>(), "expected a int64 tensor, got float32");
  CHECK_ERROR(Tensor::from_memory(nullptr, DType::Float32, {2}), "null pointer");
}

TEST_CASE("sizes are checked before they are multiplied") {
  CHECK(count_elements({}) == 1);
  CHECK(count_elements({2, 0, 3}) == 0);
  CHECK_ERROR(count_elements({2, -1}), "negative dimension");
  CHECK_ERROR(count_elements({kHuge, 2, 0}), "too many elements");
  CHECK_ERROR(count_elements(Dims(kMaxRank + 1, 1)), "at most 64 dimensions");
  CHECK_ERROR(Tensor::empty({kHuge}), "overflows");
}

TEST_CASE("dimensions count from either end, and shapes broadcast from the right") {
  CHECK(wrap_dim(-1, 3) == 2);
  CHECK(wrap_dim(-1, 0) == 0);
  CHECK_ERROR(wrap_dim(3, 3), "[-3, 2], but got 3");
  CHECK(broadcast_shapes({4, 1, 3}, {0, 1}) == Dims{4, 0, 3});
  CHECK(broadcast_strides({5, 1}, {1, 1}, {4, 5, 3}) == Dims{0, 1, 0});
  CHECK_ERROR(broadcast_shapes({2, 3}, {2}), "a (3) must match the size of tensor b (2)");
}

TEST_CASE("formats are recognised whatever the strides of size-1 dimensions") {
  constexpr auto kLast = MemoryFormat::ChannelsLast;
  CHECK(strides_for({2, 3, 4, 5}, kLast) == Dims{60, 1, 15, 3});
  CHECK(strides_for({2, 0, 3}) == Dims{3, 3, 1});
  CHECK_ERROR(strides_for({2, 3}, kLast), "needs 4 dimensions");
  CHECK(has_format({2, 3, 1, 1}, {3, 1, 1, 1}, kLast));
  CHECK(suggest_format({2, 3, 1, 1}, {3, 1, 1, 1}) == MemoryFormat::Contiguous);
  CHECK(suggest_format({2, 3, 1, 1}, {3, 1, 3, 3}) == kLast);
  CHECK(is_dense({2, 1, 3}, {1, 99, 2}));
  CHECK_FALSE(is_dense({2, 3}, {4, 1}));
}

TEST_CASE("a list of sizes keeps its contents when it outgrows its inline room") {
  Dims dims{1, 2, 3, 4, 5, 6};
  dims.insert_at(0, 0);
  Dims moved = std::move(dims);
  moved.erase_at(3);
  CHECK(Dims(moved) == Dims{0, 1, 2, 4, 5, 6});
}

TEST_CASE("two dtypes promote as in torch.promote_types") {
  constexpr std::array kAll{DType::Bool,    DType::UInt8,   DType::Int8,      DType::Int16,
                            DType::Int32,   DType::Int64,   DType::Float16,   DType::BFloat16,
                            DType::Float32, DType::Float64, DType::Complex64, DType::Complex128};
  // Each letter is a position in kAll.
  constexpr std::array kTable{"abcdefghijkl", "bbddefghijkl", "cdcdefghijkl", "ddddefghijkl",
                              "eeeeefghijkl", "ffffffghijkl", "gggggggiijkl", "hhhhhhihijkl",
                              "iiiiiiiiijkl", "jjjjjjjjjjll", "kkkkkkkkklkl", "llllllllllll"};
  for (size_t a = 0; a < kAll.size(); ++a) {
    for (size_t b = 0; b < kAll.size(); ++b) {
      CHECK(promote_types(kAll[a], kAll[b]) == kAll[kTable[a][b] - 'a']);
    }
  }
  CHECK_ERROR(promote_types(DType::QUInt8, DType::Float32), "no common dtype");
}

TEST_CASE("a 0-d tensor or a number changes the dtype only if it is of a higher class") {
  struct Fact {
    DType tensor, other, with_zero_dim, with_number;
  };
  for (const Fact fact :
       {Fact{DType::UInt8, DType::Int64, DType::UInt8, DType::UInt8},
        Fact{DType::Bool, DType::Int64, DType::Int64, DType::Int64},
        Fact{DType::Int32, DType::Float64, DType::Float64, DType::Float32},
        Fact{DType::Float16, DType::Float64, DType::Float16, DType::Float16},
        Fact{DType::Float32, DType::Complex128, DType::Complex64, DType::Complex64},
        Fact{DType::Int8, DType::Bool, DType::Int8, DType::Int8},
        Fact{DType::Float64, DType::Complex128, DType::Complex128, DType::Complex128},
        Fact{DType::Int64, DType::Complex128, DType::Complex128, DType::Complex64}}) {
    TypePromotion with_zero_dim;
    with_zero_dim.add_tensor(Tensor::empty({1}, fact.tensor));
    TypePromotion with_number = with_zero_dim;
    with_zero_dim.add_tensor(Tensor::empty({}, fact.other));
    with_number.add_number(fact.other);
    CHECK(with_zero_dim.result() == fact.with_zero_dim);
    CHECK(with_number.result() == fact.with_number);
  }
}

TEST_CASE("halves round to the nearest even value, and every one survives a round trip") {
  CHECK(Float16(1 + 0x1p-11F).bits == 0x3C00);
  CHECK(Float16(1 + 0x3p-11F).bits == 0x3C02);
  CHECK(Float16(65519.0F).bits == 0x7BFF);
  CHECK(Float16(65520.0F).bits == 0x7C00);
  CHECK(Float16(0x1p-25F).bits == 0);
  CHECK(Float16(-0x3p-25F).bits == 0x8002);
  CHECK(BFloat16(1 + 0x1p-8F).bits == 0x3F80);
  CHECK(BFloat16(1 + 0x3p-8F).bits == 0x3F82);

  const auto survivors = []<class T>(T) {
    int count = 0;
    for (int bits = 0; bits <= 0xFFFF; ++bits) {
      const float wide = std::bit_cast<T>(static_cast<uint16_t>(bits));
      count += std::isnan(wide) ? std::isnan(float{T(wide)}) : T(wide).bits == bits;
    }
    return count;
  };
  CHECK(survivors(Float16()) == 0x10000);
  CHECK(survivors(BFloat16()) == 0x10000);
}

TEST_CASE("conversions truncate, wrap, and read any nonzero byte as true") {
  CHECK(floats({-1.9F, 2.9F}).to_vector<int32_t>() == std::vector{-1, 2});
  CHECK(floats({-1, 257}).to_vector<uint8_t>() == std::vector<uint8_t>{255, 1});
  CHECK(convert<int64_t>(std::nanf("")) == std::numeric_limits<int64_t>::min());
  std::array<uint8_t, 3> bytes{0, 1, 200};
  CHECK(Tensor::from_memory(bytes.data(), DType::Bool, {3}).to_vector<float>() == Floats{0, 1, 1});
}

TEST_CASE("a number fits a dtype unless it would overflow") {
  CHECK(fits(255, DType::UInt8));
  CHECK(fits(-1, DType::UInt8));
  CHECK_FALSE(fits(128, DType::Int8));
  CHECK_FALSE(fits(std::nan(""), DType::Int64));
  CHECK(fits(std::numeric_limits<double>::infinity(), DType::Float16));
  CHECK_FALSE(fits(std::complex<double>(1, 1), DType::Float64));
  CHECK_ERROR(check_fits(1e40, DType::Float32),
              "cannot be converted to type float32 without overflow");
}

TEST_CASE("a copy broadcasts, and refuses a destination that overlaps itself or its source") {
  const Context context;
  const Tensor matrix = counting({2, 3});
  copy_into(context, matrix, Tensor::from_values<int64_t>({7, 8}, {2, 1}));
  CHECK(matrix.to_vector<float>() == Floats{7, 7, 7, 8, 8, 8});
  CHECK_ERROR(copy_into(context, matrix.view_with({2}, {0}, 0), counting({2})), "expanded");
  CHECK_ERROR(copy_into(context, matrix.view_with({3}, {1}, 0), matrix.view_with({3}, {1}, 1)),
              "overlap");
}

TEST_CASE("a transposition large enough to be copied in bands moves every element") {
  Floats expected;
  for (int row = 0; row < 301; ++row) {
    for (int column = 0; column < 299; ++column) {
      expected.push_back(static_cast<float>(column * 301 + row));
    }
  }
  CHECK(counting({299, 301}).view_with({301, 299}, {1, 301}, 0).to_vector<float>() == expected);
}

TEST_CASE("growing a tensor keeps its elements and its views") {
  const Tensor tensor = counting({2});
  const Tensor view = tensor.view_with({1}, {1}, 1);
  resize(Context(), tensor, {100}, {1});
  CHECK(view.data<float>() == tensor.data<float>() + 1);
  CHECK(view.item<float>() == 1);
}

TEST_CASE("settling gives a relaid tensor contiguous strides under the same handle") {
  Context context;
  const Tensor values = counting({1, 3, 2, 2});
  const Tensor tensor =
      empty_channels_last(context, values.shape(), DType::Float32, MemoryFormat::Contiguous);
  copy_into(context, tensor, values);
  CHECK(tensor.strides() == IntSpan{12, 1, 6, 3});
  CHECK(apparent_strides(tensor) == Dims{12, 4, 2, 1});

  hand_to_caller(context, Value::tuple({Value::list(TypeKind::Tensor, {tensor})}));
  CHECK_FALSE(is_relaid(tensor));
  CHECK(tensor.strides() == values.strides());
  CHECK(tensor.to_vector<float>() == values.to_vector<float>());
}

TEST_CASE("a tensor of one pixel is never relaid") {
  const Tensor pixel =
      empty_channels_last(Context(), {2, 3, 1, 1}, DType::Float32, MemoryFormat::Contiguous);
  CHECK_FALSE(is_relaid(pixel));
  CHECK(pixel.strides() == IntSpan{3, 1, 1, 1});
}

}  // namespace
}  // namespace litevm
