// Reads one method out of a program's verified flatbuffer, and checks that it is consistent.
#pragma once

#include <pte_generated.h>

#include "serializer/flatbuffer_fields.h"
#include "serializer/pte/program_file.h"

namespace litevm::pte {

Plan read_plan(const ProgramFile& file, const fb::Program& program, const fb::Method& method,
               FieldReader& fields);

// `buffer` lies in `source`.
FilePart inline_part(const Source& source, const fb::Buffer& buffer);

}  // namespace litevm::pte
