#include "tools/input/labels.h"

#include <iconv.h>

#include <algorithm>

#include "tools/failure.h"
#include "tools/input/input_file.h"
#include "tools/input/sizes.h"
#include "tools/output/text.h"

namespace litevm::tools {
namespace {

constexpr size_t kLargestFile = size_t{64} << 20;

std::string from_utf16(std::string bytes) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left > 0) fail("cannot decode the file as UTF-16: save it as UTF-8");
  return text.substr(0, text.size() - out_left);
}

// The encoding is what the byte-order mark declares, and UTF-8 without one.
std::string read_text(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.starts_with("\xFF\xFE") || file.starts_with("\xFE\xFF")) {
    return from_utf16(file.read_rest(kLargestFile));
  }
  if (file.starts_with("\xEF\xBB\xBF")) file.read(3);
  return file.read_rest(kLargestFile);
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  std::vector<std::string> labels;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
      fail("line {} is not UTF-8 text: save the file as UTF-8", labels.size() + 1);
    }
    labels.emplace_back(trimmed(line));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) fail("the file holds no labels");
  return labels;
}

}  // namespace litevm::tools
