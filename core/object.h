// An instance of a TorchScript class, usually a module, or of a class that C++ implements.
#pragma once

#include <litevm/value.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/check.h"

namespace litevm {

class Context;

// The C++ side of a custom class, such as a convolution's weights and settings. Modules on
// different threads share it, so it must not change in any way that they could notice.
class NativeState {
 public:
  virtual ~NativeState() = default;

  // Runs a method that bytecode calls by name, such as `unpack`. Nothing if there is no such
  // method.
  virtual std::optional<Value> call_method(Context&, std::string_view /*name*/) const {
    return std::nullopt;
  }
};

class Object final : public detail::Counted {
 public:
  static Value make(std::string class_name) {
    return Value(ValueKind::Object, new Object(std::move(class_name)));
  }

  // Throws unless this object's native state is a T.
  template <class T>
  const T& native_as() const {
    const T* state = dynamic_cast<const T*>(native.get());
    LITEVM_CHECK(state != nullptr, "cannot use an object of class {} here", class_name);
    return *state;
  }

  std::string class_name;  // Qualified.
  std::vector<Value> slots;
  std::vector<std::string> slot_names;  // Empty if __setstate__ filled the slots.
  std::shared_ptr<const NativeState> native;
  // What the file holds for an object that is built from a state instead of from its slots.
  std::optional<Value> saved_state;

 private:
  explicit Object(std::string class_name) : class_name(std::move(class_name)) {}
};

// "Conv2d" from "__torch__.torch.nn.modules.conv.Conv2d".
inline std::string_view last_component(std::string_view qualified_name) {
  return qualified_name.substr(qualified_name.rfind('.') + 1);
}

}  // namespace litevm
