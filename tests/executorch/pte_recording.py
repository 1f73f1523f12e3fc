"""Export a module as a case, with what eager PyTorch and ExecuTorch's runtime compute from it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import cases
import exporting
from exporting import ATOL, PROGRAM_FILE, RTOL, Options
from lite import to_torch
from recipes import Args, Catalog, Inputs
from recording import UnfitCase, check_fitness


@dataclass(frozen=True)
class Program:
    """A model, what to call its forward with, and how to export it."""

    model: exporting.Model
    inputs: Inputs
    dynamic_shapes: Any = None
    options: Options = field(default_factory=Options)
    rtol: float = RTOL
    backends: tuple[str, ...] = ()
    # How many of the calls ExecuTorch's runtime makes, if not all.
    executorch_calls: int | None = None


def _lowered(build: Callable[[], Program]) -> Program:
    program = build()
    return replace(program, options=replace(program.options, xnnpack=True))


def add_both(catalog: Catalog, name: str, build: Callable[[], Program]) -> None:
    """Register NAME, for the portable kernels, and NAME_xnnpack."""
    catalog.add(name, build)
    catalog.add(f"{name}_xnnpack", partial(_lowered, build))


def both(catalog: Catalog) -> Callable[[Callable[[], Program]], None]:
    """Decorator form of `add_both`."""
    return lambda build: add_both(catalog, build.__name__, build)


def drawn(draw: Callable[..., Args], *sizes: Any) -> Inputs:
    """Two calls from `draw()`, or else one from `draw(size)` for each size."""
    if not sizes:
        return Inputs([draw(), draw()])
    return Inputs([draw(size) for size in sizes], probe=draw(sizes[0]))


def _layout(result: Any) -> cases.Strides:
    """A dim order says nothing of the strides that are never used."""
    return [
        [
            stride if size > 1 and tensor.numel() else None
            for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
        ]
        for tensor in cases.tensors_of(result)
    ]


def record(program: Program, group: str, directory: Path) -> str:
    """Write one case into an existing directory and return a short note about it."""
    calls = exporting.as_calls(program.inputs.calls, program.dynamic_shapes)
    reference = exporting.write_program(directory, program.model, calls, program.options)
    path, data = directory / PROGRAM_FILE, sorted(directory.glob("*.ptd"))
    if program.options.external_weights and not data:
        raise UnfitCase("no .ptd file was written")

    def run_eager(arguments: list[Args]) -> list[Any]:
        fresh = copy.deepcopy(reference)
        return exporting.run_eager(fresh, exporting.as_calls(to_torch(arguments)))

    expected = run_eager(program.inputs.calls)
    is_int8 = program.options.quantize is not None
    notes = [check_fitness(run_eager, program.inputs, expected, (program.rtol, ATOL), is_int8)]
    alone = [run_eager([args])[0] for args in program.inputs.calls[1:]]
    stateful = not cases.compare(alone, expected[1:], 0.0, 0.0).ok

    recorded = [
        cases.Call(tree_leaves(call.args), result)
        for call, result in zip(calls, expected, strict=True)
    ]
    if chosen := calls[: program.executorch_calls]:
        theirs = exporting.run_executorch(path, chosen, data)
        deviation = cases.compare(theirs, expected[: len(chosen)], program.rtol, ATOL)
        if not deviation.ok:
            raise UnfitCase(f"ExecuTorch and eager PyTorch disagree: {deviation.detail}")
        notes.append(f"ExecuTorch at {deviation.ratio:.2g} of tolerance")
        for index, result in enumerate(theirs):
            recorded[index] = replace(recorded[index], strides=_layout(result), executorch=result)

    version = str(torch.__version__)
    case = cases.Case("forward", group, version, program.rtol, ATOL, recorded, stateful)
    names = {"data": [file.name for file in data], "backends": list(program.backends)}
    cases.write_case(directory, replace(case, model=PROGRAM_FILE, **names))
    contents = path.read_bytes()
    if program.options.xnnpack and b"XnnpackBackend" not in contents:
        notes.append("XNNPACK took none of it")
    return ", ".join([f"{len(contents) / 1e6:.2f} MB", *notes])
