// A stretch of the author's source, and how PyTorch shows it in a traceback.
#pragma once

#include <litevm/error.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace litevm {

// One function's source. A traced model has a Python stack here instead.
struct SourceText {
  std::string text;
  std::optional<std::string> file;
  int64_t first_line = 0;
};

class SourceRange {
 public:
  SourceRange() = default;
  // Byte offsets, which are cut down to fit the text.
  SourceRange(std::shared_ptr<const SourceText> source, int64_t start, int64_t end);

  // Nothing for a range that has no source.
  std::optional<SourceFrame> frame(std::string_view function) const;
  // The lines around the range, with the range underlined. Byte for byte what PyTorch prints.
  std::string excerpt(std::string_view function) const;

 private:
  bool is_whole_text() const { return end_ - start_ == source_->text.size(); }
  int64_t line() const;
  std::string underline(size_t line_start, size_t line_end) const;

  std::shared_ptr<const SourceText> source_;
  size_t start_ = 0;
  size_t end_ = 0;
};

}  // namespace litevm
