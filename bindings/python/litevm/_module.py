"""Loading a model and calling its methods."""

import operator
import os
from typing import Any, BinaryIO

from litevm import _native
from litevm._convert import to_numpy

ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO

_MAX_THREADS = 1024


class Module:
    """A loaded model, made by `load`. Calls from several threads take turns.

    Arguments are numpy arrays or other DLPack tensors, numbers, strings, None, and tuples, lists
    and dicts of them. Tensors in a result are numpy arrays.
    """

    __module__ = "litevm"

    def __init__(self, instance: _native.Instance) -> None:
        self._instance = instance

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.run_method("forward", *args, **kwargs)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the model's `forward`."""
        return self.run_method("forward", *args, **kwargs)

    def run_method(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call a method by name. Other Python threads run meanwhile."""
        if not isinstance(name, str):
            raise TypeError(f"a method's name must be a str, got {type(name).__name__}")
        return self._instance.run(name, args, kwargs, to_numpy)

    def find_method(self, name: str) -> bool:
        """Whether the model has this method."""
        return name in self.signatures

    @property
    def signatures(self) -> dict[str, str]:
        """Each method's signature, such as "forward(x: Tensor) -> Tensor", by name."""
        return self._instance.signatures()

    @property
    def threads(self) -> int:
        """The number of threads that a call may use."""
        return self._instance.threads()

    @property
    def simd(self) -> str:
        """The instruction set that the kernels use."""
        return self._instance.simd()

    def __repr__(self) -> str:
        return f"<litevm.Module {'; '.join(self.signatures.values())}>"


def _open(source: Any) -> _native.Source:
    if isinstance(source, str | os.PathLike):
        if "\0" in os.fsdecode(source):
            raise ValueError("a path may not hold a null character; pass a model's data as bytes")
        return _native.Source.file(source)
    name = "the buffer"
    if hasattr(source, "read"):
        if hasattr(source, "encoding"):
            raise TypeError('a model file must be opened in binary mode, "rb"')
        name = str(getattr(source, "name", name))
        source = source.read()
    if not isinstance(source, bytes):
        try:
            source = memoryview(source).tobytes()
        except TypeError:
            expected = "a path, bytes or a binary file"
            raise TypeError(f"expected {expected}, got {type(source).__name__}") from None
    return _native.Source.memory(source, os.fsencode(name))


def load(
    source: ModelSource,
    threads: int | None = None,
    optimize: bool = True,
    *,
    simd: str | None = None,
) -> Module:
    """Load a model. Raises `Error` if it is missing, damaged or beyond this build.

    Args:
        source: A path, which is mapped, or bytes or a binary file, which are copied.
        threads: By default, or if 0, the number of performance cores that this process may use.
        optimize: Whether to run the optimiser, which changes only speed and rounding.
        simd: One of `simd_targets()`. By default, the fastest.
    """
    threads = 0 if threads is None else operator.index(threads)
    if not 0 <= threads <= _MAX_THREADS:
        raise ValueError(f"threads must be between 0 and {_MAX_THREADS}, got {threads}")
    if simd is not None and simd not in simd_targets():
        raise ValueError(f"simd must be one of {simd_targets()} on this machine, got {simd!r}")
    return Module(_native.Instance(_open(source), threads, bool(optimize), simd))


def export_operator_list(module: Module) -> set[str]:
    """The operators that the model's file names, each as "name.overload"."""
    return module._instance.operators()


def simd_targets() -> list[str]:
    """The instruction sets that this machine can run, fastest first."""
    return _native.simd_targets()
