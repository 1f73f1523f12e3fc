// A Module's worker threads.
#pragma once

#include <sys/types.h>

#include <cstddef>

#include "core/function_ref.h"

struct pthreadpool;

namespace litevm {

class ThreadPool {
 public:
  static constexpr size_t kMaxThreads = 1024;

  // The calling thread is one of the `threads`.
  explicit ThreadPool(size_t threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  size_t size() const { return size_; }

  // Runs body(task, worker) for each task. The first exception stops the rest, and is rethrown
  // here.
  void run(size_t tasks, FunctionRef<void(size_t task, size_t worker)> body);

 private:
  void start();

  size_t size_;
  pthreadpool* pool_ = nullptr;
  pid_t process_ = 0;  // The one that has the threads: fork() leaves them behind.
};

}  // namespace litevm
