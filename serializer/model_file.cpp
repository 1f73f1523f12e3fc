#include "serializer/model_file.h"

#include <set>

#include "core/check.h"
#include "selected_parts.h"
#include "serializer/bytes.h"
#include "serializer/flatbuffer_model.h"
#include "serializer/foreign_file.h"
#include "serializer/zip_model.h"

namespace litevm {
namespace {

bool has_identifier(const Source& source, std::string_view identifier) {
  const std::string_view bytes = as_text(source.bytes());
  return bytes.size() >= 8 && bytes.substr(4, 4) == identifier;
}

}  // namespace

std::vector<std::string> ModelFile::operator_names() const {
  std::set<std::string> names;
  for (const StackFunction& function : functions) {
    for (const StackOperator& each : function.operators) names.insert(each.full_name());
  }
  return {names.begin(), names.end()};
}

bool is_flatbuffer(const Source& source) {
  return has_identifier(source, "PTMF");
}

bool is_pte(const Source& source) {
  return has_identifier(source, "ET12");
}

ModelFile read_model_file(const Source& source, FileParts parts) {
  if (is_flatbuffer(source)) {
    if constexpr (!LITEVM_HAS_PTL_FLATBUFFER) refuse_format("ptl-flatbuffer");
    return read_flatbuffer_model(source, parts);
  }
  const std::string_view bytes = as_text(source.bytes());
  if (!bytes.starts_with("PK\3\4")) refuse_foreign_file(bytes);
  if constexpr (!LITEVM_HAS_PTL_ZIP) refuse_format("ptl-zip");
  auto zip = std::make_shared<const ZipReader>(source);
  if (!zip->contains("bytecode.pkl")) refuse_foreign_zip(*zip);
  return read_zip_model(std::move(zip), parts);
}

void refuse_format(std::string_view format) {
  fail(ErrorKind::Load, "the model needs the format {}, which this build lacks", format);
}

void refuse_backend(std::string_view backend) {
  fail(ErrorKind::Load,
       "the model needs the backend {}, which this build's operator list leaves out", backend);
}

void check_versions(const ModelFile& file) {
  LITEVM_CHECK_AS(Load,
                  file.bytecode_version >= kOldestBytecodeVersion &&
                      file.bytecode_version <= kNewestBytecodeVersion,
                  "its bytecode version is {}, and this library reads {} to {}",
                  file.bytecode_version, kOldestBytecodeVersion, kNewestBytecodeVersion);
  LITEVM_CHECK_AS(Load,
                  file.operator_version >= 0 && file.operator_version <= kNewestOperatorVersion,
                  "its operator version is {}, and this library reads 0 to {}",
                  file.operator_version, kNewestOperatorVersion);
}

}  // namespace litevm
