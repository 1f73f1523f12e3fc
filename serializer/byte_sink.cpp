#include "serializer/byte_sink.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "core/check.h"

namespace litevm {
namespace {

namespace fs = std::filesystem;

void check_system(bool succeeded) {
  const int code = errno;
  LITEVM_CHECK_AS(Save, succeeded, "{}", std::generic_category().message(code));
}

struct MemorySink final : ByteSink {
  void write_at(uint64_t offset, std::span<const std::byte> bytes) override {
    if (offset + bytes.size() > written.size()) written.resize(offset + bytes.size());
    std::copy(bytes.begin(), bytes.end(), written.data() + offset);
  }

  std::vector<std::byte> written;
};

// Removed unless it is renamed.
class TemporaryFile final : public ByteSink {
 public:
  explicit TemporaryFile(const fs::path& folder)
      : path_(folder / text(".litevm-{}-{:08x}.partial", getpid(), std::random_device()())),
        file_(std::fopen(path_.c_str(), "wbxe")) {
    check_system(file_ != nullptr);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() override {
    std::fclose(file_);
    if (!path_.empty()) unlink(path_.c_str());
  }

  void inherit_from(const struct stat& old) {
    // Only a privileged user may give a file away, and others still have their save.
    check_system(fchown(fileno(file_), old.st_uid, old.st_gid) == 0 || errno == EPERM ||
                 errno == EINVAL);
    check_system(fchmod(fileno(file_), old.st_mode & ACCESSPERMS) == 0);
  }

  void write_at(uint64_t offset, std::span<const std::byte> bytes) override {
    check_system(offset == position_ || fseeko(file_, static_cast<off_t>(offset), SEEK_SET) == 0);
    check_system(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_) == 1);
    position_ = offset + bytes.size();
  }

  void rename_to(const fs::path& target) {
    check_system(std::fflush(file_) == 0 && fsync(fileno(file_)) == 0);
    check_system(std::rename(path_.c_str(), target.c_str()) == 0);
    path_.clear();
  }

 private:
  fs::path path_;
  std::FILE* file_;
  uint64_t position_ = 0;
};

// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int count = 0; fs::is_symlink(path); ++count) {
    LITEVM_CHECK_AS(Save, count < kMostLinks, "it leads through too many symbolic links");
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

std::vector<std::byte> write_to_memory(FunctionRef<void(ByteSink&)> write) {
  MemorySink sink;
  write(sink);
  return std::move(sink.written);
}

void replace_file(const fs::path& path, FunctionRef<void(ByteSink&)> write) {
  LITEVM_CHECK_AS(Save, path.native().find('\0') == std::string::npos,
                  "a path cannot contain a null character");
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  check_system(exists || errno == ENOENT);
  LITEVM_CHECK_AS(Save, !exists || S_ISREG(old.st_mode), "it is {}",
                  S_ISDIR(old.st_mode) ? "a directory" : "not a regular file");
  const fs::path target = follow_links(path);
  TemporaryFile file(target.parent_path());
  if (exists) file.inherit_from(old);
  write(file);
  file.rename_to(target);
}

}  // namespace litevm
