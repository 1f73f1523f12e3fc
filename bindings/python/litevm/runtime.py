"""`executorch.runtime`, name for name, running on litevm. This module does not need PyTorch.

from litevm.runtime import Runtime
forward = Runtime.get().load_program("model.pte").load_method("forward")
(scores,) = forward.execute([numpy.zeros((1, 3, 224, 224), numpy.float32)])
"""

import enum
import functools
import os
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, NoReturn

from litevm import _files, _native
from litevm._convert import to_numpy
from litevm._delegates import delegate_names, is_delegate_available
from litevm._errors import Error
from litevm._files import DataSources, FilePath
from litevm._kernels import KernelPaths
from litevm._method_meta import MethodMeta, TensorInfo
from litevm._module import Module, instantiate, thread_count
from litevm._options import Limits, load_options

__all__ = [
    "BackendRegistry",
    "Method",
    "MethodMeta",
    "OperatorRegistry",
    "Program",
    "Runtime",
    "TensorInfo",
    "Verification",
]

# The loader carries these out itself, so they are in no table of operators.
_LOWERED_KERNELS = ("executorch_prim::et_view.default", "executorch_prim::et_copy_index.tensor")


class Verification(enum.Enum):
    """How much `load_program` checks. Whatever is read later is checked then, at either level."""

    Minimal = 0
    InternalConsistency = 1

    def __int__(self) -> int:
        return self.value


def _refuse_etdump() -> NoReturn:
    raise NotImplementedError(
        "litevm writes no ETDump. To time operators or see their outputs, load the file with "
        "litevm.load and use the model's profile() or observe(), or run lite_run with --profile "
        "or --dump-operators"
    )


def _is_tensor(value: object) -> bool:
    return hasattr(type(value), "__dlpack__")


def _tensor_wrapper(inputs: Sequence[Any]) -> Callable[[_native.Tensor], Any]:
    torch = sys.modules.get("torch")
    if torch is None:
        return to_numpy
    tensors = [each for each in inputs if _is_tensor(each)]
    # With no tensor to go by, a program that uses PyTorch gets what ExecuTorch would give it.
    if tensors and not any(isinstance(each, torch.Tensor) for each in tensors):
        return to_numpy
    from litevm._torch_tensors import to_torch

    return to_torch


class Method:
    """A loaded method, made by `Program.load_method`. Calls from several threads take turns."""

    def __init__(self, module: Module, metadata: MethodMeta) -> None:
        self._module = module
        self._metadata = metadata

    def execute(self, inputs: Sequence[Any] | Any) -> list[Any]:
        """Run the method on a flat sequence of inputs, or on one tensor, and list its outputs.

        They are `torch.Tensor`s if an input is one, and otherwise numpy arrays. A method that takes
        no tensor gives `torch.Tensor`s if PyTorch has been imported. Other threads run meanwhile.
        """
        if _is_tensor(inputs):
            inputs = (inputs,)
        if not isinstance(inputs, Sequence) or isinstance(inputs, str | bytes):
            raise TypeError(f"inputs must be a sequence or a tensor, got {type(inputs).__name__}")
        name, count = self._metadata.name(), self._metadata.num_outputs()
        result = self._module._run(name, tuple(inputs), {}, _tensor_wrapper(inputs), str)
        return [result] if count == 1 else list(result or ())

    @property
    def metadata(self) -> MethodMeta:
        """What the file says of the method's inputs and outputs."""
        return self._metadata


class Program:
    """An opened .pte, made by `Runtime.load_program`. Any thread may use it."""

    def __init__(
        self, file: _native.ExecutorchFile, options: _native.LoadOptions, threads: int
    ) -> None:
        self._file = file
        self._options = options
        self._threads = threads
        self._indices = {name: index for index, name in enumerate(file.method_names())}
        self._metadata: dict[str, MethodMeta] = {}
        # Reentrant, since a backend's `init` may load another method.
        self._lock = threading.RLock()
        self._compiled: dict[tuple[str, ...], _native.Program] = {}
        # The newest instance of the methods that share buffers, and those handed out on it.
        self._shared: Module | None = None
        self._sharers: set[str] = set()

    @property
    def method_names(self) -> set[str]:
        """The names of the program's methods."""
        return set(self._indices)

    def metadata(self, method_name: str) -> MethodMeta:
        """What the file says of a method, without loading it."""
        if not isinstance(method_name, str):
            raise TypeError(f"a method's name must be a str, got {type(method_name).__name__}")
        if method_name not in self._indices:
            raise Error(self._undefined(method_name), "argument")
        if method_name not in self._metadata:
            described = self._file.describe_method(self._indices[method_name])
            self._metadata[method_name] = MethodMeta(method_name, *described)
        return self._metadata[method_name]

    def load_method(self, name: str) -> Method:
        """A new instance of a method, with its own mutable buffers. An unknown name is a KeyError.

        Instances share the method's code and weights, which the first one loads. Methods that were
        exported with `share_mutable_buffers=True` also share those buffers; loading one of them
        again starts a new set, which those loaded after it join.
        """
        if name not in self._indices:
            raise KeyError(self._undefined(name))
        metadata = self.metadata(name)
        with self._lock:
            if not metadata._shares_buffers:
                return Method(self._instantiate((name,)), metadata)
            if self._shared is None or name in self._sharers:
                group = tuple(each for each in self._indices if self.metadata(each)._shares_buffers)
                self._shared, self._sharers = self._instantiate(group), set()
            self._sharers.add(name)
            return Method(self._shared, metadata)

    def write_etdump_result_to_file(self, etdump_path: str, debug_buffer_path: str) -> NoReturn:
        """Raises NotImplementedError, which says what litevm has instead."""
        _refuse_etdump()

    def _instantiate(self, names: tuple[str, ...]) -> Module:
        if names not in self._compiled:
            indices = [self._indices[name] for name in names]
            self._compiled[names] = self._file.load(indices, self._options)
        return instantiate(self._compiled[names], self._threads, seed=None)

    def _undefined(self, name: object) -> str:
        methods = ", ".join(self._indices) or "no methods"
        return f"Method {name!r} is not defined. The model has: {methods}"


class BackendRegistry:
    """The backends that a program's delegates may name. There is one set for the process."""

    @property
    def registered_backend_names(self) -> list[str]:
        """Sorted. They include "XnnpackBackend", whose graphs run on litevm's own operators."""
        return delegate_names()

    def is_available(self, backend_name: str) -> bool:
        """Whether the backend is registered, and says that it can run here."""
        return is_delegate_available(backend_name)


class OperatorRegistry:
    """The operators in this build."""

    @property
    def operator_names(self) -> set[str]:
        """Each as "name.overload", such as "aten::add.out"."""
        return {*_native.operator_names(), *_LOWERED_KERNELS}


class Runtime:
    """Loads programs. `Runtime.get()` gives the one that the process needs."""

    backend_registry: BackendRegistry
    operator_registry: OperatorRegistry

    def __init__(self) -> None:
        self.backend_registry = BackendRegistry()
        self.operator_registry = OperatorRegistry()

    @staticmethod
    @functools.cache
    def get() -> "Runtime":
        """The same Runtime each time."""
        return Runtime()

    def load_program(
        self,
        data: bytes | bytearray | BinaryIO | FilePath,
        *,
        verification: Verification = Verification.InternalConsistency,
        enable_etdump: bool = False,
        debug_buffer_size: int = 0,
        data_path: DataSources = None,
        threads: int | None = None,
        kernels: KernelPaths = None,
        limits: Limits = None,
    ) -> Program:
        """Open a .pte, and load none of its methods. Raises `litevm.Error`, a RuntimeError.

        Args:
            data: A path, which is mapped, or bytes or a binary file, which are copied.
            verification: Whether to check every method now, or each when it is first used.
            enable_etdump: Must be False.
            debug_buffer_size: Has no effect, being only for an ETDump.
            data_path: The .ptd file that holds the program's weights, or a list of them.
            threads: For each method, as in `litevm.load`. ExecuTorch has no such argument.
            kernels: Likewise.
            limits: Likewise.
        """
        if not isinstance(data, str | os.PathLike | bytes | bytearray) and not hasattr(
            data, "read"
        ):
            raise TypeError(  # Callers match ExecuTorch's words.
                "Expected data to be bytes, bytearray, a path to a .pte file, or a file-like "
                f"object, but got {type(data).__name__}."
            )
        if not isinstance(verification, Verification):
            raise TypeError(f"verification must be a Verification, got {verification!r}")
        if enable_etdump:
            _refuse_etdump()
        threads = thread_count(threads)
        checks_methods = verification is Verification.InternalConsistency
        file = _native.ExecutorchFile(_files.open_source(data), checks_methods)
        options = load_options(data_path, kernels, limits)
        if options.data:
            file.load([], options)  # Refuses what is no .ptd now, not at the first method.
        return Program(file, options, threads)
