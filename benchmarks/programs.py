"""The native programs that the benchmark builds and runs."""

import os
import subprocess
from pathlib import Path

from suite import ROOT, Case


def _built(source_name: str, target: Path, *flags: str) -> Path:
    source = ROOT / "benchmarks" / source_name
    if not target.exists() or target.stat().st_mtime < source.stat().st_mtime:
        subprocess.run(["c++", "-std=c++20", "-O3", source, "-o", target, *flags], check=True)
    return target


def measure_peak_multiply_adds(cache: Path) -> float:
    flags = (f"-I{ROOT}", f"-I{ROOT / 'include'}", "-lhwy")
    return float(subprocess.check_output(_built("fma_peak.cpp", cache / "fma_peak", *flags)))


def allocation_counter(cache: Path) -> Path:
    """A library for LD_PRELOAD."""
    return _built("count_allocations.cpp", cache / "count_allocations.so", "-shared", "-fPIC")


def lite_run_peak_bytes(case: Case) -> int:
    build = Path(os.environ.get("LITEVM_BUILD_DIR", ROOT / "build/release"))
    lite_run = [build / "bin/lite_run", case.file("model.ptl"), *case.arrays("input")]
    # A child of Python would be charged with what Python held when it forked.
    done = subprocess.run(["time", "-f%M", *lite_run], capture_output=True, check=True)
    return 1024 * int(done.stderr.split()[-1])
