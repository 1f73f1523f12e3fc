#include "tools/input/input_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "tools/failure.h"

namespace litevm::tools {

InputFile::InputFile(const std::filesystem::path& path)
    : file_(std::fopen(path.c_str(), "rb"), std::fclose) {
  if (!file_) fail("cannot open the file: {}", std::strerror(errno));
}

bool InputFile::starts_with(std::string_view prefix) {
  fill(prefix.size());
  return unread_.starts_with(prefix);
}

std::string InputFile::read(size_t count) {
  fill(count);
  std::string bytes = std::exchange(unread_, {});
  if (bytes.size() > count) {
    unread_ = bytes.substr(count);
    bytes.resize(count);
  }
  return bytes;
}

std::string InputFile::read_rest(size_t limit) {
  std::string bytes = read(limit + 1);
  if (bytes.size() > limit) fail("the file is over the limit of {} MiB", limit >> 20);
  return bytes;
}

void InputFile::fill(size_t count) {
  constexpr size_t kChunk = size_t{1} << 20;
  while (unread_.size() < count && std::feof(file_.get()) == 0) {
    const size_t held = unread_.size();
    unread_.resize(held + std::min(count - held, kChunk));
    unread_.resize(held + std::fread(&unread_[held], 1, unread_.size() - held, file_.get()));
    if (std::ferror(file_.get()) != 0) fail("cannot read the file: {}", std::strerror(errno));
  }
}

uint64_t integer_in(std::string_view bytes, bool big_endian) {
  uint64_t number = 0;
  for (size_t index = 0; index < bytes.size(); ++index) {
    number =
        number << 8 | static_cast<uint8_t>(bytes[big_endian ? index : bytes.size() - 1 - index]);
  }
  return number;
}

}  // namespace litevm::tools
