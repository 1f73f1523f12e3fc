#include "tests/fuzz/targets.h"

#include <litevm/litevm.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/budget.h"
#include "core/check.h"
#include "serializer/bytes.h"
#include "serializer/unpickler.h"
#include "serializer/zip_reader.h"
#include "serializer/zip_writer.h"
#include "tools/input/npy.h"

namespace litevm::fuzz {
namespace {

using Seeds = std::vector<std::string>;

Bytes bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

Seeds zips() {
  Seeds found = fixtures(".ptl");
  std::erase_if(found, [](const std::string& each) { return !each.starts_with("PK"); });
  return found;
}

Seeds flatbuffers() {
  Seeds converted;
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / text("litevm-seed-{}", getpid());
  for (const std::string& each : fixtures(".ptl")) {
    try {
      convert(Source::memory(bytes_of(each)), path,
              {.format = FileFormat::Flatbuffer, .strip_debug = true});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Save) throw;
      continue;  // It has a NamedTuple, which that format lacks.
    }
    converted.emplace_back(as_text(Source::file(path).bytes()));
  }
  std::filesystem::remove(path);
  return converted;
}

// Without the source text, which is most of a file and is never read.
std::string with_records(const std::string& zip, FunctionRef<bool(std::string_view)> keeps) {
  const ZipReader reader(Source::memory(bytes_of(zip)));
  return std::string(as_text(write_to_memory([&](ByteSink& sink) {
    ZipWriter writer(sink);
    for (const ZipReader::Record& record : reader.records()) {
      if (keeps(record.name)) writer.add(record.name, as_text(*reader.read(record.name)));
    }
    writer.finish();
  })));
}

Seeds runnable_zips() {
  Seeds found = zips();
  for (std::string& each : found) {
    each = with_records(each, [](std::string_view name) {
      return !name.starts_with("code/") && name.find("debug") == std::string_view::npos;
    });
  }
  return found;
}

Seeds zips_with_debug_records() {
  Seeds found = zips();
  std::erase_if(found, [](const auto& each) { return each.find("callstack_debug") == each.npos; });
  for (std::string& each : found)
    each = with_records(each, [](std::string_view name) { return !name.ends_with(".py"); });
  return found;
}

Seeds pickles() {
  Seeds found;
  for (const std::string& zip : zips()) {
    const ZipReader reader(Source::memory(bytes_of(zip)));
    for (const ZipReader::Record& record : reader.records()) {
      if (record.name.ends_with("pkl")) found.emplace_back(as_text(*reader.read(record.name)));
    }
  }
  return found;
}

Seeds annotations() {
  return {"Dict[str, List[Optional[Tensor]]]", "Tuple[int, float, Union[str, NoneType]]",
          "__torch__.Span[NamedTuple, [[first, int],[weight, float]]]", "Tuple[()]"};
}

Seeds graphs() {
  Seeds found;
  for (const std::string& each : fixtures(".pte")) {
    if (each.find("XH00") != std::string::npos) found.push_back(each);
  }
  return found;
}

void read_pickle(Bytes input) {
  constexpr size_t kStorageBytes = 256;
  const Ref<Storage> storage = Storage::allocate(kStorageBytes);
  std::fill_n(storage->data(), kStorageBytes, std::byte{1});
  const Value value = unpickle(as_text(input), {.storage = [&](const auto&) { return storage; },
                                                .build = [](const Value&, const Value&) {}});
  value.repr();
  value.type().str();
}

void read_type(Bytes input) {
  const Type type = Type::parse(as_text(input));
  type.accepts(Value::tuple({1, Value::list(type)}));
  Type::parse(type.str());
}

void run_model(Bytes input) {
  load_and_run(input, {}, input.size() % 4 != 0);
}

// The rest of what reads a file without calling it.
void examine(Bytes input) {
  const Source source = Source::memory(input);
  inspect(source);
  const Program program =
      Program::load(source, {.limits = tight_limits(), .check_crc = input.size() % 4 == 0});
  for (const std::string& name : program.extra_file_names()) program.extra_file(name);
  Module(program, {.threads = 1})
      .save_to_buffer({.format = static_cast<FileFormat>(input.size() % 2)});
}

void read_debug_records(Bytes input) {
  disassemble(Source::memory(input));
  run_model(input);
}

void read_data(Bytes input) {
  const auto run = [&](const char* program) {
    load_and_run(Source::file(program).bytes(), {Source::memory(input)}, true);
  };
  try {
    run(LITEVM_FIXTURES "/pte/net_external.pte");
  } catch (const Error&) {
    run(LITEVM_FIXTURES "/pte/net_xnnpack_external.pte");
  }
}

void read_array(Bytes input) {
  static const int file = memfd_create("array", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, input.data(), input.size(), 0) < 0) std::abort();
  tools::InputFile opened(text("/proc/self/fd/{}", file));
  tools::read_npy(opened).contiguous();
}

constexpr Target kTargets[] = {
    {"pickle", read_pickle, pickles},
    {"type", read_type, annotations},
    {"zip", examine, zips},
    {"flatbuffer", run_model, flatbuffers},
    {"debug", read_debug_records, zips_with_debug_records, true},
    {"pte", run_model, [] { return fixtures(".pte"); }},
    {"ptd", read_data, [] { return fixtures(".ptd"); }},
    {"xnnpack", run_model, graphs},
    {"npy", read_array, [] { return fixtures(".npy"); }},
    {"run", run_model, runnable_zips, true},
    {"operators", call_any_operator, operator_seeds},
};

}  // namespace

std::span<const Target> targets() {
  return kTargets;
}

Limits tight_limits() {
  return {.time = 0.05, .memory = 32 << 20, .decompressed = 4 << 20};
}

bool feed(const Target& target, Bytes input) {
  try {
    const Limits limits = tight_limits();
    const Budget budget(limits);
    target.run(input);
    return true;
  } catch (const Error&) {
    return false;
  } catch (const std::runtime_error&) {
    if (target.run != read_array) throw;
    return false;
  }
}

std::vector<std::string> fixtures(std::string_view extension) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(LITEVM_FIXTURES)) {
    // These pass the limits on purpose, which is slow.
    const bool is_greedy = entry.path().parent_path().filename() == "limits";
    if (entry.path().extension() == extension && !is_greedy) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<std::string> contents;
  contents.reserve(paths.size());
  for (const std::filesystem::path& path : paths)
    contents.emplace_back(as_text(Source::file(path).bytes()));
  return contents;
}

}  // namespace litevm::fuzz
