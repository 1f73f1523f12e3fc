"""Takes the measurements. Outputs are compared first, and runners then take turns."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import programs
from adapters import Job
from figures import Figures, Series, StartUp, latency
from runners import Instance, Runner, RunnerError, Workers, is_tried, runners_of
from suite import Case, NotExportedError, is_int8, title

REPEATED_CALLS = 3
# After two rounds, a peer's runner this far behind another of its library takes no more turns.
_HOPELESS = 1.5
# Without VNNI, oneDNN's int8 sums saturate. It is often the fastest engine, so it is excused.
_PEERS_INT8_TOLERANCE = 0.1


@dataclass(frozen=True)
class Effort:
    rounds: int
    turn_seconds: float
    start_ups: int


@dataclass
class Bench:
    cache: Path
    workers: Workers
    effort: Effort
    figures: Figures

    def time_calls(
        self, name: str, libraries: Iterable[str], threads: list[int], held_to_avx2: bool = False
    ) -> None:
        """All thread counts share the rounds, so that a slow spell hits them alike."""
        print(f"Timing {title(name)}{' on AVX2' if held_to_avx2 else ''}", file=sys.stderr)
        self._take_turns(
            [
                series
                for count in threads
                for series in self._series(name, libraries, count, held_to_avx2)
            ]
        )

    def time_runners(self, name: str, runners: Iterable[Runner]) -> None:
        """On one thread."""
        print(f"Timing {title(name)}", file=sys.stderr)
        entrants = [Series(name, runner, threads=1, held_to_avx2=False) for runner in runners]
        self.figures.series += entrants
        self._take_turns(entrants)

    def time_start_ups(self, name: str, libraries: Iterable[str]) -> None:
        print(f"Starting {title(name)}", file=sys.stderr)
        entrants = self._series(name, libraries)
        for _ in range(self.effort.start_ups):
            for series in entrants:
                # time_calls() has often supplied one.
                if len(series.start_ups) < self.effort.start_ups:
                    with ExitStack() as owner:
                        self._start(series, owner)

    def measure_memory(self, name: str) -> None:
        if any(series.problem for series in self.figures.select(name, "litevm")):
            return
        case = self._case(name)
        worker = self.workers.get("litevm", preload=programs.allocation_counter(self.cache))
        counts = []
        for threads in (1, 2):
            with ExitStack() as owner:
                instance = worker.fork(owner)
                instance.ask(Job(case.file("model.ptl"), threads, None))
                counts.append(instance.ask(("count_allocations", REPEATED_CALLS)))
        self.figures.repeated_call_allocations[name] = max(counts)
        self.figures.lite_run_peak_bytes[name] = programs.lite_run_peak_bytes(case)

    def _case(self, name: str) -> Case:
        case = Case(self.cache / name)
        self.figures.facts[name] = case.facts
        return case

    def _series(
        self, name: str, libraries: Iterable[str], threads: int = 1, held_to_avx2: bool = False
    ) -> list[Series]:
        found: list[Series] = []
        for library in libraries:
            if not self.figures.select(name, library, threads, held_to_avx2):
                self.figures.series += [
                    Series(name, runner, threads, held_to_avx2)
                    for runner in runners_of(library, name)
                    if runner.has_avx2_switch or not held_to_avx2
                ]
            found += self.figures.select(name, library, threads, held_to_avx2)
        return found

    def _start(self, series: Series, owner: ExitStack) -> Instance | None:
        """Loads and calls the model in a new process, or else notes what the problem is."""
        case, library = self._case(series.case), series.runner.library
        if not is_tried(library, case.name):
            series.problem = "not tried: it quantizes models itself, to other weights"
        if series.problem:
            return None
        option = "avx2" if series.held_to_avx2 and library == "litevm" else series.runner.option
        try:
            job = Job(case.file(series.runner.file), series.threads, option)
            worker = self.workers.get(library, series.held_to_avx2)
            self.figures.versions[library] = worker.version
            instance = worker.fork(owner)
            start_up = StartUp(*instance.ask(job))
        except NotExportedError as error:
            series.problem = f"not converted: {error}"
        except RunnerError as error:
            series.problem = f"failed: {error}"
        else:
            series.start_ups.append(start_up)
            is_excused = is_int8(case.name) and library != "litevm"
            tolerance = _PEERS_INT8_TOLERANCE if is_excused else case.facts.tolerance
            if start_up.error <= tolerance:
                return instance
            series.problem = (
                f"wrong outputs: off by {start_up.error:.2g} of their largest magnitude, "
                f"where {tolerance:g} is allowed"
            )
        return None

    def _take_turns(self, entrants: list[Series]) -> None:
        with ExitStack() as owner:
            started = [
                (series, instance)
                for series in entrants
                if (instance := self._start(series, owner))
            ]
            for round_number in range(self.effort.rounds):
                for series, instance in started:
                    if not series.problem and (round_number < 2 or not self._is_hopeless(series)):
                        self._take_turn(series, instance)

    def _take_turn(self, series: Series, instance: Instance) -> None:
        try:
            series.turn_seconds.append(instance.ask(("best_seconds", self.effort.turn_seconds)))
        except RunnerError as error:
            series.problem = f"failed: {error}"

    def _is_hopeless(self, series: Series) -> bool:
        if series.runner.library == "litevm":
            return False
        setting = (series.case, series.runner.library, series.threads, series.held_to_avx2)
        best = self.figures.best(latency, *setting)
        return best is not None and min(series.turn_seconds) > _HOPELESS * best
