"""litevm's performance targets, and whether a run's figures meet them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from figures import Figures, Metric, added_memory, first_result, latency
from runners import LIBRARIES
from suite import MODELS, SCALINGS, is_int8, title

PEERS = tuple(library for library in LIBRARIES if library != "litevm")
FLOAT_MODELS = tuple(name for name in MODELS if not is_int8(name))
INT8_MODELS = tuple(filter(is_int8, MODELS))
TWO_THREAD_GAINS = {"resnet50": 1.7, "mobilenet_v2": 1.5}
MEGABYTE = 1e6


@dataclass(frozen=True)
class Outcome:
    figure: str
    is_met: bool
    # Whether the run had every model and runtime that the target speaks of.
    is_complete: bool


# What is measured, the target, and how to judge it. A judge gives None if it has no figures.
Target = tuple[str, str, Callable[[Figures], Outcome | None]]


def lead(
    figures: Figures,
    name: str,
    metric: Metric = latency,
    peers: Iterable[str] = PEERS,
    threads: int = 1,
    held_to_avx2: bool = False,
) -> float | None:
    """The best peer's figure divided by litevm's. It is 0 if litevm failed."""
    values = (figures.best(metric, name, peer, threads, held_to_avx2) for peer in peers)
    theirs = min(filter(None, values), default=None)
    if any(each.problem for each in figures.select(name, "litevm", threads, held_to_avx2)):
        return 0.0
    ours = figures.best(metric, name, "litevm", threads, held_to_avx2)
    return theirs / ours if theirs and ours else None


def memory_allowance(figures: Figures, name: str) -> float:
    return 1.25 * figures.facts[name].weight_bytes + 25 * MEGABYTE


def growth(figures: Figures, scaling: str, metric: Metric) -> float | None:
    small, large = (figures.best(metric, name, "litevm") for name in SCALINGS[scaling])
    return large / small if small and large else None


def _known(names: Iterable[str], value_of: Callable[[str], float | None]) -> dict[str, float]:
    return {name: value for name in names if (value := value_of(name)) is not None}


def _covers(
    figures: Figures, values: dict[str, float], names: Iterable[str], peers: Iterable[str] = ()
) -> bool:
    return values.keys() >= set(names) and figures.versions.keys() >= set(peers)


def _listed(ratios: dict[str, float]) -> str:
    return ", ".join(f"{title(name)} {ratio:.2f}x" for name, ratio in ratios.items())


def _lowest(ratios: dict[str, float]) -> str:
    name = min(ratios, key=ratios.__getitem__)
    return f"lowest {ratios[name]:.2f}x ({title(name)})"


def _mean(ratios: dict[str, float]) -> float:
    return geometric_mean(ratios.values()) if all(ratios.values()) else 0.0


def _float_leads(figures: Figures, held_to_avx2: bool) -> dict[str, float]:
    names = (name for name in figures.models if not is_int8(name))
    return _known(names, lambda name: lead(figures, name, held_to_avx2=held_to_avx2))


def _float32(figures: Figures) -> Outcome | None:
    if not (leads := _float_leads(figures, held_to_avx2=False)):
        return None
    return Outcome(
        f"mean {_mean(leads):.2f}x, {_lowest(leads)}",
        _mean(leads) >= 1.1 and min(leads.values()) >= 0.9,
        _covers(figures, leads, FLOAT_MODELS, PEERS),
    )


def _lead_over_unswitched(figures: Figures, name: str, lead_over_held: float) -> float:
    """litevm's lead on AVX2, when the peers that cannot be held to it run as wide as they like."""
    ours = figures.best(latency, name, "litevm", held_to_avx2=True) or math.inf
    unswitched = (
        seconds / ours
        for peer in PEERS
        for series in figures.select(name, peer)
        if not series.runner.has_avx2_switch and not series.problem
        for seconds in latency(series)
    )
    return min([lead_over_held, *unswitched])


def _avx2(figures: Figures) -> Outcome | None:
    has_wider = figures.simd != "avx2"
    if not (leads := _float_leads(figures, held_to_avx2=has_wider)):
        return None
    remark = "the CPU has nothing wider"
    if has_wider:
        against_all = _known(leads, lambda name: _lead_over_unswitched(figures, name, leads[name]))
        remark = f"{_mean(against_all):.2f}x if those without a switch count too"
    return Outcome(
        f"mean {_mean(leads):.2f}x ({remark})",
        _mean(leads) >= 1,
        _covers(figures, leads, FLOAT_MODELS, PEERS),
    )


def _int8(figures: Figures) -> Outcome | None:
    names = filter(is_int8, figures.models)
    if not (leads := _known(names, lambda name: lead(figures, name, peers=["lite"]))):
        return None
    return Outcome(_listed(leads), min(leads.values()) >= 1, _covers(figures, leads, INT8_MODELS))


def _two_threads(figures: Figures) -> Outcome | None:
    def gain(name: str) -> float | None:
        one, two = (figures.best(latency, name, "litevm", threads) for threads in (1, 2))
        return one / two if one and two else None

    if not (gains := _known(TWO_THREAD_GAINS, gain)):
        return None
    is_met = all(gains[name] >= TWO_THREAD_GAINS[name] for name in gains)
    return Outcome(_listed(gains), is_met, _covers(figures, gains, TWO_THREAD_GAINS))


def _loop(name: str, least: float) -> Callable[[Figures], Outcome | None]:
    def judge(figures: Figures) -> Outcome | None:
        ratio = lead(figures, name, peers=["lite"])
        return None if ratio is None else Outcome(f"{ratio:.1f}x", ratio >= least, True)

    return judge


def _start_up(figures: Figures) -> Outcome | None:
    peers = ("lite", "onnxruntime")
    if not (leads := _known(figures.models, lambda name: lead(figures, name, first_result, peers))):
        return None
    is_met = min(leads.values()) >= 1
    return Outcome(_lowest(leads), is_met, _covers(figures, leads, MODELS, peers))


def _memory(figures: Figures) -> Outcome | None:
    names = ("mobilenet_v2", "resnet50")
    if not (peaks := _known(names, figures.lite_run_peak_bytes.get)):
        return None
    return Outcome(
        ", ".join(
            f"{peak / MEGABYTE:.1f} of {memory_allowance(figures, name) / MEGABYTE:.1f} MB"
            for name, peak in peaks.items()
        ),
        all(peak <= memory_allowance(figures, name) for name, peak in peaks.items()),
        _covers(figures, peaks, names),
    )


def _allocations(figures: Figures) -> Outcome | None:
    if not (counts := _known(figures.models, figures.repeated_call_allocations.get)):
        return None
    allocating = [title(name) for name, count in counts.items() if count]
    figure = f"some on {', '.join(allocating)}" if allocating else "none"
    return Outcome(figure, not allocating, _covers(figures, counts, MODELS))


def _scaling(figures: Figures) -> Outcome | None:
    times = _known(SCALINGS, lambda scaling: growth(figures, scaling, first_result))
    memories = _known(SCALINGS, lambda scaling: growth(figures, scaling, added_memory))
    if not times or not memories:
        return None
    time, memory = max(times.values()), max(memories.values())
    figure = f"at most {time:.1f}x the time and {memory:.1f}x the memory"
    return Outcome(figure, max(time, memory) <= 15, _covers(figures, times, SCALINGS))


TARGETS: tuple[Target, ...] = (
    (
        "fp32, one thread, against the fastest peer on each model",
        "geometric mean at least 1.1x, and none under 0.9x",
        _float32,
    ),
    ("The same with every runtime held to AVX2", "geometric mean at least 1.0x", _avx2),
    ("int8 against the lite interpreter's fastest engine", "at least 1.0x", _int8),
    (
        "Two threads against one, on ResNet-50 and MobileNetV2",
        "at least 1.7x and 1.5x",
        _two_threads,
    ),
    (
        "A scripted integer loop with a branch",
        "at least 25x the lite interpreter",
        _loop("integer_loop", 25),
    ),
    (
        "`x = relu(x * 0.5 + 1.0)` in a loop, on 4 floats",
        "at least 15x the lite interpreter",
        _loop("tensor_loop", 15),
    ),
    (
        "Load plus first result",
        "no slower than the lite interpreter or ONNX Runtime, on each model",
        _start_up,
    ),
    (
        "Peak memory of `lite_run` on MobileNetV2 and ResNet-50",
        "at most 1.25x the weights, plus 25 MB",
        _memory,
    ),
    ("A repeated call with the same shapes", "no system allocation for activations", _allocations),
    (
        "Ten times the batch, the instruction count or the pixels",
        "at most 15x the time and memory, loading included",
        _scaling,
    ),
)
