// A .ptd: the weights of an ExecuTorch program, by name, in a file of their own.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/shape.h"
#include "serializer/pte/file_part.h"

namespace litevm::pte {

struct NamedData {
  struct Layout {
    int dtype = 0;
    Dims sizes;
    Dims dim_order;
  };

  FilePart part;
  std::optional<Layout> layout{};  // Only a delegate's data has none.
};

using DataByName = std::map<std::string, NamedData, std::less<>>;

// Throws ErrorKind::Load, naming the source.
DataByName read_data_file(const Source& source);

}  // namespace litevm::pte
