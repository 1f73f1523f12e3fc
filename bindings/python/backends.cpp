#include "backends.h"

#include <litevm/backend.h>
#include <litevm/xnnpack.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "gil.h"
#include "values.h"

namespace nb = nanobind;

namespace litevm::python {
namespace {

using Path = std::filesystem::path;

template <class... Place>
nb::tuple choose(const Wishes& wishes, const Place&... place) {
  Choice choice;
  {
    const ReleasedGil released;
    choice = choose_backend(place..., wishes);
  }
  return nb::make_tuple(static_cast<int>(choice.refusal), lenient_text(choice.reason),
                        choice.backend, choice.threads, simd_target_name(choice.simd),
                        Path(choice.file), choice.program);
}

}  // namespace

void bind_backends(nb::module_& native) {
#ifdef LITEVM_WITH_XNNPACK
  litevm_register_xnnpack();
#endif
  native.def("backend_names", &backend_names);
  nb::class_<KernelLibrary>(native, "KernelLibrary").def(nb::init<const Path&, const Path&>());
  nb::class_<Wishes>(native, "Wishes")
      .def(nb::init<>())
      .def_rw("device", &Wishes::device)
      .def_rw("backend", &Wishes::backend)
      .def_rw("settings", &Wishes::settings)
      .def_rw("tuning", &Wishes::tuning)
      .def_rw("method", &Wishes::method)
      .def_rw("input_shapes", &Wishes::input_shapes)
      .def_rw("load", &Wishes::load)
      .def("choose_for_source", &choose<Source>)
      .def("choose_for_file", &choose<Path>)
      .def("choose_in_folder", &choose<Path, std::string>);
}

}  // namespace litevm::python
