#include "serializer/pte/recompose/recompose.h"

#include "serializer/pte/recompose/order.h"
#include "serializer/pte/recompose/rules.h"
#include "serializer/pte/recompose/updates.h"

namespace litevm::pte {
namespace {

// These give each call one spelling, so that the later rules need know no other.
constexpr Rule kSpellings[] = {drop_copy, merge_views, copy_as_view, drop_extra_results};

constexpr Rule kCompositions[] = {unflatten_product, merge_views,  attention,   simplify_product,
                                  add_bias,          merge_clamps, hard_curves, gated_curves,
                                  safe_softmax,      rms_norm};

}  // namespace

void recompose(Unit& unit, Function& function, const FactsByRegister& facts,
               const Registry& registry) {
  // First, since a buffer's views may be used only once its last write is past.
  update_buffers_in_place(unit, function, registry);
  Rewriter rewriter(unit, function, facts, registry);
  rewriter.sweep(kSpellings);
  rewriter.sweep(kCompositions);
  move_layers_to_readers(unit, function);
}

}  // namespace litevm::pte
