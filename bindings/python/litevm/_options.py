"""The options that every way of loading takes."""

from collections.abc import Mapping

from litevm import _files, _native
from litevm._files import DataSources
from litevm._kernels import KernelPaths, open_kernels

Limits = Mapping[str, float] | None


def load_options(data: DataSources, kernels: KernelPaths, limits: Limits) -> _native.LoadOptions:
    options = _native.LoadOptions()
    options.data = _files.open_data(data)
    options.kernels = open_kernels(kernels)
    for name, value in (limits or {}).items():
        options.set_limit(name, value)
    return options
