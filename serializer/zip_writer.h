// Writes the zip container of a .ptl. The same records always give the same bytes.
#pragma once

#include <exception>
#include <set>
#include <string>
#include <string_view>

#include "serializer/byte_sink.h"

namespace litevm {

class ZipWriter {
 public:
  // A stored record starts at a multiple of 64 bytes, so that it can be used where it lies.
  enum class Method : bool { Store, Deflate };

  explicit ZipWriter(ByteSink& sink);
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter();

  // Names are relative to the root folder. Readers ignore their case, so they must differ by more.
  void add(const std::string& name, std::string_view bytes, Method method = Method::Store);
  void finish();

 private:
  void check(bool succeeded) const;

  ByteSink& sink_;
  uint64_t position_ = 0;
  std::exception_ptr failure_;  // Held while minizip, which is C, returns.
  void* zip_ = nullptr;
  std::set<std::string> names_;
};

}  // namespace litevm
