// _load_for_mobile and jit::load. Both read a .ptl, or a .pte that needs no .ptd, from a path, a
// stream or an adapter.
#pragma once

#include <litevm/program.h>

#include <istream>
#include <memory>
#include <sstream>

#include "library.h"
#include "module.h"

namespace caffe2::serialize {

// How Android bridges load an asset.
class ReadAdapterInterface {
 public:
  virtual ~ReadAdapterInterface() = default;
  virtual size_t size() const = 0;
  virtual size_t read(uint64_t position, void* target, size_t count,
                      const char* what = "") const = 0;
};

}  // namespace caffe2::serialize

namespace torch::jit {

using caffe2::serialize::ReadAdapterInterface;
// Loading fills in the entries whose names the file has.
using ExtraFilesMap = std::unordered_map<std::string, std::string>;

}  // namespace torch::jit

namespace c10::glue {

// Converts from each thing that LibTorch loads from. The bytes are always copied, even a file's:
// plugins write an asset over the same path again while its model is in use.
class ModelBytes {
 public:
  ModelBytes(const std::string& path) : source_(from_file(path)) {}
  ModelBytes(const char* path) : ModelBytes(unbox<std::string>(box(path))) {}
  ModelBytes(const std::filesystem::path& path) : ModelBytes(path.string()) {}
  ModelBytes(std::istream& stream) : source_(from_stream(stream)) {}
  template <class Adapter>
  ModelBytes(std::unique_ptr<Adapter> adapter) : source_(from_adapter(adapter.get())) {}
  template <class Adapter>
  ModelBytes(const std::shared_ptr<Adapter>& adapter) : source_(from_adapter(adapter.get())) {}

  litevm::Module load(std::optional<Device> device, torch::jit::ExtraFilesMap* extra_files) const {
    expect_cpu(device);
    return translated([&] {
      return litevm::Module(program(extra_files),
                            {.threads = settings().threads, .seed = next_seed()});
    });
  }

  litevm::Program program(torch::jit::ExtraFilesMap* extra_files) const {
    litevm::LoadOptions options;
    options.operators = registered_operators();
    return translated([&] {
      litevm::Program loaded = litevm::Program::load(source_, options);
      if (extra_files != nullptr) {
        for (auto& entry : *extra_files)
          if (auto contents = loaded.extra_file(entry.first)) entry.second = std::move(*contents);
      }
      return loaded;
    });
  }

 private:
  static litevm::Source copy_of(std::span<const std::byte> bytes, const std::string& name) {
    return translated([&] { return litevm::Source::memory(bytes, name); });
  }
  static litevm::Source from_file(const std::string& path) {
    return copy_of(translated([&] { return litevm::Source::file(path); }).bytes(), path);
  }
  static litevm::Source from_stream(std::istream& stream) {
    TORCH_CHECK(!stream.fail(), "the stream cannot be read");
    stream.clear();
    stream.rdbuf()->pubseekpos(0, std::ios::in);  // LibTorch too reads from the start.
    std::vector<char> bytes;
    constexpr std::streamsize kPiece = 1 << 16;
    for (std::streamsize count = kPiece; count > 0;) {
      const size_t before = bytes.size();
      bytes.resize(before + kPiece);
      count = stream.rdbuf()->sgetn(bytes.data() + before, kPiece);
      bytes.resize(before + static_cast<size_t>(count));
    }
    return copy_of(std::as_bytes(std::span(bytes.data(), bytes.size())), "the stream");
  }
  static litevm::Source from_adapter(const caffe2::serialize::ReadAdapterInterface* adapter) {
    TORCH_CHECK(adapter != nullptr, "the adapter is a null pointer");
    std::vector<std::byte> bytes(adapter->size());
    for (size_t done = 0; done < bytes.size();) {
      const size_t count =
          adapter->read(done, bytes.data() + done, bytes.size() - done, "the model");
      TORCH_CHECK(count > 0, "the adapter gave only ", done, " of its ", bytes.size(), " bytes");
      done += count;
    }
    return copy_of(bytes, "the adapter");
  }

  litevm::Source source_;
};

}  // namespace c10::glue

namespace torch::jit {

inline mobile::Module _load_for_mobile(const glue::ModelBytes& source,
                                       std::optional<c10::Device> device = {}) {
  return mobile::Module(source.load(device, nullptr));
}
inline mobile::Module _load_for_mobile(const glue::ModelBytes& source,
                                       std::optional<c10::Device> device,
                                       ExtraFilesMap& extra_files, uint64_t /*options*/ = 0) {
  return mobile::Module(source.load(device, &extra_files));
}
inline void _load_extra_only_for_mobile(const glue::ModelBytes& source, std::optional<c10::Device>,
                                        ExtraFilesMap& extra_files) {
  source.program(&extra_files);
}

inline Module load(const glue::ModelBytes& source, std::optional<c10::Device> device = {},
                   bool /*load_debug_files*/ = true) {
  return Module(source.load(device, nullptr));
}
inline Module load(const glue::ModelBytes& source, std::optional<c10::Device> device,
                   ExtraFilesMap& extra_files, bool /*load_debug_files*/ = true) {
  return Module(source.load(device, &extra_files));
}

}  // namespace torch::jit
