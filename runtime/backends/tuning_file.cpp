#include "runtime/backends/tuning_file.h"

#include <zlib.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/check.h"
#include "core/thread_pool.h"
#include "serializer/byte_sink.h"

namespace litevm::backends {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "litevm-tuning";
constexpr int64_t kVersion = 1;
constexpr size_t kLargestFile = size_t{16} << 20;

// The library would take a fraction, or wrap a negative number.
int64_t whole_number(const Json& number, int64_t least, int64_t most) {
  const int64_t value = number.is_number_integer() ? number.get<int64_t>() : least - 1;
  LITEVM_CHECK_AS(Load, least <= value && value <= most, "expected a whole number from {} to {}",
                  least, most);
  return value;
}

template <class Read>
auto read_each(const Json& list, const Read& read) {
  std::vector<decltype(read(list))> items;
  for (const Json& item : list.get_ref<const Json::array_t&>()) items.push_back(read(item));
  return items;
}

std::string read_text(const Json& text) {
  return text.get_ref<const std::string&>();
}

Trial read_trial(const Json& json) {
  const std::string simd = read_text(json.at("simd"));
  const std::optional<SimdTarget> target = simd_target_named(simd);
  LITEVM_CHECK_AS(Load, target.has_value(), "there is no instruction set '{}'", simd);
  return {read_text(json.at("backend")),
          static_cast<size_t>(whole_number(json.at("threads"), 1, ThreadPool::kMaxThreads)),
          target.value(), json.value("milliseconds", 0.0), json.value("fault", "")};
}

std::vector<int64_t> read_shape(const Json& json) {
  return read_each(json, [](const Json& size) { return whole_number(size, 0, INT64_MAX); });
}

TuningEntry read_entry(const Json& json) {
  const Json& cpu = json.at("cpu");
  return {read_text(json.at("model_name")),
          read_text(json.at("model_content")),
          read_text(json.at("method")),
          read_each(json.at("input_shapes"), read_shape),
          {read_text(cpu.at("name")), read_each(cpu.at("features"), read_text),
           static_cast<size_t>(whole_number(cpu.at("cores"), 1, INT32_MAX))},
          {read_each(json.at("ranking"), read_trial), read_each(json.at("dropped"), read_trial)}};
}

// Nothing if the file is newer, and then `version` says which it is.
std::optional<std::vector<TuningEntry>> parse(std::string_view content, int64_t& version) {
  const Json json = Json::parse(content.begin(), content.end());
  LITEVM_CHECK_AS(Load, json.is_object() && json.value("format", "") == kFormat,
                  "it is JSON, but its \"format\" is not \"{}\"", kFormat);
  version = whole_number(json.at("version"), 1, INT64_MAX);
  if (version > kVersion) return std::nullopt;
  return read_each(json.at("entries"), read_entry);
}

Json trials_json(const std::vector<Trial>& trials) {
  Json list = Json::array();
  for (const Trial& trial : trials) {
    Json& json = list.emplace_back();
    json["backend"] = trial.backend;
    json["threads"] = trial.threads;
    json["simd"] = std::string(simd_target_name(trial.simd));
    if (trial.fault.empty()) json["milliseconds"] = trial.milliseconds;
    if (!trial.fault.empty()) json["fault"] = trial.fault;
  }
  return list;
}

void describe(const TuningEntry& entry, Json& json) {
  json["model_name"] = entry.model_name;
  json["model_content"] = entry.model_content;
  json["method"] = entry.method;
  json["input_shapes"] = entry.input_shapes;
  json["cpu"]["name"] = entry.cpu.name;
  json["cpu"]["features"] = entry.cpu.features;
  json["cpu"]["cores"] = entry.cpu.cores;
  json["ranking"] = trials_json(entry.tuning.ranking);
  json["dropped"] = trials_json(entry.tuning.dropped);
}

}  // namespace

std::string content_key(const Source& source) {
  const auto* const bytes = reinterpret_cast<const Bytef*>(source.bytes().data());
  const size_t size = source.bytes().size();
  return text("{}-{:08x}-{:08x}", size, crc32_z(0, bytes, size), adler32_z(1, bytes, size));
}

std::optional<SimdTarget> simd_target_named(std::string_view name) {
  for (const SimdTarget target :
       {SimdTarget::Portable, SimdTarget::Neon, SimdTarget::Avx2, SimdTarget::Avx512}) {
    if (simd_target_name(target) == name) return target;
  }
  return std::nullopt;
}

std::vector<TuningEntry> read_tuning_file(const std::filesystem::path& path) {
  const Source file = Source::file(path);
  const std::string_view content(reinterpret_cast<const char*>(file.bytes().data()),
                                 file.bytes().size());
  LITEVM_CHECK_AS(Load, content.size() <= kLargestFile, "the tuning file {} is larger than {} MiB",
                  path.string(), kLargestFile >> 20);
  if (content.find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
  std::optional<std::vector<TuningEntry>> entries;
  int64_t version = 0;
  try {
    entries = parse(content, version);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    // The library starts with "[json.exception.parse_error.101] ".
    std::string_view cause = error.what();
    if (cause.starts_with("[json")) cause.remove_prefix(cause.find(' ') + 1);
    fail(ErrorKind::Load, "the tuning file {} is damaged: {}", path.string(), cause.substr(0, 200));
  }
  LITEVM_CHECK_AS(Load, entries.has_value(),
                  "the tuning file {} is of version {}, which is newer than this library's {}",
                  path.string(), version, kVersion);
  return std::move(entries).value();
}

void write_tuning_file(const std::filesystem::path& path, const std::vector<TuningEntry>& entries) {
  Json json;
  json["format"] = kFormat;
  json["version"] = kVersion;
  Json& list = json["entries"] = Json::array();
  for (const TuningEntry& entry : entries) describe(entry, list.emplace_back());
  const std::string content = json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
  LITEVM_CHECK_AS(Save, content.size() <= kLargestFile,
                  "the tuning file {} would be larger than {} MiB", path.string(),
                  kLargestFile >> 20);
  try {
    replace_file(path, [&](ByteSink& to) { to.write_at(0, std::as_bytes(std::span(content))); });
  } catch (const Error& error) {
    fail(ErrorKind::Save, "cannot write the tuning file {}: {}", path.string(), error.message());
  }
}

}  // namespace litevm::backends
