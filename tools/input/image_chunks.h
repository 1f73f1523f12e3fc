// What stb_image leaves undone: it reads no EXIF, verifies no PNG checksum, and before version 2.28
// writes out of bounds when a JPEG's Huffman table is too long.
#pragma once

#include <string_view>

namespace litevm::tools {

// Each refuses a damaged file, and returns EXIF's orientation, from 1 (upright) to 8. A missing or
// damaged tag gives 1, as in any viewer.
int check_jpeg(std::string_view file);
int check_png(std::string_view file);

}  // namespace litevm::tools
