// The container of an ExecuTorch program: a flatbuffer, and the segments of data after it.
#pragma once

#include <litevm/error.h>

#include <map>
#include <string>
#include <vector>

#include "serializer/pte/file_part.h"
#include "serializer/pte/plan.h"

namespace litevm::pte {

namespace fb {
struct Program;
struct SegmentParts;
}  // namespace fb

// All of it throws ErrorKind::Load for a damaged file.
class ProgramFile {
 public:
  // Proves that every table lies inside the file, and looks into no method.
  explicit ProgramFile(const Source& source);

  const Source& source() const { return whole_.source(); }
  // In the file's order.
  const std::vector<std::string>& method_names() const { return method_names_; }
  bool has_method(std::string_view name) const { return method_indices_.contains(name); }
  // Each name must be a method's.
  std::vector<Plan> read_plans(std::span<const std::string> names) const;

  // The elements of a tensor that has data, and is not external.
  FilePart data_of(const TensorSpec& tensor) const;
  FilePart segment(uint64_t index) const;
  // The index of the segment that each key names.
  const std::map<std::string, uint32_t, std::less<>>& named_data() const { return named_data_; }

  // Outermost first. Empty if the file has none for that instruction.
  std::vector<SourceFrame> stack_trace(std::string_view method, uint32_t instruction) const;

 private:
  FilePart part_of(const fb::SegmentParts& parts, const TensorSpec& tensor) const;

  FilePart whole_;
  FilePart flatbuffer_;
  FilePart segments_;
  const fb::Program* program_ = nullptr;
  std::vector<std::string> method_names_;
  std::map<std::string, uint32_t, std::less<>> method_indices_;
  std::map<std::string, uint32_t, std::less<>> named_data_;
};

}  // namespace litevm::pte
