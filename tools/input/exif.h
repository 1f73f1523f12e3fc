// Which way up a photograph is. Cameras store the sensor's rows, and a tag that says how to turn
// them.
#pragma once

#include <string_view>

namespace litevm::tools {

// EXIF's orientation, from 1 (upright) to 8. A missing or damaged tag gives 1, as in any viewer.
int jpeg_orientation(std::string_view file);
int png_orientation(std::string_view file);

}  // namespace litevm::tools
