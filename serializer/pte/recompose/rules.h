// The rules that undo the exporter's decompositions. See rewriter.h for what a rule is.
#pragma once

#include "serializer/pte/recompose/rewriter.h"

namespace litevm::pte {

// views.cpp
Match drop_copy(Rewriter& code, const Node& root);
Match merge_views(Rewriter& code, const Node& root);
Match copy_as_view(Rewriter& code, const Node& root);
// These emit a view only if it does something, and merge it with one that made `tensor`.
Operand reshaped(Rewriter& code, Operand tensor, const Shape& shape);
// Of its last two dimensions.
Operand transposed(Rewriter& code, Operand tensor);

// layers.cpp
Match drop_extra_results(Rewriter& code, const Node& root);
Match rms_norm(Rewriter& code, const Node& root);

// products.cpp
Match simplify_product(Rewriter& code, const Node& root);
Match unflatten_product(Rewriter& code, const Node& root);
Match add_bias(Rewriter& code, const Node& root);

// activations.cpp
Match merge_clamps(Rewriter& code, const Node& root);
Match hard_curves(Rewriter& code, const Node& root);
Match gated_curves(Rewriter& code, const Node& root);

struct WithNumber {
  Operand tensor;
  float number;
};
// The two factors, if the call multiplies or divides a float32 tensor by a number.
std::optional<WithNumber> as_scaled(const Rewriter& code, const Node& call);
// Likewise for a sum.
std::optional<WithNumber> as_shifted(const Rewriter& code, const Node& call);

// attention.cpp
Match safe_softmax(Rewriter& code, const Node& root);
Match attention(Rewriter& code, const Node& root);

}  // namespace litevm::pte
