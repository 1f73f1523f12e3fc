"""The ways to run a model. Each loads a case and gives a function that calls its methods."""

import itertools
import json
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from backends import BACKENDS
from cases import Case, Strides, strides_of

# Takes a method's name and its arguments.
Run = Callable[..., tuple[Any, Strides]]


def _load_litevm(directory: Path, case: Case, options: Namespace) -> Run:
    import litevm

    for name in case.backends:
        litevm.register_delegate(name, BACKENDS[name]())
    path, data = directory / case.model, [directory / name for name in case.data]
    model = litevm.load(
        path,
        options.threads,
        not options.no_optimize,
        simd=options.simd,
        data=data,
        backend=options.backend,
    )

    def run(method: str, *args: Any) -> tuple[Any, Strides]:
        result = model.run_method(method, *args)
        return result, strides_of(result)

    return run


def _load_torch(directory: Path, case: Case, _options: Namespace) -> Run:
    from lite import LiteModel

    return LiteModel(directory / case.model).run_with_strides


def _from_json(value: Any, arrays: Iterator[np.ndarray], strides: Strides) -> Any:
    """Read what --json printed, taking each tensor's elements from what --output stored."""
    if not isinstance(value, dict):
        return value
    read = partial(_from_json, arrays=arrays, strides=strides)
    ((kind, body),) = value.items()
    match kind:
        case "tensor":
            strides.append(body["strides"])
            return next(arrays)
        case "tuple":
            return tuple(map(read, body))
        case "list":
            return list(map(read, body))
        case "dict":
            return {read(key): read(item) for key, item in body}
        case "float":
            return float(body)
    raise ValueError(f"no case expects a {kind}")


def _run_program(
    command: list[str], timeout: float, method: str, *args: Any
) -> tuple[Any, Strides]:
    with tempfile.TemporaryDirectory() as folder:
        names = (f"{folder}/in{index}.npy" for index in itertools.count())

        def save(array: np.ndarray) -> str:
            name = next(names)
            np.save(name, array)
            return name

        words = [
            save(arg) if isinstance(arg, np.ndarray) else json.dumps(arg, default=save)
            for arg in args
        ]
        output = f"{folder}/result.npz"
        command = [*command, method, *words, "--json", "--output", output]
        finished = subprocess.run(command, capture_output=True, timeout=timeout)
        if finished.returncode != 0:
            errors = finished.stderr.decode(errors="replace")
            raise RuntimeError(f"exit status {finished.returncode}: {errors}")
        with np.load(output) as stored:
            strides: Strides = []
            arrays = (stored[str(index)] for index in itertools.count())
            return _from_json(json.loads(finished.stdout), arrays, strides), strides


def _load_program(directory: Path, case: Case, options: Namespace) -> Run:
    path = directory / case.model
    command = [*options.emulator, options.program, str(path)]
    for name in case.data:
        command += ["--data", str(directory / name)]
    command += ["--backend", options.backend]
    if options.no_optimize:
        command.append("--no-optimize")
    if options.threads:
        command += ["--threads", str(options.threads)]
    if options.simd:
        command += ["--simd", options.simd]
    if options.own_list:
        tool = [*options.emulator, str(Path(options.program).with_name("lite_tool"))]
        listed = path.with_name("ops.yaml")
        listed.write_bytes(subprocess.check_output([*tool, "ops", str(path)]))
        command += ["--ops", str(listed)]
    return partial(_run_program, command, options.timeout)


RUNTIMES: dict[str, Callable[[Path, Case, Namespace], Run]] = {
    "litevm": _load_litevm,
    "lite_run": _load_program,
    "torch": _load_torch,
}
