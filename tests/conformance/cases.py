"""The on-disk case format: write it, read it, compare against it. Needs numpy only."""

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

MODEL_FILE = "model.ptl"
CASE_FILE = "case.json"
_PLAIN_TYPES = (type(None), bool, int, float, str)

# In elements, for each tensor of a result, depth first. None stands for a stride that may be any.
Strides = list[list[int | None]]


@dataclass(frozen=True)
class Call:
    args: list[Any]
    expected: Any
    strides: Strides | None = None
    executorch: Any = None  # What ExecuTorch's runtime gave, if it made this call.


@dataclass(frozen=True)
class Case:
    """Calls to make, in order, on one loaded copy of a model."""

    method: str
    group: str
    torch_version: str
    rtol: float
    atol: float
    calls: list[Call]
    stateful: bool = True  # Whether a call's result depends on the calls before it.
    model: str = MODEL_FILE
    data: list[str] = field(default_factory=list)  # The .ptd files that a .pte needs.
    backends: list[str] = field(default_factory=list)  # Those that an app must register.


class Deviation(NamedTuple):
    """An error in units of the tolerance: up to 1 passes, infinity is a hard mismatch."""

    ratio: float
    detail: str

    @property
    def ok(self) -> bool:
        return self.ratio <= 1.0


def to_numpy(value: Any) -> Any:
    """Deep-copy a value into plain Python containers holding scalars and numpy arrays."""
    if type(value) in _PLAIN_TYPES:
        return value
    if isinstance(value, tuple):
        return tuple(to_numpy(item) for item in value)
    if isinstance(value, list):
        return [to_numpy(item) for item in value]
    if isinstance(value, dict):
        return {key: to_numpy(item) for key, item in value.items()}
    if hasattr(value, "detach") and hasattr(value, "numpy"):
        value = value.detach().numpy()
    return np.asarray(value).copy(order="C")


def tensors_of(value: Any) -> Iterator[Any]:
    """The arrays or torch tensors in a value, depth first."""
    if isinstance(value, (tuple, list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_of(item)
    elif hasattr(value, "shape"):
        yield value


def strides_of(value: Any) -> Strides:
    return [
        [stride // tensor.itemsize for stride in tensor.strides]
        if isinstance(tensor, np.ndarray)
        else list(tensor.stride())
        for tensor in tensors_of(value)
    ]


def _encode(value: Any, directory: Path, names: Iterator[str]) -> Any:
    if isinstance(value, np.ndarray):
        name = next(names)
        np.save(directory / name, value, allow_pickle=False)
        return {"tensor": name}
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, directory, names) for item in value]}
    if isinstance(value, list):
        return {"list": [_encode(item, directory, names) for item in value]}
    if isinstance(value, dict):
        return {"dict": [[key, _encode(item, directory, names)] for key, item in value.items()]}
    return value


def _decode(value: Any, directory: Path) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, body),) = value.items()
    if kind == "tensor":
        return np.load(directory / body, allow_pickle=False)
    if kind == "tuple":
        return tuple(_decode(item, directory) for item in body)
    if kind == "list":
        return [_decode(item, directory) for item in body]
    if kind == "dict":
        return {key: _decode(item, directory) for key, item in body}
    raise ValueError(f"unknown kind of value: {kind!r}")


def write_case(directory: Path, case: Case) -> None:
    inputs = (f"in{index}.npy" for index in itertools.count())
    outputs = (f"out{index}.npy" for index in itertools.count())
    calls = [
        {
            "args": [_encode(to_numpy(arg), directory, inputs) for arg in call.args],
            "expected": _encode(to_numpy(call.expected), directory, outputs),
            "strides": call.strides,
            "executorch": _encode(to_numpy(call.executorch), directory, outputs),
        }
        for call in case.calls
    ]
    text = json.dumps({**vars(case), "calls": calls}, indent=1, allow_nan=False)
    (directory / CASE_FILE).write_text(text + "\n", encoding="utf-8")


def _read_json(directory: Path) -> dict[str, Any]:
    return json.loads((directory / CASE_FILE).read_text(encoding="utf-8"))


def read_case(directory: Path) -> Case:
    fields = _read_json(directory)
    calls = [
        Call(
            args=[_decode(arg, directory) for arg in call["args"]],
            expected=_decode(call["expected"], directory),
            strides=call.get("strides"),
            executorch=_decode(call.get("executorch"), directory),
        )
        for call in fields["calls"]
    ]
    return Case(**{**fields, "calls": calls})


def find_cases(zoo: Path) -> dict[Path, str]:
    """Map each case directory of a zoo to its group, in name order."""
    directories = sorted(path.parent for path in zoo.glob(f"*/{CASE_FILE}"))
    return {directory: _read_json(directory)["group"] for directory in directories}


def _compare_arrays(got: np.ndarray, want: np.ndarray, rtol: float, atol: float) -> Deviation:
    if got.dtype != want.dtype or got.shape != want.shape:
        return Deviation(
            math.inf, f"got {got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}"
        )
    if want.dtype.kind not in "fc":
        wrong = np.count_nonzero(got != want)
        return Deviation(math.inf if wrong else 0.0, f"{wrong} of {want.size} elements differ")
    finite = np.isfinite(want)
    if not np.isfinite(got[finite]).all() or not np.array_equal(
        got[~finite], want[~finite], equal_nan=True
    ):
        return Deviation(math.inf, "NaN or infinite elements differ")
    reference = want[finite].astype(np.result_type(want.dtype, np.float64))
    error = float(np.abs(got[finite] - reference).max(initial=0.0))
    allowed = atol + rtol * float(np.abs(reference).max(initial=0.0))
    ratio = error / allowed if allowed else math.inf if error else 0.0
    return Deviation(ratio, f"max error {error:.3g}, allowed {allowed:.3g}")


def _deviations(got: Any, want: Any, rtol: float, atol: float, where: str) -> Iterator[Deviation]:
    if type(got) is not type(want):
        yield Deviation(math.inf, f"{where}: got {type(got).__name__}, want {type(want).__name__}")
    elif isinstance(want, (np.ndarray, float)):
        ratio, detail = _compare_arrays(np.asarray(got), np.asarray(want), rtol, atol)
        yield Deviation(ratio, f"{where}: {detail}")
    elif isinstance(want, (tuple, list)):
        if len(got) != len(want):
            yield Deviation(math.inf, f"{where}: got {len(got)} items, want {len(want)}")
            return
        for index, item in enumerate(want):
            yield from _deviations(got[index], item, rtol, atol, f"{where}[{index}]")
    elif isinstance(want, dict):
        if list(got) != list(want):
            yield Deviation(math.inf, f"{where}: got keys {list(got)}, want {list(want)}")
            return
        for key, item in want.items():
            yield from _deviations(got[key], item, rtol, atol, f"{where}[{key!r}]")
    elif got != want:
        yield Deviation(math.inf, f"{where}: got {got!r}, want {want!r}")


def compare(got: Any, want: Any, rtol: float, atol: float) -> Deviation:
    """Return the worst deviation of `got` from `want`.

    Types, lengths, dict key order, dtypes, shapes and non-float values must be equal. Each float
    tensor or scalar must satisfy max|got - want| <= atol + rtol * max|want|.
    """
    found = _deviations(to_numpy(got), to_numpy(want), rtol, atol, "result")
    return max(found, key=lambda deviation: deviation.ratio, default=Deviation(0.0, "equal"))


def compare_strides(got: Strides, want: Strides) -> Deviation:
    """Compare the layouts of two results that are otherwise alike."""
    for index, (actual, wanted) in enumerate(zip(got, want, strict=True)):
        if any(w not in (None, a) for a, w in zip(actual, wanted, strict=True)):
            return Deviation(math.inf, f"tensor {index}: got strides {actual}, want {wanted}")
    return Deviation(0.0, "equal")
