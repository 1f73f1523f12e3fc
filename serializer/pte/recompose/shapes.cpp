#include "serializer/pte/recompose/shapes.h"

#include <algorithm>

#include "serializer/pte/recompose/rewriter.h"

namespace litevm::pte {
namespace {

using MaybeShape = std::optional<Shape>;

// A size that is not a number may turn out to be 1, whatever the exporter took it for.
MaybeShape broadcast(MaybeShape first, MaybeShape second) {
  if (!first || !second) return std::nullopt;
  if (first->size() < second->size()) std::swap(*first, *second);
  Size* size = first->end() - second->size();
  for (const Size other : *second) {
    if (*size == 1 || (*size < 0 && other >= 0 && other != 1)) {
      *size = other;
    } else if (*size < 0 && other < 0 && other != *size) {
      *size = kUnknownSize;
    }
    ++size;
  }
  return first;
}

MaybeShape expanded(const MaybeShape& input, MaybeShape sizes) {
  if (!input || !sizes || sizes->size() < input->size()) return sizes;
  Size* size = sizes->end() - input->size();
  for (const Size own : *input) {
    if (*size == kUnknownSize) *size = own;
    ++size;
  }
  return sizes;
}

// Works out the -1 among `sizes`, if all the rest are numbers.
MaybeShape reshaped_to(const MaybeShape& input, MaybeShape sizes) {
  if (!input || !sizes) return sizes;
  Size* const gap = std::find(sizes->begin(), sizes->end(), kUnknownSize);
  if (gap == sizes->end()) return sizes;
  const auto count = [&](const Shape& shape) {
    int64_t product = 1;
    for (const Size& size : shape) {
      if (&size != gap && (size <= 0 || __builtin_mul_overflow(product, size, &product)))
        return int64_t{0};
    }
    return product;
  };
  const int64_t whole = count(*input);
  const int64_t rest = count(*sizes);
  if (whole > 0 && rest > 0 && whole % rest == 0) *gap = whole / rest;
  return sizes;
}

MaybeShape permuted_by(const MaybeShape& input, std::optional<Dims> order) {
  if (!input || !order || order->size() != input->size()) return std::nullopt;
  for (int64_t& axis : *order) axis = (*input)[static_cast<size_t>(axis)];
  return order;
}

MaybeShape unsqueezed(MaybeShape input, std::optional<int64_t> dim) {
  if (!input || input->size() >= kMaxRank) return std::nullopt;
  const std::optional<size_t> axis = axis_in(Shape(input->size() + 1), dim);
  if (!axis) return std::nullopt;
  input->insert_at(*axis, 1);
  return input;
}

MaybeShape product(const MaybeShape& left, const MaybeShape& right) {
  if (!left || !right || left->size() < 2 || right->size() < 2) return std::nullopt;
  return broadcast(ending_in(*left, {1}), ending_in(*right, {1, right->back()}));
}

std::optional<Size> size_in(const Rewriter& code, Operand item) {
  if (item.is_register()) return kUnknownSize - 1 - item.index();
  const std::optional<int64_t> number = code.integer(item);
  return number >= kUnknownSize ? number : std::nullopt;
}

MaybeShape infer_shape(const Rewriter& code, const Node& call) {
  const std::string_view name = call.name;
  const Operands& inputs = call.inputs;
  const auto shape = [&](size_t input) { return code.shape(inputs[input]); };
  if (is_any_of(name, {"aten::reshape", "aten::view_copy"}))
    return reshaped_to(shape(0), sizes_in(code, inputs[1]));
  if (is_any_of(name, {"aten::expand", "aten::expand_copy"}))
    return expanded(shape(0), sizes_in(code, inputs[1]));
  if (is_any_of(name, {"aten::permute", "aten::permute_copy"}))
    return permuted_by(shape(0), order_in(code, inputs[1]));
  if (is_any_of(name, {"aten::unsqueeze", "aten::unsqueeze_copy"}))
    return unsqueezed(shape(0), code.integer(inputs[1]));
  if (is_any_of(name, {"aten::mm", "aten::bmm", "aten::matmul"}))
    return product(shape(0), shape(1));
  if (name == "aten::addmm") return product(shape(1), shape(2));
  if (is_any_of(name, {"aten::add.Tensor", "aten::sub.Tensor", "aten::mul.Tensor",
                       "aten::div.Tensor", "aten::logical_and"}))
    return broadcast(shape(0), shape(1));
  if (name == "aten::where.self") return broadcast(shape(0), broadcast(shape(1), shape(2)));
  if (name == "aten::full") return sizes_in(code, inputs[0]);
  if (is_any_of(name, {"aten::linear", "aten::embedding"})) {
    const bool is_linear = name == "aten::linear";
    MaybeShape rows = shape(is_linear ? 0 : 1);
    const MaybeShape weight = shape(is_linear ? 1 : 0);
    if (!rows || rows->empty() || !weight || weight->size() != 2) return std::nullopt;
    if (is_linear) rows->pop_back();
    rows->push_back((*weight)[is_linear ? 0 : 1]);
    return rows;
  }
  const bool keeps_shape = is_any_of(
      name, {"aten::add.Scalar", "aten::mul.Scalar", "aten::div.Scalar", "aten::le.Scalar",
             "aten::_softmax", "aten::softmax.int", "aten::_safe_softmax", "aten::full_like",
             "aten::layer_norm", "aten::rms_norm", "aten::clamp", "aten::relu", "aten::gelu"});
  return keeps_shape ? shape(0) : std::nullopt;
}

// A count of elements: a number, times some registers, and perhaps times something unknown.
struct Count {
  int64_t factor = 1;
  std::vector<Register> registers;
  bool is_open = false;
};

std::optional<Count> count_of(const Rewriter& code, const Shape& shape) {
  constexpr size_t kMostTerms = 64;
  Count count;
  std::vector<Size> terms(shape.begin(), shape.end());
  for (size_t i = 0; i < terms.size(); ++i) {
    const Size term = terms[i];
    if (!is_in_register(term)) {
      count.is_open = count.is_open || term == kUnknownSize;
      if (term >= 0 && __builtin_mul_overflow(count.factor, term, &count.factor))
        return std::nullopt;
      continue;
    }
    const Node* const product = code.definer(operand_of(term));
    if (product == nullptr || product->name != "executorch_prim::mul.Scalar") {
      count.registers.push_back(operand_of(term).index());
      continue;
    }
    for (const Operand input : product->inputs) {
      const std::optional<Size> size = size_in(code, input);
      if (!size || *size == kUnknownSize || terms.size() >= kMostTerms) return std::nullopt;
      terms.push_back(*size);
    }
  }
  std::sort(count.registers.begin(), count.registers.end());
  return count;
}

}  // namespace

Outline outline_of(const TensorFacts& facts) {
  if (facts.sizes.size() > kMaxRank || !are_numbers(facts.sizes)) return {};
  return {facts.dtype, facts.is_static ? facts.sizes : Shape(facts.sizes.size(), kUnknownSize)};
}

Outline infer_outline(const Rewriter& code, const Node& call) {
  // The file describes the results of its own calls, which leaves the views that rules add.
  const bool keeps_dtype = is_any_of(call.name, {"aten::reshape", "aten::permute"});
  return {keeps_dtype ? code.dtype(call.inputs[0]) : std::nullopt, infer_shape(code, call)};
}

void refine(Outline& outline, const Outline& other) {
  if (!outline.dtype) outline.dtype = other.dtype;
  if (!outline.shape) outline.shape = other.shape;
  if (!outline.shape || !other.shape || outline.shape->size() != other.shape->size()) return;
  for (size_t axis = 0; axis < other.shape->size(); ++axis) {
    if ((*outline.shape)[axis] == kUnknownSize) (*outline.shape)[axis] = (*other.shape)[axis];
  }
}

std::optional<Shape> sizes_in(const Rewriter& code, Operand list) {
  const auto is_size = [](int64_t number) { return number >= kUnknownSize; };
  if (std::optional<Dims> numbers = code.integers(list))
    return std::all_of(numbers->begin(), numbers->end(), is_size) ? numbers : std::nullopt;
  const Node* const items = code.definer(list);
  if (items == nullptr || items->opcode != Opcode::MakeList || items->inputs.size() > kMaxRank)
    return std::nullopt;
  Shape sizes;
  for (const Operand item : items->inputs) {
    const std::optional<Size> size = size_in(code, item);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

std::optional<size_t> axis_in(const std::optional<Shape>& shape, std::optional<int64_t> dim) {
  const int64_t rank = shape ? std::ssize(*shape) : 0;
  if (!dim || *dim < -rank || *dim >= rank) return std::nullopt;
  return static_cast<size_t>(*dim < 0 ? *dim + rank : *dim);
}

bool is_last_axis(const std::optional<Shape>& shape, std::optional<int64_t> dim) {
  return shape && !shape->empty() && axis_in(shape, dim) == shape->size() - 1;
}

std::optional<Dims> order_in(const Rewriter& code, Operand list) {
  std::optional<Dims> order = code.integers(list);
  if (!order) return std::nullopt;
  uint64_t seen = 0;
  for (int64_t& dim : *order) {
    const std::optional<size_t> axis = axis_in(order, dim);
    if (!axis || (seen >> *axis & 1) != 0) return std::nullopt;
    seen |= uint64_t{1} << *axis;
    dim = static_cast<int64_t>(*axis);
  }
  return order;
}

bool is_known(IntSpan sizes) {
  return std::find(sizes.begin(), sizes.end(), kUnknownSize) == sizes.end();
}

bool are_numbers(IntSpan sizes) {
  return std::all_of(sizes.begin(), sizes.end(), [](Size size) { return size >= 0; });
}

bool are_same(IntSpan first, IntSpan second) {
  return first == second && is_known(first);
}

bool have_same_shape(const Rewriter& code, Operand first, Operand second) {
  const MaybeShape one = code.shape(first);
  const MaybeShape other = code.shape(second);
  return one && other && are_same(*one, *other);
}

bool implies_count(const Rewriter& code, const Shape& first, const Shape& second) {
  const std::optional<Count> has = count_of(code, first);
  const std::optional<Count> needs = count_of(code, second);
  if (!has || !needs) return false;
  if (needs->is_open)
    return needs->registers.empty() && needs->factor > 0 && has->factor % needs->factor == 0;
  return !has->is_open && has->factor == needs->factor && has->registers == needs->registers;
}

Shape ending_in(Shape shape, const Shape& last) {
  std::copy(last.begin(), last.end(), shape.end() - last.size());
  return shape;
}

bool is_any_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace litevm::pte
