// Indexing, joining, padding and stripping strings. Lengths and positions count bytes.

#include <algorithm>

#include "core/op_table.h"
#include "ops/builtins/sequence.h"
#include "ops/builtins/utf8.h"

namespace litevm::builtins {
namespace {

int64_t length(const std::string& self) {
  return static_cast<int64_t>(self.size());
}

std::string byte_at(const std::string& self, int64_t index) {
  return {self[position_of(index, self.size(), "string")]};
}

std::string slice(const std::string& self, std::optional<int64_t> start, std::optional<int64_t> end,
                  int64_t step) {
  const Slice positions(self.size(), start, end, step);
  if (step == 1) return self.substr(positions[0], positions.size());
  std::string result(positions.size(), '\0');
  for (size_t i = 0; i < result.size(); ++i) result[i] = self[positions[i]];
  return result;
}

Value bytes_of(const std::string& self) {
  check_item_count(self.size());
  std::array<Value, 256> made;  // Equal bytes share one string.
  std::vector<Value> items;
  items.reserve(self.size());
  for (const char byte : self) {
    Value& item = made[static_cast<unsigned char>(byte)];
    if (item.is_none()) item = std::string{byte};
    items.push_back(item);
  }
  return Value::list(TypeKind::Str, std::move(items));
}

std::string concatenate(const std::string& a, const std::string& b) {
  check_string_size(a.size() + b.size());
  std::string result;
  result.reserve(a.size() + b.size());
  result.append(a).append(b);
  return result;
}

std::string join_with(const std::string& separator, const Value& parts) {
  std::string result;
  std::string_view gap;
  for (const Value& part : parts.as_list()) {
    append_text(result, std::exchange(gap, separator));
    append_text(result, part.as_str());
  }
  return result;
}

enum class Align : uint8_t { Left, Center, Right };

std::string padded(const std::string& self, int64_t width, const std::string& fill, Align where) {
  LITEVM_CHECK(fill.size() == 1,
               "TypeError: The fill character must be exactly one character long, got {} bytes",
               fill.size());
  if (width <= length(self)) return self;
  check_string_size(width);
  const auto size = static_cast<size_t>(width);
  const size_t spare = size - self.size();
  const size_t before = where == Align::Left    ? 0
                        : where == Align::Right ? spare
                                                : (spare + size % 2) / 2;
  std::string result(size, fill[0]);
  self.copy(result.data() + before, self.size());
  return result;
}

template <Align Where>
std::string pad(const std::string& self, int64_t width, const std::string& fill) {
  return padded(self, width, fill, Where);
}

// Unlike Python's, it puts the zeros ahead of a sign.
std::string pad_with_zeros(const std::string& self, int64_t width) {
  return pad<Align::Right>(self, width, "0");
}

// Unlike Python's, it does not count columns afresh on each line.
std::string expand_tabs(const std::string& self, int64_t tab_size) {
  std::string result;
  for (const char byte : self) {
    if (byte != '\t') {
      append_text(result, {&byte, 1});
    } else if (const auto stop = static_cast<uint64_t>(tab_size); tab_size > 0) {
      const uint64_t size = result.size() + (stop - result.size() % stop);
      check_string_size(size);
      result.resize(size, ' ');
    }
  }
  return result;
}

Value stripped(const std::string& self, const std::string& characters, bool from_left,
               bool from_right) {
  check_item_count(characters.size());
  std::vector<std::string_view> unwanted;
  for (std::string_view rest = characters; !rest.empty();) {
    rest.remove_prefix(unwanted.emplace_back(first_character(rest)).size());
  }
  std::sort(unwanted.begin(), unwanted.end());
  const auto is_unwanted = [&](std::string_view letter) {
    return std::binary_search(unwanted.begin(), unwanted.end(), letter);
  };

  std::string_view kept = self;
  while (from_left && !kept.empty() && is_unwanted(first_character(kept))) {
    kept.remove_prefix(first_character(kept).size());
  }
  while (from_right && !kept.empty() && is_unwanted(last_character(kept))) {
    kept.remove_suffix(last_character(kept).size());
  }
  return kept;
}

template <bool FromLeft, bool FromRight>
Value strip(const std::string& self, const std::string& characters) {
  return stripped(self, characters, FromLeft, FromRight);
}

constexpr std::array kRows{
    op<length>("aten::len.str(str s) -> int"),
    op<byte_at>("aten::__getitem__.str(str s, int index) -> str"),
    op<byte_at>("prim::StringIndex(str string, int index) -> str"),
    op<slice>("aten::slice.str(str string, int? start=None, int? end=None, int step=1) -> str"),
    op<bytes_of>("aten::list(str t) -> str[]"),
    op<concatenate>("aten::add.str(str a, str b) -> str"),
    op<join_with>("aten::join(str self, str[] values) -> str"),
    op<pad<Align::Left>>("aten::ljust(str self, int width, str fillchar=\" \") -> str"),
    op<pad<Align::Center>>("aten::center(str self, int width, str fillchar=\" \") -> str"),
    op<pad<Align::Right>>("aten::rjust(str self, int width, str fillchar=\" \") -> str"),
    op<pad_with_zeros>("aten::zfill(str self, int width) -> str"),
    op<expand_tabs>("aten::expandtabs(str self, int tabsize=8) -> str"),
    op<strip<true, true>>("aten::strip(str self, str chars=\" \n\t\f\v\") -> str"),
    op<strip<true, false>>("aten::lstrip(str self, str chars=\" \n\t\f\v\") -> str"),
    op<strip<false, true>>("aten::rstrip(str self, str chars=\" \n\t\f\v\") -> str"),
};

}  // namespace
}  // namespace litevm::builtins

namespace litevm {
extern constinit const OpTable string_operators = selected<builtins::kRows>();
}
