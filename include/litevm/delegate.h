// Running the parts of a model that were compiled for something else, such as an accelerator: the
// delegates of a .pte, and the modules of a .ptl that were lowered with to_backend.
//
//   struct Add : litevm::Delegate {
//     std::vector<litevm::Value> execute(const litevm::DelegateCall& call) override;
//   };
//   struct Demo : litevm::DelegateBackend {
//     std::unique_ptr<litevm::Delegate> init(const litevm::DelegateSpec& spec) override;
//   };
//   litevm::register_delegate("backend_demo", std::make_shared<Demo>());
//
// A std::exception from a backend becomes an Error that names it.
#pragma once

#include <litevm/value.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace litevm {

// What the file holds for one delegate. Modules share it, so never write to it. Any part may be
// kept, and keeps its memory alive.
struct DelegateSpec {
  enum class Format : uint8_t { Pte, Ptl };

  Format format = Format::Pte;
  // In a .pte, a 1-D uint8 tensor. In a .ptl, whatever the backend's `preprocess` returned.
  Value payload;
  // A dict whose keys are str. In a .pte, each item is a str of any bytes. In a .ptl, the keys are
  // the module's methods.
  Value compile_specs;
  // What a .pte or its .ptd files hold under a name, as a 1-D uint8 tensor. Undefined if nothing.
  std::function<Tensor(std::string_view key)> find_data;
};

struct DelegateCall {
  std::string_view method;  // Always "forward" in a .pte.
  // The inputs. A .pte does not say how many those are, and follows them with a placeholder of each
  // output, at its largest shape. Tensors are dense in the order of dimensions that it gives them.
  std::span<const Value> arguments;
  // Those before this one may be the model's weights, and must not be written. No output is.
  size_t first_writable = 0;
};

// One delegate of one Module, which runs it on one thread at a time and destroys it when it goes.
class Delegate {
 public:
  virtual ~Delegate() = default;

  // Returns the outputs. For a .pte it may instead write into their placeholders and return none.
  virtual std::vector<Value> execute(const DelegateCall& call) = 0;
};

// Several threads may use it at once. It lives at least as long as its delegates.
class DelegateBackend {
 public:
  virtual ~DelegateBackend() = default;

  // Whether it can run on this device. Asked on loading a Program and on making a Module.
  virtual bool is_available() { return true; }
  // Runs once for each delegate of each Module, when that is made.
  virtual std::unique_ptr<Delegate> init(const DelegateSpec& spec) = 0;
};

// The registry belongs to the process, and any thread may use it. "XnnpackBackend" is built in.

// Throws ErrorKind::Argument if the id is taken, or if this build's list names no such backend.
LITEVM_API void register_delegate(std::string_view id, std::shared_ptr<DelegateBackend> backend);
// Whether it had been registered. Modules that use it go on working.
LITEVM_API bool unregister_delegate(std::string_view id);
// Sorted.
LITEVM_API std::vector<std::string> delegate_names();
// False for an unknown id.
LITEVM_API bool is_delegate_available(std::string_view id);

}  // namespace litevm
