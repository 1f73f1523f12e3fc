#include "ops/builtin.h"

namespace litevm {

#define LITEVM_OP_TABLE(name) extern const OpTable name;
#include "op_tables.def"
#undef LITEVM_OP_TABLE

const Registry& builtin_registry() {
  static constexpr const OpTable* kTables[] = {
#define LITEVM_OP_TABLE(name) &(name),
#include "op_tables.def"
#undef LITEVM_OP_TABLE
  };
  static const Registry registry(kTables);
  return registry;
}

}  // namespace litevm
