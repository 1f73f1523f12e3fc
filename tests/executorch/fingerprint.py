"""A hash of everything that decides what a model computes, found without tracing it."""

import functools
import hashlib
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice)
_OPERATORS = (torch._ops.OperatorBase, torch._ops.OpOverloadPacket)


def _is_ours(file: str | None) -> bool:
    return file is not None and not file.startswith((*_INSTALLED, "<frozen"))


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _function_parts(function: types.FunctionType) -> list[Any]:
    if not _is_ours(function.__code__.co_filename):
        return [function.__module__, function.__qualname__, getattr(function, "__wrapped__", None)]
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    used = [function.__globals__.get(name) for name in _names(function.__code__)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, captured, used]


def _class_parts(kind: type) -> list[Any]:
    if kind.__module__.partition(".")[0] in ("builtins", "torch", "torchao", "executorch"):
        return [kind.__module__, kind.__qualname__]
    members = {
        name: member
        for name, member in vars(kind).items()
        if name in ("__init__", "__call__") or not name.startswith(("__", "_abc"))
    }
    return [kind.__name__, kind.__bases__, members]


def _parts(value: Any) -> list[Any]:
    """What a value is made of."""
    match value:
        case torch.Tensor() if value.__class__ in (torch.Tensor, torch.nn.Parameter):
            flat = value.detach().reshape(-1).clone(memory_format=torch.contiguous_format)
            return [value.dtype, value.shape, value.stride(), flat.view(torch.uint8).numpy()]
        case np.ndarray():
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
        case dict():
            return [part for pair in value.items() for part in pair]
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(map(fingerprint, value))
        case types.CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case types.FunctionType():
            return _function_parts(value)
        case types.MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case functools.partial():
            return [value.func, value.args, value.keywords]
        case types.ModuleType():
            file = vars(value).get("__file__")
            is_source = _is_ours(file) and Path(file).is_absolute()
            return [Path(file).read_bytes() if is_source else value.__name__]
        case type():
            return _class_parts(value)
    if hasattr(value, "__dict__") and not isinstance(value, _OPERATORS):
        return [type(value), vars(value)]
    return [str(value).partition(" at 0x")[0]]


def fingerprint(value: Any) -> str:
    """Covers data, and our own code with all that it refers to. Installed code counts by name."""
    digest = hashlib.sha256()
    seen: dict[int, tuple[int, Any]] = {}  # Holds each value, so that no id is used again.
    pending = [value]
    while pending:
        item = pending.pop()
        if type(item) in _PLAIN:
            digest.update(f"{item!r},".encode())
        elif id(item) in seen and not isinstance(item, tuple):
            digest.update(f"@{seen[id(item)][0]},".encode())
        else:
            if not isinstance(item, tuple):
                seen[id(item)] = (len(seen), item)
            parts = _parts(item)
            digest.update(f"{type(item).__name__}({len(parts)}".encode())
            pending += parts
    return digest.hexdigest()[:24]
