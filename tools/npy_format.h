// What reading and writing NumPy's .npy format have in common.
#pragma once

#include <litevm/dtype.h>

#include <array>
#include <bit>
#include <string_view>

namespace litevm::tools {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyType {
  std::string_view code;  // The kind and the size in bytes.
  DType dtype;
};

constexpr std::array<NpyType, 11> kNpyTypes{{
    {"b1", DType::Bool},
    {"u1", DType::UInt8},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"f2", DType::Float16},
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"c8", DType::Complex64},
    {"c16", DType::Complex128},
}};

}  // namespace litevm::tools
