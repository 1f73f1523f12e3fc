// Reading the fields of a flatbuffer that comes from a file.
//
// The verifier proves that every table lies inside the buffer, and no more. A field may be absent,
// an index may be wrong, and one long list may be named any number of times.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "core/check.h"

namespace litevm {

// `bytes` must be aligned for any number.
inline flatbuffers::Verifier verifier_for(std::span<const std::byte> bytes) {
  LITEVM_CHECK_AS(Load, bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE,
                  "it has {} bytes, and a flatbuffer must be under 2 GiB", bytes.size());
  // Every mention of a table takes an offset, so only a file that shares tables can have more.
  const auto most_tables = static_cast<uint32_t>(bytes.size() / sizeof(flatbuffers::uoffset_t));
  return flatbuffers::Verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
                               {.max_tables = most_tables});
}

template <class T>
const T& present(const T* field, std::string_view what) {
  LITEVM_CHECK_AS(Load, field != nullptr, "{} is missing", what);
  return *field;
}

template <class T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* table, uint64_t index,
               std::string_view what) {
  LITEVM_CHECK_AS(Load, index < flatbuffers::VectorLength(table),
                  "there is no {} {}; the file has {}", what, index,
                  flatbuffers::VectorLength(table));
  return *table->Get(static_cast<uint32_t>(index));
}

// Copies strings and lists out, up to a total in proportion to the size of their file.
class FieldReader {
 public:
  static constexpr uint64_t kMostExpansion = 16;

  explicit FieldReader(size_t file_size) : budget_(kMostExpansion * file_size) {}

  void spend(uint64_t amount) {
    LITEVM_CHECK_AS(Load, amount <= budget_, "it repeats the same data too many times");
    budget_ -= amount;
  }

  std::string_view text_of(const flatbuffers::String* field, std::string_view what) {
    spend(present(field, what).size());
    return {field->c_str(), field->size()};
  }

  std::string string_of(const flatbuffers::String* field, std::string_view what) {
    return std::string(text_of(field, what));
  }

  std::string string_or_empty(const flatbuffers::String* field) {
    return field != nullptr ? string_of(field, {}) : std::string();
  }

  // An absent list is an empty one.
  template <class T, class Read>
  auto read_all(const flatbuffers::Vector<T>* items, Read read) {
    std::vector<std::decay_t<decltype(read(items->Get(0)))>> result;
    if (items == nullptr) return result;
    spend(items->size() * sizeof(flatbuffers::uoffset_t));
    result.reserve(items->size());
    for (uint32_t i = 0; i < items->size(); ++i) result.push_back(read(items->Get(i)));
    return result;
  }

  // Copied as bytes, since the verifier does not check that they are aligned.
  template <class T>
  std::vector<T> numbers(const flatbuffers::Vector<T>* items) {
    spend(flatbuffers::VectorLength(items) * sizeof(T));
    std::vector<T> result(flatbuffers::VectorLength(items));
    if (!result.empty()) std::memcpy(result.data(), items->Data(), result.size() * sizeof(T));
    return result;
  }

 private:
  uint64_t budget_;
};

}  // namespace litevm
