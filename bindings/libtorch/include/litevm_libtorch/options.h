// What describes a tensor: its element type, device and memory format, and TensorOptions.
#pragma once

#include <litevm/dtype.h>

#include <string>

#include "boxing.h"

namespace c10 {

// Each as its name, its litevm::DType and the C++ type that LibTorch prints for it.
#define LITEVM_LIBTORCH_SCALAR_TYPES(X)                \
  X(Byte, UInt8, "unsigned char")                      \
  X(Char, Int8, "signed char")                         \
  X(Short, Int16, "short int")                         \
  X(Int, Int32, "int")                                 \
  X(Long, Int64, "long int")                           \
  X(Half, Float16, "c10::Half")                        \
  X(Float, Float32, "float")                           \
  X(Double, Float64, "double")                         \
  X(ComplexFloat, Complex64, "c10::complex<float>")    \
  X(ComplexDouble, Complex128, "c10::complex<double>") \
  X(Bool, Bool, "bool")                                \
  X(QInt8, QInt8, "c10::qint8")                        \
  X(QUInt8, QUInt8, "c10::quint8")                     \
  X(QInt32, QInt32, "c10::qint32")                     \
  X(BFloat16, BFloat16, "c10::BFloat16")               \
  X(QUInt4x2, QUInt4x2, "c10::quint4x2")

enum class ScalarType : int8_t {
#define LITEVM_LIBTORCH_ROW(name, native, cpp) name = static_cast<int8_t>(litevm::DType::native),
  LITEVM_LIBTORCH_SCALAR_TYPES(LITEVM_LIBTORCH_ROW)
#undef LITEVM_LIBTORCH_ROW
      Undefined = -1,
};

#define LITEVM_LIBTORCH_ROW(name, native, cpp) \
  inline constexpr ScalarType k##name = ScalarType::name;
LITEVM_LIBTORCH_SCALAR_TYPES(LITEVM_LIBTORCH_ROW)
#undef LITEVM_LIBTORCH_ROW

namespace glue {

struct ScalarTypeNames {
  const char* name;
  const char* cpp;
};

inline ScalarTypeNames names_of(ScalarType type) {
  switch (type) {
#define LITEVM_LIBTORCH_ROW(name, native, cpp) \
  case ScalarType::name: return {#name, cpp};
    LITEVM_LIBTORCH_SCALAR_TYPES(LITEVM_LIBTORCH_ROW)
#undef LITEVM_LIBTORCH_ROW
    default: return {"Undefined", nullptr};
  }
}
#undef LITEVM_LIBTORCH_SCALAR_TYPES

inline litevm::DType native_dtype(ScalarType type) {
  TORCH_CHECK(names_of(type).cpp != nullptr, "the dtype is undefined");
  return static_cast<litevm::DType>(type);
}

template <class T>
constexpr ScalarType scalar_type_of() {
  using Plain = std::remove_cv_t<T>;
  // int64_t is only one of long and long long, and platforms differ on which.
  if constexpr (std::is_integral_v<Plain> && std::is_signed_v<Plain> && sizeof(Plain) == 8) {
    return kLong;
  } else {
    return static_cast<ScalarType>(litevm::dtype_of<Plain>());
  }
}

}  // namespace glue

inline const char* toString(ScalarType type) {
  return glue::names_of(type).name;
}
inline size_t elementSize(ScalarType type) {
  return litevm::element_size(glue::native_dtype(type));
}
inline bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || type == kHalf || type == kBFloat16;
}
inline bool isQIntType(ScalarType type) {
  return type == kQInt8 || type == kQUInt8 || type == kQInt32 || type == kQUInt4x2;
}
inline std::ostream& operator<<(std::ostream& stream, ScalarType type) {
  return stream << toString(type);
}

}  // namespace c10

namespace caffe2 {

// What Tensor::dtype() returns.
class TypeMeta {
 public:
  TypeMeta() = default;
  static TypeMeta fromScalarType(c10::ScalarType type) { return TypeMeta(type); }
  template <class T>
  static TypeMeta Make() {
    return TypeMeta(c10::glue::scalar_type_of<T>());
  }

  c10::ScalarType toScalarType() const { return type_; }
  size_t itemsize() const { return c10::elementSize(type_); }
  std::string_view name() const {
    const char* cpp = c10::glue::names_of(type_).cpp;
    return cpp != nullptr ? cpp : "undefined";
  }
  template <class T>
  bool Match() const {
    return *this == Make<T>();
  }

  bool operator==(const TypeMeta&) const = default;
  bool operator==(c10::ScalarType type) const { return type_ == type; }
  friend std::ostream& operator<<(std::ostream& stream, TypeMeta meta) {
    return stream << meta.name();
  }

 private:
  explicit TypeMeta(c10::ScalarType type) : type_(type) {}
  c10::ScalarType type_ = c10::ScalarType::Undefined;
};

}  // namespace caffe2

namespace c10 {

inline ScalarType typeMetaToScalarType(caffe2::TypeMeta meta) {
  return meta.toScalarType();
}
inline caffe2::TypeMeta scalarTypeToTypeMeta(ScalarType type) {
  return caffe2::TypeMeta::fromScalarType(type);
}

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

enum class Layout : int8_t { Strided };
inline constexpr Layout kStrided = Layout::Strided;

// The others exist so that a bridge's unused branches compile. Using one is an error.
enum class DeviceType : int8_t { CPU = 0, CUDA = 1, Vulkan = 10, Metal = 11, MPS = 13 };
inline constexpr DeviceType kCPU = DeviceType::CPU;
inline constexpr DeviceType kCUDA = DeviceType::CUDA;
inline constexpr DeviceType kVulkan = DeviceType::Vulkan;
inline constexpr DeviceType kMetal = DeviceType::Metal;
inline constexpr DeviceType kMPS = DeviceType::MPS;

struct Device {
  Device(DeviceType type, int8_t index = -1) : type_(type), index_(index) {}
  Device(const std::string& text) {
    const size_t colon = std::min(text.find(':'), text.size());
    const std::string_view digits = std::string_view(text).substr(std::min(colon + 1, text.size()));
    const auto known = std::find_if(kNames.begin(), kNames.end(), [&](const Name& each) {
      return text.compare(0, colon, each.text) == 0;
    });
    TORCH_CHECK(known != kNames.end() && digits.size() <= 2 &&
                    digits.empty() == (colon == text.size()) &&
                    digits.find_first_not_of("0123456789") == std::string_view::npos,
                "there is no device named '", text, "'");
    type_ = known->type;
    if (!digits.empty()) index_ = static_cast<int8_t>(std::stoi(std::string(digits)));
  }

  DeviceType type() const { return type_; }
  int8_t index() const { return index_; }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  std::string str() const {
    std::string text;
    for (const Name& each : kNames)
      if (each.type == type_) text = each.text;
    return index_ < 0 ? text : text + ":" + std::to_string(index_);
  }

  bool operator==(const Device&) const = default;
  friend std::ostream& operator<<(std::ostream& stream, const Device& device) {
    return stream << device.str();
  }

  litevm::Value native() const { return litevm::Value::device(str()); }
  static litevm::Type native_type() { return litevm::TypeKind::Device; }
  static Device from_native(const litevm::Value& value) {
    return glue::expect(value, value.is_device(), "Device").as_device();
  }

 private:
  struct Name {
    DeviceType type;
    const char* text;
  };
  static constexpr std::array<Name, 5> kNames{
      {{kCPU, "cpu"}, {kCUDA, "cuda"}, {kVulkan, "vulkan"}, {kMetal, "metal"}, {kMPS, "mps"}}};

  DeviceType type_ = kCPU;
  int8_t index_ = -1;
};

inline std::ostream& operator<<(std::ostream& stream, DeviceType type) {
  return stream << Device(type);
}

namespace glue {

inline void expect_cpu(std::optional<Device> device) {
  TORCH_CHECK(!device || device->is_cpu(), "litevm runs on the CPU only, not on ", *device);
}

}  // namespace glue

// Each setter returns a changed copy.
struct TensorOptions {
  TensorOptions() = default;
  TensorOptions(ScalarType type) : dtype_(type) {}
  TensorOptions(caffe2::TypeMeta meta) : dtype_(meta.toScalarType()) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type) : device_(type) {}
  // A template, so that 0 and nullptr are not taken for a device's name.
  template <class T, std::enable_if_t<glue::kIsText<T> && !std::is_null_pointer_v<T>, int> = 0>
  TensorOptions(const T& name) : device_(Device(glue::box(name).as_str())) {}
  TensorOptions(MemoryFormat format) : memory_format_(format) {}
  TensorOptions(Layout) {}

  [[nodiscard]] TensorOptions dtype(std::optional<ScalarType> type) const {
    return with(&TensorOptions::dtype_, type);
  }
  [[nodiscard]] TensorOptions dtype(caffe2::TypeMeta meta) const {
    return dtype(meta.toScalarType());
  }
  template <class T>
  [[nodiscard]] TensorOptions dtype() const {
    return dtype(glue::scalar_type_of<T>());
  }
  [[nodiscard]] TensorOptions device(std::optional<Device> device) const {
    return with(&TensorOptions::device_, device);
  }
  [[nodiscard]] TensorOptions device(const std::string& name) const { return device(Device(name)); }
  [[nodiscard]] TensorOptions device(DeviceType type, int8_t index) const {
    return device(Device(type, index));
  }
  [[nodiscard]] TensorOptions memory_format(std::optional<MemoryFormat> format) const {
    return with(&TensorOptions::memory_format_, format);
  }
  [[nodiscard]] TensorOptions layout(std::optional<Layout>) const { return *this; }
  [[nodiscard]] TensorOptions requires_grad(std::optional<bool>) const { return *this; }
  [[nodiscard]] TensorOptions pinned_memory(std::optional<bool>) const { return *this; }

  caffe2::TypeMeta dtype() const { return scalarTypeToTypeMeta(dtype_.value_or(kFloat)); }
  bool has_dtype() const { return dtype_.has_value(); }
  Device device() const { return device_.value_or(kCPU); }
  Layout layout() const { return kStrided; }
  bool requires_grad() const { return false; }
  std::optional<MemoryFormat> memory_format_opt() const { return memory_format_; }

 private:
  template <class T>
  TensorOptions with(T TensorOptions::*field, T value) const {
    TensorOptions changed = *this;
    changed.*field = value;
    return changed;
  }

  std::optional<ScalarType> dtype_;
  std::optional<Device> device_;
  std::optional<MemoryFormat> memory_format_;
};

inline TensorOptions dtype(ScalarType type) {
  return type;
}
inline TensorOptions dtype(caffe2::TypeMeta meta) {
  return meta;
}
template <class T>
TensorOptions dtype() {
  return glue::scalar_type_of<T>();
}
inline TensorOptions device(Device device) {
  return device;
}
inline TensorOptions memory_format(MemoryFormat format) {
  return format;
}
inline TensorOptions requires_grad(bool = true) {
  return {};
}

namespace glue {

// The dtype that was asked for, if any, once the device has been checked.
inline std::optional<ScalarType> requested_dtype(const TensorOptions& options) {
  expect_cpu(options.device());
  if (!options.has_dtype()) return std::nullopt;
  return options.dtype().toScalarType();
}

inline std::vector<int64_t> channels_last_strides(IntArrayRef sizes, size_t rank) {
  TORCH_CHECK(sizes.size() == rank, "this channels-last format needs ", rank,
              " dimensions, got the sizes ", sizes);
  std::vector<int64_t> strides(rank, 1);
  // Absurd sizes wrap here, and are refused later.
  uint64_t step = static_cast<uint64_t>(sizes[1]);
  for (size_t axis = rank - 1; axis >= 2; --axis) {
    strides[axis] = static_cast<int64_t>(step);
    step *= static_cast<uint64_t>(sizes[axis]);
  }
  strides[0] = static_cast<int64_t>(step);
  return strides;
}

}  // namespace glue

inline std::vector<int64_t> get_channels_last_strides_2d(IntArrayRef sizes) {
  return glue::channels_last_strides(sizes, 4);
}
inline std::vector<int64_t> get_channels_last_strides_3d(IntArrayRef sizes) {
  return glue::channels_last_strides(sizes, 5);
}

}  // namespace c10

namespace at {
using c10::Device;
using c10::Layout;
using c10::MemoryFormat;
using c10::ScalarType;
using c10::TensorOptions;
}  // namespace at

namespace torch {

using Dtype = c10::ScalarType;

inline constexpr Dtype kUInt8 = c10::kByte, kU8 = kUInt8;
inline constexpr Dtype kInt8 = c10::kChar, kI8 = kInt8;
inline constexpr Dtype kInt16 = c10::kShort, kI16 = kInt16;
inline constexpr Dtype kInt32 = c10::kInt, kI32 = kInt32;
inline constexpr Dtype kInt64 = c10::kLong, kI64 = kInt64;
inline constexpr Dtype kFloat16 = c10::kHalf, kF16 = kFloat16;
inline constexpr Dtype kFloat32 = c10::kFloat, kF32 = kFloat32;
inline constexpr Dtype kFloat64 = c10::kDouble, kF64 = kFloat64;

}  // namespace torch
