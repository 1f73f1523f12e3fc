// Measuring which backend and thread count run a model fastest on this machine.
#pragma once

#include <litevm/backend.h>

#include <functional>

namespace litevm {

struct TuneOptions {
  std::string method = "forward";
  std::vector<Value> arguments;  // They are copied, and so never changed.
  // Empty means 1, 2, 4 and so on, and default_thread_count().
  std::vector<size_t> threads;
  LoadOptions load;  // Its `backend` is not read.
  std::function<void(size_t done, size_t steps)> progress;
};

struct Trial {
  std::string backend;
  size_t threads = 0;
  SimdTarget simd = SimdTarget::Portable;
  double milliseconds = 0;  // Of its fastest call.
  std::string fault;        // Why it was dropped.
};

struct Tuning {
  std::vector<Trial> ranking;  // Fastest first.
  std::vector<Trial> dropped;
};

// Records the result in `file`, which is replaced whole or not at all, and keeps what it holds for
// other models, calls and machines. Throws ErrorKind::Save, before measuring anything, if that file
// is damaged or newer than this library. Throws as loading or calling the model would.
LITEVM_API Tuning tune(const Source& model, const std::filesystem::path& file,
                       const TuneOptions& options);

}  // namespace litevm
