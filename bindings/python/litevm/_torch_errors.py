"""The exception that PyTorch's lite interpreter would raise in place of each `Error`."""

import os
import re
import zipfile
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

import torch

from litevm._errors import Error
from litevm._files import FilePath

_CLASSES: dict[str, type[Exception]] = {"index": IndexError, "value": ValueError}

# PyTorch gives no report with an IndexError or ValueError from a list, a tuple or a string.
_UNREPORTED_OPERATORS = {
    *("aten::__getitem__", "aten::_set_item", "aten::Delete", "aten::pop", "prim::TupleIndex"),
    *("aten::Int", "aten::Float"),
}

_SCRIPT_VALUES = (torch.Tensor, torch.device, int, float, complex, str, list, tuple, dict)


def failed_run(error: Error) -> Exception:
    if error.kind == "script":
        raised: Exception = torch.jit.Error(error.message)
        return raised
    exception = _CLASSES.get(error.kind, RuntimeError)
    after_message = str(error).removeprefix(f"{error.operator}: ").removeprefix(error.message)
    report = error.traceback or after_message.strip()
    if not report or (error.kind in _CLASSES and error.operator in _UNREPORTED_OPERATORS):
        return exception(error.message)
    return exception(f"{error.message}\n  \n  {report}\n  ")


def wrong_call(
    error: Error,
    method: str,
    parameters: dict[str, str] | None,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Exception:
    """`parameters` holds each one's type by name, or is None for a method that does not exist."""
    if parameters is None:
        return RuntimeError(f"Method '{method}' is not defined.")
    if len(args) > len(parameters):  # PyTorch counts `self`.
        return RuntimeError(
            f"Expected at most {len(parameters) + 1} argument(s) for operator '{method}', "
            f"but received {len(args) + 1} argument(s).\n{error.message}"
        )
    mismatch = re.match(r"argument (\w+)", error.message)
    if mismatch is None or mismatch[1] not in parameters:
        return RuntimeError(error.message)
    name = mismatch[1]
    value = (dict(zip(parameters, args, strict=False)) | kwargs).get(name)
    if value is not None and not isinstance(value, _SCRIPT_VALUES):
        return RuntimeError(f"Tracer cannot infer type of {value}\n{error.message}")
    return RuntimeError(
        f"{method}() Expected a value of type '{parameters[name]}' for argument '{name}' "
        f"but instead found type '{type(value).__name__}'.\n{error.message}"
    )


def _is_executorch_program(file: FilePath | IO[bytes]) -> bool:
    try:
        with (
            Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file) as f
        ):
            f.seek(4)
            return f.read(4) == b"ET12"
    except OSError:
        return False


def _load_heading(message: str, file: FilePath | IO[bytes]) -> str:
    if operators := re.search(r"operator\(s\) that this build lacks: (.*)", message):
        return f"Following ops cannot be found: [{operators[1]}]. "
    if custom_class := re.search(r"needs the custom class (\S+),", message):
        return f"The implementation of class {custom_class[1]} cannot be found. "
    if _is_executorch_program(file):
        return ""
    try:
        with zipfile.ZipFile(file) as archive:
            has_code = any(name.endswith("/bytecode.pkl") for name in archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return "" if "flatbuffer" in message else "PytorchStreamReader failed reading zip archive: "
    return "" if has_code else "PytorchStreamReader failed locating file bytecode.pkl: "


def failed_load(error: Error, file: FilePath | IO[bytes]) -> Exception:
    return RuntimeError(_load_heading(error.message, file) + str(error))
