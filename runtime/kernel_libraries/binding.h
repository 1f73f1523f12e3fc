// Finds in the caller's kernel libraries the operators that a file names and nothing else provides.
//
// A build without apache-tvm-ffi has absent.cpp in place of this folder's other sources.
#pragma once

#include <litevm/program.h>

#include "serializer/model_file.h"
#include "serializer/pte/program_file.h"

namespace litevm {

// Each throws ErrorKind::Load if there are libraries, and none has one of those operators.
std::vector<CustomOperator> bind_kernels(const ModelFile& file, const LoadOptions& options);
std::vector<CustomOperator> bind_kernels(const pte::ProgramFile& file,
                                         std::span<const std::string> methods,
                                         const LoadOptions& options);

}  // namespace litevm
