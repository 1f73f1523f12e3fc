#include "serializer/zip_model.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "core/budget.h"
#include "core/function_ref.h"
#include "core/narrowing.h"
#include "core/object.h"
#include "serializer/bytes.h"
#include "serializer/unpickler.h"

namespace litevm {
namespace {

// Real tables have five at most, and a long one could be searched for each of many functions.
constexpr size_t kMostFields = 32;

const Tuple& tuple_of(const Value& value, size_t least, std::string_view what) {
  LITEVM_CHECK_AS(Load, value.is_tuple() && value.as_tuple().size() >= least,
                  "expected {} as a tuple of {} or more values, got {}", what, least, value.type());
  return value.as_tuple();
}

// Looks in a tuple of (label, value) pairs.
const Value& field(const Value& table, std::string_view label) {
  const std::span<const Value> entries = table.as_tuple().items();
  for (const Value& entry : entries.first(std::min(entries.size(), kMostFields))) {
    const Tuple& pair = tuple_of(entry, 2, "a labelled field");
    if (pair[0].as_str() == label) return pair[1];
  }
  fail(ErrorKind::Load, "the field '{}' is missing", label);
}

int32_t as_int32(const Value& value) {
  LITEVM_CHECK_AS(Load, std::in_range<int32_t>(value.as_int()), "operand {} is out of range",
                  value);
  return static_cast<int32_t>(value.as_int());
}

std::optional<StackOpcode> find_opcode(std::string_view spelling) {
  for (const auto& [opcode, name] : kStackOpcodeNames) {
    if (name.view() == spelling) return opcode;
  }
  return std::nullopt;
}

StackInstruction read_instruction(const Value& value) {
  const Tuple& parts = tuple_of(value, 3, "an instruction");
  const std::optional<StackOpcode> opcode = find_opcode(parts[0].as_str());
  LITEVM_CHECK_AS(Load, opcode, "there is no instruction {}", parts[0]);
  return {*opcode, as_int32(parts[1]), as_int32(parts[2])};
}

// Most of bytecode.pkl is instructions, and making a tuple of each would be a fifth of loading. So
// whatever looks like one is set aside as it is unpickled, and its number stands in its place.
class AbridgedInstructions {
 public:
  std::optional<Value> add(std::span<const Value, 3> parts) {
    const auto fits = [](const Value& part) {
      return part.is_int() && std::in_range<int32_t>(part.as_int());
    };
    if (!parts[0].is_str() || !fits(parts[1]) || !fits(parts[2])) return std::nullopt;
    const std::optional<StackOpcode> opcode = find_opcode(parts[0].as_str());
    if (!opcode) return std::nullopt;
    instructions_.push_back({*opcode, as_int32(parts[1]), as_int32(parts[2])});
    return instructions_.size() - 1;
  }

  // Whether the functions' code is exactly those, in order, and so none was really a constant.
  bool are_the_code_of(const Tuple& entries) const {
    int64_t next = 0;
    for (size_t i = 1; i < entries.size(); ++i) {
      const Value& table = tuple_of(entries[i], 2, "a function")[1];
      const Tuple& code = field(table, "instructions").as_tuple();
      for (const Value& item : code) {
        if (!item.is_int() || item.as_int() != next++) return false;
      }
    }
    return next == std::ssize(instructions_);
  }

  StackInstruction operator()(const Value& number) const { return instructions_[number.as_int()]; }

 private:
  std::vector<StackInstruction> instructions_;
};

StackOperator read_operator(const Value& value) {
  const Tuple& parts = tuple_of(value, 2, "an operator");
  return {charged_text(parts[0]), charged_text(parts[1]),
          parts.size() > 2 ? as_int32(parts[2]) : -1};
}

StackArgument read_argument(const Value& value) {
  return {charged_text(field(value, "name")), charged_text(field(value, "type")),
          field(value, "default_value")};
}

class ZipModelReader {
 public:
  explicit ZipModelReader(std::shared_ptr<const ZipReader> zip)
      : zip_(*zip), storages_(zip_.records().size()) {
    file_.format = "ptl-zip";
    file_.zip = std::move(zip);
  }

  ModelFile read(FileParts parts) {
    LITEVM_CHECK_AS(
        Load, !zip_.contains("byteorder") || !as_text(*zip_.read("byteorder")).starts_with("big"),
        "it was written on a big-endian machine");
    file_.operator_version = read_operator_version();
    within("bytecode.pkl", [&] { read_bytecode(); });
    within("data.pkl", [&] { file_.root = read_pickle("data.pkl", "data/"); });
    if (parts == FileParts::All) {
      within("constants.pkl", [&] { read_script_source(); });
      within(kDebugHandlesRecord, [&] { read_debug_handles(); });
    }
    // Only now is it known which classes have a __setstate__.
    for (const StackFunction& function : file_.functions) function_names_.insert(function.name);
    for (const Value& object : objects_) place_state(object);

    constexpr std::string_view kExtras = "extra/";
    for (const ZipReader::Record& record : zip_.records()) {
      if (!record.name.starts_with(kExtras)) continue;
      file_.extra_files[record.name.substr(kExtras.size())] = file_of(record);
    }
    return std::move(file_);
  }

 private:
  static void within(std::string_view record, FunctionRef<void()> body) {
    try {
      body();
    } catch (const Error& error) {
      fail(ErrorKind::Load, "{}: {}", record, error.message());
    }
  }

  ExtraFile file_of(const ZipReader::Record& record) const {
    return {saturated_size(record.size), [zip = file_.zip, name = record.name] {
              return std::string(as_text(*zip->read(name)));
            }};
  }

  int64_t read_operator_version() const {
    const Ref<Storage> record =
        zip_.read(zip_.contains(".data/version") ? ".data/version" : "version");
    const std::string_view digits = as_text(*record);
    int64_t version = 0;
    LITEVM_CHECK_AS(Load, std::from_chars(digits.begin(), digits.end(), version).ec == std::errc(),
                    "its version record does not hold a number");
    return version;
  }

  Value read_pickle(std::string_view record, const std::string& folder,
                    AbridgedInstructions* abridged = nullptr) {
    const auto storage = [&](const std::string& key) {
      Ref<Storage>& held = storages_[zip_.index_of(folder + key)];
      if (!held) held = zip_.read(folder + key);
      return held;
    };
    const auto build = [&](const Value& object, Value state) {
      LITEVM_CHECK_AS(Load, !object.as_object().saved_state, "an object is given two states");
      object.as_object().saved_state = std::move(state);
      objects_.push_back(object);
    };
    const auto trainable = [&](const Tensor& tensor) { file_.trainable_tensors.push_back(tensor); };
    const Ref<Storage> bytes = zip_.read(record);
    // A pickle can name one large tuple many times over, so count what is read out of it.
    budget_ = kMostExpansion * bytes->size();
    const auto abridge = [&](std::span<const Value, 3> parts) { return abridged->add(parts); };
    PickleHooks hooks{storage, build, trainable};
    if (abridged != nullptr) hooks.abridge = abridge;
    return unpickle(as_text(*bytes), hooks);
  }

  void read_bytecode() {
    Value root = read_pickle("bytecode.pkl", bytecode_folder(zip_), &abridged_.emplace());
    const Value version = tuple_of(root, 1, "the bytecode")[0];
    file_.bytecode_version = version.is_int() ? version.as_int() : 3;
    check_versions(file_);
    if (!abridged_->are_the_code_of(root.as_tuple())) {
      abridged_.reset();
      objects_.clear();
      file_.trainable_tensors.clear();
      root = read_pickle("bytecode.pkl", bytecode_folder(zip_));
    }
    const Tuple& entries = root.as_tuple();
    for (size_t i = 1; i < entries.size(); ++i)
      file_.functions.push_back(read_function(entries[i]));
  }

  void read_script_source() {
    if (!zip_.contains("constants.pkl")) return;
    file_.script.constants = read_pickle("constants.pkl", "constants/").as_tuple().items();
    constexpr std::string_view kFolder = "code/";
    constexpr std::string_view kEnding = ".py";
    for (const ZipReader::Record& record : zip_.records()) {
      if (!record.name.starts_with(kFolder) || !record.name.ends_with(kEnding)) continue;
      std::string qualifier(record.name.begin() + kFolder.size(),
                            record.name.end() - kEnding.size());
      std::replace(qualifier.begin(), qualifier.end(), '/', '.');
      file_.script.files[qualifier] = file_of(record);
    }
  }

  // The record runs parallel to bytecode.pkl, version and all.
  void read_debug_handles() {
    if (!zip_.contains(kDebugHandlesRecord)) return;
    const Value root = read_pickle(kDebugHandlesRecord, "");
    const Tuple& entries = tuple_of(root, file_.functions.size() + 1, "the debug handles");
    for (size_t i = 0; i < file_.functions.size(); ++i) {
      const Value& table = tuple_of(entries[i + 1], 2, "a function")[1];
      const List& handles =
          tuple_of(field(table, "function_debug_handles"), 1, "the handles")[0].as_list();
      StackFunction& function = file_.functions[i];
      if (handles.size() != function.code.size()) continue;
      for (const Value& handle : handles) function.debug_handles.push_back(handle.as_int());
    }
  }

  template <class Read>
  auto read_all(const Value& table, std::string_view label, Read read) {
    const Tuple& items = field(table, label).as_tuple();
    LITEVM_CHECK_AS(Load, items.size() <= budget_, "it repeats the same code too many times");
    budget_ -= items.size();
    Budget::charge(items.size() * sizeof(Value));
    std::vector<std::decay_t<decltype(read(items[0]))>> result;
    result.reserve(items.size());
    for (const Value& item : items) result.push_back(read(item));
    return result;
  }

  StackFunction read_function(const Value& value) {
    const Tuple& parts = tuple_of(value, 2, "a function");
    const Value& code = parts[1];
    StackFunction function{
        .name = charged_text(parts[0]),
        .code = abridged_ ? read_all(code, "instructions", std::cref(*abridged_))
                          : read_all(code, "instructions", read_instruction),
        .operators = read_all(code, "operators", read_operator),
        .constants = read_all(code, "constants", [](const Value& each) { return each; }),
        .types = read_all(code, "types", charged_text),
        .register_count = field(code, "register_size").as_int(),
    };
    if (parts.size() > 2) {
      function.schema = {read_all(parts[2], "arguments", read_argument),
                         read_all(parts[2], "returns", read_argument)};
    }
    return function;
  }

  // A plain object's state is a dict of its attributes, in slot order.
  void place_state(const Value& value) {
    Object& object = value.as_object();
    if (is_custom_class(object.class_name) ||
        function_names_.contains(object.class_name + ".__setstate__")) {
      file_.unbuilt_objects.push_back(value);
      return;
    }
    const Value state = std::exchange(object.saved_state, std::nullopt).value_or(Value());
    LITEVM_CHECK_AS(Load, state.is_dict(), "class {} has no __setstate__ to read its state, a {}",
                    object.class_name, state.type());
    for (auto& [name, attribute] : state.as_dict().items()) {
      object.slot_names.push_back(charged_text(name));
      object.slots.push_back(std::move(attribute));
    }
  }

  static constexpr uint64_t kMostExpansion = 16;

  const ZipReader& zip_;
  ModelFile file_;
  std::optional<AbridgedInstructions> abridged_;
  std::vector<Ref<Storage>> storages_;  // By record.
  std::vector<Value> objects_;
  std::set<std::string> function_names_;
  uint64_t budget_ = 0;
};

}  // namespace

std::string bytecode_folder(const ZipReader& zip) {
  const bool has_own_folder =
      std::any_of(zip.records().begin(), zip.records().end(),
                  [](const ZipReader::Record& each) { return each.name.starts_with("bytecode/"); });
  return has_own_folder ? "bytecode/" : "constants/";
}

ModelFile read_zip_model(std::shared_ptr<const ZipReader> zip, FileParts parts) {
  return ZipModelReader(std::move(zip)).read(parts);
}

}  // namespace litevm
