// A run of bytes in a file, from which only runs that lie inside it can be taken.
#pragma once

#include <litevm/program.h>

#include <cstring>
#include <span>
#include <string_view>

#include "core/check.h"
#include "serializer/bytes.h"

namespace litevm::pte {

class FilePart {
 public:
  explicit FilePart(const Source& source) : FilePart(source, source.bytes()) {}
  // `bytes` lie in `source`.
  FilePart(Source source, std::span<const std::byte> bytes)
      : source_(std::move(source)), bytes_(bytes) {}

  const Source& source() const { return source_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }

  // These throw ErrorKind::Load, with `what` as the subject of the message.
  FilePart part(uint64_t offset, uint64_t size, std::string_view what) const {
    LITEVM_CHECK_AS(Load, offset <= bytes_.size() && size <= bytes_.size() - offset,
                    "it is truncated or damaged: {} takes {} bytes from offset {} of {}", what,
                    size, offset, bytes_.size());
    return {source_, bytes_.subspan(static_cast<size_t>(offset), static_cast<size_t>(size))};
  }
  FilePart from(uint64_t offset, std::string_view what) const {
    return part(offset, offset <= size() ? size() - offset : 0, what);
  }
  template <class T>
  T number_at(uint64_t offset, std::string_view what) const {
    T number{};
    std::memcpy(&number, part(offset, sizeof(T), what).bytes_.data(), sizeof(T));
    return number;
  }

  bool has_text_at(size_t offset, std::string_view expected) const {
    return offset <= size() && as_text(bytes_.subspan(offset)).starts_with(expected);
  }

 private:
  Source source_;
  std::span<const std::byte> bytes_;
};

}  // namespace litevm::pte
