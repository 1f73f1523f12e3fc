// Maps an instruction back to the author's modules and source lines.
//
// The records can be larger than the code, and most runs never need them, so nothing is read from
// the file until the first question. Damaged records give no answer, never an error of their own.
#pragma once

#include <litevm/error.h>
#include <litevm/value.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "bytecode/unit.h"
#include "debug/source_range.h"

namespace litevm {

// A file's debug pickles, unpickled.
struct DebugRecords {
  Value handles;                     // mobile_debug_handles.pkl
  Value callstack_map;               // callstack_debug_map.pkl
  std::vector<Value> source_ranges;  // Every *.debug_pkl.
};

// A call that the exporter inlined.
struct InlinedCall {
  std::string attribute;   // "SELF" for a method of the same module; empty for a plain function.
  std::string class_name;  // Qualified.
  std::string callee;
  int64_t site = -1;  // The tag of its source range.
};

struct Provenance {
  // "features.0", from the module whose function holds the instruction.
  std::string module_path() const;

  std::vector<InlinedCall> calls;  // Outermost first.
  std::string node_name;           // "aten::mul"
  int64_t site = -1;
};

class DebugInfo {
 public:
  explicit DebugInfo(std::function<DebugRecords()> read);
  virtual ~DebugInfo();

  std::optional<Provenance> find(const Function& function, const Instruction& instruction) const;
  // Empty for an unknown tag.
  SourceRange source_range(int64_t tag) const;

  // For a format with records of another kind: adds to the site's frames and report what they say
  // of the instruction, or how to get them. Returns false if it is not such a format.
  virtual bool explain(ErrorSite& /*site*/, const Function& /*function*/,
                       const Instruction& /*instruction*/) const {
    return false;
  }

 private:
  struct Index;
  Index& index() const;

  std::function<DebugRecords()> read_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Index> index_;
};

}  // namespace litevm
