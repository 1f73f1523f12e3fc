"""Run the cases of a zoo on litevm or on PyTorch's lite interpreter, each in its own process."""

import argparse
import multiprocessing
import shlex
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cases
from runtimes import RUNTIMES, Run

Verdict = tuple[bool, str]


def _check_refusal(run: Run, case: cases.Case) -> Verdict:
    """A program has none of an app's backends, and must say which ones the file needs."""
    try:
        run(case.method, *case.calls[0].args)
    except RuntimeError as error:
        named = all(backend in str(error) for backend in case.backends)
        ok = named and str(error).startswith("exit status 3:")
        return ok, "refused for lack of its backends" if ok else str(error)
    return False, "ran without its backends"


def _deviations(result: Any, strides: cases.Strides, call: cases.Call, case: cases.Case):
    yield cases.compare(result, call.expected, case.rtol, case.atol)
    if call.executorch is not None:
        ratio, detail = cases.compare(result, call.executorch, case.rtol, case.atol)
        yield cases.Deviation(ratio, f"against ExecuTorch, {detail}")
    if call.strides is not None:
        yield cases.compare_strides(strides, call.strides)


def run_case(options: argparse.Namespace, directory: Path) -> Verdict:
    case = cases.read_case(directory)
    if not case.calls:
        return False, "the case has no calls"
    run = RUNTIMES[options.runtime](directory, case, options)
    if case.backends and options.runtime == "lite_run":
        return _check_refusal(run, case)
    # Each run of a program starts from the model's saved state.
    calls = case.calls[:1] if case.stateful and options.runtime == "lite_run" else case.calls
    worst = 0.0
    for index, call in enumerate(calls):
        for deviation in _deviations(*run(case.method, *call.args), call, case):
            if not deviation.ok:
                return False, f"call {index}: {deviation.detail[:300]}"
            worst = max(worst, deviation.ratio)
    return True, f"{len(calls)} of {len(case.calls)} calls, error {worst:.2g} of tolerance"


def _child(options: argparse.Namespace, directory: Path, sender: Connection) -> None:
    try:
        sender.send(run_case(options, directory))
    except Exception as error:
        sender.send((False, f"{type(error).__name__}: {str(error)[:4000]}"))


def _run_isolated(options: argparse.Namespace, directory: Path) -> Verdict:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(options, directory, sender))
    process.start()
    process.join(options.timeout)
    with receiver, sender:
        if process.is_alive():
            process.kill()
            process.join()
            return False, f"timed out after {options.timeout:g} s"
        if process.exitcode != 0 or not receiver.poll():
            return False, f"crashed with exit code {process.exitcode}"
        return receiver.recv()


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo_dir", type=Path)
    parser.add_argument("--group", nargs="+", action="extend", default=[], metavar="G")
    parser.add_argument("--only", nargs="+", action="extend", default=[], metavar="NAME")
    parser.add_argument("--runtime", choices=RUNTIMES, default="litevm")
    parser.add_argument("--program", default="build/release/bin/lite_run", help="lite_run's path")
    parser.add_argument(
        "--emulator",
        type=shlex.split,
        default=[],
        help='runs lite_run, as in "qemu-aarch64 -L DIR"',
    )
    parser.add_argument(
        "--own-list", action="store_true", help="give lite_run the model's operator list"
    )
    parser.add_argument("--no-optimize", action="store_true", help="turn litevm's optimiser off")
    parser.add_argument("--backend", default="native", help="litevm's backend")
    parser.add_argument("--threads", type=int, help="litevm's threads")
    parser.add_argument("--simd", help="litevm's instruction set, such as portable")
    parser.add_argument("--timeout", type=float, default=120.0, help="seconds per case")
    return parser.parse_args()


def main() -> int:
    options = _parse_options()
    found = cases.find_cases(options.zoo_dir)
    absent = sorted(set(options.only) - {directory.name for directory in found})
    absent += sorted(set(options.group) - set(found.values()))
    for name in absent:
        print(f"FAIL {name}: not in this zoo")
    passed, failed = 0, len(absent)
    for directory, group in found.items():
        if options.only and directory.name not in options.only:
            continue
        if options.group and group not in options.group:
            continue
        ok, detail = _run_isolated(options, directory)
        print(f"{'PASS' if ok else 'FAIL'} {directory.name}: {detail}", flush=True)
        passed += ok
        failed += not ok
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
