#include "serializer/zip_reader.h"

#include <unzip.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "core/budget.h"
#include "core/check.h"
#include "serializer/bytes.h"

namespace litevm {
namespace {

// Deflate cannot expand further than this, so a larger claim is refused before any allocation.
constexpr uint64_t kGreatestExpansion = 1032;
// The bytes that zlib is given between two looks at the time.
constexpr size_t kStep = 1 << 24;

struct MemoryStream {
  std::span<const std::byte> bytes;
  uint64_t position = 0;

  static MemoryStream& of(void* opaque) { return *static_cast<MemoryStream*>(opaque); }

  zlib_filefunc64_def functions() {
    zlib_filefunc64_def table{.opaque = this};
    table.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
    table.zclose_file = table.zerror_file = [](void*, void*) { return 0; };
    table.ztell64_file = [](void* opaque, void*) -> ZPOS64_T { return of(opaque).position; };
    table.zread_file = [](void* opaque, void*, void* to, uLong wanted) -> uLong {
      MemoryStream& stream = of(opaque);
      const size_t count = std::min<uint64_t>(wanted, stream.bytes.size() - stream.position);
      std::memcpy(to, stream.bytes.data() + stream.position, count);
      stream.position += count;
      return count;
    };
    table.zseek64_file = [](void* opaque, void*, ZPOS64_T offset, int whence) -> long {
      MemoryStream& stream = of(opaque);
      uint64_t base = whence == ZLIB_FILEFUNC_SEEK_CUR ? stream.position : 0;
      if (whence == ZLIB_FILEFUNC_SEEK_END) base = stream.bytes.size();
      if (offset > stream.bytes.size() - base) return -1;
      stream.position = base + offset;
      return 0;
    };
    return table;
  }
};

template <class T>
uint64_t number_at(std::span<const std::byte> bytes, uint64_t offset) {
  LITEVM_CHECK_AS(Load, offset <= bytes.size() && sizeof(T) <= bytes.size() - offset,
                  "its zip directory is damaged");
  T number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof(T));
  return number;
}

struct Extent {
  uint64_t size;
  uint64_t stored_size;
  uint64_t header;
};

// From the directory entry at `entry`. A number that needs over 32 bits is in the zip64 field,
// which minizip 1.1 overlooks on 64-bit systems.
Extent read_extent(std::span<const std::byte> bytes, uint64_t entry) {
  constexpr uint64_t kZip64FieldId = 1;
  Extent extent{number_at<uint32_t>(bytes, entry + 24), number_at<uint32_t>(bytes, entry + 20),
                number_at<uint32_t>(bytes, entry + 42)};
  uint64_t field = entry + 46 + number_at<uint16_t>(bytes, entry + 28);
  const uint64_t end = field + number_at<uint16_t>(bytes, entry + 30);
  while (field + 4 <= end && number_at<uint16_t>(bytes, field) != kZip64FieldId)
    field += 4 + number_at<uint16_t>(bytes, field + 2);
  uint64_t next = field + 4;
  for (uint64_t* number : {&extent.size, &extent.stored_size, &extent.header}) {
    if (*number != UINT32_MAX || next + 8 > end) continue;
    *number = number_at<uint64_t>(bytes, next);
    next += 8;
  }
  return extent;
}

ZipReader::Record read_current_entry(unzFile zip, std::span<const std::byte> bytes) {
  unz_file_info64 info{};
  const auto describe = [&](char* name, uLong length) {
    LITEVM_CHECK_AS(
        Load, unzGetCurrentFileInfo64(zip, &info, name, length, nullptr, 0, nullptr, 0) == UNZ_OK,
        "its zip directory is damaged");
  };
  describe(nullptr, 0);
  std::string name(info.size_filename, '\0');
  describe(name.data(), name.size());
  LITEVM_CHECK_AS(Load, (info.flag & 1U) == 0, "record {} is encrypted", name);
  LITEVM_CHECK_AS(
      Load, info.compression_method == 0 || info.compression_method == Z_DEFLATED,
      "record {} uses zip compression method {}; only stored and deflated records are read", name,
      info.compression_method);
  const auto [size, stored_size, header] = read_extent(bytes, unzGetOffset64(zip));
  LITEVM_CHECK_AS(Load,
                  header < bytes.size() && as_text(bytes.subspan(header)).starts_with("PK\3\4"),
                  "the zip header of record {} is damaged", name);
  const uint64_t start = header + 30 + number_at<uint16_t>(bytes, header + 26) +
                         number_at<uint16_t>(bytes, header + 28);
  LITEVM_CHECK_AS(Load, start <= bytes.size() && stored_size <= bytes.size() - start,
                  "record {} runs past the end of the file", name);
  const bool is_deflated = info.compression_method == Z_DEFLATED;
  return {std::move(name), bytes.subspan(start, stored_size), is_deflated ? size : stored_size,
          is_deflated, static_cast<uint32_t>(info.crc)};
}

std::vector<ZipReader::Record> read_directory(std::span<const std::byte> bytes) {
  MemoryStream stream{bytes};
  zlib_filefunc64_def functions = stream.functions();
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &functions), unzClose);
  LITEVM_CHECK_AS(
      Load, zip != nullptr,
      "it starts as a zip archive but has no directory at its end, so it was truncated or "
      "damaged ({} bytes)",
      bytes.size());
  std::vector<ZipReader::Record> records;
  int status = unzGoToFirstFile(zip.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(zip.get())) {
    records.push_back(read_current_entry(zip.get(), bytes));
    Budget::charge(sizeof(ZipReader::Record) + records.back().name.size());
  }
  LITEVM_CHECK_AS(Load, status == UNZ_END_OF_LIST_OF_FILE, "its zip directory is damaged");
  return records;
}

// The folder of the outermost data.pkl. A desktop tool may have added others, such as __MACOSX.
std::string find_root(const std::vector<ZipReader::Record>& records) {
  constexpr std::string_view kMarker = "/data.pkl";
  std::optional<std::string> root;
  for (const ZipReader::Record& record : records) {
    if (!("/" + folded_record_name(record.name)).ends_with(kMarker)) continue;
    const size_t length = record.name.size() + 1 - kMarker.size();
    if (!root || length < root->size()) root = record.name.substr(0, length);
  }
  return root.value_or("");
}

Ref<Storage> inflate_record(const ZipReader::Record& record) {
  LITEVM_CHECK_AS(Load, record.size / kGreatestExpansion <= record.stored.size(),
                  "record {} cannot hold the {} bytes that it claims", record.name, record.size);
  Ref<Storage> storage = Storage::allocate(record.size);
  z_stream stream{};
  LITEVM_CHECK_AS(Limit, inflateInit2(&stream, -MAX_WBITS) == Z_OK, "out of memory");
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(record.stored.data()));
  stream.next_out = storage->as<Bytef>();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> ending(&stream, inflateEnd);
  int status = Z_OK;
  while (status == Z_OK) {
    Budget::check_time();
    stream.avail_in =
        static_cast<uInt>(std::min<uint64_t>(record.stored.size() - stream.total_in, kStep));
    stream.avail_out = static_cast<uInt>(std::min<uint64_t>(record.size - stream.total_out, kStep));
    status = inflate(&stream, Z_NO_FLUSH);
  }
  LITEVM_CHECK_AS(Load, status == Z_STREAM_END && stream.total_out == record.size,
                  "the compressed data of record {} is damaged", record.name);
  return storage;
}

}  // namespace

std::string folded_record_name(std::string_view name) {
  std::string lower(name);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

ZipReader::ZipReader(Source source) : source_(std::move(source)) {
  std::vector<Record> all = read_directory(source_.bytes());
  const std::string root = find_root(all);
  uint64_t room = Budget::limits().decompressed;
  for (Record& record : all) {
    if (!record.name.starts_with(root) || record.name.ends_with('/')) continue;
    record.name.erase(0, root.size());
    if (record.is_deflated) {
      LITEVM_CHECK_AS(Limit, record.size <= room,
                      "its records would decompress to more than the limit of {} bytes",
                      Budget::limits().decompressed);
      room -= record.size;
    }
    if (by_name_.try_emplace(folded_record_name(record.name), records_.size()).second) {
      records_.push_back(std::move(record));
    }
  }
}

bool ZipReader::contains(std::string_view name) const {
  return by_name_.contains(folded_record_name(name));
}

size_t ZipReader::index_of(std::string_view name) const {
  const auto found = by_name_.find(folded_record_name(name));
  LITEVM_CHECK_AS(Load, found != by_name_.end(), "record {} is missing from the archive", name);
  return found->second;
}

Ref<Storage> ZipReader::read(std::string_view name) const {
  const Record& record = records_[index_of(name)];
  return record.is_deflated ? inflate_record(record) : storage_within(source_, record.stored);
}

void ZipReader::check_crcs() const {
  for (const Record& record : records_) {
    // PyTorch writes 0 after set_crc32_options(False).
    if (record.crc == 0) continue;
    Ref<Storage> inflated;
    if (record.is_deflated) {
      // A budget of its own, since this copy is not kept.
      const Budget passing(Budget::limits(), Budget::timing().cancellation);
      inflated = inflate_record(record);
    }
    std::span<const std::byte> rest =
        inflated ? std::span(inflated->data(), inflated->size()) : record.stored;
    uLong crc = 0;
    for (size_t count = 0; !rest.empty(); rest = rest.subspan(count)) {
      Budget::check_time();
      count = std::min(rest.size(), kStep);
      crc = crc32(crc, reinterpret_cast<const Bytef*>(rest.data()), static_cast<uInt>(count));
    }
    LITEVM_CHECK_AS(Load, crc == record.crc,
                    "record {} does not match its CRC, so it has changed since it was written; "
                    "copy or download the file again",
                    record.name);
  }
}

}  // namespace litevm
