// Debug records that are damaged, or that would take far longer to read than their size suggests.

#include "debug/debug_info.h"

#include "core/budget.h"
#include "tests/support/helpers.h"

using namespace litevm;
using namespace litevm::testing;

namespace {

constexpr int64_t kHandle = 7;
constexpr int64_t kTag = 3;
constexpr Limits kNoTime{.time = 0};

// For the first instruction of "M.forward", inlined through `depth` submodules called `attribute`.
DebugRecords records_of(int depth, const std::string& attribute) {
  Value call;
  for (int level = 0; level < depth; ++level)
    call = Value::tuple({Value::tuple({"Layer", attribute}), kTag, call, "forward"});
  const Value labelled = Value::tuple({"function_debug_handles", Value::tuple({ints({kHandle})})});
  return {Value::tuple({Value::tuple({"M.forward", Value::tuple({labelled})})}),
          Value::tuple({Value::tuple({kHandle, kTag, "aten::relu", call})}),
          {}};
}

std::optional<Provenance> find_first(const DebugInfo& debug) {
  Function function;
  function.name = "M.forward";
  Instruction instruction;
  instruction.origin = 0;
  return debug.find(function, instruction);
}

std::optional<Provenance> provenance_of(int depth, const std::string& attribute) {
  return find_first(DebugInfo([&] { return records_of(depth, attribute); }));
}

}  // namespace

TEST_CASE("a chain of calls that is too deep, or repeats too long a name, gives no place") {
  CHECK(provenance_of(3, "a").value_or(Provenance()).module_path() == "a.a.a");
  CHECK(provenance_of(1000, std::string(4096, 'a')).has_value());
  CHECK_FALSE(provenance_of(1001, "a").has_value());
  CHECK_FALSE(provenance_of(1, std::string(4097, 'a')).has_value());
}

TEST_CASE("a source that repeats one string past 16 MiB gives no frame") {
  const auto has_frame = [](size_t mebibytes) {
    const DebugInfo debug([&] {
      const Value strings = Value::tuple({std::string(1 << 20, '\n'), "m.py"});
      const Value source = Value::tuple({ints(std::vector<int64_t>(mebibytes, 0)), 1, 0});
      const Value entry = Value::tuple({0, Value::tuple({source, 0, 1}), kTag});
      DebugRecords records = records_of(0, "");
      records.source_ranges = {
          Value::tuple({"FORMAT_WITH_STRING_TABLE", strings, Value::tuple({entry})})};
      return records;
    });
    return debug.source_range(kTag).frame("forward").has_value();
  };
  CHECK(has_frame(16));
  CHECK_FALSE(has_frame(17));
}

TEST_CASE("damaged records are read only once") {
  int readings = 0;
  const DebugInfo debug([&] {
    ++readings;
    return DebugRecords{"no tuple", {}, {}};
  });
  CHECK_FALSE(find_first(debug).has_value());
  CHECK_FALSE(find_first(debug).has_value());
  CHECK(readings == 1);
}

TEST_CASE("records that there was no time for are read by a later call") {
  const DebugInfo debug([] {
    Budget::check_time();
    return records_of(1, "a");
  });
  {
    const Budget budget(kNoTime);
    CHECK_FALSE(find_first(debug).has_value());
  }
  CHECK(find_first(debug).has_value());
}
