#include <litevm/escaping.h>

#include "tests/support/assembled.h"

using namespace litevm;
using namespace litevm::testing;

namespace {

// The profile of one call, which may fail.
Profile profile_of(std::string_view source, std::vector<Value> arguments,
                   const ProfileOptions& options = {}) {
  const Value layer = object_with("__torch__.Layer", {counting({3, 2})});
  Unit unit = assemble_top(source, {layer});
  unit.root.as_object().slot_names = {"la\"yer\x1b\xff"};
  const Executable executable = compile(std::move(unit), {}, {});
  Instance instance(executable, {.threads = 1});
  instance.start_profiling(options);
  CHECK_ERROR(instance.start_profiling({}), "already being profiled");
  try {
    instance.run(executable.unit.functions[0], std::move(arguments));
  } catch (const Error& error) {
    CHECK(error.kind() == ErrorKind::Operator);
  }
  Profile profile = instance.stop_profiling();
  CHECK_ERROR(instance.stop_profiling(), "not being profiled");
  return profile;
}

constexpr auto kLayer = R"(
  method forward(x)
    layer = get_attr<0> self
    weight = get_attr<0> layer
    y = aten::linear x, weight, None
    z = aten::relu y
    return z)";

}  // namespace

TEST_CASE("fused operators are one event, with their module and shapes") {
  const Profile profile = profile_of(kLayer, {counting({4, 2})});
  REQUIRE(profile.events.size() == 2);
  const ProfileEvent& call = profile.events[0];
  const ProfileEvent& layer = profile.events[1];
  CHECK((call.is_call && call.name == "forward"));
  CHECK(layer.name == "aten::linear + aten::relu");
  CHECK(layer.module_path == "la\"yer\x1b\xff");
  CHECK(layer.input_shapes == Shapes{{4, 2}, {3, 2}});
  CHECK(layer.output_shapes == Shapes{{4, 3}});
  CHECK(call.start <= layer.start);
  CHECK(layer.start + layer.duration <= call.start + call.duration);

  CHECK(profile.table().find(R"(la"yer\x1b\xff)") != std::string::npos);
  CHECK(profile.chrome_trace().find(R"("la\"yer\u001b\ufffd")") != std::string::npos);
  CHECK(escaping::is_utf8(profile.chrome_trace()));
}

TEST_CASE("the operator that failed is the last event, and an attempt that declined is none") {
  const Profile profile = profile_of(kLayer, {counting({4, 5})});
  REQUIRE(profile.events.size() == 2);
  CHECK(profile.events[1].name == "aten::linear");
  CHECK(profile.events[1].output_shapes.empty());
  CHECK(profile.by_operator.size() == 1);
  CHECK(profile.calls.count == 1);
}

TEST_CASE("events past the limit count in the totals, and the trace says so") {
  const Profile profile = profile_of(R"(
    method forward(count)
      trip = move 0
    again:
      next = loop trip, count, True -> done
      square = aten::mul.int trip, trip
      trip = move next
      jump -> again
    done:
      return trip)",
                                     {100}, {.max_events = 11});
  CHECK(profile.events.size() == 11);
  CHECK(profile.dropped_events == 90);
  CHECK(profile.by_operator.at(0).count == 100);
  CHECK(profile.by_module.at(0).time == profile.by_operator.at(0).time);
  CHECK(profile.chrome_trace().find("only the first 11 events") != std::string::npos);
}
