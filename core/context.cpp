#include "core/context.h"

#include <litevm/cancellation.h>

#include <cstdio>

#include "core/tensor_impl.h"
#include "core/thread_pool.h"

namespace litevm {

Generator& Context::generator() const {
  LITEVM_CHECK(resources_.generator != nullptr, "random numbers are not available here");
  return *resources_.generator;
}

Tensor Context::empty(IntSpan shape, DType dtype, MemoryFormat format) const {
  count_elements(shape);
  return empty_strided(shape, strides_for(shape, format), dtype);
}

Tensor Context::empty_strided(IntSpan shape, IntSpan strides, DType dtype) const {
  return TensorImpl::make(allocate(storage_bytes(dtype, shape, strides)), dtype, shape, strides);
}

size_t Context::thread_count() const {
  return resources_.threads != nullptr ? resources_.threads->size() : 1;
}

void Context::parallel_for(size_t tasks, FunctionRef<void(size_t, size_t)> body) const {
  const auto checked = [&](size_t task, size_t worker) {
    check_deadline();
    body(task, worker);
  };
  if (tasks > 1 && thread_count() > 1) return resources_.threads->run(tasks, checked);
  for (size_t task = 0; task < tasks; ++task) checked(task, 0);
}

void Context::parallel_ranges(int64_t count, int64_t grain,
                              FunctionRef<void(int64_t, int64_t)> body) const {
  if (count <= 0) return;
  // Several ranges for each thread even out cores of different speeds. Many let a call stop soon.
  const auto most = static_cast<int64_t>((may_stop_ ? 1024 : 4) * thread_count());
  const int64_t ranges = std::clamp<int64_t>(count / std::max<int64_t>(grain, 1), 1, most);
  const int64_t length = (count - 1) / ranges + 1;
  // An expanded tensor has any number of elements at no cost, so even one range may never end.
  constexpr int64_t kGrainsBetweenChecks = 256;
  const int64_t step =
      may_stop_ ? std::clamp<int64_t>(grain, 1, INT32_MAX) * kGrainsBetweenChecks : length;
  parallel_for((count - 1) / length + 1, [&](size_t task, size_t) {
    int64_t begin = static_cast<int64_t>(task) * length;
    const int64_t end = begin + std::min(length, count - begin);
    for (; end - begin > step; begin += step) {
      body(begin, begin + step);
      check_deadline();
    }
    body(begin, end);
  });
}

void Context::log(LogKind kind, std::string_view message) const {
  if (resources_.log != nullptr && *resources_.log) return (*resources_.log)(kind, message);
  // A library does not write to its host's standard error.
  if (kind != LogKind::Print) return;
  // One write, so that lines from several threads do not mix.
  const std::string line = std::string(message) + '\n';
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fflush(stdout);
}

void Context::stop_if_due() const {
  const Cancellation* cancellation = resources_.cancellation;
  LITEVM_CHECK_AS(Cancelled, cancellation == nullptr || !cancellation->is_cancelled(),
                  "the call was cancelled");
  LITEVM_CHECK_AS(Limit,
                  !resources_.deadline || std::chrono::steady_clock::now() < *resources_.deadline,
                  "the time limit was reached");
}

}  // namespace litevm
