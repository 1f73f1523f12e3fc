// From a zip, the code and debug records are copied, so every version keeps its exact meaning and
// only the attributes and extra files are written anew. From a flatbuffer, the code is pickled as
// version 8, which is what a flatbuffer holds.

#include <algorithm>

#include "serializer/bytes.h"
#include "serializer/model_writer.h"
#include "serializer/pickler.h"
#include "serializer/zip_model.h"
#include "serializer/zip_writer.h"

namespace litevm {
namespace {

using Method = ZipWriter::Method;

constexpr int64_t kNewestZipVersion = 8;
// No operator changed before this version, and a zip that states a lower one is read differently.
constexpr int64_t kLowestOperatorVersion = 3;
// From this operator version on, PyTorch keeps the number under .data/.
constexpr int64_t kFirstHiddenVersion = 6;

Value labelled(std::string_view label, Value value) {
  return Value::tuple({label, std::move(value)});
}

template <class T, class Describe>
Value tuple_of(const std::vector<T>& items, Describe describe) {
  std::vector<Value> values;
  values.reserve(items.size());
  for (const T& item : items) values.push_back(describe(item));
  return Value::tuple(std::move(values));
}

Value describe_instruction(const StackInstruction& instruction) {
  return Value::tuple({spelling_of(instruction.opcode), instruction.x, instruction.n});
}

Value describe_operator(const StackOperator& op) {
  return Value::tuple({op.name, op.overload, op.specified_arguments});
}

Value describe_argument(const StackArgument& argument) {
  return Value::tuple({labelled("name", argument.name), labelled("type", argument.type),
                       labelled("default_value", argument.default_value)});
}

Value describe_function(const StackFunction& function) {
  const Value code = Value::tuple({
      labelled("instructions", tuple_of(function.code, describe_instruction)),
      labelled("operators", tuple_of(function.operators, describe_operator)),
      labelled("constants", Value::tuple(function.constants)),
      labelled("types", Value::tuple({function.types.begin(), function.types.end()})),
      labelled("register_size", function.register_count),
  });
  if (!function.schema) return Value::tuple({function.name, code});
  const Value schema = Value::tuple({
      labelled("arguments", tuple_of(function.schema->arguments, describe_argument)),
      labelled("returns", tuple_of(function.schema->results, describe_argument)),
  });
  return Value::tuple({function.name, code, schema});
}

Value describe_debug_handles(const StackFunction& function) {
  std::vector<Value> handles(function.debug_handles.begin(), function.debug_handles.end());
  handles.resize(function.code.size(), -1);
  const Value field = labelled("function_debug_handles",
                               Value::tuple({Value::list(TypeKind::Int, std::move(handles))}));
  return Value::tuple({function.name, Value::tuple({field})});
}

Value describe_functions(const ModelFile& file, Value (*describe)(const StackFunction&)) {
  // PyTorch reads past the end of a function that has no schema, in any version but the oldest.
  const bool has_schemas =
      std::all_of(file.functions.begin(), file.functions.end(),
                  [](const StackFunction& each) { return each.schema.has_value(); });
  std::vector<Value> entries{has_schemas ? kNewestZipVersion : kOldestBytecodeVersion};
  for (const StackFunction& function : file.functions) entries.push_back(describe(function));
  return Value::tuple(std::move(entries));
}

bool has_debug_handles(const StackFunction& function) {
  return std::any_of(function.debug_handles.begin(), function.debug_handles.end(),
                     [](int64_t handle) { return handle >= 0; });
}

class ZipModelWriter {
 public:
  ZipModelWriter(const Snapshot& snapshot, ByteSink& sink)
      : snapshot_(snapshot), file_(snapshot.file()), zip_(sink) {}

  void write(bool strips_debug) {
    for (const auto& [name, extra] : file_.extra_files) zip_.add("extra/" + name, extra.read());
    StorageTable storages;
    add_pickle("data.pkl", snapshot_.root(), storages);
    add_storages("data/", storages);
    if (file_.zip) {
      copy_other_records(strips_debug);
    } else {
      write_code();
    }
    zip_.finish();
  }

 private:
  void add_pickle(std::string_view name, const Value& value, StorageTable& storages) {
    zip_.add(std::string(name), pickle_value(value, snapshot_, storages));
  }

  void add_storages(std::string_view folder, const StorageTable& table) {
    for (size_t key = 0; key < table.storages().size(); ++key)
      zip_.add(text("{}{}", folder, key), as_text(*table.storages()[key]));
  }

  void copy_other_records(bool strips_debug) {
    const std::string code_storages = bytecode_folder(*file_.zip);
    for (const ZipReader::Record& record : file_.zip->records()) {
      const std::string name = folded_record_name(record.name);
      // The serialization id stands for the old content.
      if (name == "data.pkl" || name.starts_with("data/") || name.starts_with("extra/") ||
          name == ".data/serialization_id") {
        continue;
      }
      const bool is_storage = name.starts_with("constants/") || name.starts_with("bytecode/");
      const bool is_debug = name.starts_with("code/") || name.ends_with(".debug_pkl") ||
                            name == "constants.pkl" || name == kDebugHandlesRecord ||
                            name == kCallstackMapRecord ||
                            (is_storage && !name.starts_with(code_storages));
      if (is_debug && strips_debug) continue;
      zip_.add(record.name, as_text(*file_.zip->read(record.name)),
               record.is_deflated && !is_storage ? Method::Deflate : Method::Store);
    }
  }

  void write_code() {
    StorageTable storages;
    add_pickle("bytecode.pkl", describe_functions(file_, describe_function), storages);
    if (std::any_of(file_.functions.begin(), file_.functions.end(), has_debug_handles))
      add_pickle(kDebugHandlesRecord, describe_functions(file_, describe_debug_handles), storages);
    if (!file_.script.files.empty())
      add_pickle("constants.pkl", Value::tuple(file_.script.constants), storages);
    add_storages("constants/", storages);

    for (const auto& [qualifier, source] : file_.script.files) {
      std::string path = qualifier;
      std::replace(path.begin(), path.end(), '.', '/');
      zip_.add(text("code/{}.py", path), source.read(), Method::Deflate);
    }
    const int64_t version = std::max(file_.operator_version, kLowestOperatorVersion);
    zip_.add(version >= kFirstHiddenVersion ? ".data/version" : "version", text("{}\n", version));
    zip_.add("byteorder", "little");
  }

  const Snapshot& snapshot_;
  const ModelFile& file_;
  ZipWriter zip_;
};

}  // namespace

void write_zip_model(const Snapshot& snapshot, bool strips_debug, ByteSink& sink) {
  ZipModelWriter(snapshot, sink).write(strips_debug);
}

}  // namespace litevm
