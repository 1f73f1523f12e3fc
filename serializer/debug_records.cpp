#include "serializer/debug_records.h"

#include "serializer/bytes.h"
#include "serializer/unpickler.h"

namespace litevm {

std::shared_ptr<const DebugInfo> find_debug_info(const ModelFile& file) {
  constexpr std::string_view kHandles = "mobile_debug_handles.pkl";
  constexpr std::string_view kCallstackMap = "callstack_debug_map.pkl";
  if (file.zip == nullptr || !file.zip->contains(kHandles) || !file.zip->contains(kCallstackMap))
    return nullptr;
  return std::make_shared<DebugInfo>([=, zip = file.zip] {
    const auto read = [&](std::string_view name) { return unpickle(as_text(*zip->read(name))); };
    DebugRecords records{read(kHandles), read(kCallstackMap)};
    for (const ZipReader::Record& record : zip->records()) {
      if (record.name.ends_with(".debug_pkl")) records.source_ranges.push_back(read(record.name));
    }
    return records;
  });
}

}  // namespace litevm
