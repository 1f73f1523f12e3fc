// Memory does not grow with calls or with threads, and running out of it is an ordinary error.
//
// The heap is checked to the byte. Resident size is only printed: it also follows malloc's caches,
// a sanitizer's quarantine and an emulator's own memory.

#include <unistd.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <functional>
#include <random>
#include <thread>

#include "heap.h"
#include "support.h"

using namespace c_test;

namespace {

// A thread keeps a few freed objects for reuse, so exact counts are taken once it has ended.
void on_new_thread(const std::function<void()>& body) {
  std::thread([&] { CHECK_NOTHROW(body()); }).join();
}

// 0 where the system does not say.
long long resident_kib() {
  long long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

void print_usage(const char* what, int count, long long heap_bytes) {
  std::printf("after %5d %s: heap %lld bytes, resident %lld KiB\n", count, what, heap_bytes,
              resident_kib());
}

Module with_threads(const litevm_program* program, size_t threads) {
  const Options options = new_options();
  ok(litevm_options_set_threads, options, threads);
  return instantiate(program, options);
}

void run_worker(litevm_module* module, int64_t height, int64_t width) {
  const Value output = call(module, "forward", {worker_input(1, height, width)});
  CHECK(is_worker_output(output, 1, height, width));
}

// Handles in plain arrays, so that only the library allocates while allocations are refused.
struct Attempt {
  ~Attempt() {
    for (litevm_value* value : values) litevm_value_release(value);
    litevm_signature_release(signature);
    litevm_module_release(module);
    litevm_program_release(program);
    litevm_options_release(options);
    litevm_cancellation_release(cancellation);
    litevm_error_release(error);
  }

  std::array<litevm_value*, 12> values{};
  litevm_signature* signature = nullptr;
  litevm_module* module = nullptr;
  litevm_program* program = nullptr;
  litevm_options* options = nullptr;
  litevm_cancellation* cancellation = nullptr;
  litevm_error* error = nullptr;
};

// Refuses each allocation of `steps` in turn, alone and with all that follow. `steps` stops at its
// first failure, and returns whether there was one.
void starve(const char* name, const std::function<bool(Attempt&)>& steps) {
  int64_t granted = 0;
  const auto attempt_all = [&] {
    for (const bool only_one : {false, true}) {
      bool was_refused = true;
      for (granted = 0; was_refused; ++granted) {
        std::array<char, 200> message{};
        litevm_status status = LITEVM_OK;
        bool failed = false;
        heap::refuse_after(granted, only_one);
        {
          Attempt attempt;
          failed = steps(attempt);
          status = litevm_error_status(attempt.error);
          std::snprintf(message.data(), message.size(), "%s", litevm_error_message(attempt.error));
        }
        was_refused = heap::allow();
        const std::string said = message.data();
        CAPTURE(granted);
        CAPTURE(said);
        CHECK(failed == (status != LITEVM_OK));
        if (!failed) continue;
        REQUIRE(was_refused);
        CHECK((status == LITEVM_ERROR_LIMIT || status == LITEVM_ERROR_LOAD));
        CHECK(contains(said, "out of memory"));
      }
    }
  };
  // Whatever is made once for the process is made now.
  on_new_thread([&] {
    Attempt attempt;
    CAPTURE(name);
    CHECK_FALSE(steps(attempt));
  });
  const int64_t before = heap::live_bytes();
  on_new_thread(attempt_all);
  const int64_t leaked = heap::live_bytes() - before;
  CHECK(leaked == 0);
  std::printf("%s: refused each of %lld allocations\n", name, static_cast<long long>(granted - 1));
}

}  // namespace

TEST_CASE("memory is flat over 10,000 calls with changing input sizes") {
  constexpr int kCalls = 10'000;
  constexpr int kStretch = 2'000;
  const Program program = load("worker.ptl");
  on_new_thread([&] { run_worker(with_threads(program, 2), 20, 20); });
  const int64_t without_module = heap::live_bytes();

  on_new_thread([&] {
    const Module module = with_threads(program, 2);
    std::minstd_rand random(1);
    int64_t first_peak = 0;
    int64_t first_settled = 0;
    for (int done = kStretch; done <= kCalls; done += kStretch) {
      int64_t peak = 0;
      for (int i = 0; i < kStretch; ++i) {
        const auto height = static_cast<int64_t>(3 + random() % 18);
        run_worker(module, height, static_cast<int64_t>(3 + random() % 18));
        peak = std::max(peak, heap::live_bytes());
      }
      // What a module holds depends on its last calls, so each stretch ends with the same ones.
      for (const int64_t side : {40, 40, 3, 3, 3}) run_worker(module, side, side);
      const int64_t settled = heap::live_bytes();
      print_usage("calls", done, settled);
      if (done == kStretch) {
        first_peak = peak;
        first_settled = settled;
      }
      CHECK(settled == first_settled);
      // The sizes are random, so a later stretch may meet a worse sequence.
      CHECK(peak <= first_peak + first_peak / 4);
    }
  });
  const int64_t left = heap::live_bytes() - without_module;
  CHECK(left == 0);
}

TEST_CASE("nothing stays allocated for 1,000 threads that have ended") {
  const Program program = load("worker.ptl");
  const Module shared = with_threads(program, 2);
  const auto visit = [&] {
    run_worker(shared, 8, 8);
    run_worker(with_threads(program, 2), 8, 8);
    CHECK(floats_of(call_operator("aten::neg", {floats({1}, {1})})) == Floats{-1});
    CHECK(litevm_error_status(failed_call(shared, "absent")) == LITEVM_ERROR_ARGUMENT);
  };
  for (int i = 0; i < 3; ++i) on_new_thread(visit);
  const int64_t before = heap::live_bytes();
  print_usage("threads", 0, before);
  for (int done = 250; done <= 1'000; done += 250) {
    for (int i = 0; i < 250; ++i) on_new_thread(visit);
    const int64_t after = heap::live_bytes();
    print_usage("threads", done, after);
    CHECK(after == before);
  }
}

TEST_CASE("closing a module frees its memory, though its handle remains") {
  const Program program = load("worker.ptl");
  on_new_thread([&] { run_worker(with_threads(program, 2), 64, 64); });
  const int64_t before = heap::live_bytes();
  Module module;
  on_new_thread([&] {
    module = with_threads(program, 2);
    run_worker(module, 64, 64);
  });
  CHECK(heap::live_bytes() - before > 16 * 62 * 62 * 4);
  on_new_thread([&] { litevm_module_close(module); });
  CHECK(heap::live_bytes() - before < 256);
}

TEST_CASE("running out of memory while making values is an error, and leaks nothing") {
  starve("values", [](Attempt& a) {
    const int64_t shape[] = {2, 2};
    const int64_t strides[] = {1, 2};
    const char* const fields[] = {"a field with a long name", "b"};
    uint8_t levels[] = {1, 2, 3, 4};
    float numbers[4];
    auto& v = a.values;
    litevm_error** const e = &a.error;
    const litevm_deleter ignore = [](void*) {};
    return litevm_value_from_str(fields[0], 24, &v[0], e) ||
           litevm_list_from_ints(shape, 2, &v[1], e) ||
           litevm_tuple_create_named("Pair", fields, &v[0], 2, &v[2], e) ||
           litevm_list_create("Tuple[str, List[int]]", &v[2], 1, &v[3], e) ||
           litevm_list_append(v[3], v[2], e) || litevm_dict_create("str", nullptr, &v[4], e) ||
           litevm_dict_set(v[4], v[0], v[3], e) || litevm_dict_values(v[4], &v[5], e) ||
           litevm_value_repr(v[5], &v[6], e) ||
           litevm_tensor_from_memory(levels, sizeof(levels), LITEVM_DTYPE_UINT8, shape, strides, 2,
                                     ignore, nullptr, &v[7], e) ||
           litevm_tensor_quantized(v[7], 0.5, 1, &v[8], e) ||
           litevm_tensor_copy_to(v[8], LITEVM_DTYPE_FLOAT32, numbers, sizeof(numbers), e) ||
           litevm_operator_call("aten::neg", &v[7], 1, nullptr, nullptr, &v[9], e) ||
           litevm_operator_signature("aten::cat", &a.signature, e);
  });
}

TEST_CASE("running out of memory while loading and calling is an error, and leaks nothing") {
  for (const char* fixture : {"worker.ptl", "worker_flatbuffer.ptl"}) {
    const std::string path = fixture_path(fixture);
    starve(fixture, [&](Attempt& a) {
      const int64_t shape[] = {1, 8, 4, 4};
      const litevm_log_callback ignore = [](void*, litevm_log_kind, const char*, size_t) {};
      auto& v = a.values;
      litevm_error** const e = &a.error;
      return litevm_options_create(&a.options, e) || litevm_options_set_threads(a.options, 1, e) ||
             litevm_options_set_log(a.options, ignore, nullptr, nullptr, e) ||
             litevm_cancellation_create(&a.cancellation, e) ||
             litevm_options_set_cancellation(a.options, a.cancellation, e) ||
             litevm_program_load_file(path.c_str(), a.options, &a.program, e) ||
             litevm_module_create(a.program, a.options, &a.module, e) ||
             litevm_tensor_zeros(LITEVM_DTYPE_FLOAT32, shape, 4, &v[0], e) ||
             litevm_value_from_int(2, &v[1], e) ||
             litevm_module_call(a.module, "repeat", &v[0], 2, nullptr, a.options, &v[2], e);
    });
  }
}

TEST_CASE("running out of memory with a .pte is an error, and leaks nothing") {
  for (const char* fixture : {"../pte/net.pte", "../pte/net_xnnpack.pte"}) {
    const std::string path = fixture_path(fixture);
    starve(fixture, [&](Attempt& a) {
      const int64_t shape[] = {1, 3, 4, 4};
      auto& v = a.values;
      litevm_error** const e = &a.error;
      return litevm_options_create(&a.options, e) || litevm_options_set_threads(a.options, 1, e) ||
             litevm_program_load_file(path.c_str(), a.options, &a.program, e) ||
             litevm_module_create(a.program, a.options, &a.module, e) ||
             litevm_tensor_zeros(LITEVM_DTYPE_FLOAT32, shape, 4, &v[0], e) ||
             litevm_module_forward(a.module, &v[0], 1, &v[1], e);
    });
  }
}

TEST_CASE("a module that ran out of memory during a call goes on working") {
  const Options options = new_options();
  const litevm_operator_callback scale = [](void*, litevm_value* const* arguments, size_t count,
                                            litevm_value** results, size_t, litevm_error** error) {
    return litevm_operator_call("aten::mul.Scalar", arguments, count, nullptr, nullptr, results,
                                error);
  };
  for (const char* schema :
       {"app::scale(Tensor x, float factor=3.0) -> Tensor", "app::split(str text) -> (str, int[])",
        "app::fill(Tensor(a!) x) -> ()"})
    ok(litevm_options_add_operator, options, schema, scale, nullptr, nullptr);
  const Program program = load("custom.ptl", options);
  const Value input = floats({1, 2}, {2});
  litevm_value* const argument = input;
  for (const bool only_one : {false, true}) {
    bool was_refused = true;
    for (int64_t granted = 0; was_refused; ++granted) {
      const Module module = with_threads(program, 1);
      Attempt attempt;
      heap::refuse_after(granted, only_one);
      const litevm_status status =
          litevm_module_forward(module, &argument, 1, attempt.values.data(), &attempt.error);
      was_refused = heap::allow();
      CAPTURE(granted);
      CHECK((status == LITEVM_OK || (was_refused && status == LITEVM_ERROR_LIMIT)));
      CHECK(floats_of(call(module, "forward", {input})) == Floats{4, 7});
    }
  }
}
