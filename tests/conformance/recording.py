"""Save a module as a .ptl file and record what the lite interpreter computes from that file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.jit import mobile

import cases
from lite import LiteModel
from recipes import Args, Export, Inputs

MIN_CONTRAST = 100.0  # Tolerances between the results for two different inputs.
MIN_CONTRAST_INT8 = 4.0
MAX_JITTER = 0.25  # Tolerances that rounding-sized input noise may move a float model's result.


class UnfitCase(Exception):
    """The case would pass a wrong runtime or fail a correct one."""


def _save(export: Export, path: Path) -> None:
    export.module._save_for_lite_interpreter(str(path), _use_flatbuffer=export.flatbuffer)
    if export.bytecode_version is not None:
        newest = path.rename(path.with_suffix(".newest"))
        mobile._backport_for_mobile(str(newest), str(path), export.bytecode_version)
        newest.unlink()
        if mobile._get_model_bytecode_version(str(path)) != export.bytecode_version:
            raise UnfitCase(f"backport to bytecode version {export.bytecode_version} failed")


def _run(path: Path, method: str, calls: list[Args]) -> list[Any]:
    model = LiteModel(path)
    return [model.run_method(method, *args) for args in calls]


def _jittered(value: Any, rng: np.random.Generator) -> Any:
    if isinstance(value, (tuple, list)):
        return type(value)(_jittered(item, rng) for item in value)
    if isinstance(value, np.ndarray) and value.dtype == np.float32:
        return (value * rng.normal(1.0, 1e-6, value.shape)).astype(np.float32)
    return value


def check_fitness(
    run: Callable[[list[Args]], list[Any]],
    inputs: Inputs,
    results: list[Any],
    tolerance: tuple[float, float],
    is_int8: bool,
) -> str:
    """`run` makes calls on a fresh copy of the model, and `tolerance` is rtol and atol."""

    def distance(got: Any, want: Any) -> float:
        return cases.compare(got, want, *tolerance).ratio

    calls = inputs.calls
    if not any(calls):
        return "takes no arguments"
    (probed,) = run([inputs.probe or calls[1]])
    contrast = distance(probed, results[0])
    if contrast < (MIN_CONTRAST_INT8 if is_int8 else MIN_CONTRAST):
        raise UnfitCase(f"different inputs give results only {contrast:.3g} tolerances apart")
    if not is_int8:
        noisy_calls = _jittered(cases.to_numpy(calls), np.random.default_rng(0))
        jitter = distance(run(noisy_calls), results)
        if jitter > MAX_JITTER:
            raise UnfitCase(f"input noise of 1e-6 moves the result by {jitter:.3g} tolerances")
    return f"contrast {contrast:.3g}"


def _settled_strides(result: Any, first: cases.Strides, second: cases.Strides) -> cases.Strides:
    """`first`, less the strides of size-1 dimensions on which PyTorch disagrees with itself."""
    return [
        [None if size == 1 and a != b else a for size, a, b in zip(t.shape, x, y, strict=True)]
        for t, x, y in zip(cases.tensors_of(result), first, second, strict=True)
    ]


def _record_calls(export: Export, path: Path) -> list[cases.Call]:
    model, without_onednn = LiteModel(path), LiteModel(path)
    calls = []
    for args in export.inputs.calls:
        result, strides = model.run_with_strides(export.method, *args)
        with torch.backends.mkldnn.flags(enabled=False):
            _, other_strides = without_onednn.run_with_strides(export.method, *args)
        calls.append(
            cases.Call(list(args), result, _settled_strides(result, strides, other_strides))
        )
    return calls


def _is_stateful(export: Export, path: Path, calls: list[cases.Call]) -> bool:
    alone = [_run(path, export.method, [tuple(call.args)])[0] for call in calls[1:]]
    return not cases.compare(alone, [call.expected for call in calls[1:]], 0.0, 0.0).ok


def record(export: Export, group: str, directory: Path) -> str:
    """Write one case into an existing directory and return a short note about it."""
    path = directory / cases.MODEL_FILE
    _save(export, path)
    calls = _record_calls(export, path)
    note = check_fitness(
        partial(_run, path, export.method),
        export.inputs,
        [call.expected for call in calls],
        (export.rtol, export.atol),
        is_int8=any(name.startswith("quantized::") for name in LiteModel(path).operators()),
    )
    stateful = _is_stateful(export, path, calls)
    version = str(torch.__version__)
    case = cases.Case(export.method, group, version, export.rtol, export.atol, calls, stateful)
    cases.write_case(directory, case)
    return f"{path.stat().st_size / 1e6:.2f} MB, {note}"
