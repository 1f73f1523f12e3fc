// The part of Python's pickle protocol 2 that PyTorch writes into a .ptl.
#pragma once

#include <litevm/dtype.h>

#include <array>
#include <cstdint>

#include "bytecode/table_text.h"

namespace litevm::pickle {

enum class Op : uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  BinFloat = 'G',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  NewObj = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8A,
};

struct StorageClass {
  TableText<20> name;  // In the module `torch`.
  DType dtype;
};

inline constexpr std::array<StorageClass, 16> kStorageClasses{{
    {"ByteStorage", DType::UInt8},
    {"CharStorage", DType::Int8},
    {"ShortStorage", DType::Int16},
    {"IntStorage", DType::Int32},
    {"LongStorage", DType::Int64},
    {"HalfStorage", DType::Float16},
    {"FloatStorage", DType::Float32},
    {"DoubleStorage", DType::Float64},
    {"ComplexFloatStorage", DType::Complex64},
    {"ComplexDoubleStorage", DType::Complex128},
    {"BoolStorage", DType::Bool},
    {"QInt8Storage", DType::QInt8},
    {"QUInt8Storage", DType::QUInt8},
    {"QInt32Storage", DType::QInt32},
    {"BFloat16Storage", DType::BFloat16},
    {"QUInt4x2Storage", DType::QUInt4x2},
}};

}  // namespace litevm::pickle
