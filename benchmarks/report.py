"""Prints a run's figures as Markdown tables, ending with the targets."""

from collections.abc import Iterable

from figures import (
    Figures,
    Metric,
    added_memory,
    first_result,
    latency,
    load_time,
    peak_memory,
)
from measure import REPEATED_CALLS
from runners import LIBRARIES, Runner
from suite import LOOPS, SCALINGS, title
from targets import MEGABYTE, TARGETS, Target, growth, lead, memory_allowance

MILLISECOND = 1e-3


def rounded(value: float) -> str:
    """Three significant digits, or a whole number."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def print_table(caption: str, header: list[str], rows: list[list[str]]) -> None:
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{caption}\n")
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, row, widths)), "|")


def _print_comparison(
    figures: Figures,
    caption: str,
    names: Iterable[str],
    metric: Metric,
    unit: float = MILLISECOND,
    threads: int = 1,
    held_to_avx2: bool = False,
) -> None:
    def value(name: str, library: str) -> float | None:
        return figures.best(metric, name, library, threads, held_to_avx2)

    def row(name: str) -> list[str]:
        cells = [rounded(each / unit) if (each := value(name, one)) else "-" for one in libraries]
        ratio = lead(figures, name, metric, threads=threads, held_to_avx2=held_to_avx2)
        return [title(name), *cells, f"{ratio:.2f}x" if ratio else "-"]

    names = [name for name in names if any(value(name, library) for library in LIBRARIES)]
    libraries = [library for library in LIBRARIES if any(value(name, library) for name in names)]
    header = ["Model", *(LIBRARIES[library] for library in libraries), "Best peer / litevm"]
    print_table(caption, header, list(map(row, names)))


def _print_share_of_peak(figures: Figures) -> None:
    libraries = [library for library in LIBRARIES if library in figures.versions]
    rows = []
    for name in figures.models:
        work = figures.facts[name].multiply_adds
        times = [figures.best(latency, name, library) for library in libraries]
        shares = [
            f"{work / time / figures.peak_multiply_adds:.0%}" if time else "-" for time in times
        ]
        if any(times):
            rows.append([title(name), rounded(work / 1e6), *shares])
    header = ["Model", "Million multiply-adds", *(LIBRARIES[library] for library in libraries)]
    caption = "Share of the float32 FMA peak, on one thread. Winograd and int8 can pass 100%."
    print_table(caption, header, rows)


def _print_litevm_memory(figures: Figures) -> None:
    rows = [
        [
            title(name),
            rounded(figures.facts[name].weight_bytes / MEGABYTE),
            rounded(peak / MEGABYTE),
            rounded(memory_allowance(figures, name) / MEGABYTE),
            str(figures.repeated_call_allocations[name]),
        ]
        for name, peak in figures.lite_run_peak_bytes.items()
    ]
    caption = (
        "lite_run's memory in MB, and litevm's requests to the system for 1 KiB or more during the "
        f"{REPEATED_CALLS} calls after the first"
    )
    print_table(caption, ["Model", "Weights", "Peak", "1.25x + 25 MB", "Allocations"], rows)


def _print_scaling(figures: Figures) -> None:
    def change(scaling: str, metric: Metric, unit: float) -> str:
        values = (figures.best(metric, name, "litevm") or 0 for name in SCALINGS[scaling])
        both = " to ".join(rounded(value / unit) for value in values)
        return f"{both} ({growth(figures, scaling, metric) or 0:.1f}x)"

    rows = [
        [each, change(each, first_result, MILLISECOND), change(each, added_memory, MEGABYTE)]
        for each in SCALINGS
        if growth(figures, each, first_result)
    ]
    header = ["Ten times the", "Load plus first result, ms", "Added memory, MB"]
    print_table("How litevm scales", header, rows)


def _variant(runner: Runner) -> str:
    file = "optimize_for_mobile" if runner.file == "optimized.ptl" else "plain"
    return ", ".join(filter(None, (file, runner.option)))


def _print_lite_choices(figures: Figures) -> None:
    rows = []
    for name in figures.models:
        timed = [
            each for each in figures.select(name, "lite") if latency(each) and not each.problem
        ]
        if best := min(timed, key=lambda each: min(latency(each)), default=None):
            rows.append([title(name), _variant(best.runner)])
    print_table("The lite interpreter's fastest file and engine", ["Model", "One thread"], rows)


def _print_problems(figures: Figures) -> None:
    problems: dict[str, str] = {}
    for series in figures.series:
        library = series.runner.library
        variant = f" ({_variant(series.runner)})" if library == "lite" else ""
        if series.problem:
            problems.setdefault(
                f"{LIBRARIES[library]}{variant} on {title(series.case)}", series.problem
            )
    if problems:
        print("\nLeft out\n")
    for what, problem in problems.items():
        print(f"- {what}: {problem}")


def print_targets(figures: Figures, targets: Iterable[Target]) -> None:
    rows = []
    for what, target, judge in targets:
        if outcome := judge(figures):
            verdict = "met" if outcome.is_met else "missed"
            extent = "" if outcome.is_complete else " on what was run"
            rows.append([what, target, outcome.figure, verdict + extent])
        else:
            rows.append([what, target, "-", "not measured"])
    print_table("Targets", ["What", "Target", "Figure", "Result"], rows)


def print_setting(figures: Figures) -> None:
    peak = figures.peak_multiply_adds / 1e9
    print(f"{figures.cpu} ({figures.simd}): {peak:.1f} billion multiply-adds a second on one core")
    print(", ".join(f"{LIBRARIES[name]} {version}" for name, version in figures.versions.items()))


def print_report(figures: Figures) -> None:
    print_setting(figures)
    models = figures.models
    for threads in sorted({series.threads for series in figures.series}):
        caption = f"Latency in ms, {threads} thread{'s' if threads > 1 else ''}"
        _print_comparison(figures, caption, models, latency, threads=threads)
    caption = "Latency in ms, 1 thread, of the runtimes that can be held to AVX2"
    _print_comparison(figures, caption, models, latency, held_to_avx2=True)
    _print_share_of_peak(figures)
    _print_comparison(figures, "Load time in ms", models, load_time)
    _print_comparison(figures, "Load plus first result in ms", models, first_result)
    caption = "Peak memory in MB, with Python and the library. ExecuTorch's imports PyTorch."
    _print_comparison(figures, caption, models, peak_memory, MEGABYTE)
    caption = "Peak memory in MB, less what the process held after its imports"
    _print_comparison(figures, caption, models, added_memory, MEGABYTE)
    _print_litevm_memory(figures)
    _print_comparison(figures, "Scripted loops in ms", LOOPS, latency)
    _print_scaling(figures)
    _print_lite_choices(figures)
    _print_problems(figures)
    print_targets(figures, TARGETS)
