#include "tools/input/exif.h"

#include <algorithm>

#include "tools/input/input_file.h"

namespace litevm::tools {
namespace {

constexpr int kUpright = 1;

// As much of the range as there is.
std::string_view slice(std::string_view bytes, size_t start, size_t length) {
  return bytes.substr(std::min(start, bytes.size()), length);
}

int tiff_orientation(std::string_view tiff) {
  constexpr uint64_t kOrientationTag = 0x0112;
  constexpr size_t kEntryBytes = 12;
  const auto number = [&](size_t start, size_t length) {
    return integer_in(slice(tiff, start, length), tiff.starts_with("MM"));
  };
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint64_t orientation = number(entry + 8, 2);
    return 1 <= orientation && orientation <= 8 ? static_cast<int>(orientation) : kUpright;
  }
  return kUpright;
}

}  // namespace

int jpeg_orientation(std::string_view file) {
  constexpr std::string_view kExifPrefix("Exif\0\0", 6);
  constexpr char kMarker = '\xFF';
  constexpr char kApp1 = '\xE1';
  constexpr char kStartOfScan = '\xDA';
  size_t at = 2;
  while (at + 4 <= file.size() && file[at] == kMarker && file[at + 1] != kStartOfScan) {
    if (file[at + 1] == kMarker) {  // Padding.
      ++at;
      continue;
    }
    const size_t length = integer_in(file.substr(at + 2, 2), /*big_endian=*/true);
    const std::string_view content = slice(slice(file, at + 2, length), 2, length);
    if (file[at + 1] == kApp1 && content.starts_with(kExifPrefix)) {
      return tiff_orientation(content.substr(kExifPrefix.size()));
    }
    at += 2 + length;
  }
  return kUpright;
}

int png_orientation(std::string_view file) {
  // After the signature, each chunk is a length, a name, the content and a checksum.
  for (size_t at = 8; at + 8 <= file.size();) {
    const size_t length = integer_in(file.substr(at, 4), /*big_endian=*/true);
    if (file.substr(at + 4, 4) == "eXIf") return tiff_orientation(slice(file, at + 8, length));
    at += 12 + length;
  }
  return kUpright;
}

}  // namespace litevm::tools
