#include "tools/output/npz.h"

#include <zip.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "tools/failure.h"
#include "tools/npy_format.h"

namespace litevm::tools {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHeaderAlignment = 64;
// minizip counts a write's bytes in 32 bits.
constexpr size_t kLargestWrite = size_t{1} << 30;

// Float32 stands in for the dtypes that NumPy lacks.
NpyType npy_type_for(DType dtype) {
  for (const NpyType& type : kNpyTypes) {
    if (type.dtype == dtype) return type;
  }
  return npy_type_for(DType::Float32);
}

std::string npy_header(std::string_view code, IntSpan shape) {
  std::string fields = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': (", code);
  for (const int64_t size : shape) fields += fmt::format("{}, ", size);
  fields += ")}";

  std::string header = std::string(kNpyMagic) + '\1' + '\0';
  const size_t unpadded = header.size() + sizeof(uint16_t) + fields.size() + 1;
  fields.append(-unpadded % kHeaderAlignment, ' ').push_back('\n');
  if (fields.size() > UINT16_MAX) fail("NumPy cannot hold {} dimensions", shape.size());
  header += {static_cast<char>(fields.size()), static_cast<char>(fields.size() >> 8)};
  return header + fields;
}

void check_zip(bool succeeded) {
  if (!succeeded) fail("{}", std::strerror(errno));
}

void write_bytes(zipFile zip, std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += kLargestWrite) {
    const std::string_view part = bytes.substr(done, kLargestWrite);
    check_zip(zipWriteInFileInZip(zip, part.data(), part.size()) == ZIP_OK);
  }
}

}  // namespace

NpzWriter::NpzWriter(const fs::path& path)
    : subject_("cannot write " + path.string()),
      file_(concerning(subject_, [&] { return Replacement(path); })) {
  concerning(subject_, [&] {
    zip_ = zipOpen64(file_.partial().c_str(), APPEND_STATUS_CREATE);
    check_zip(zip_ != nullptr);
  });
}

NpzWriter::~NpzWriter() {
  if (zip_ != nullptr) zipClose(zip_, nullptr);
}

void NpzWriter::add(const std::string& key, const Tensor& tensor) {
  concerning(subject_, [&] {
    const NpyType type = npy_type_for(tensor.dtype());
    const Tensor dense = tensor.to(type.dtype).contiguous();
    const size_t size = dense.numel() * element_size(type.dtype);
    const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    check_zip(zipOpenNewFileInZip64(zip_, (key + ".npy").c_str(), &info, nullptr, 0, nullptr, 0,
                                    nullptr, /*method=*/0, /*level=*/0,
                                    /*zip64=*/size > kLargestWrite) == ZIP_OK);
    write_bytes(zip_, npy_header(type.code, dense.shape()));
    write_bytes(zip_, {static_cast<const char*>(dense.raw_data()), size});
    check_zip(zipCloseFileInZip(zip_) == ZIP_OK);
  });
}

void NpzWriter::commit() {
  concerning(subject_, [&] {
    check_zip(zipClose(std::exchange(zip_, nullptr), nullptr) == ZIP_OK);
    file_.commit();
  });
}

void write_npz(const fs::path& path, std::span<const Tensor> tensors) {
  NpzWriter archive(path);
  for (size_t index = 0; index < tensors.size(); ++index) {
    archive.add(std::to_string(index), tensors[index]);
  }
  archive.commit();
}

}  // namespace litevm::tools
