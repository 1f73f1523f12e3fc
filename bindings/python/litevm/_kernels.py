"""Opening libraries of compiled kernels."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path

from litevm import _files, _native
from litevm._files import FilePath

KernelPaths = FilePath | Sequence[FilePath] | None


def _tvm_ffi() -> Path | str:
    """This environment's copy, which a later `import tvm_ffi` shares. Importing it is slow."""
    spec = importlib.util.find_spec("tvm_ffi")
    return Path(spec.origin).with_name("lib") / "libtvm_ffi.so" if spec and spec.origin else ""


def open_kernels(paths: KernelPaths) -> list[_native.KernelLibrary]:
    listed = [paths] if isinstance(paths, str | bytes | os.PathLike) else list(paths or ())
    return [_native.KernelLibrary(_files.checked_path(each), _tvm_ffi()) for each in listed]
