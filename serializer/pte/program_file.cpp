#include "serializer/pte/program_file.h"

#include <pte_generated.h>

#include "serializer/flatbuffer_fields.h"
#include "serializer/pte/plan_reader.h"

namespace litevm::pte {
namespace {

constexpr uint32_t kNewestVersion = 0;

// Where the fields of the extended header lie.
constexpr size_t kHeaderMark = 8;
constexpr size_t kHeaderLength = 12;
constexpr size_t kFlatbufferSize = 16;
constexpr size_t kSegmentBase = 24;
constexpr size_t kSegmentsSize = 32;
constexpr uint32_t kShortHeader = 24;
constexpr uint32_t kLongHeader = 32;

bool has_header(const FilePart& file) {
  return file.has_text_at(kHeaderMark, "eh00");
}

FilePart find_flatbuffer(const FilePart& file) {
  if (!has_header(file)) return file;
  const auto length = file.number_at<uint32_t>(kHeaderLength, "the header");
  LITEVM_CHECK_AS(Load, length >= kShortHeader, "it is damaged: its header has only {} bytes",
                  length);
  return file.part(0, file.number_at<uint64_t>(kFlatbufferSize, "the header"), "the program");
}

FilePart find_segments(const FilePart& file) {
  const uint64_t base = has_header(file) ? file.number_at<uint64_t>(kSegmentBase, "the header") : 0;
  if (base == 0) return file.part(0, 0, "its data");
  if (file.number_at<uint32_t>(kHeaderLength, "the header") < kLongHeader)
    return file.from(base, "its data");
  return file.part(base, file.number_at<uint64_t>(kSegmentsSize, "the header"), "its data");
}

bool has_parts(const fb::SegmentParts* parts) {
  return parts != nullptr && flatbuffers::VectorLength(parts->offsets()) > 0;
}

}  // namespace

ProgramFile::ProgramFile(const Source& source)
    : whole_(source), flatbuffer_(find_flatbuffer(whole_)), segments_(find_segments(whole_)) {
  flatbuffers::Verifier verifier = verifier_for(flatbuffer_.bytes());
  LITEVM_CHECK_AS(Load, fb::VerifyProgramBuffer(verifier),
                  "it is an ExecuTorch program that was truncated or damaged ({} bytes); copy or "
                  "download it again",
                  whole_.size());
  program_ = fb::GetProgram(flatbuffer_.bytes().data());
  LITEVM_CHECK_AS(Load, program_->version() <= kNewestVersion,
                  "its program version is {}, and this library reads {}", program_->version(),
                  kNewestVersion);

  if (has_parts(program_->constants())) {
    LITEVM_CHECK_AS(Load, flatbuffers::VectorLength(program_->inline_constants()) == 0,
                    "it is damaged: it has constants both inline and in a segment");
    segment(program_->constants()->segment());
  }

  FieldReader fields(flatbuffer_.size());
  for (uint32_t i = 0; i < flatbuffers::VectorLength(program_->methods()); ++i) {
    const std::string name =
        fields.string_of(program_->methods()->Get(i)->name(), "a method's name");
    if (method_indices_.emplace(name, i).second) method_names_.push_back(name);
  }
  for (uint32_t i = 0; i < flatbuffers::VectorLength(program_->named_data()); ++i) {
    const fb::NamedData& named = *program_->named_data()->Get(i);
    segment(named.segment());
    named_data_.emplace(fields.string_of(named.key(), "the name of some data"), named.segment());
  }
}

std::vector<Plan> ProgramFile::read_plans(std::span<const std::string> names) const {
  FieldReader fields(flatbuffer_.size());
  std::vector<Plan> plans;
  for (const std::string& name : names) {
    try {
      const fb::Method& method = *program_->methods()->Get(method_indices_.at(name));
      plans.push_back(read_plan(*this, *program_, method, fields));
    } catch (const Error& error) {
      fail(ErrorKind::Load, "method {}: {}", name, error.message());
    }
  }
  return plans;
}

FilePart ProgramFile::segment(uint64_t index) const {
  const fb::Segment& stored = entry(program_->segments(), index, "segment");
  return segments_.part(stored.offset(), stored.size(), "a segment");
}

FilePart ProgramFile::part_of(const fb::SegmentParts& parts, const TensorSpec& tensor) const {
  const uint32_t count = flatbuffers::VectorLength(parts.offsets());
  LITEVM_CHECK_AS(Load, tensor.data_index < count, "there is no tensor data {}; the file has {}",
                  tensor.data_index, count);
  uint64_t offset = 0;
  std::memcpy(&offset, parts.offsets()->Data() + tensor.data_index * sizeof offset, sizeof offset);
  return segment(parts.segment()).part(offset, tensor.bytes, "a tensor");
}

FilePart ProgramFile::data_of(const TensorSpec& tensor) const {
  if (tensor.place)
    return part_of(entry(program_->mutable_data(), tensor.mutable_segment, "mutable data"), tensor);
  if (has_parts(program_->constants())) return part_of(*program_->constants(), tensor);
  const fb::Buffer& buffer = entry(program_->inline_constants(), tensor.data_index, "constant");
  return inline_part(source(), buffer).part(0, tensor.bytes, "a tensor");
}

std::vector<SourceFrame> ProgramFile::stack_trace(std::string_view method,
                                                  uint32_t instruction) const {
  const auto found = method_indices_.find(method);
  if (found == method_indices_.end()) return {};
  const auto* const chains = program_->methods()->Get(found->second)->chains();
  if (flatbuffers::VectorLength(chains) == 0) return {};
  const auto* const traces = chains->Get(0)->stack_traces();
  if (instruction >= flatbuffers::VectorLength(traces)) return {};
  FieldReader fields(flatbuffer_.size());
  return fields.read_all(traces->Get(instruction)->frames(), [&](const fb::Frame* frame) {
    return SourceFrame{fields.string_or_empty(frame->file()), frame->line(),
                       fields.string_or_empty(frame->function()),
                       fields.string_or_empty(frame->code())};
  });
}

}  // namespace litevm::pte
