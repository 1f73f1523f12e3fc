#include "executorch.h"

#include <litevm/executorch.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "gil.h"
#include "values.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

// A damaged file's names need not be UTF-8, so methods are named by their positions.
const std::string& name_at(const ExecutorchFile& file, size_t index) {
  return file.method_names().at(index);
}

nb::tuple fields_of(const TensorInfo& tensor) {
  return nb::make_tuple(tensor.sizes, static_cast<int>(tensor.dtype), tensor.is_memory_planned,
                        tensor.bytes);
}

// Each is a tensor's fields, or the name of another type.
nb::list fields_of(const std::vector<ValueInfo>& values) {
  nb::list described;
  for (const ValueInfo& value : values)
    described.append(value.tensor ? fields_of(*value.tensor) : lenient_text(value.type.str()));
  return described;
}

// Loading decides which buffers really are shared, so a needless yes costs only laziness.
bool may_share_buffers(const MethodInfo& info) {
  return std::any_of(info.attributes.begin(), info.attributes.end(),
                     [](const TensorInfo& tensor) { return tensor.is_memory_planned; });
}

nb::tuple describe_method(const ExecutorchFile& file, size_t index) {
  MethodInfo info;
  {
    const ReleasedGil released;
    info = file.method_info(name_at(file, index));
  }
  nb::list attributes;
  for (const TensorInfo& tensor : info.attributes) attributes.append(fields_of(tensor));
  return nb::make_tuple(fields_of(info.inputs), fields_of(info.outputs), attributes,
                        may_share_buffers(info));
}

Program load_methods(const ExecutorchFile& file, const std::vector<size_t>& indices,
                     const LoadOptions& options) {
  const ReleasedGil released;
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const size_t index : indices) names.push_back(name_at(file, index));
  return file.load(names, options);
}

}  // namespace

void bind_executorch(nb::module_& native) {
  nb::class_<ExecutorchFile>(native, "ExecutorchFile")
      .def("__init__",
           [](ExecutorchFile* self, const Source& source, bool checks_methods) {
             const ReleasedGil released;
             new (self) ExecutorchFile(source, checks_methods ? Verification::InternalConsistency
                                                              : Verification::Minimal);
           })
      .def("method_names",
           [](const ExecutorchFile& self) {
             nb::list names;
             for (const std::string& name : self.method_names()) names.append(lenient_text(name));
             return names;
           })
      .def("describe_method", &describe_method)
      .def("load", &load_methods);
}

}  // namespace litevm::python
