"""The VM as a `torch.nn.Module`, through an operator that takes the model's bytes as a tensor."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from litevm import _files
from litevm._files import FilePath
from litevm._kernels import open_kernels
from litevm._module import Module, load
from litevm._options import load_options
from litevm._torch_tensors import to_torch

loaded_kernels: list[Path] = []
chosen_limits: dict[str, float] = {}


def set_limits(**limits: float) -> None:
    """Set those of `litevm.load`, for the models that this module loads from now on."""
    load_options(None, None, limits)
    chosen_limits.update(limits)


def load_kernels(path: FilePath) -> None:
    """Let the models that this module loads from now on call a TVM FFI library's functions."""
    whole = Path(_files.checked_path(path)).absolute()
    open_kernels(whole)
    if whole not in loaded_kernels:
        loaded_kernels.append(whole)


@dataclass(frozen=True)
class _Loaded:
    stamp: tuple[object, ...]
    module: Module


# By the buffer, and freed with it.
_cache: Any = WeakIdKeyDictionary()
_loading = threading.RLock()


def _require_cpu(device: torch.device, what: str) -> None:
    if device.type != "cpu":
        raise RuntimeError(f"litevm runs only on the CPU, so {what} cannot be on '{device}'")


def _stamp(buffer: torch.Tensor) -> tuple[int, ...]:
    """Changes when the bytes are replaced, as by `load_state_dict`."""
    return buffer.data_ptr(), buffer.numel(), 0 if buffer.is_inference() else buffer._version


def _module_of(model: torch.Tensor, data: torch.Tensor, backend: str) -> Module:
    _require_cpu(model.device, "a VMModule")
    stamp = (_stamp(model), _stamp(data), backend)
    with _loading:
        loaded: _Loaded | None = _cache.get(model)
        if loaded is None or loaded.stamp != stamp:
            module = load(
                model.numpy().data,
                torch.get_num_threads(),
                data=data.numpy().data if data.numel() else None,
                backend=backend,
                kernels=loaded_kernels,
                limits=chosen_limits,
            )
            loaded = _cache[model] = _Loaded(stamp, module)
        return loaded.module


def _tensors_in(result: object) -> Iterator[torch.Tensor]:
    if isinstance(result, torch.Tensor):
        yield result
    elif isinstance(result, tuple | list | dict):
        for item in result.values() if isinstance(result, dict) else result:
            yield from _tensors_in(item)
    elif result is not None:
        raise RuntimeError(
            f"a VMModule gives only tensors, and the model returned a {type(result).__name__}"
        )


def _run(
    model: torch.Tensor, data: torch.Tensor, method: str, backend: str, inputs: list[torch.Tensor]
) -> list[torch.Tensor]:
    for each in inputs:
        _require_cpu(each.device, "an input")
    module = _module_of(model, data, backend)
    tensors = [each.detach() for each in inputs]
    first, *_ = *(module._instance.parameters(method) or {}).values(), None
    arguments = (tensors,) if first == "List[Tensor]" else tuple(tensors)
    return list(_tensors_in(module._run(method, arguments, {}, to_torch, torch.device)))


# Saved files name this operator, so its schema can only gain arguments that have defaults.
_library = torch.library.Library("litevm", "DEF")
_library.define(
    "run(Tensor model, Tensor data, str method, str backend, Tensor[] inputs) -> Tensor[]",
    # A model may have state, or write to its inputs, so no call may be merged or dropped.
    alias_analysis="CONSERVATIVE",
)
_library.impl("run", _run, "CompositeImplicitAutograd")


def _read(path: FilePath | None) -> torch.Tensor:
    content = b"" if path is None else Path(_files.checked_path(path)).read_bytes()
    # An ordinary tensor whatever the caller's modes, since only those count their changes.
    with torch.inference_mode(False):
        buffer = torch.empty(len(content), dtype=torch.uint8, device="cpu")
    buffer.numpy().data[:] = content
    return buffer


class VMModule(torch.nn.Module):
    """A .ptl or a .pte, as a module from a list of tensors to a list of tensors.

    It holds the file's bytes, so it can be pickled, copied, scripted and saved. Each copy starts
    from the state in the file. It has no gradients.

    Args:
        path: The model. Call `load_kernels` first if it needs a kernel library.
        method: The one to call. The inputs are its arguments, or its one `List[Tensor]`.
        data: The .ptd file that holds the weights of a .pte.
        backend: One of `litevm.backend_names()`.
    """

    __module__ = "litevm.torch"

    model: torch.Tensor
    data: torch.Tensor

    def __init__(
        self,
        path: FilePath,
        method: str = "forward",
        *,
        data: FilePath | None = None,
        backend: str = "native",
    ) -> None:
        super().__init__()
        self.method = method
        self.backend = backend
        self.register_buffer("model", _read(path))
        self.register_buffer("data", _read(data))
        module = _module_of(self.model, self.data, backend)
        if not module.find_method(method):
            raise ValueError(f"method must be one of {list(module.signatures)}, got {method!r}")

    def forward(self, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        """The tensors of the method's result, in order, with any containers flattened."""
        outputs: list[torch.Tensor] = torch.ops.litevm.run(
            self.model, self.data, self.method, self.backend, inputs
        )
        return outputs

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        """Another export of a model is seldom the same length."""
        for name in ("model", "data"):
            if isinstance(given := state_dict.get(prefix + name), torch.Tensor):
                setattr(self, name, getattr(self, name).new_empty(given.shape))
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        """Behind `to`, `cuda`, `half` and the like. The bytes must stay as they are."""
        try:
            device = fn(torch.empty(0, device="cpu")).device
        except (AssertionError, RuntimeError) as error:  # This PyTorch lacks the device.
            raise RuntimeError(
                f"litevm runs only on the CPU, so a VMModule cannot move: {error}"
            ) from error
        _require_cpu(device, "a VMModule")
        return self
