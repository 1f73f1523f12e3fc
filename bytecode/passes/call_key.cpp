#include "bytecode/passes/call_key.h"

#include "core/check.h"
#include "core/tensor_impl.h"
#include "core/value_walk.h"

namespace litevm {

std::string key_of(const Instruction& call, KnownArguments arguments) {
  std::string key = text("{}(", call.index);
  const auto add = [&](const Value& part) {
    if (part.is_tensor()) {
      const Tensor& tensor = part.as_tensor();
      const TensorImpl& impl = TensorImpl::of(tensor);
      key += text("{} {} {} {} {}", static_cast<const void*>(impl.storage.get()), impl.offset,
                  tensor.strides(), part.repr(), static_cast<const void*>(impl.quantization.get()));
    } else if (part.is_object()) {
      key += text("{}", identity_of(part));
    } else if (identity_of(part) == nullptr) {
      key += part.repr();
    }
    key += ',';
  };
  for (const Value* argument : arguments) {
    if (argument != nullptr) walk(*argument, Objects::Skip, add);
    key += ';';
  }
  return key;
}

}  // namespace litevm
