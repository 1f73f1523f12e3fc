// Operators that copy a tensor, or may.

#include "core/copy.h"
#include "core/op_table.h"

namespace litevm {
namespace {

Tensor in_format(Context& context, const Tensor& self, MemoryFormat format) {
  LITEVM_CHECK(format != MemoryFormat::Preserve || self.is_contiguous(),
               "preserve memory format is unsupported by the contiguous operator");
  return contiguous(context, self, format);
}

Tensor copy_of(Context& context, const Tensor& self, std::optional<MemoryFormat> format) {
  return clone(context, self, format.value_or(MemoryFormat::Preserve));
}

constexpr std::array kRows{
    op<in_format>("aten::contiguous(Tensor(a) self, *, MemoryFormat memory_format=0) -> Tensor(a)"),
    op<copy_of>("aten::clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor")
        .out("out"),
};

}  // namespace

extern constinit const OpTable copy_operators{kRows};

}  // namespace litevm
