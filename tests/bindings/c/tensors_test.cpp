// Tensors: every dtype, the caller's memory, and copying out.

#include <array>
#include <span>

#include "support.h"

using namespace c_test;

namespace {

template <class T>
Value vector_of(litevm_dtype dtype, const std::vector<T>& elements) {
  const auto count = static_cast<int64_t>(elements.size() * sizeof(T) / litevm_dtype_size(dtype));
  return make(litevm_tensor_from_copy, elements.data(), elements.size() * sizeof(T), dtype, &count,
              1);
}

template <class T>
std::vector<T> copied(const litevm_value* tensor, litevm_dtype dtype, size_t count) {
  std::vector<T> result(count);
  ok(litevm_tensor_copy_to, tensor, dtype, result.data(), count * sizeof(T));
  return result;
}

Value view_of(std::span<float> memory, const Ints& shape, const Ints& strides,
              int* deletions = nullptr) {
  return make(litevm_tensor_from_memory, memory.data(), memory.size_bytes(), LITEVM_DTYPE_FLOAT32,
              shape.data(), strides.empty() ? nullptr : strides.data(), shape.size(),
              deletions == nullptr ? nullptr : count_deletion, deletions);
}

// `elements` are the numbers 0 and 1.
template <class T>
void check_dtype(litevm_dtype dtype, const std::string& name, const std::vector<T>& elements) {
  CAPTURE(name);
  CHECK(litevm_dtype_name(dtype) == name);
  CHECK(2 * litevm_dtype_size(dtype) == elements.size() * sizeof(T));
  const Value tensor = vector_of(dtype, elements);
  CHECK(get<litevm_dtype>(litevm_tensor_dtype, tensor) == dtype);
  CHECK(floats_of(tensor) == Floats{0, 1});
  CHECK(copied<T>(tensor, dtype, elements.size()) == elements);
  CHECK(copied<T>(floats({0, 1}, {2}), dtype, elements.size()) == elements);
  CHECK(floats_of(make(litevm_tensor_zeros, dtype, Ints{3}.data(), 1)) == Floats{0, 0, 0});
}

}  // namespace

TEST_CASE("tensors of every plain dtype can be made, read and converted") {
  check_dtype<uint8_t>(LITEVM_DTYPE_UINT8, "uint8", {0, 1});
  check_dtype<int8_t>(LITEVM_DTYPE_INT8, "int8", {0, 1});
  check_dtype<int16_t>(LITEVM_DTYPE_INT16, "int16", {0, 1});
  check_dtype<int32_t>(LITEVM_DTYPE_INT32, "int32", {0, 1});
  check_dtype<int64_t>(LITEVM_DTYPE_INT64, "int64", {0, 1});
  check_dtype<int16_t>(LITEVM_DTYPE_FLOAT16, "float16", {0, 0x3C00});
  check_dtype<int16_t>(LITEVM_DTYPE_BFLOAT16, "bfloat16", {0, 0x3F80});
  check_dtype<float>(LITEVM_DTYPE_FLOAT32, "float32", {0, 1});
  check_dtype<double>(LITEVM_DTYPE_FLOAT64, "float64", {0, 1});
  check_dtype<float>(LITEVM_DTYPE_COMPLEX64, "complex64", {0, 0, 1, 0});
  check_dtype<double>(LITEVM_DTYPE_COMPLEX128, "complex128", {0, 0, 1, 0});
  check_dtype<uint8_t>(LITEVM_DTYPE_BOOL, "bool", {0, 1});
}

TEST_CASE("a number that is no dtype is refused") {
  for (const litevm_dtype code : {-1, 8, 17, 256 + LITEVM_DTYPE_FLOAT32}) {
    CHECK(litevm_dtype_size(code) == 0);
    CHECK(litevm_dtype_name(code) == nullptr);
    CHECK_ERROR(failure(litevm_tensor_zeros, code, nullptr, 0, Unmade()), LITEVM_ERROR_ARGUMENT,
                "there is no dtype " + std::to_string(code));
    CHECK_ERROR(failure(litevm_tensor_copy_to, floats({}, {0}), code, nullptr, 0),
                LITEVM_ERROR_ARGUMENT, "there is no dtype");
  }
}

TEST_CASE("tensors may have no dimensions, or no elements") {
  const Value number = floats({4}, {});
  CHECK(shape_of(number).empty());
  CHECK(floats_of(number) == Floats{4});
  for (const Value& empty : {floats({}, {2, 0}), view_of({}, {2, 0}, {})}) {
    CHECK(shape_of(empty) == Ints{2, 0});
    ok(litevm_tensor_copy_to, empty, LITEVM_DTYPE_INT64, nullptr, 0);
  }
}

TEST_CASE("a model reads and writes the caller's memory, through its strides") {
  const Module module = instantiate(load("api.ptl"));
  Floats memory{1, 2, 3, 4, 5, 6};
  const Value columns = view_of(memory, {2, 2}, {2, 3});
  CHECK(get<void*>(litevm_tensor_data, columns) == memory.data());
  CHECK(strides_of(columns) == Ints{2, 3});
  memory[0] = 10;
  CHECK(floats_of(call(module, "forward", {columns, real(2)})) == Floats{20, 8, 6, 12});
  call(module, "increment", {columns});
  CHECK(memory == Floats{11, 2, 4, 5, 5, 7});
}

TEST_CASE("the deleter runs once, when the last view of the memory has gone") {
  const Module module = instantiate(load("api.ptl"));
  Floats memory{1, 2};
  int deletions = 0;
  call(module, "keep", {view_of(memory, {2}, {}, &deletions)});
  CHECK(deletions == 0);
  litevm_module_close(module);
  CHECK(deletions == 1);
}

TEST_CASE("memory that cannot be a tensor is refused, and its deleter runs") {
  alignas(float) std::array<char, 16> memory{};
  const auto refusal = [](void* data, litevm_dtype dtype, const Ints& shape, const Ints& strides) {
    int deletions = 0;
    Error error = failure(litevm_tensor_from_memory, data, 12, dtype, shape.data(), strides.data(),
                          strides.size(), count_deletion, &deletions, Unmade());
    CHECK(deletions == 1);
    return error;
  };
  constexpr litevm_dtype kFloat = LITEVM_DTYPE_FLOAT32;
  constexpr litevm_status kArgument = LITEVM_ERROR_ARGUMENT;
  CHECK_ERROR(refusal(nullptr, kFloat, {1}, {1}), kArgument, "null");
  CHECK_ERROR(refusal(&memory[1], kFloat, {1}, {1}), kArgument, "aligned to 4 bytes");
  CHECK_ERROR(refusal(&memory, kFloat, {-1}, {1}), kArgument, "negative dimension");
  CHECK_ERROR(refusal(&memory, kFloat, {2}, {-1}), kArgument, "strides may not be negative");
  CHECK_ERROR(refusal(&memory, kFloat, {INT64_MAX, 3}, {0, 0}), kArgument, "too many elements");
  CHECK_ERROR(refusal(&memory, kFloat, {4}, {1}), kArgument, "need 16 bytes, got 12");
  CHECK_ERROR(refusal(&memory, kFloat, {2, 2}, {3, 1}), kArgument, "need 20 bytes, got 12");
  CHECK_ERROR(refusal(&memory, kFloat, {}, {1}), kArgument, "shape may not be NULL");
  CHECK_ERROR(refusal(&memory, LITEVM_DTYPE_QINT8, {1}, {1}), kArgument, "needs a scale");
}

TEST_CASE("copying out gives logical order, whatever the strides") {
  Floats memory{0, 1, 2, 3, 4, 5};
  CHECK(floats_of(view_of(memory, {3, 2}, {1, 3})) == Floats{0, 3, 1, 4, 2, 5});
  CHECK(floats_of(view_of(memory, {2, 2}, {0, 4})) == Floats{0, 4, 0, 4});

  const Value pixels = view_of(memory, {1, 3, 1, 2}, {6, 1, 6, 3});
  const Value result = call(instantiate(load("api.ptl")), "forward", {pixels, real(2)});
  CHECK(strides_of(result)[1] == 1);
  CHECK(floats_of(result) == Floats{0, 6, 2, 8, 4, 10});
  CHECK(copied<int32_t>(result, LITEVM_DTYPE_INT32, 6) == std::vector<int32_t>{0, 6, 2, 8, 4, 10});

  const Value second_row =
      call_operator("aten::select.int", {floats(memory, {2, 3}), integer(0), integer(1)});
  CHECK(floats_of(second_row) == Floats{3, 4, 5});

  ok(litevm_tensor_copy_to, pixels, LITEVM_DTYPE_FLOAT32, memory.data(), 24);
  CHECK(memory == Floats{0, 3, 1, 4, 2, 5});
}

TEST_CASE("a buffer of the wrong size is refused, and left as it was") {
  Floats buffer(4, 9);
  for (const size_t size : {0, 8, 11, 13, 16}) {
    CHECK_ERROR(failure(litevm_tensor_copy_to, floats({1, 2, 3}, {3}), LITEVM_DTYPE_FLOAT32,
                        buffer.data(), size),
                LITEVM_ERROR_ARGUMENT,
                std::to_string(size) + " bytes is not the size of 3 float32 element(s)");
    CHECK_ERROR(failure(litevm_tensor_from_copy, buffer.data(), size, LITEVM_DTYPE_FLOAT32,
                        Ints{3}.data(), 1, Unmade()),
                LITEVM_ERROR_ARGUMENT, "is not the size");
  }
  // Its bytes would wrap round to 4.
  const Value vast = view_of(buffer, {int64_t{SIZE_MAX / 4 + 2}}, {0});
  CHECK_ERROR(failure(litevm_tensor_copy_to, vast, LITEVM_DTYPE_FLOAT32, buffer.data(), 4),
              LITEVM_ERROR_ARGUMENT, "is not the size");
  CHECK(buffer == Floats(4, 9));
}

TEST_CASE("a quantized tensor gives its parameters, its integers and its numbers") {
  const auto check = [](litevm_dtype plain, litevm_dtype quantized, const auto& levels) {
    const Value integers = vector_of(plain, levels);
    const Value tensor = make(litevm_tensor_quantized, integers, 0.5, 10);
    CHECK(get<litevm_dtype>(litevm_tensor_dtype, tensor) == quantized);
    CHECK(get<void*>(litevm_tensor_data, tensor) == get<void*>(litevm_tensor_data, integers));
    double scale = 0;
    CHECK(get<int64_t>(litevm_tensor_quantization, tensor, &scale) == 10);
    CHECK(scale == 0.5);
    CHECK(get<int64_t>(litevm_tensor_quantization_per_channel, tensor, Unmade(), Unmade()) == -1);
    auto read = levels;
    read.assign(2, 0);
    ok(litevm_tensor_copy_to, tensor, quantized, read.data(), 2 * sizeof(read[0]));
    CHECK(read == levels);
    CHECK(floats_of(tensor) == Floats{-1, 2});
    CHECK(copied<double>(tensor, LITEVM_DTYPE_FLOAT64, 2) == std::vector<double>{-1, 2});
    CHECK(floats_of(call_operator("aten::dequantize.self", {tensor})) == Floats{-1, 2});
    CHECK_ERROR(failure(litevm_tensor_copy_to, tensor, plain, read.data(), 2 * sizeof(read[0])),
                LITEVM_ERROR_ARGUMENT, "cannot copy a q");
    CHECK_ERROR(
        failure(litevm_tensor_copy_to, integers, quantized, read.data(), 2 * sizeof(read[0])),
        LITEVM_ERROR_ARGUMENT, "tensor as q");
  };
  check(LITEVM_DTYPE_UINT8, LITEVM_DTYPE_QUINT8, std::vector<uint8_t>{8, 14});
  check(LITEVM_DTYPE_INT8, LITEVM_DTYPE_QINT8, std::vector<int8_t>{8, 14});
  check(LITEVM_DTYPE_INT32, LITEVM_DTYPE_QINT32, std::vector<int32_t>{8, 14});

  double scale = 0;
  int64_t zero_point = 0;
  CHECK_ERROR(failure(litevm_tensor_quantized, floats({1}, {1}), 1.0, 0, Unmade()),
              LITEVM_ERROR_ARGUMENT, "float32");
  CHECK_ERROR(failure(litevm_tensor_quantization, floats({1}, {1}), &scale, &zero_point),
              LITEVM_ERROR_ARGUMENT, "expected a quantized tensor");
}

TEST_CASE("a strided tensor can be quantized per channel") {
  std::vector<int8_t> levels{1, 2, 3, 4};
  const Value integers =
      make(litevm_tensor_from_memory, levels.data(), levels.size(), LITEVM_DTYPE_INT8,
           Ints{2, 2}.data(), Ints{1, 2}.data(), 2, nullptr, nullptr);
  const Value zero_points = vector_of(LITEVM_DTYPE_INT64, Ints{1, 0});
  const Value tensor =
      make(litevm_tensor_quantized_per_channel, integers, floats({0.5, 10}, {2}), zero_points, 0);
  CHECK(copied<int8_t>(tensor, LITEVM_DTYPE_QINT8, 4) == std::vector<int8_t>{1, 3, 2, 4});
  CHECK(floats_of(tensor) == Floats{0, 1, 20, 40});

  litevm_value* scales = nullptr;
  litevm_value* zeros = nullptr;
  CHECK(get<int64_t>(litevm_tensor_quantization_per_channel, tensor, &scales, &zeros) == 0);
  CHECK(floats_of(Value(scales)) == Floats{0.5, 10});
  CHECK(floats_of(Value(zeros)) == Floats{1, 0});

  double scale = 0;
  int64_t zero_point = 0;
  CHECK_ERROR(failure(litevm_tensor_quantization, tensor, &scale, &zero_point),
              LITEVM_ERROR_ARGUMENT, "per channel");
  CHECK_ERROR(failure(litevm_tensor_quantized_per_channel, integers, floats({1}, {1}), zero_points,
                      0, Unmade()),
              LITEVM_ERROR_ARGUMENT, "each of 2 channels");
}

TEST_CASE("a quint4x2 tensor is made by an operator, and copied out packed or as numbers") {
  const Value tensor = call_operator(
      "aten::quantize_per_tensor",
      {floats({0, 1, 2}, {3}), real(0.5), integer(1), integer(LITEVM_DTYPE_QUINT4X2)});
  CHECK(get<litevm_dtype>(litevm_tensor_dtype, tensor) == LITEVM_DTYPE_QUINT4X2);
  CHECK(copied<uint8_t>(tensor, LITEVM_DTYPE_QUINT4X2, 2) == std::vector<uint8_t>{0x31, 0x05});
  CHECK(floats_of(tensor) == Floats{0, 1, 2});
  CHECK(get<double>(litevm_value_get_float, call_operator("aten::q_scale", {tensor})) == 0.5);
}
