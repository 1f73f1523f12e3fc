#include "serializer/debug_records.h"

#include "serializer/bytes.h"
#include "serializer/unpickler.h"
#include "serializer/zip_model.h"

namespace litevm {

std::shared_ptr<const DebugInfo> find_debug_info(const ModelFile& file) {
  if (file.zip == nullptr || !file.zip->contains(kDebugHandlesRecord) ||
      !file.zip->contains(kCallstackMapRecord))
    return nullptr;
  return std::make_shared<DebugInfo>([zip = file.zip] {
    const auto read = [&](std::string_view name) { return unpickle(as_text(*zip->read(name))); };
    DebugRecords records{read(kDebugHandlesRecord), read(kCallstackMapRecord)};
    for (const ZipReader::Record& record : zip->records()) {
      if (record.name.ends_with(".debug_pkl")) records.source_ranges.push_back(read(record.name));
    }
    return records;
  });
}

}  // namespace litevm
