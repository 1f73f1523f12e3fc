// The names that mean something to the lowering of an ExecuTorch program.
#pragma once

#include <string_view>

namespace litevm::pte {

constexpr std::string_view kXnnpackBackend = "XnnpackBackend";

// These two kernels act on the memory plan, and so have no row.
constexpr std::string_view kViewKernel = "executorch_prim::et_view.default";
constexpr std::string_view kStoreRowKernel = "executorch_prim::et_copy_index.tensor";

// Every view becomes this, so a file may need it and not name it.
constexpr std::string_view kViewOperator = "aten::reshape";

}  // namespace litevm::pte
