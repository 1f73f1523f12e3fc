// A damaged .pte or .ptd gives an error, or runs. The sanitizers see anything worse.

#include <cstdlib>
#include <random>

#include "core/allocator.h"
#include "core/copy.h"
#include "core/generator.h"
#include "runtime/executable.h"
#include "serializer/pte/lowering.h"
#include "tests/support/helpers.h"
#include "vm/interpreter.h"

namespace litevm::testing {
namespace {

using Bytes = std::vector<std::byte>;

Bytes read(const std::filesystem::path& path) {
  const Source source = Source::file(path);
  return {source.bytes().begin(), source.bytes().end()};
}

std::vector<std::filesystem::path> programs() {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(LITEVM_FIXTURES "/pte")) {
    if (entry.path().extension() == ".pte") paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<Value> arguments_for(Context& context, const Unit& unit, const MethodInfo& method) {
  std::vector<Value> arguments{unit.root};
  for (const ValueInfo& input : method.inputs) {
    arguments.push_back(input.exported_value);
    if (!input.tensor) continue;
    arguments.back() = context.empty(input.tensor->sizes, input.tensor->dtype);
    fill(context, arguments.back().as_tensor(), 1);
  }
  return arguments;
}

// Without a Module, whose calls take no limits: damage may ask for any memory, or loop for ever.
void run_every_method(const Bytes& program, const std::vector<Source>& data, bool optimize) {
  const Source source = Source::memory(program);
  const ExecutorchFile described(source, Verification::Minimal);
  const pte::ProgramFile file(source);
  const Executable executable =
      compile(pte::lower(file, file.method_names(), builtin_registry(), {data, optimize}).unit, {},
              {.optimize = optimize}, MissingOperatorPolicy::Allow);
  const Unit& unit = executable.unit;
  const auto allocator = Ref<Allocator>::adopt(new Allocator(size_t{16} << 20));
  allocator->close();
  Generator generator(0);
  Interpreter interpreter(unit, unit.constants);
  for (const Function& method : unit.functions) {
    Context context({.allocator = allocator.get(),
                     .generator = &generator,
                     .simd = executable.simd,
                     .deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(50)});
    interpreter.run(context, method,
                    arguments_for(context, unit, described.method_info(method.signature.name)));
  }
}

// Most fields are small numbers, so most changes are small too.
void damage(Bytes& bytes, std::mt19937& random) {
  for (uint32_t count = 1 + random() % 3; count > 0; --count) {
    size_t at = random() % bytes.size();
    if (random() % 4 != 0) at -= at % 4;
    const auto old = std::to_integer<uint32_t>(bytes[at]);
    const std::array<uint32_t, 6> choices{old + 1,
                                          old - 1,
                                          0,
                                          255,
                                          static_cast<uint32_t>(random() % 16),
                                          static_cast<uint32_t>(random())};
    bytes[at] = static_cast<std::byte>(choices[random() % choices.size()]);
  }
}

TEST_CASE("a program or its data with a few bytes changed gives an error, or runs") {
  const char* const asked = std::getenv("LITEVM_DAMAGE_ROUNDS");
  const int rounds = asked != nullptr ? std::stoi(asked) : 400;
  int ran = 0;
  int refused = 0;
  for (std::filesystem::path path : programs()) {
    const Bytes program = read(path);
    const bool has_data = std::filesystem::exists(path.replace_extension(".ptd"));
    const Bytes data = has_data ? read(path) : Bytes();
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(path);
      CAPTURE(round);
      std::mt19937 random(round);
      Bytes damaged_program = program;
      Bytes damaged_data = data;
      damage(has_data && round % 3 == 0 ? damaged_data : damaged_program, random);
      std::vector<Source> sources;
      if (has_data) sources.push_back(Source::memory(damaged_data));
      try {
        run_every_method(damaged_program, sources, round % 2 == 0);
        ++ran;
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  CHECK(ran > rounds);
  CHECK(refused > rounds);
}

TEST_CASE("a program or its data that is cut short is refused") {
  const Bytes program = read(LITEVM_FIXTURES "/pte/net.pte");
  for (size_t size = 0; size < program.size(); size += 7)
    CHECK_ERROR(Program::load(Source::memory({program.data(), size})), "cannot load");

  const Source external = Source::file(LITEVM_FIXTURES "/pte/net_external.pte");
  const Bytes data = read(LITEVM_FIXTURES "/pte/net_external.ptd");
  for (size_t size = 0; size < data.size(); size += 7) {
    CHECK_ERROR(Program::load(external, {.external_data = {Source::memory({data.data(), size})}}),
                "cannot take data from the buffer");
  }
}

}  // namespace
}  // namespace litevm::testing
