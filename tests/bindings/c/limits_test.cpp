// Limits, and cancelling a load. tests/python/test_limits.py has each limit itself.

#include <thread>

#include "support.h"

using namespace c_test;

TEST_CASE("a program's limits hold for its modules, and a call may have its own time") {
  const Options options = new_options();
  ok(litevm_options_set_limit, options, "memory", 1e7);
  ok(litevm_options_set_check_crc, options, true);
  const Module module = instantiate(load("../limits/greedy.ptl", options));
  // 14 GB pass a 32-bit address space before they reach the limit.
  CHECK_ERROR(failed_call(module, "huge"), LITEVM_ERROR_LIMIT,
              sizeof(void*) == 4 ? "a 32-bit process" : "the memory limit of 10000000");
  ok(litevm_options_set_limit, options, "time", 0.01);
  CHECK_ERROR(failed_call(module, "forward", {}, nullptr, options), LITEVM_ERROR_LIMIT,
              "the time limit");
  CHECK_ERROR(failure(litevm_options_set_limit, options, "speed", 1.0), LITEVM_ERROR_ARGUMENT,
              "no limit 'speed'");
}

TEST_CASE("a load that would never end can be cancelled") {
  const Options options = new_options();
  const Cancellation cancellation = new_cancellation();
  ok(litevm_options_set_cancellation, options, cancellation);
  std::thread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    litevm_cancellation_cancel(cancellation);
  });
  CHECK_ERROR(failure(litevm_program_load_file, fixture_path("../limits/slow.ptl").c_str(), options,
                      Unmade<litevm_program>()),
              LITEVM_ERROR_CANCELLED, "slow.ptl was cancelled");
  canceller.join();
}
