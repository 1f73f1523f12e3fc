// Memory, threads and time.

#include <algorithm>
#include <random>
#include <thread>

#include "core/allocator.h"
#include "core/check.h"
#include "core/thread_pool.h"
#include "tests/support/helpers.h"

namespace litevm {
namespace {

using namespace testing;

TEST_CASE("a freed block serves the next tensor, until a call passes without using it") {
  const auto allocator = Ref<Allocator>::adopt(new Allocator());
  const Context context({.allocator = allocator.get()});
  const void* first = context.empty({1024}, DType::Float32).raw_data();
  CHECK(reinterpret_cast<uintptr_t>(first) % kAlignment == 0);
  allocator->trim();
  CHECK(context.empty({1000}, DType::Float32).raw_data() == first);
  CHECK(allocator->system_allocations() == 1);

  allocator->trim();
  allocator->trim();
  context.empty({1024}, DType::Float32);
  CHECK(allocator->system_allocations() == 2);
  CHECK(allocator->bytes_in_use() == 0);
}

TEST_CASE("a small tensor or a packed weight does not take a roomy block") {
  const auto allocator = Ref<Allocator>::adopt(new Allocator());
  const Context context({.allocator = allocator.get()});
  context.allocate(65536);
  const Ref<Storage> small = context.allocate(1024);
  const Ref<Storage> weight = context.allocate(32768, Lifetime::Program);
  CHECK(allocator->bytes_in_use() <= 1024 + 32768);
}

TEST_CASE("a repeated call asks the system for nothing, whatever its sizes and their order") {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    const auto allocator = Ref<Allocator>::adopt(new Allocator());
    const Context context({.allocator = allocator.get()});
    const auto call = [&] {
      std::mt19937 draw(seed);
      std::array<Ref<Storage>, 4> live;
      for (int i = 0; i < 60; ++i) {
        const size_t largest = size_t{1} << (draw() % 18);
        const size_t size = draw() % largest;
        Ref<Storage>& slot = live[draw() % live.size()];
        slot = context.allocate(size);
        std::fill_n(slot->data(), size, std::byte{1});
      }
      const Ref<Storage> result = live[0];
      live = {};
      allocator->trim();
    };
    call();
    const size_t needed = allocator->system_allocations();
    for (int i = 0; i < 3; ++i) call();
    CHECK(allocator->system_allocations() == needed);
  }
}

TEST_CASE("the budget counts live tensors only") {
  const auto allocator = Ref<Allocator>::adopt(new Allocator(8192));
  const Context context({.allocator = allocator.get()});
  Ref<Storage> held = context.allocate(6144);
  CHECK_ERROR(context.allocate(4096), "would pass the memory limit of 8192");
  held = {};
  CHECK(context.allocate(8192)->size() == 8192);
}

TEST_CASE("a tensor may outlive the owner of its allocator") {
  auto allocator = Ref<Allocator>::adopt(new Allocator());
  const Tensor tensor = Context({.allocator = allocator.get()}).empty({512}, DType::Float32);
  allocator->close();
  allocator = {};
  std::fill_n(tensor.data<float>(), 512, 1.0F);
  CHECK(tensor.to_vector<float>() == std::vector<float>(512, 1));
}

TEST_CASE("parallel ranges cover each item once") {
  ThreadPool pool(3);
  const Context context({.threads = &pool});
  for (const int64_t count : {0, 1, 13, 1001}) {
    std::vector<int> visits(count);
    context.parallel_ranges(count, 2, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++visits[i];
    });
    CHECK(std::count(visits.begin(), visits.end(), 1) == count);
  }
}

TEST_CASE("a worker's exception reaches the caller, and the pool works afterwards") {
  ThreadPool pool(3);
  const Context context({.threads = &pool});
  const auto fail_once = [](size_t task, size_t) { LITEVM_CHECK(task != 57, "task {}", task); };
  CHECK_ERROR(context.parallel_for(100, fail_once), "task 57");

  std::array<size_t, 3> sums{};
  context.parallel_for(100, [&](size_t task, size_t worker) { sums.at(worker) += task; });
  CHECK(sums[0] + sums[1] + sums[2] == 4950);
  CHECK_ERROR(ThreadPool(0), "from 1 to 1024, got 0");
}

TEST_CASE("each task runs once, whether the workers are awake, asleep or slow") {
  ThreadPool pool(4);
  const Context context({.threads = &pool});
  for (size_t round = 0; round < 2000; ++round) {
    const bool dawdles = round % 200 == 0;
    if (dawdles) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    std::vector<int> visits(round % 11);
    context.parallel_for(visits.size(), [&](size_t task, size_t worker) {
      if (dawdles) std::this_thread::sleep_for(std::chrono::milliseconds(1 + 2 * worker));
      ++visits[task];
    });
    REQUIRE(visits == std::vector<int>(visits.size(), 1));
  }
}

TEST_CASE("no task starts after the deadline") {
  const auto now = std::chrono::steady_clock::now();
  int started = 0;
  const auto task = [&](size_t, size_t) { ++started; };
  CHECK_ERROR(Context({.deadline = now}).parallel_for(2, task), "time limit");
  CHECK(started == 0);
  Context({.deadline = now + std::chrono::hours(1)}).parallel_for(2, task);
  CHECK(started == 2);
}

}  // namespace
}  // namespace litevm
