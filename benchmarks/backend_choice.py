"""Times the choice of `lite_tool tune` against every fixed one, and VMModule against a bare call.

All of these are litevm, so they take turns in this one process.
"""

import functools
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import litevm
from report import MILLISECOND, print_table, rounded
from suite import Case, title

_ALLOWED = 1.05


Turns = list[float]


def _take_turns(
    calls: dict[str, Callable[[], object]], rounds: int, seconds: float = 0.06
) -> dict[str, Turns]:
    """Each one's fastest call in each round. The order changes, since one may slow the next."""
    turns: dict[str, Turns] = {name: [] for name in calls}
    shuffler = random.Random(0)
    for _ in range(rounds):
        for name in shuffler.sample(list(calls), len(calls)):
            calls[name]()  # It finds another's weights in the caches.
            times: list[float] = []
            end = time.perf_counter() + seconds
            while (start := time.perf_counter()) < end or not times:
                calls[name]()
                times.append(time.perf_counter() - start)
            turns[name].append(min(times))
    return turns


def _shown(turns: Turns) -> str:
    return rounded(median(turns) / MILLISECOND)


def _verdict(turns: Turns, baseline: Turns) -> list[str]:
    """Round by round, since the host's speed drifts by more than the target allows."""
    ratio = median(own / other for own, other in zip(turns, baseline, strict=True))
    return [f"{ratio:.2f}x", "met" if ratio <= _ALLOWED else "missed"]


def _choice_row(case: Case, fixed: list[tuple[str, int]], tuning: Path, rounds: int) -> list[str]:
    print(f"Tuning and timing {title(case.name)}", file=sys.stderr)
    model = case.file("model.ptl")
    tool = Path(litevm.__file__).parents[2] / "bin/lite_tool"
    command = [tool, "tune", model, *case.arrays("input"), "--out", tuning]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    choice = litevm.choose_backend(model, tuning=tuning)
    modules = {f"{name} {count}": litevm.load(model, count, backend=name) for name, count in fixed}
    modules["auto"] = choice.load()
    inputs = case.inputs()
    calls: dict[str, Callable[[], object]] = {
        name: functools.partial(module, *inputs) for name, module in modules.items()
    }
    turns = _take_turns(calls, rounds)
    best = min((name for name in turns if name != "auto"), key=lambda name: median(turns[name]))
    # More rounds for the two that decide the verdict.
    duel = _take_turns({name: calls[name] for name in ("auto", best)}, 3 * rounds)
    chosen = f"{choice.backend} {choice.settings['threads']}"
    return [title(case.name), *map(_shown, turns.values()), chosen, *_verdict(*duel.values())]


def _vm_module_rows(case: Case, rounds: int) -> list[list[str]]:
    import torch

    from litevm.torch import VMModule

    torch.set_num_threads(1)
    model, inputs = case.file("model.ptl"), [torch.from_numpy(each) for each in case.inputs()]
    calls: dict[str, Callable[[], object]] = {
        "litevm.load": functools.partial(litevm.load(model, 1), *case.inputs()),
        "VMModule": functools.partial(VMModule(model), inputs),
        "VMModule, scripted": functools.partial(torch.jit.script(VMModule(model)), inputs),
    }
    turns = _take_turns(calls, 30 * rounds, seconds=0)
    bare = turns.pop("litevm.load")
    return [
        [name, _shown(each), _shown(bare), *_verdict(each, bare)] for name, each in turns.items()
    ]


def report_on_backends(cases: list[Case], threads: list[int], rounds: int) -> None:
    tuning = cases[0].folder.parent / "tuning.json"
    names = [name for name in litevm.backend_names() if name != "reference"]
    fixed = [(name, count) for name in names for count in threads]
    rows = [_choice_row(case, fixed, tuning, rounds) for case in cases]
    header = ["Model", *(f"{name} {count}" for name, count in fixed), "auto", "Chosen"]
    caption = "Latency in ms, by backend and threads. The target is at most 1.05x."
    print_table(caption, [*header, "auto / best", "Result"], rows)
    caption = f"{title(cases[0].name)} inside PyTorch, in ms on one thread. Likewise."
    print_table(
        caption, ["Call", "Time", "Bare", "Ratio", "Result"], _vm_module_rows(cases[0], rounds)
    )
