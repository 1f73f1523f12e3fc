// What a model may use. Passing a limit is an error, after which a Module goes on working.
#pragma once

#include <litevm/ref.h>

#include <cstdint>
#include <limits>
#include <string_view>

namespace litevm {

struct LITEVM_API Limits {
  // Sets the member of that name. Throws ErrorKind::Argument for another name or a bad value.
  void set(std::string_view name, double value);

  // In seconds, for loading and for each call.
  double time = std::numeric_limits<double>::infinity();
  // In bytes, for loading and for each Module. The model's own file is not counted, and the
  // machine's memory is a limit in any case.
  uint64_t memory = std::numeric_limits<uint64_t>::max();
  uint64_t call_depth = 1000;
  uint64_t nesting = 200;                     // Of values and types. It cannot be raised.
  uint64_t decompressed = uint64_t{1} << 34;  // Bytes, of all the file's compressed records.
  uint64_t instructions = 1 << 21;            // In the model.
  uint64_t registers = 1 << 20;               // In a function.
};

}  // namespace litevm
