"""The raw figures of one run, as they are saved, and the best of them for each library."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from runners import Runner
from suite import Facts, is_model


@dataclass(frozen=True)
class StartUp:
    """What a new process took to load a model and call it once."""

    load_seconds: float
    first_result_seconds: float
    peak_bytes: int
    # The peak, less what the process held once its library was imported.
    added_bytes: int
    error: float


@dataclass
class Series:
    """Everything measured of one runner on one case, under one setting."""

    case: str
    runner: Runner
    threads: int
    held_to_avx2: bool
    # Why the runner does not count.
    problem: str | None = None
    start_ups: list[StartUp] = field(default_factory=list)
    # The fastest call of each turn.
    turn_seconds: list[float] = field(default_factory=list)


Metric = Callable[[Series], list[float]]


def latency(series: Series) -> list[float]:
    return series.turn_seconds


def load_time(series: Series) -> list[float]:
    return [each.load_seconds for each in series.start_ups]


def first_result(series: Series) -> list[float]:
    return [each.first_result_seconds for each in series.start_ups]


def peak_memory(series: Series) -> list[float]:
    return [each.peak_bytes for each in series.start_ups]


def added_memory(series: Series) -> list[float]:
    return [each.added_bytes for each in series.start_ups]


@dataclass
class Figures:
    cpu: str
    simd: str
    # Of one core, a second.
    peak_multiply_adds: float
    versions: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Facts] = field(default_factory=dict)
    series: list[Series] = field(default_factory=list)
    lite_run_peak_bytes: dict[str, int] = field(default_factory=dict)
    repeated_call_allocations: dict[str, int] = field(default_factory=dict)

    @property
    def models(self) -> list[str]:
        return list(filter(is_model, self.facts))

    def select(
        self, case: str, library: str, threads: int = 1, held_to_avx2: bool = False
    ) -> list[Series]:
        wanted = (case, library, threads, held_to_avx2)
        return [
            each
            for each in self.series
            if (each.case, each.runner.library, each.threads, each.held_to_avx2) == wanted
        ]

    def best(
        self, metric: Metric, case: str, library: str, threads: int = 1, held_to_avx2: bool = False
    ) -> float | None:
        chosen = self.select(case, library, threads, held_to_avx2)
        values = (value for each in chosen if not each.problem for value in metric(each))
        return min(values, default=None)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Figures":
        saved = json.loads(path.read_text())
        saved["facts"] = {name: Facts(**facts) for name, facts in saved["facts"].items()}
        for each in saved["series"]:
            each["runner"] = Runner(**each["runner"])
            each["start_ups"] = [StartUp(**start_up) for start_up in each["start_ups"]]
        saved["series"] = [Series(**each) for each in saved["series"]]
        return Figures(**saved)
