// A function's signature, from what its file says about it.
#pragma once

#include <litevm/program.h>

#include <map>

#include "serializer/model_file.h"

namespace litevm {

class SignatureReader {
 public:
  explicit SignatureReader(const ModelFile& file);

  MethodSignature read(const StackFunction& function) const;

 private:
  void remember_named_tuples(const Type& type);
  Type resolve(const Type& type) const;

  std::map<std::string, Type> named_tuples_;
};

}  // namespace litevm
