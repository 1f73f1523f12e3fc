#include "debug/source_range.h"

#include <algorithm>
#include <charconv>

#include "core/check.h"
#include "core/wrapping.h"

namespace litevm {
namespace {

constexpr int kContextLines = 2;

size_t start_of_line(std::string_view text, size_t position) {
  return position == 0 ? 0 : text.rfind('\n', position - 1) + 1;
}

size_t end_of_line(std::string_view text, size_t position) {
  return std::min(text.find('\n', position), text.size());
}

// The tracer records a Python stack, innermost first, as lines of "model.py(12): forward".
std::optional<SourceFrame> innermost_traced_frame(std::string_view stack) {
  for (size_t start = 0; start < stack.size(); start = end_of_line(stack, start) + 1) {
    const std::string_view line = stack.substr(start, end_of_line(stack, start) - start);
    const size_t close = line.rfind("): ");
    const size_t open = line.rfind('(', close);
    if (close == std::string_view::npos || open == std::string_view::npos) continue;
    SourceFrame frame{.file = std::string(line.substr(0, open)),
                      .function = std::string(line.substr(close + 3))};
    if (std::from_chars(&line[open + 1], &line[close], frame.line).ec == std::errc()) return frame;
  }
  return std::nullopt;
}

}  // namespace

SourceRange::SourceRange(std::shared_ptr<const SourceText> source, int64_t start, int64_t end)
    : source_(std::move(source)) {
  const int64_t size = std::ssize(source_->text);
  start_ = std::clamp<int64_t>(start, 0, size);
  end_ = std::clamp<int64_t>(end, static_cast<int64_t>(start_), size);
}

int64_t SourceRange::line() const {
  const std::string_view before = std::string_view(source_->text).substr(0, start_);
  return wrapping_add<int64_t>(source_->first_line, std::count(before.begin(), before.end(), '\n'));
}

std::optional<SourceFrame> SourceRange::frame(std::string_view function) const {
  if (source_ == nullptr || source_->text.empty()) return std::nullopt;
  if (is_whole_text()) return innermost_traced_frame(source_->text);
  return SourceFrame{source_->file.value_or(""), line(), std::string(function),
                     source_->text.substr(start_, end_ - start_)};
}

std::string SourceRange::underline(size_t line_start, size_t line_end) const {
  const std::string& all = source_->text;
  const size_t first = all.find_first_not_of(' ', std::max(line_start, start_));
  const size_t last = std::min(line_end, end_);
  if (first >= last) return "";
  // PyTorch also counts the byte just past the range as more to come.
  const bool continues =
      line_end < end_ && std::min(all.find_first_not_of(" \n", line_end), all.size()) <= end_;
  return std::string(first - line_start, ' ') + std::string(last - first, '~') +
         (continues ? "\n" : " <--- HERE\n");
}

std::string SourceRange::excerpt(std::string_view function) const {
  if (source_ == nullptr) return "";
  const std::string_view all = source_->text;
  if (is_whole_text()) return source_->text;

  size_t first = start_of_line(all, start_);
  size_t last = end_of_line(all, end_);
  for (int i = 0; i < kContextLines; ++i) {
    if (first > 0) first = start_of_line(all, first - 1);
    if (last < all.size()) last = end_of_line(all, last + 1);
  }

  std::string out;
  if (source_->file) {
    out = text("  File \"{}\", line {}{}{}\n", *source_->file, line(),
               function.empty() ? "" : ", in ", function);
  }
  out += all.substr(first, start_ - first);
  size_t next = start_;
  while (next < end_) {
    const size_t line_end = end_of_line(all, next);
    out += text("{}\n{}", all.substr(next, line_end - next),
                underline(start_of_line(all, next), line_end));
    next = line_end + 1;
  }
  if (next < last) {
    out += all.substr(next, last - next);
    if (out.back() != '\n') out += '\n';
  }
  return out;
}

}  // namespace litevm
