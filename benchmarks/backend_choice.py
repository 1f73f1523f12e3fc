"""Times the choice of `lite_tool tune` against every fixed one, and VMModule against a bare call.

All of these are litevm, so they take turns in this one process.
"""

import functools
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import litevm
from report import MILLISECOND, print_table, rounded
from suite import Case, title

_TURN_SECONDS = 0.06
_ALLOWED = 1.05


def _best_seconds(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            call()  # It finds another's weights in the caches.
            end = time.perf_counter() + _TURN_SECONDS
            while (start := time.perf_counter()) < end:
                call()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def _verdict(ratio: float) -> list[str]:
    return [f"{ratio:.3f}x", "met" if ratio <= _ALLOWED else "missed"]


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
    seconds = _best_seconds(
        {name: functools.partial(module, *inputs) for name, module in modules.items()}, rounds
    )
    times = [rounded(each / MILLISECOND) for each in seconds.values()]
    auto = seconds.pop("auto")
    chosen = f"{choice.backend} {choice.settings['threads']}"
    return [title(case.name), *times, chosen, *_verdict(auto / min(seconds.values()))]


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
    seconds = _best_seconds(calls, 3 * rounds)
    bare = seconds.pop("litevm.load")
    return [
        [name, rounded(each / MILLISECOND), rounded(bare / MILLISECOND), *_verdict(each / bare)]
        for name, each in seconds.items()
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
