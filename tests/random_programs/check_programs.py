"""Runs random TorchScript programs in PyTorch and in litevm, with the optimiser on and off."""

import argparse
import faulthandler
import io
import subprocess
import sys
import tempfile
import traceback
import typing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.jit.mobile import _load_for_lite_interpreter

import litevm
from programs import generate

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/oracle"))
import oracle  # noqa: E402

# What attributes and arguments are evaluated with.
NAMES = {**vars(typing), "torch": torch, "Tensor": torch.Tensor}

# Outside these shares, a run of at least ENOUGH programs no longer tests what it is meant to.
ENOUGH = 100
MOST_CALLS_RAISING = 0.25
LEAST_PROGRAMS_FUSED = 0.15


@dataclass
class Report:
    calls: int = 0
    raised: int = 0
    is_fused: bool = False
    difference: str | None = None


def script(source):
    annotations = {name: eval(annotation, NAMES) for name, annotation, _ in source.attributes}
    module = type("Program", (torch.nn.Module,), {"__annotations__": annotations})()
    for name, annotation, expression in source.attributes:
        value = eval(expression, NAMES, {"self": module})
        if annotation == "Tensor":
            module.register_buffer(name, value)
        else:
            setattr(module, name, value)
    if source.child:
        module.child = script(source.child)
    scripted = torch.jit.script(module.eval())
    scripted.define(source.methods)
    return scripted


def is_fused(model, lite_tool):
    with tempfile.NamedTemporaryFile(suffix=".ptl") as file:
        file.write(model)
        file.flush()
        listing = subprocess.check_output([lite_tool, "disasm", "--optimized", file.name])
    return b" + aten::" in listing


def scribble_on(value):
    """Writes to every tensor, as a caller may. Where one is the model's state, that changes."""
    if isinstance(value, torch.Tensor | np.ndarray):
        value[...] = -value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            scribble_on(item)


def call(model, method, arguments):
    """The outcome, the arguments afterwards, and the whole text of an error from litevm."""
    values = eval(arguments, NAMES)
    texts = []

    def run():
        try:
            return model.run_method(method, *values)
        except litevm.Error as error:
            texts.append(str(error))
            raise

    return oracle.outcome(run), values, texts


def compare(program, lite_tool, report):
    module = script(program.module)
    model = oracle.export(module)
    models = [_load_for_lite_interpreter(io.BytesIO(model))]
    # Only for litevm, since PyTorch cannot always load the debug records that it writes.
    if program.keeps_source:
        model = oracle.export(module, _save_mobile_debug_info=True)
    models += [litevm.load(model, threads=1, optimize=each) for each in (True, False)]
    report.is_fused = is_fused(model, lite_tool)
    for number, (method, arguments) in enumerate(program.calls):
        want, *runs = [call(each, method, arguments) for each in models]
        for got, label in zip(runs, ["optimised", "unoptimised"], strict=True):
            oracle.assert_same(got[0], want[0], f"call {number}, {label}: result")
            oracle.assert_same(got[1], want[1], f"call {number}, {label}: arguments")
        assert runs[0][2] == runs[1][2], f"call {number}: {runs[0][2]} != {runs[1][2]}"
        if method != "state":
            report.calls += 1
            report.raised += isinstance(want[0], oracle.Raised)
        scribble_on([want, runs])


def check(seed, lite_tool):
    program = generate(seed)
    report = Report()
    try:
        with torch.no_grad():
            compare(program, lite_tool, report)
    except Exception as error:
        cause = "".join(traceback.format_exception_only(error))
        report.difference = f"=== seed {seed}\n{program}\n--- seed {seed}: {cause}"
    return report


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, required=True, help="how many programs to run")
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes run them")
    parser.add_argument(
        "--lite-tool",
        type=Path,
        default=ROOT / "build/release/bin/lite_tool",
        help="the lite_tool that tells which programs were fused",
    )
    options = parser.parse_args()
    if options.count < 1 or options.jobs < 1:
        parser.error("--count and --jobs must be at least 1")
    if not options.lite_tool.is_file():
        parser.error(f"{options.lite_tool} does not exist; build it, or give --lite-tool")
    return options


def start_worker():
    faulthandler.enable()
    torch.set_num_threads(1)


def main():
    options = parse_arguments()
    seeds = range(options.seed, options.seed + options.count)
    reports = []
    try:
        with ProcessPoolExecutor(options.jobs, initializer=start_worker) as pool:
            for report in pool.map(partial(check, lite_tool=options.lite_tool), seeds):
                reports.append(report)
                if report.difference:
                    print(report.difference, flush=True)
    except BrokenProcessPool:
        seed = seeds[len(reports)]
        sys.exit(f"{generate(seed)}\nA process died at seed {seed}, or with several jobs, near it")

    failed = sum(each.difference is not None for each in reports)
    raising = sum(each.raised for each in reports) / max(1, sum(each.calls for each in reports))
    fused = sum(each.is_fused for each in reports) / len(reports)
    print(f"{raising:.0%} of calls raised, and {fused:.0%} of programs were fused")
    print(f"{len(reports) - failed} passed, {failed} failed")
    if len(reports) >= ENOUGH and (raising > MOST_CALLS_RAISING or fused < LEAST_PROGRAMS_FUSED):
        sys.exit(
            f"At most {MOST_CALLS_RAISING:.0%} of calls may raise, and at least "
            f"{LEAST_PROGRAMS_FUSED:.0%} of programs must be fused"
        )
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
