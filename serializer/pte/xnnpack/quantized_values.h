// How the quantized values of an XNNPACK graph are held.
//
// One with a fixed scale is a plain tensor of bytes. Our operators take and give uint8
// (ops/xnnpack/bytes.h), so an int8 value is held either as it is or, as uint8, 128 greater. One
// that is quantized dynamically is held as its reals, and the layer that reads it quantizes them.
#pragma once

#include "serializer/pte/xnnpack/nodes.h"

namespace litevm::pte::xnnpack {

inline bool has_fixed_scale(const GraphValue& value) {
  return value.datatype == Datatype::QInt8 || value.datatype == Datatype::QUInt8;
}

inline bool is_dynamic(const GraphValue& value) {
  return value.datatype == Datatype::DynamicInt8 || value.datatype == Datatype::PackedDynamicInt8;
}

// What a value's bytes stand for when it is held as uint8.
struct Encoding {
  // Throws unless the value has a fixed scale, and valid parameters.
  explicit Encoding(const GraphValue& value);

  bool operator==(const Encoding&) const = default;

  int64_t byte_for(float real) const;
  // The scale and the zero point.
  void append_to(Emitter& code, Operands& inputs) const;

  float scale;
  int64_t zero_point;
};

// Between int8 and the uint8 that is 128 greater.
Held as_bytes(Emitter& code, const Held& held, DType dtype = DType::UInt8);

// The least and the greatest byte that the node may give.
std::array<int64_t, 2> byte_bounds(const Step& step);

// The last arguments of an operator that gives bytes: their encoding and their bounds.
void append_result(const Step& step, Operands& inputs);

// The reals that a value which is no filter or bias stands for.
Held reals_of(Emitter& code, const GraphValue& value, const Held& held);

// The node's output, given its reals.
Held from_reals(const Step& step, const Held& reals);

}  // namespace litevm::pte::xnnpack
