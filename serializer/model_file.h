// A model file, parsed and not yet lowered or run.
#pragma once

#include <litevm/program.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "serializer/stack_code.h"
#include "serializer/zip_reader.h"

namespace litevm {

constexpr int64_t kOldestBytecodeVersion = 4;
constexpr int64_t kNewestBytecodeVersion = 9;
constexpr int64_t kNewestOperatorVersion = 10;

struct ExtraFile {
  size_t size = 0;
  std::function<std::string()> read;  // Keeps the source alive.
};

// What torch.jit.load compiles. Nothing here runs it.
struct ScriptSource {
  std::map<std::string, ExtraFile> files;  // By qualifier, such as "__torch__.torch.nn.functional".
  std::vector<Value> constants;
};

struct ModelFile {
  // Sorted, as "name.overload".
  std::vector<std::string> operator_names() const;

  std::string format;
  int64_t bytecode_version = 0;
  int64_t operator_version = 0;
  std::vector<StackFunction> functions;
  Value root;
  // Objects that have only a saved_state so far, innermost first. Building one takes a custom class
  // or the bytecode of its __setstate__, so that is left to the caller.
  std::vector<Value> unbuilt_objects;
  std::map<std::string, ExtraFile> extra_files;
  std::shared_ptr<const ZipReader> zip;  // Null for a flatbuffer.
  // These two only pass through to the writer.
  std::vector<Tensor> trainable_tensors;  // Those with requires_grad.
  ScriptSource script;
};

// All adds the script source and the debug handles, which running has no use for.
enum class FileParts : bool { Runnable, All };

bool is_flatbuffer(const Source& source);
// Those are read by serializer/pte/, and are no ModelFile.
bool is_pte(const Source& source);

// Recognises the format by content. For anything else, the error says what the file is instead.
ModelFile read_model_file(const Source& source, FileParts parts = FileParts::Runnable);

// For one that a selective build leaves out.
[[noreturn]] void refuse_format(std::string_view format);
[[noreturn]] void refuse_backend(std::string_view backend);

// Throws for a version that this library cannot run, giving the range that it can.
void check_versions(const ModelFile& file);

}  // namespace litevm
