"""Time litevm beside the lite interpreter, ONNX Runtime, OpenVINO, ExecuTorch and ncnn.

Exports are kept, so only the first run makes them. Delete a model's folder to have it made again.
The exit status is 1 if litevm fails or gives wrong outputs. A missed target is only reported.
"""

import argparse
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import litevm
import programs
from backend_choice import report_on_backends
from chart import draw_chart
from exports import export
from figures import Figures
from measure import Bench, Effort
from pte_report import print_pte_report
from report import print_report
from runners import LIBRARIES, PEER_FILES, PTE_RUNNERS, Workers
from suite import LOOPS, MODELS, PTE_MODELS, ROOT, SCALINGS, Case, is_int8

SECTIONS = ("latency", "avx2", "start-up", "memory", "loops", "scaling")
QUICK_MODELS = ("mobilenet_v2", "mobilenet_v2_int8")
QUICK_PTE_MODELS = ("mobilenet_v3_small",)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def model_name(text: str) -> str:
    # It becomes the name of a folder that exporting replaces.
    if not re.fullmatch(r"[a-z0-9_]+", text):
        raise argparse.ArgumentTypeError(f"no such model: {text}")
    return text


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--models",
        nargs="+",
        type=model_name,
        metavar="NAME",
        help=f"by default {' '.join(MODELS)}; or any of torchvision's classifiers, "
        "with _int8 if it has a quantizable form",
    )
    add("--runtimes", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    add("--threads", nargs="+", type=positive, default=[1, 2], metavar="N", help="by default 1 2")
    add("--rounds", type=positive, metavar="N", help="turns for each runner; by default 9")
    add(
        "--pte",
        action="store_true",
        help="instead, time ExecuTorch's files in both runtimes, and the .ptl, on one thread; "
        f"the models are {' '.join(PTE_MODELS)}",
    )
    add(
        "--backends",
        action="store_true",
        help="instead, time litevm's backends, the choice after tuning, and VMModule",
    )
    add("--quick", action="store_true", help="a model or two, and one round, to see that all runs")
    add(
        "--cache", type=Path, default=ROOT / "build/benchmark", metavar="FOLDER", help="for exports"
    )
    add("--json", type=Path, metavar="FILE", help="for the figures; by default in the cache")
    add("--from-json", type=Path, metavar="FILE", help="report saved figures, and time nothing")
    add(
        "--chart", type=Path, metavar="FILE", help="draw an SVG; the README's is docs/benchmark.svg"
    )
    options = parser.parse_args()
    if options.pte:
        if options.chart or any(map(is_int8, options.models or ())):
            parser.error("--pte draws no chart, and takes only float models")
        options.models = options.models or list(QUICK_PTE_MODELS if options.quick else PTE_MODELS)
    options.models = options.models or list(QUICK_MODELS if options.quick else MODELS)
    options.rounds = options.rounds or (1 if options.quick else 9)
    options.cache = options.cache.resolve()
    options.json = options.json or options.cache / f"{'pte_' if options.pte else ''}figures.json"
    for name in ("models", "runtimes", "threads"):
        setattr(options, name, list(dict.fromkeys(getattr(options, name))))
    return options


def cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def find_peers_python(libraries: list[str]) -> Path:
    """Installs the peers' environment, unless none of its libraries is wanted."""
    if PEER_FILES.keys().isdisjoint(libraries):
        return Path(sys.executable)
    command = [str(ROOT / "scripts/peers-python"), "-c", "import sys; print(sys.executable)"]
    return Path(subprocess.check_output(command, text=True).strip())


def plan_cases(options: argparse.Namespace) -> dict[str, list[str]]:
    """The cases of each chosen section that has something to measure."""
    has_litevm = "litevm" in options.runtimes
    cases = {
        "latency": options.models,
        "avx2": [name for name in options.models if not is_int8(name)],
        "start-up": options.models,
        "memory": options.models if has_litevm else [],
        "loops": list(LOOPS),
        "scaling": [name for pair in SCALINGS.values() for name in pair if has_litevm],
    }
    if "avx2" in options.sections and "avx2" not in litevm.simd_targets()[1:]:
        print("No run is held to AVX2: this CPU has nothing wider.", file=sys.stderr)
        cases["avx2"] = []
    return {section: cases[section] if section in options.sections else [] for section in SECTIONS}


@contextmanager
def open_bench(
    options: argparse.Namespace, names: list[str], files: list[tuple[str, str]]
) -> Iterator[Bench]:
    """First exports these cases, with the peers' files that `export` takes."""
    cache = options.cache
    cache.mkdir(parents=True, exist_ok=True)
    peers_python = find_peers_python([library for library, _ in files])
    export([Case(cache / name) for name in names], files, peers_python)

    peak = programs.measure_peak_multiply_adds(cache)
    figures = Figures(cpu_name(), litevm.simd_targets()[0], peak)
    effort = Effort(options.rounds, turn_seconds=0.06, start_ups=min(options.rounds, 3))
    with ExitStack() as owner:
        log = owner.enter_context((cache / "runtimes.log").open("w"))
        yield Bench(cache, Workers(owner, peers_python, log), effort, figures)


def measure_pte(options: argparse.Namespace) -> Figures:
    files = [(each.library, each.file) for each in PTE_RUNNERS if each.library in PEER_FILES]
    with open_bench(options, options.models, files) as bench:
        for name in options.models:
            bench.time_runners(name, PTE_RUNNERS)
    return bench.figures


def measure(options: argparse.Namespace) -> Figures:
    libraries, plan = options.runtimes, plan_cases(options)
    names = list(dict.fromkeys(name for section in plan.values() for name in section))
    files = [(library, file) for library, file in PEER_FILES.items() if library in libraries]
    with open_bench(options, names, files) as bench:
        for name in plan["latency"]:
            bench.time_calls(name, libraries, options.threads)
        for name in plan["avx2"]:
            bench.time_calls(name, libraries, [1], held_to_avx2=True)
        for name in plan["start-up"]:
            bench.time_start_ups(name, libraries)
        for name in plan["memory"]:
            bench.measure_memory(name)
        for name in plan["loops"]:
            bench.time_calls(name, [each for each in libraries if each not in PEER_FILES], [1])
        for name in dict.fromkeys(plan["scaling"]):
            bench.time_start_ups(name, ["litevm"])
    return bench.figures


def main() -> int:
    options = parse_options()
    if options.backends:
        options.cache.mkdir(parents=True, exist_ok=True)
        cases = [Case(options.cache / name) for name in options.models]
        export(cases, [], find_peers_python([]))
        report_on_backends(cases, options.threads, options.rounds)
        return 0
    if options.from_json:
        figures = Figures.load(options.from_json)
    else:
        figures = measure_pte(options) if options.pte else measure(options)
        figures.save(options.json)
        print(f"Saved the figures in {options.json}", file=sys.stderr)
    (print_pte_report if options.pte else print_report)(figures)
    if options.chart:
        options.chart.write_text(draw_chart(figures))
    return any(each.problem and each.runner.library == "litevm" for each in figures.series)


if __name__ == "__main__":
    sys.exit(main())
