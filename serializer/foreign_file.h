// Says what a file is when it is not a model that we run, and what to do about it.
#pragma once

#include <string_view>

#include "serializer/zip_reader.h"

namespace litevm {

[[noreturn]] void refuse_foreign_file(std::string_view bytes);
[[noreturn]] void refuse_foreign_zip(const ZipReader& zip);

// What to add to the `message` for a file that will not load, if it has been cut off or copied as
// text. Otherwise nothing.
std::string_view advice_on_damage(std::string_view bytes, std::string_view message);

}  // namespace litevm
