#include "serializer/zip_writer.h"

#include <zip.h>

#include <utility>

#include "core/check.h"
#include "serializer/zip_reader.h"

namespace litevm {
namespace {

constexpr std::string_view kRootFolder = "archive/";
constexpr size_t kAlignment = 64;
constexpr size_t kLocalHeaderSize = 30;
constexpr size_t kZip64FieldSize = 20;
constexpr size_t kFieldHeaderSize = 4;
constexpr uLong kNamesAreUtf8 = 0x800;
// minizip counts a write in 32 bits.
constexpr size_t kLargestWrite = size_t{1} << 30;
// Well short of 4 GiB, since deflating can enlarge a record.
constexpr size_t kLargestPlainRecord = size_t{3} << 30;

// An extra field that readers skip, and that ends on a boundary if it starts at `start`.
std::string padding_field(uint64_t start) {
  const size_t length = -(start + kFieldHeaderSize) % kAlignment;
  return std::string{'F', 'B', static_cast<char>(length), '\0'} + std::string(length, 'Z');
}

ZipWriter& writer_of(void* opaque) {
  return *static_cast<ZipWriter*>(opaque);
}

}  // namespace

ZipWriter::ZipWriter(ByteSink& sink) : sink_(sink) {
  zlib_filefunc64_def table{.opaque = this};
  table.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  table.zclose_file = table.zerror_file = [](void*, void*) { return 0; };
  table.ztell64_file = [](void* opaque, void*) -> ZPOS64_T { return writer_of(opaque).position_; };
  // In a new archive, minizip seeks only from the start.
  table.zseek64_file = [](void* opaque, void*, ZPOS64_T offset, int whence) -> long {
    writer_of(opaque).position_ = offset;
    return whence == ZLIB_FILEFUNC_SEEK_SET ? 0 : -1;
  };
  table.zwrite_file = [](void* opaque, void*, const void* bytes, uLong count) -> uLong {
    ZipWriter& writer = writer_of(opaque);
    if (writer.failure_) return 0;
    try {
      writer.sink_.write_at(writer.position_, {static_cast<const std::byte*>(bytes), count});
    } catch (...) {
      writer.failure_ = std::current_exception();
      return 0;
    }
    writer.position_ += count;
    return count;
  };
  zip_ = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &table);
  check(zip_ != nullptr);
}

ZipWriter::~ZipWriter() {
  if (zip_ != nullptr) zipClose(zip_, nullptr);
}

void ZipWriter::add(const std::string& name, std::string_view bytes, Method method) {
  const std::string path = std::string(kRootFolder) + name;
  LITEVM_CHECK_AS(Save, path.size() <= UINT16_MAX,
                  "a zip cannot hold a record whose name has {} bytes", name.size());
  LITEVM_CHECK_AS(Save, !name.ends_with('/') && name.find('\0') == std::string::npos,
                  "a zip cannot hold a record named {}", Value(name));
  LITEVM_CHECK_AS(Save, names_.insert(folded_record_name(name)).second,
                  "a zip cannot hold both {} and a name that differs only in case", Value(name));

  const bool deflates = method == Method::Deflate;
  const bool is_large = bytes.size() > kLargestPlainRecord;
  const std::string padding = deflates ? ""
                                       : padding_field(position_ + kLocalHeaderSize + path.size() +
                                                       (is_large ? kZip64FieldSize : 0));
  const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  check(zipOpenNewFileInZip4_64(zip_, path.c_str(), &info, padding.data(), padding.size(), nullptr,
                                0, nullptr, deflates ? Z_DEFLATED : 0, Z_DEFAULT_COMPRESSION,
                                /*raw=*/0, -MAX_WBITS, DEF_MEM_LEVEL, Z_DEFAULT_STRATEGY, nullptr,
                                0, /*versionMadeBy=*/0, kNamesAreUtf8, is_large) == ZIP_OK);
  for (size_t done = 0; done < bytes.size(); done += kLargestWrite) {
    const std::string_view part = bytes.substr(done, kLargestWrite);
    check(zipWriteInFileInZip(zip_, part.data(), part.size()) == ZIP_OK);
  }
  check(zipCloseFileInZip(zip_) == ZIP_OK);
}

void ZipWriter::finish() {
  check(zipClose(std::exchange(zip_, nullptr), nullptr) == ZIP_OK);
}

void ZipWriter::check(bool succeeded) const {
  if (failure_) std::rethrow_exception(failure_);
  LITEVM_CHECK_AS(Save, succeeded, "the zip archive could not be built");
}

}  // namespace litevm
