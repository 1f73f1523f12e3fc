// libFuzzer's entry points, for the target that LITEVM_FUZZ_TARGET names. With LITEVM_FUZZ_SEEDS it
// writes that target's seeds into that folder, and ends.

#include <litevm/error.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>

#include "core/budget.h"
#include "serializer/bytes.h"
#include "serializer/zip_reader.h"
#include "serializer/zip_writer.h"
#include "tests/fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace litevm::fuzz {
namespace {

const Target* chosen = nullptr;

void mutate(std::string& bytes, size_t growth) {
  const size_t size = bytes.size();
  bytes.resize(size + growth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

// Most changes to a pickle spoil its form. One to a small integer or a reference keeps it.
void change_operand(std::string& pickle, std::minstd_rand& random) {
  const size_t at = pickle.find_first_of("Kh", random() % (pickle.size() + 1));
  if (at == std::string::npos || at + 1 == pickle.size()) return;
  pickle[at + 1] = static_cast<char>(pickle[at + 1] + static_cast<int>(random() % 9) - 4);
}

std::vector<std::byte> with_one_record_changed(Bytes zip, unsigned seed) {
  const Limits limits{.memory = tight_limits().memory};
  const Budget budget(limits);
  std::minstd_rand random(seed);
  const ZipReader reader(Source::memory(zip));
  const bool wants_debug = chosen->name == "debug";
  std::vector<const ZipReader::Record*> candidates;
  for (const ZipReader::Record& record : reader.records()) {
    const bool is_debug = record.name.find("debug") != std::string::npos;
    const size_t weight = record.name == "bytecode.pkl" ? 12 : record.name.ends_with("pkl") ? 3 : 1;
    if (is_debug == wants_debug) candidates.insert(candidates.end(), weight, &record);
  }
  const auto* const changed =
      candidates.empty() ? nullptr : candidates[random() % candidates.size()];
  return write_to_memory([&](ByteSink& sink) {
    ZipWriter writer(sink);
    for (const ZipReader::Record& record : reader.records()) {
      std::string bytes(as_text(*reader.read(record.name)));
      if (&record == changed) random() % 2 == 0 ? mutate(bytes, 64) : change_operand(bytes, random);
      writer.add(record.name, bytes);
    }
    writer.finish();
  });
}

}  // namespace
}  // namespace litevm::fuzz

using namespace litevm::fuzz;

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  const char* const name = std::getenv("LITEVM_FUZZ_TARGET");
  for (const Target& target : targets()) {
    if (name == nullptr) std::printf("%s\n", std::string(target.name).c_str());
    if (name != nullptr && target.name == name) chosen = &target;
  }
  if (chosen == nullptr) std::exit(name != nullptr);
  const char* const folder = std::getenv("LITEVM_FUZZ_SEEDS");
  if (folder == nullptr) return 0;
  size_t count = 0;
  for (const std::string& seed : chosen->seeds())
    std::ofstream(std::string(folder) + "/seed-" + std::to_string(count++)) << seed;
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  feed(*chosen, std::as_bytes(std::span(data, size)));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (chosen->name == "operators") {
    // The name stays, so that every operator gets its share.
    const auto kept = static_cast<size_t>(std::find(data, data + size, '\n') - data) + 1;
    if (kept <= size && kept < most)
      return kept + LLVMFuzzerMutate(data + kept, size - kept, most - kept);
  }
  if (!chosen->mutates_records) return LLVMFuzzerMutate(data, size, most);
  try {
    const auto zip = with_one_record_changed(std::as_bytes(std::span(data, size)), seed);
    if (zip.size() > most) return size;
    std::memcpy(data, zip.data(), zip.size());
    return zip.size();
  } catch (const litevm::Error&) {
    return size;
  }
}
// NOLINTEND(readability-identifier-naming)
