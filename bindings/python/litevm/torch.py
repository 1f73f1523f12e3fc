"""litevm inside PyTorch: `torch.jit.mobile`'s loader, name for name, and `VMModule`.

from litevm.torch import _load_for_lite_interpreter
scores = _load_for_lite_interpreter("model.ptl")(torch.zeros(1, 3, 224, 224))
"""

import io
import os
from typing import IO, Any

import torch

from litevm import _torch_errors
from litevm._errors import Error
from litevm._files import FilePath
from litevm._module import Module, export_operator_list, load
from litevm._torch_tensors import to_torch
from litevm._vm_module import VMModule, chosen_limits, load_kernels, loaded_kernels, set_limits

__all__ = [
    "LiteScriptModule",
    "VMModule",
    "_export_operator_list",
    "_load_for_lite_interpreter",
    "load_kernels",
    "set_limits",
]

# TorchScript holds a dtype as its position in this list.
_DTYPES = (
    *(torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.float32, torch.float64),
    *(torch.complex32, torch.complex64, torch.complex128),
    *(torch.bool, torch.qint8, torch.quint8, torch.qint32, torch.bfloat16),
)


def _from_torch(argument: object) -> object:
    is_dtype = isinstance(argument, torch.dtype) and argument in _DTYPES
    return _DTYPES.index(argument) if is_dtype else argument


class LiteScriptModule:
    """A loaded model that takes and returns `torch.Tensor`, and raises what PyTorch raises.

    Each exception's `__cause__` is the `litevm.Error` behind it.
    """

    def __init__(self, module: Module) -> None:
        self._module = module

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.run_method("forward", *args, **kwargs)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the model's `forward`."""
        return self.run_method("forward", *args, **kwargs)

    def find_method(self, method_name: str) -> bool:
        """Whether the model has this method."""
        return self._module.find_method(method_name)

    def run_method(self, method_name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call a method by name."""
        args = tuple(_from_torch(each) for each in args)
        kwargs = {name: _from_torch(each) for name, each in kwargs.items()}
        try:
            return self._module._run(method_name, args, kwargs, to_torch, torch.device)
        except Error as error:
            if error.kind != "argument":
                raise _torch_errors.failed_run(error) from error
            parameters = self._module._instance.parameters(method_name)
            raise _torch_errors.wrong_call(error, method_name, parameters, args, kwargs) from error


def _require_cpu(map_location: object) -> None:
    if map_location is None:
        return
    if not isinstance(map_location, str | torch.device):
        raise ValueError(
            "map_location should be either None, string or torch.device, "
            f"but got type: {type(map_location)}"
        )
    if torch.device(map_location).type != "cpu":
        raise RuntimeError(f"litevm runs only on the CPU, but map_location is '{map_location}'")


def _load_for_lite_interpreter(
    f: FilePath | IO[bytes], map_location: str | torch.device | None = None
) -> LiteScriptModule:
    """Load a model from a path or a binary file. It runs on `torch.get_num_threads()` threads.

    It may be a .pte that needs no .ptd; `litevm.runtime` takes those that do.
    """
    if isinstance(f, str | os.PathLike):
        if not os.path.exists(f):  # noqa: PTH110 (Path would take "" for ".")
            raise ValueError(f"The provided filename {f} does not exist")
        if os.path.isdir(f):  # noqa: PTH112
            raise ValueError(f"The provided filename {f} is a directory")
    _require_cpu(map_location)
    source = f if isinstance(f, str | os.PathLike) else io.BytesIO(f.read())
    try:
        return LiteScriptModule(
            load(
                source,
                threads=torch.get_num_threads(),
                kernels=loaded_kernels,
                limits=chosen_limits,
            )
        )
    except Error as error:
        raise _torch_errors.failed_load(error, source) from error


def _export_operator_list(module: LiteScriptModule) -> set[str]:
    """The operators that the model's file names, each as "name.overload"."""
    return export_operator_list(module._module)
