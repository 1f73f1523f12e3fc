// What is known at load of a tensor's dtype and shape, even where its sizes are dynamic.
//
// The file gives only bounds for those. But its views are told their sizes, so a size can often be
// named by the register that holds it, and two that have the same name are equal.
#pragma once

#include <initializer_list>
#include <optional>

#include "serializer/pte/emitter.h"

namespace litevm::pte {

class Rewriter;
struct Node;

// A number, kUnknownSize, or below that the name of a register.
using Size = int64_t;
using Shape = Dims;
constexpr Size kUnknownSize = -1;

inline bool is_in_register(Size size) {
  return size < kUnknownSize;
}
inline Operand operand_of(Size size) {
  return Operand::in_register(static_cast<Register>(kUnknownSize - 1 - size));
}

struct Outline {
  std::optional<DType> dtype;
  std::optional<Shape> shape;
};

Outline outline_of(const TensorFacts& facts);
// Of the first result of a call, from its inputs.
Outline infer_outline(const Rewriter& code, const Node& call);
// Fills the gaps in `outline`.
void refine(Outline& outline, const Outline& other);

// The sizes that a list of ints asks for, in which -1 is unknown.
std::optional<Shape> sizes_in(const Rewriter& code, Operand list);
// The axis that `dim` names in a tensor of this shape.
std::optional<size_t> axis_in(const std::optional<Shape>& shape, std::optional<int64_t> dim);
bool is_last_axis(const std::optional<Shape>& shape, std::optional<int64_t> dim);
// The axes that a constant list names, if it is a permutation.
std::optional<Dims> order_in(const Rewriter& code, Operand list);

bool is_known(IntSpan sizes);
bool are_numbers(IntSpan sizes);
bool are_same(IntSpan first, IntSpan second);
bool have_same_shape(const Rewriter& code, Operand first, Operand second);
// Whether a count of elements that can take the shape `first` can always take `second`, in each of
// which an unknown size may be any.
bool implies_count(const Rewriter& code, const Shape& first, const Shape& second);
// `shape` with its last sizes changed to `last`.
Shape ending_in(Shape shape, const Shape& last);

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names);

}  // namespace litevm::pte
