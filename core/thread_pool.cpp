#include "core/thread_pool.h"

#include <pthreadpool.h>
#include <unistd.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/check.h"

namespace litevm {
namespace {

struct Job {
  FunctionRef<void(size_t, size_t)> body;
  size_t tasks;
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};
};

// Workers pull tasks themselves, because pthreadpool does not tell a task which thread runs it.
void work(void* argument, size_t worker) {
  Job& job = *static_cast<Job*>(argument);
  try {
    for (size_t task = job.next++; task < job.tasks; task = job.next++) job.body(task, worker);
  } catch (...) {
    job.next = job.tasks;
    if (!job.failed.exchange(true)) job.error = std::current_exception();
  }
}

// pthreadpool waits for ever on a thread that the system refused, so ask the system first.
bool can_start(size_t count) {
  std::vector<std::jthread> started;
  std::mutex gate;
  std::unique_lock closed(gate);
  bool succeeded = true;
  try {
    while (started.size() < count) started.emplace_back([&] { const std::lock_guard pass(gate); });
  } catch (const std::system_error&) {
    succeeded = false;
  }
  closed.unlock();
  started.clear();
  return succeeded;
}

}  // namespace

ThreadPool::ThreadPool(size_t threads) : size_(threads) {
  LITEVM_CHECK_AS(Argument, threads >= 1 && threads <= kMaxThreads,
                  "the number of threads must be from 1 to {}, got {}", kMaxThreads, threads);
  start();
}

ThreadPool::~ThreadPool() {
  if (process_ == getpid()) pthreadpool_destroy(pool_);
}

void ThreadPool::start() {
  if (size_ > 1) {
    pool_ = can_start(size_ - 1) ? pthreadpool_create(size_) : nullptr;
    LITEVM_CHECK_AS(Limit, pool_ != nullptr, "cannot start {} threads", size_);
  }
  process_ = getpid();
}

void ThreadPool::run(size_t tasks, FunctionRef<void(size_t, size_t)> body) {
  if (process_ != getpid()) start();
  Job job{body, tasks};
  pthreadpool_parallelize_1d(pool_, work, &job, std::min(tasks, size_), 0);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace litevm
