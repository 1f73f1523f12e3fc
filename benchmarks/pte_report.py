"""Prints the figures of a run with --pte, ending with its targets."""

from collections.abc import Callable
from statistics import geometric_mean

from figures import Figures, Metric, first_result, latency
from report import MILLISECOND, print_setting, print_table, print_targets, rounded
from runners import LIBRARIES, ON_PORTABLE_FILE, ON_XNNPACK_FILE, PTL, Runner
from suite import PTE_MODELS, title
from targets import Outcome, Target

Pair = tuple[Runner, Runner]
Judge = Callable[[Figures], Outcome | None]


def _best(figures: Figures, name: str, runner: Runner, metric: Metric = latency) -> float | None:
    chosen = (each for each in figures.select(name, runner.library) if each.runner == runner)
    values = (value for each in chosen if not each.problem for value in metric(each))
    return min(values, default=None)


def _ratios(figures: Figures, pair: Pair, metric: Metric = latency) -> dict[str, float]:
    """The second runner's figure divided by the first's, for each model that both ran."""
    ratios = {}
    for name in figures.models:
        first, second = (_best(figures, name, runner, metric) for runner in pair)
        if first and second:
            ratios[name] = second / first
    return ratios


def _print_file(figures: Figures, caption: str, pair: Pair, metric: Metric = latency) -> None:
    ours, theirs = pair
    ratios = (_ratios(figures, pair, metric), _ratios(figures, (PTL, ours), metric))

    def row(name: str) -> list[str]:
        times = (_best(figures, name, runner, metric) for runner in (ours, theirs, PTL))
        return [
            title(name),
            *(rounded(each / MILLISECOND) if each else "-" for each in times),
            *(f"{each[name]:.2f}x" if name in each else "-" for each in ratios),
        ]

    header = ["Model", "litevm", "ExecuTorch", "The .ptl", "ExecuTorch / litevm", ".pte / .ptl"]
    print_table(caption, header, list(map(row, figures.models)))


def _lead(pair: Pair, least: float) -> Judge:
    def judge(figures: Figures) -> Outcome | None:
        if not (leads := _ratios(figures, pair)):
            return None
        mean, lowest = geometric_mean(leads.values()), min(leads, key=leads.__getitem__)
        figure = f"mean {mean:.2f}x, lowest {leads[lowest]:.2f}x ({title(lowest)})"
        return Outcome(figure, mean >= least, leads.keys() >= set(PTE_MODELS))

    return judge


def _beside_ptl(runner: Runner) -> Judge:
    def judge(figures: Figures) -> Outcome | None:
        if not (costs := _ratios(figures, (PTL, runner))):
            return None
        highest = max(costs, key=costs.__getitem__)
        figure = f"at most {costs[highest]:.2f}x ({title(highest)})"
        return Outcome(figure, costs[highest] <= 1.1, costs.keys() >= set(PTE_MODELS))

    return judge


_TARGETS: tuple[Target, ...] = (
    (
        "An XNNPACK file, against ExecuTorch",
        "geometric mean at least 1.1x",
        _lead(ON_XNNPACK_FILE, 1.1),
    ),
    (
        "A portable file, against ExecuTorch",
        "geometric mean at least 10x",
        _lead(ON_PORTABLE_FILE, 10),
    ),
    (
        "An XNNPACK file, against the model's .ptl",
        "at most 1.1x the time, on each model",
        _beside_ptl(ON_XNNPACK_FILE[0]),
    ),
    (
        "A portable file, against the model's .ptl",
        "at most 1.1x the time, on each model",
        _beside_ptl(ON_PORTABLE_FILE[0]),
    ),
)


def print_pte_report(figures: Figures) -> None:
    print_setting(figures)
    _print_file(figures, "XNNPACK files: latency in ms, 1 thread", ON_XNNPACK_FILE)
    _print_file(figures, "Portable files: latency in ms, 1 thread", ON_PORTABLE_FILE)
    caption = "XNNPACK files: load plus first result in ms"
    _print_file(figures, caption, ON_XNNPACK_FILE, first_result)
    if failed := [each for each in figures.series if each.problem]:
        print("\nLeft out\n")
    for each in failed:
        library = LIBRARIES[each.runner.library]
        print(f"- {library} on {each.runner.file} of {title(each.case)}: {each.problem}")
    print_targets(figures, _TARGETS)
