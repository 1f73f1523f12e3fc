// The payload of an XNNPACK delegate, which is lowered to our own operators and needs no XNNPACK.
#pragma once

#include <memory>
#include <span>

#include "serializer/pte/data_store.h"
#include "serializer/pte/emitter.h"

namespace litevm::pte::xnnpack {

// All of it throws ErrorKind::Load for a graph that is damaged, or that it cannot lower.
class Graph {
 public:
  // `data` must outlive this.
  Graph(const FilePart& payload, DataStore& data);
  ~Graph();

  // The arguments of a call are its inputs, and then its outputs.
  size_t input_count() const;
  size_t output_count() const;

  // Emits one call, and gives its outputs. `specs` has an entry for each argument, null if that is
  // no tensor. Inputs and outputs have the logical order of dimensions, whatever their dim order,
  // and any strides. An output may be a view of an input or of a constant.
  Operands lower(Emitter& code, const Operands& inputs,
                 std::span<const TensorSpec* const> specs) const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace litevm::pte::xnnpack
