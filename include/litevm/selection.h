// What a selective build is asked to hold: the contents of its LITEVM_SELECTED_OPS file.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace litevm {

struct Selection {
  // Each as "name.overload", or as "name.*" for every overload.
  std::vector<std::string> operators;
  // "ptl-zip", "ptl-flatbuffer" and "pte". Unset means the first two, and "pte" if any of the
  // `operators` is an out form.
  std::optional<std::vector<std::string>> formats;
  // Qualified names. Unset means any that a model with these operators may hold.
  std::optional<std::vector<std::string>> custom_classes;
  // Whether ordinary operators take quantized tensors. They also do if the name of any of the
  // `operators` has "quantize" in it.
  bool quantized_tensors = false;
  // Of the models' delegates. "XnnpackBackend" is built in; any other keeps the means to add one.
  std::vector<std::string> backends;
};

}  // namespace litevm
