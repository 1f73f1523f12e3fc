#include "debug/debug_info.h"

#include <map>
#include <unordered_map>

#include "core/budget.h"
#include "core/narrowing.h"

namespace litevm {
namespace {

// A string table can repeat one string into a text of any length.
constexpr size_t kLongestSource = size_t{1} << 24;
constexpr size_t kDeepestInlining = 1000;
// One name can stand in every call of a chain, and is copied for each.
constexpr size_t kLongestName = 1 << 12;

// Like every failure here, a bad index throws, and the caller then does without.
const Value& at(const Value& tuple, uint64_t index) {
  return tuple.as_tuple().items().at(saturated_size(index));
}

const std::string& name_at(const Value& tuple, size_t index) {
  const std::string& name = at(tuple, index).as_str();
  LITEVM_CHECK(name.size() <= kLongestName, "a name is too long");
  return name;
}

// Old files leave out the last name of some tuples.
std::string optional_name(const Value& tuple, size_t index) {
  return index < tuple.as_tuple().size() ? name_at(tuple, index) : "";
}

Provenance read_provenance(const Value& entry) {
  const size_t last = entry.as_tuple().size() - 1;
  Provenance provenance{.node_name = last > 2 ? name_at(entry, 2) : "",
                        .site = at(entry, 1).as_int()};
  for (const Value* call = &at(entry, last); !call->is_none(); call = &at(*call, 2)) {
    LITEVM_CHECK(provenance.calls.size() < kDeepestInlining, "calls are inlined too deeply");
    InlinedCall inlined{.callee = optional_name(*call, 3), .site = at(*call, 1).as_int()};
    if (const Value& instance = at(*call, 0); !instance.is_none()) {
      inlined.class_name = name_at(instance, 0);
      inlined.attribute = name_at(instance, 1);
    }
    provenance.calls.push_back(std::move(inlined));
  }
  return provenance;
}

// `strings` is None in the old format, which holds the text and the file name themselves.
SourceText read_source(const Value& source, const Value& strings) {
  SourceText result{.first_line = at(source, 2).as_int()};
  if (strings.is_none()) {
    result.text = at(source, 0).as_str();
    if (!at(source, 1).is_none()) result.file = at(source, 1).as_str();
    return result;
  }
  for (const Value& piece : at(source, 0).as_list()) {
    result.text += at(strings, piece.as_int()).as_str();
    LITEVM_CHECK(result.text.size() <= kLongestSource, "the source is too long");
  }
  result.file = at(strings, at(source, 1).as_int()).as_str();
  return result;
}

}  // namespace

struct DebugInfo::Index {
  struct Entry {
    Value content;
    Value strings;  // Of a source range.
  };

  void add(const DebugRecords& records) {
    for (const Value& function : records.handles.as_tuple()) {
      if (function.is_tuple())
        handles.emplace(name_at(function, 0), at(at(at(at(function, 1), 0), 1), 0));
    }
    for (const Value& entry : records.callstack_map.as_tuple())
      entries.emplace(at(entry, 0).as_int(), Entry{entry});
    for (const Value& record : records.source_ranges) {
      const bool has_strings = record.as_tuple().size() == 3 && at(record, 0).is_str();
      for (const Value& entry : (has_strings ? at(record, 2) : record).as_tuple()) {
        if (entry.as_tuple().size() < 3) continue;
        ranges.emplace(at(entry, 2).as_int(),
                       Entry{at(entry, 1), has_strings ? at(record, 1) : Value()});
      }
    }
  }

  std::unordered_map<std::string, Value> handles;  // By function: a list, one for each instruction.
  std::map<int64_t, Entry> entries;                // By handle.
  std::map<int64_t, Entry> ranges;                 // By tag.
  // Neighbouring instructions nearly always share a source.
  const void* last_source_identity = nullptr;
  std::shared_ptr<const SourceText> last_source;
};

std::string Provenance::module_path() const {
  std::string path;
  for (const InlinedCall& call : calls) {
    if (call.attribute.empty() || call.attribute == "SELF") continue;
    path += path.empty() ? call.attribute : "." + call.attribute;
  }
  return path;
}

DebugInfo::DebugInfo(std::function<DebugRecords()> read) : read_(std::move(read)) {}

DebugInfo::~DebugInfo() = default;

DebugInfo::Index& DebugInfo::index() const {
  if (index_ != nullptr) return *index_;
  auto read = std::make_unique<Index>();
  try {
    read->add(read_());
  } catch (const std::exception&) {
    // Damaged records are tried only once, but a later call may have more time.
    Budget::check_time();
  }
  index_ = std::move(read);
  return *index_;
}

std::optional<Provenance> DebugInfo::find(const Function& function,
                                          const Instruction& instruction) const {
  const std::lock_guard lock(mutex_);
  try {
    const auto handles = index().handles.find(function.name);
    if (handles == index().handles.end()) return std::nullopt;
    const auto entry =
        index().entries.find(handles->second.as_list().items().at(instruction.origin).as_int());
    if (entry == index().entries.end()) return std::nullopt;
    return read_provenance(entry->second.content);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

SourceRange DebugInfo::source_range(int64_t tag) const {
  const std::lock_guard lock(mutex_);
  try {
    Index& known = index();
    const auto found = known.ranges.find(tag);
    if (found == known.ranges.end()) return {};
    const auto& [range, strings] = found->second;
    const Value& source = at(range, 0);
    if (&source.as_tuple() != known.last_source_identity) {
      known.last_source = std::make_shared<SourceText>(read_source(source, strings));
      known.last_source_identity = &source.as_tuple();
    }
    return {known.last_source, at(range, 1).as_int(), at(range, 2).as_int()};
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace litevm
