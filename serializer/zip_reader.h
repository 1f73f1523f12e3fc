// The zip container of a .ptl. Stored records are used where they lie, so weights are never copied.
#pragma once

#include <litevm/program.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "core/storage.h"

namespace litevm {

// The form in which names are compared.
std::string folded_record_name(std::string_view name);

// Names are relative to the archive's root folder and, as in PyTorch, are matched without regard to
// case. It does not change once made, so any thread may read from it.
class ZipReader {
 public:
  struct Record {
    std::string name;
    std::span<const std::byte> stored;
    uint64_t size = 0;
    bool is_deflated = false;
    uint32_t crc = 0;
  };

  explicit ZipReader(Source source);

  const std::vector<Record>& records() const { return records_; }
  bool contains(std::string_view name) const;
  // These throw if there is no such record. The first gives its position in records().
  size_t index_of(std::string_view name) const;
  Ref<Storage> read(std::string_view name) const;
  // Reads every record. Throws, naming the first that has changed since it was written.
  void check_crcs() const;

 private:
  Source source_;
  std::vector<Record> records_;
  std::unordered_map<std::string, uint32_t> by_name_;
};

}  // namespace litevm
