"""Time litevm and PyTorch's lite interpreter in turns: one thread, float32, batch 1.

After scripts/test, run: scripts/torch-python benchmarks/versus_lite_interpreter.py
"""

import argparse
import math
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
from torch import Tensor, nn
from torch.jit.mobile import _load_for_lite_interpreter
from torch.utils.mobile_optimizer import optimize_for_mobile

import litevm

ROOT = Path(__file__).resolve().parents[1]
SHAPE = (1, 3, 224, 224)
RTOL = 1e-4
WARM_UPS = 3

# Calls by runtime and by the kind of file.
Runs = dict[tuple[str, str], Callable[[], Any]]


def measure_peak(folder: Path) -> float:
    """The multiply-adds a second that one core can do."""
    program = folder / "fma_peak"
    flags = ["-std=c++20", "-O3", f"-I{ROOT}", f"-I{ROOT / 'include'}", "-lhwy"]
    subprocess.run(["c++", f"{ROOT}/benchmarks/fma_peak.cpp", *flags, f"-o{program}"], check=True)
    return float(subprocess.check_output(program))


def make_model(name: str) -> nn.Module:
    """Random weights, with batch norms fitted so that activations neither vanish nor explode."""
    model: nn.Module = torchvision.models.get_model(name, weights=None)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
            # With zero shifts, a deep random net magnifies rounding errors.
            nn.init.uniform_(layer.bias, 0.3, 1.3)
    model.train()(torch.randn(4, *SHAPE[1:]))
    return model.eval()


def count_multiply_adds(model: nn.Module, image: Tensor) -> int:
    """Those of the convolutions and linear layers, computed directly."""
    counts = []

    def count(layer: Any, _inputs: object, output: Tensor) -> None:
        counts.append(output.numel() * layer.weight[0].numel())

    layers = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    hooks = [layer.register_forward_hook(count) for layer in layers]
    model(image)
    for hook in hooks:
        hook.remove()
    return sum(counts)


def prepare_runs(model: nn.Module, image: Tensor, stem: Path) -> Runs:
    scripted = torch.jit.script(model)
    exports: dict[str, Any] = {
        "scripted": scripted,
        "optimize_for_mobile": optimize_for_mobile(scripted),
    }
    runs: Runs = {}
    for kind, exported in exports.items():
        path = f"{stem}-{kind}.ptl"
        exported._save_for_lite_interpreter(path)
        runs["litevm", kind] = partial(litevm.load(path, threads=1), image.numpy())
        runs["lite interpreter", kind] = partial(_load_for_lite_interpreter(path), image)
    return runs


def best_seconds(runs: Runs, rounds: int) -> dict[tuple[str, str], float]:
    best = dict.fromkeys(runs, math.inf)
    for round_number in range(-WARM_UPS, rounds):
        for key, run in runs.items():
            start = time.perf_counter()
            run()
            if round_number >= 0:
                best[key] = min(best[key], time.perf_counter() - start)
    return best


def report(name: str, folder: Path, rounds: int, peak: float) -> None:
    model, image = make_model(name), torch.randn(SHAPE)
    runs = prepare_runs(model, image, folder / name)
    expected = model(image).numpy()
    for key, run in runs.items():
        tolerance = RTOL * np.abs(expected).max()
        np.testing.assert_allclose(np.asarray(run()), expected, 0, tolerance, err_msg=str(key))

    work = count_multiply_adds(model, image)
    best = best_seconds(runs, rounds)
    to_beat = min(seconds for (runtime, _), seconds in best.items() if runtime != "litevm")
    print(f"\n{name}, {work / 1e6:.0f} million multiply-adds")
    print(f"  {'runtime':18}{'file':21}{'ms':>8}{'speed':>8}{'of peak':>9}")
    for (runtime, kind), seconds in best.items():
        figures = f"{seconds * 1e3:8.2f}{to_beat / seconds:7.2f}x{work / seconds / peak:9.0%}"
        print(f"  {runtime:18}{kind:21}{figures}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "models", nargs="*", default=["mobilenet_v2", "resnet18"], help="torchvision's names"
    )
    parser.add_argument("--rounds", type=int, default=15, help="take the best of this many")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    warnings.simplefilter("ignore")  # Every export step warns that it is deprecated.
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        peak = measure_peak(Path(folder))
        simd = litevm.simd_targets()[0]
        print(f"litevm {litevm.__version__} ({simd}), torch {torch.__version__}")
        print(f"One core's peak: {peak / 1e9:.1f} billion multiply-adds a second")
        print(f"Best of {options.rounds}. Speed is relative to the lite interpreter's better file.")
        for name in options.models:
            report(name, Path(folder), options.rounds, peak)


if __name__ == "__main__":
    main()
