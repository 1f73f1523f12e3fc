#include "serializer/pte/data_file.h"

#include <ptd_generated.h>

#include "serializer/flatbuffer_fields.h"

namespace litevm::pte {
namespace {

constexpr uint32_t kNewestVersion = 0;

// Where the fields of the header lie.
constexpr size_t kFlatbufferOffset = 16;
constexpr size_t kFlatbufferSize = 24;
constexpr size_t kSegmentBase = 32;

NamedData::Layout read_layout(const ptd::Layout& stored, FieldReader& fields) {
  NamedData::Layout layout{.dtype = stored.dtype()};
  for (const int32_t size : fields.numbers(stored.sizes())) layout.sizes.push_back(size);
  for (const uint8_t axis : fields.numbers(stored.dim_order())) layout.dim_order.push_back(axis);
  return layout;
}

DataByName read(const FilePart& file) {
  LITEVM_CHECK_AS(Load, !file.has_text_at(4, "ET12"), "it is a program (.pte), not a .ptd");
  LITEVM_CHECK_AS(Load, file.has_text_at(4, "FT01") && file.has_text_at(8, "FH01"),
                  "it is not a .ptd file");
  const auto field = [&](size_t offset) { return file.number_at<uint64_t>(offset, "the header"); };
  const size_t index_size =
      file.part(field(kFlatbufferOffset), field(kFlatbufferSize), "the index").size();
  // Offsets in the flatbuffer count from the start of the file.
  const FilePart index = file.part(0, field(kFlatbufferOffset) + index_size, "the index");
  flatbuffers::Verifier verifier = verifier_for(index.bytes());
  LITEVM_CHECK_AS(Load, ptd::VerifyDataBuffer(verifier),
                  "it is damaged, or in the layout that ExecuTorch dropped in June 2025; export it "
                  "again");
  const ptd::Data& data = *ptd::GetData(index.bytes().data());
  LITEVM_CHECK_AS(Load, data.version() <= kNewestVersion,
                  "its version is {}, and this library reads {}", data.version(), kNewestVersion);

  FieldReader fields(index.size());
  DataByName entries;
  for (uint32_t i = 0; i < flatbuffers::VectorLength(data.entries()); ++i) {
    const ptd::Entry& stored = *data.entries()->Get(i);
    const ptd::Segment& segment = entry(data.segments(), stored.segment(), "segment");
    NamedData named{file.from(field(kSegmentBase), "its data")
                        .part(segment.offset(), segment.size(), "a segment")};
    if (stored.layout() != nullptr) named.layout = read_layout(*stored.layout(), fields);
    entries.emplace(fields.string_of(stored.key(), "an entry's name"), std::move(named));
  }
  return entries;
}

}  // namespace

DataByName read_data_file(const Source& source) {
  try {
    return read(FilePart(source));
  } catch (const Error& error) {
    fail(ErrorKind::Load, "cannot take data from {}: {}", source.name(), error.message());
  }
}

}  // namespace litevm::pte
