// Looking inside a model file. These work even on a model whose operators this build lacks.
#pragma once

#include <litevm/program.h>

#include <map>
#include <string>
#include <vector>

namespace litevm {

struct SubmoduleInfo {
  std::string path;        // "features.0"; empty for the root.
  std::string class_name;  // "Conv2d"
  size_t depth = 0;
  size_t weight_bytes = 0;  // In its own attributes, not those of its children.
};

struct ModelInfo {
  std::string format;  // "ptl-zip", "ptl-flatbuffer" or "pte"
  // A .pte has neither of these.
  int64_t bytecode_version = 0;
  int64_t operator_version = 0;
  std::vector<MethodSignature> methods;
  std::vector<SubmoduleInfo> modules;  // Depth first.
  size_t weight_bytes = 0;             // Attributes and constants, each storage counted once.
  std::map<std::string, size_t> extra_files;  // Name and size.
  std::vector<std::string> operators;         // As "name.overload", sorted.
  std::vector<std::string> missing_operators;
  // What else a selective build must have for it.
  std::vector<std::string> custom_classes;  // Qualified, sorted.
  bool has_quantized_tensors = false;
  std::vector<std::string> backends;  // Of its delegates, sorted.
  // Those that run in place of a .pte's own operators and its XNNPACK graphs, sorted.
  std::vector<std::string> lowered_operators;
  // The names of the weights that a .pte keeps in a .ptd, sorted.
  std::vector<std::string> external_data;
};

// Parses the file and runs nothing. Throws ErrorKind::Load.
LITEVM_API ModelInfo inspect(const Source& source);

// The register code of one method, or of every function if `method` is empty. Zeros stand in for
// the weights of a .ptd.
LITEVM_API std::string disassemble(const Source& source, std::string_view method = {},
                                   bool optimized = false);

}  // namespace litevm
