// The weights of a program for one load: where they lie, in its own file or in a .ptd.
//
// Data that no file has is noted, and zeros stand in for it. So a program can be inspected without
// its .ptd, and one that is to run is refused with all that it lacks.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "core/storage.h"
#include "serializer/pte/data_file.h"
#include "serializer/pte/program_file.h"

namespace litevm::pte {

class DataStore {
 public:
  // `file` must outlive this.
  DataStore(const ProgramFile& file, std::span<const Source> external);

  // The tensor has data. The same data in the same shape gives the same tensor, so that methods
  // share what is packed.
  Tensor constant(const TensorSpec& spec);
  // A tensor that shares its storage with no other: its stored elements, or else zeros.
  Tensor initial_state(const TensorSpec& spec);

  // In place if it is aligned for any dtype, and otherwise a copy.
  Ref<Storage> storage(const FilePart& part);
  // The first `size` bytes of the data of that name.
  Ref<Storage> named(std::string_view key, uint64_t size);

  const std::shared_ptr<const DataByName>& all_named() const { return named_; }
  // The names that were asked for and not found.
  const std::set<std::string>& missing() const { return missing_; }

 private:
  const NamedData* find(std::string_view key);
  std::optional<FilePart> data_of(const TensorSpec& spec);
  Ref<Storage> new_storage(const FilePart& part);

  const ProgramFile& file_;
  std::shared_ptr<const DataByName> named_;
  std::map<std::pair<const std::byte*, size_t>, Ref<Storage>> storages_;
  std::map<std::string, Tensor> constants_;
  std::set<std::string> missing_;
  uint64_t bytes_to_copy_;  // What is left of an allowance for data that is not aligned.
};

// Its pages take no memory until they are written.
Ref<Storage> zeroed_storage(uint64_t size);

}  // namespace litevm::pte
