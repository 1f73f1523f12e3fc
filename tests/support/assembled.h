// A model written in assembly, loaded as a real file would be.
#pragma once

#include <string>
#include <vector>

#include "core/allocator.h"
#include "runtime/instance.h"
#include "tests/support/helpers.h"

namespace litevm::testing {

inline constexpr std::array kOptimizerOffAndOn{false, true};

Value object_with(std::string class_name, std::vector<Value> slots);

// The root is a __torch__.Top with these attributes. Not verified.
Unit assemble_top(std::string_view source, std::vector<Value> attributes = {},
                  std::vector<Value> constants = {});

class Assembled {
 public:
  Assembled(bool optimize, std::string_view source, std::vector<Value> attributes = {},
            std::vector<Value> constants = {});

  Value run(std::string_view method, std::vector<Value> arguments = {});
  Value forward(std::vector<Value> arguments = {}) { return run("forward", std::move(arguments)); }
  // Replaces the instance with a new one of the same program.
  void restart();

  // How many lines of forward's listing contain `part`.
  size_t count(std::string_view part) const;
  const Allocator& allocator() const { return instance_->allocator(); }

 private:
  Executable executable_;
  std::unique_ptr<Instance> instance_;
};

inline std::vector<float> values_of(const Value& tensor) {
  return tensor.as_tensor().to_vector<float>();
}

}  // namespace litevm::testing
