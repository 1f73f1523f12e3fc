#include <fcntl.h>
#include <litevm/program.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/check.h"
#include "serializer/bytes.h"

namespace litevm {
namespace {

class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path)
      : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    check(descriptor_ >= 0);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  // Zero for a pipe or anything else that cannot be mapped.
  size_t mappable_size() const {
    struct stat status {};
    check(fstat(descriptor_, &status) == 0);
    LITEVM_CHECK_AS(Load, !S_ISCHR(status.st_mode), "cannot read {}: it is a device",
                    path_.string());
    return S_ISREG(status.st_mode) ? status.st_size : 0;
  }

  // Private and writable, so that code which runs at load can change a weight but never the file.
  Ref<Storage> map(size_t size) const {
    void* data =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor_, 0);
    check(data != MAP_FAILED);
    return Storage::borrow_mapping(data, size,
                                   {data, [size](void* mapped) { munmap(mapped, size); }});
  }

  std::vector<std::byte> read_to_end() const {
    constexpr size_t kChunk = 1 << 16;
    std::vector<std::byte> bytes;
    for (size_t size = 0;;) {
      bytes.resize(size + kChunk);
      const ssize_t count = read(descriptor_, &bytes[size], kChunk);
      if (count < 0 && errno == EINTR) continue;
      check(count >= 0);
      size += count;
      bytes.resize(size);
      if (count == 0) return bytes;
    }
  }

 private:
  void check(bool succeeded) const {
    const int code = errno;
    LITEVM_CHECK_AS(Load, succeeded, "cannot read {}: {}", path_.string(),
                    std::generic_category().message(code));
  }

  const std::filesystem::path& path_;
  int descriptor_;
};

}  // namespace

struct Source::State {
  std::string name;
  Ref<Storage> storage;
};

Source Source::file(const std::filesystem::path& path) {
  const OpenFile file(path);
  const size_t size = file.mappable_size();
  if (size == 0) return memory(file.read_to_end(), path.string());
  return Source(std::make_shared<State>(State{path.string(), file.map(size)}));
}

Source Source::memory(std::span<const std::byte> bytes, std::string name) {
  Ref<Storage> storage = Storage::allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), storage->data());
  return Source(std::make_shared<State>(State{std::move(name), std::move(storage)}));
}

const Ref<Storage>& SourceMemory::of(const Source& source) {
  return source.state_->storage;
}

const std::string& Source::name() const noexcept {
  return state_->name;
}

std::span<const std::byte> Source::bytes() const noexcept {
  return {state_->storage->data(), state_->storage->size()};
}

}  // namespace litevm
