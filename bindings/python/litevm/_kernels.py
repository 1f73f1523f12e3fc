"""Opening libraries of compiled kernels."""

import ctypes
import functools
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path

from litevm import _files, _native
from litevm._files import FilePath

KernelPaths = FilePath | Sequence[FilePath] | None


@functools.cache
def _load_tvm_ffi() -> None:
    """This environment's copy, which a later `import tvm_ffi` shares. Importing it is slow."""
    spec = importlib.util.find_spec("tvm_ffi")
    if spec is not None and spec.origin is not None:
        ctypes.CDLL(Path(spec.origin).with_name("lib") / "libtvm_ffi.so", ctypes.RTLD_GLOBAL)


def open_kernels(paths: KernelPaths) -> list[_native.KernelLibrary]:
    listed = [paths] if isinstance(paths, str | bytes | os.PathLike) else list(paths or ())
    if listed:
        _load_tvm_ffi()
    return [_native.KernelLibrary(_files.checked_path(each)) for each in listed]
