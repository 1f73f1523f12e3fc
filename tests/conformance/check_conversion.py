"""Convert the cases of a zoo to each format, and run the results on PyTorch and on litevm."""

import argparse
import multiprocessing
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path

import cases
from check_zoo import Verdict, run_case

# The formats that a model passes through. Only the last route has litevm pickle the code.
ROUTES = (("zip",), ("flatbuffer",), ("flatbuffer", "zip"))
# How lite_tool ends its refusal of a model that a flatbuffer cannot hold.
NEEDS_ZIP = "use the zip format"


def _convert(program: str, model: Path, route: tuple[str, ...]) -> str:
    """Rewrite the model in place, and return the tool's error, if any."""
    for name in route:
        command = [program, "convert", str(model), str(model), "--format", name]
        finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if finished.returncode != 0:
            return finished.stderr.strip() or f"exit status {finished.returncode}"
    return ""


def _child(runtime: str, directory: Path, timeout: int) -> Verdict:
    signal.alarm(timeout)
    options = argparse.Namespace(
        runtime=runtime, threads=None, no_optimize=False, simd=None, backend="native"
    )
    try:
        return run_case(options, directory)
    except Exception as error:
        return False, f"{type(error).__name__}: {str(error)[:1000]}"


def _run_isolated(runtime: str, directory: Path, timeout: int) -> Verdict:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        try:
            return pool.submit(_child, runtime, directory, timeout).result()
        except BrokenExecutor:
            return False, f"crashed, or ran for over {timeout} s"


def _check_case(options: argparse.Namespace, directory: Path) -> Iterator[tuple[str, str]]:
    """A status and a description for each route and runtime."""
    for route in ROUTES:
        label = f"{directory.name} as {' then '.join(route)}"
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder)
            for file in directory.iterdir():
                shutil.copyfile(file, copy / file.name)
            if error := _convert(options.program, copy / cases.MODEL_FILE, route):
                cannot_hold = "flatbuffer" in route and error.endswith(NEEDS_ZIP)
                yield "REFUSED" if cannot_hold else "FAIL", f"{label}: {error}"
                continue
            for runtime in options.runtime:
                ok, detail = _run_isolated(runtime, copy, options.timeout)
                yield "PASS" if ok else "FAIL", f"{label} on {runtime}: {detail}"


def _parse_options() -> argparse.Namespace:
    runtimes = ["torch", "litevm"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo_dir", type=Path)
    parser.add_argument("--group", nargs="+", action="extend", default=[], metavar="G")
    parser.add_argument("--runtime", nargs="+", choices=runtimes, default=runtimes)
    parser.add_argument("--program", default="build/release/bin/lite_tool", help="lite_tool's path")
    parser.add_argument("--timeout", type=int, default=120, help="seconds per run")
    return parser.parse_args()


def main() -> int:
    options = _parse_options()
    multiprocessing.set_forkserver_preload(["torch", "torchvision"])  # Once, not for every run.
    found = cases.find_cases(options.zoo_dir)
    statuses = []
    for group in sorted(set(options.group) - set(found.values())):
        print(f"FAIL {group}: not in this zoo")
        statuses.append("FAIL")
    for directory, group in found.items():
        if options.group and group not in options.group:
            continue
        for status, description in _check_case(options, directory):
            print(status, description, flush=True)
            statuses.append(status)
    print(f"{statuses.count('PASS')} passed, {statuses.count('FAIL')} failed")
    return 0 if "PASS" in statuses and "FAIL" not in statuses else 1


if __name__ == "__main__":
    sys.exit(main())
