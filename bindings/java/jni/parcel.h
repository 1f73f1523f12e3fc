// How values cross JNI: flattened into one Object[], a parcel. Native code then needs no class of
// ours, and cannot be misled by a container that another thread changes.
//
// Element 0 is a long[] of words. The others, its parts, hold text and tensors' elements. A value
// is its Code, and then:
//
//   Null                          nothing
//   Bool, Long, Double            one word; for a Double, its bits
//   String                        the index of a byte[] of UTF-8
//   Tensor                        the codes of its dtype and memory format, its rank, each size,
//                                 and the index of a primitive array. In an argument a word comes
//                                 before the index: 1 if the part is a direct buffer instead
//   Tuple, List                   a count, and that many values
//   BoolList ... TensorList       a count, and that many values without their codes
//   DictStringKey, DictLongKey    a count, and for each entry a key without its code, then a value
//
// A call's arguments are a Tuple without its code. ParcelWriter.java and ParcelReader.java are the
// other ends.
#pragma once

#include <litevm/program.h>
#include <litevm/value.h>

#include <array>
#include <map>
#include <vector>

#include "java.h"

namespace litevm::jni {

// IValue.mTypeCode
enum class Code : uint8_t {
  Null = 1,
  Tensor,
  Bool,
  Long,
  Double,
  String,
  Tuple,
  BoolList,
  LongList,
  DoubleList,
  TensorList,
  List,
  DictStringKey,
  DictLongKey,
};

// In the order of their jniCode, which starts at 1.
inline constexpr std::array kDTypes{DType::UInt8,   DType::Int8,  DType::Int32,
                                    DType::Float32, DType::Int64, DType::Float64};
inline constexpr std::array kFormats{MemoryFormat::Contiguous, MemoryFormat::ChannelsLast,
                                     MemoryFormat::ChannelsLast3d};

class ArgumentReader {
 public:
  ArgumentReader(JNIEnv* env, jobjectArray parcel);

  // A Java container does not say what it would hold if it were not empty; `method` does.
  std::vector<Value> read(const MethodSignature& method);

  // Tensors that could not be used in place were copied. This shows Java what a call did to them.
  void write_back();

 private:
  struct Copy {
    Tensor bytes;
    void* buffer;  // Null if the original is an array.
  };

  Value value(const Type& declared);
  Value content(Code code, const Type& declared);
  Value tuple(const Type& declared);
  Value list(const Type& declared);
  Value uniform_list(Code item_code, TypeKind item_kind, const Type& declared);
  Value dict(Code key_code, TypeKind key_kind, const Type& declared);
  Tensor tensor();
  const Tensor& copy_of(jsize index, void* buffer, int64_t size);

  int64_t word() { return words_[position_++]; }
  template <class Reference>
  Local<Reference> part(int64_t index) const {
    return local(env_, static_cast<Reference>(
                           env_->GetObjectArrayElement(parcel_, static_cast<jsize>(index))));
  }

  JNIEnv* env_;
  jobjectArray parcel_;
  std::vector<jlong> words_;
  size_t position_ = 0;
  std::map<jsize, Copy> copies_;  // By the index of their part.
};

// Copies `result` to the Java heap. Throws std::invalid_argument if Java has no type for some of
// it.
Local<jobjectArray> write_result(JNIEnv* env, const Value& result);

}  // namespace litevm::jni
