"""Choosing a backend, its settings, and which of a model's files to run."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from litevm import _files, _native
from litevm._errors import Error
from litevm._files import DataSources, FilePath, ModelSource
from litevm._kernels import KernelPaths
from litevm._module import Module, instantiate
from litevm._options import Limits, load_options

# In the order of litevm::Refusal.
Refusal = Literal[
    "not built in", "unsupported device", "unsupported architecture", "cannot run model"
]


@dataclass(frozen=True)
class Choice:
    """What `choose_backend` found. It is true if something fits.

    Attributes:
        reason: Why this was chosen, or why nothing fits.
        refusal: None if something fits. Only then are the rest set.
        settings: "threads" and "simd".
        path: Of the chosen file, unless the model was given as bytes.
    """

    __module__ = "litevm"

    reason: str
    refusal: Refusal | None = None
    backend: str | None = None
    settings: Mapping[str, int | str] = field(default_factory=dict)
    path: Path | None = None
    _program: _native.Program | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.refusal is None

    def load(self, *, seed: int | None = None) -> Module:
        """A new instance of the model, as chosen. Raises `Error` if nothing fits."""
        if self._program is None:
            raise Error(self.reason, "load")
        return instantiate(self._program, int(self.settings["threads"]), seed)


def backend_names() -> list[str]:
    """The backends in this build, starting with "native" and "reference"."""
    return _native.backend_names()


def choose_backend(
    model: ModelSource,
    name: str | None = None,
    *,
    device: str = "cpu",
    backend: str = "auto",
    settings: Mapping[str, int | str] | None = None,
    tuning: FilePath | None = None,
    method: str = "forward",
    input_shapes: Sequence[Sequence[int]] | None = None,
    data: DataSources = None,
    kernels: KernelPaths = None,
    limits: Limits = None,
) -> Choice:
    """Find a way to run a model, or the reason why there is none.

    Args:
        model: As for `load`. With `name`, the folder that holds NAME.ptl or NAME.pte.
        backend: "auto" follows `tuning`. Any other is honoured or refused.
        settings: "threads" and "simd", which override what is suggested. Another raises `Error`.
        tuning: A file from `lite_tool tune`. If it has no entry that fits, the reason says so.
        method: The call to look for in that file.
        input_shapes: Of that call's tensors. They are needed if the file has it for several.
        data: As for `load`.
        kernels: As for `load`.
        limits: As for `load`.
    """
    wishes = _native.Wishes()
    wishes.device, wishes.backend, wishes.method = str(device), backend, method
    wishes.settings = {key: str(value) for key, value in (settings or {}).items()}
    if tuning is not None:
        wishes.tuning = _files.checked_path(tuning)
    if input_shapes is not None:
        wishes.input_shapes = [list(map(operator.index, shape)) for shape in input_shapes]
    wishes.load = load_options(data, kernels, limits)
    if isinstance(model, str | os.PathLike):
        place = _files.checked_path(model)
        found = (
            wishes.choose_for_file(place) if name is None else wishes.choose_in_folder(place, name)
        )
    elif name is None:
        found = wishes.choose_for_source(_files.open_source(model))
    else:
        raise TypeError(f"with a name, expected a folder's path, got {type(model).__name__}")

    refusal, reason, chosen, threads, simd, path, program = found
    if refusal:
        return Choice(reason, get_args(Refusal)[refusal - 1])
    file = path if isinstance(model, str | os.PathLike) else None
    return Choice(reason, None, chosen, {"threads": threads, "simd": simd}, file, program)
