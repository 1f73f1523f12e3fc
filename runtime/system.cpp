#include <litevm/system.h>
#include <sched.h>

#include <algorithm>
#include <fstream>

#include "core/check.h"
#include "core/thread_pool.h"

namespace litevm {
namespace {

// Linux gives a relative capacity on big.LITTLE chips, and otherwise a top frequency. 0 if neither.
int64_t speed_of(int cpu) {
  for (const char* file : {"cpu_capacity", "cpufreq/cpuinfo_max_freq"}) {
    int64_t speed = 0;
    if (std::ifstream(text("/sys/devices/system/cpu/cpu{}/{}", cpu, file)) >> speed) return speed;
  }
  return 0;
}

// A container may be allowed less CPU time than its cores could give.
size_t cpu_quota() {
  size_t quota = 0;
  size_t period = 0;
  const bool is_limited =
      (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) && period > 0;
  return is_limited ? (quota + period - 1) / period : SIZE_MAX;
}

size_t count_performance_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return 1;
  std::vector<int64_t> speeds;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) speeds.push_back(speed_of(cpu));
  }
  // The slowest group is the efficiency cores, if it is clearly slower than the fastest.
  const auto [slowest, fastest] = std::minmax_element(speeds.begin(), speeds.end());
  const bool is_mixed = *slowest * 10 < *fastest * 9;
  return speeds.size() - (is_mixed ? std::count(speeds.begin(), speeds.end(), *slowest) : 0);
}

}  // namespace

std::string_view version() {
  return LITEVM_VERSION;
}

size_t default_thread_count() {
  return std::clamp<size_t>(std::min(count_performance_cores(), cpu_quota()), 1,
                            ThreadPool::kMaxThreads);
}

}  // namespace litevm
