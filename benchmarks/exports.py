"""Fills the cache with the exports that it lacks, each in the environment that can make it."""

import os
import subprocess
import sys
from pathlib import Path

from runners import is_tried
from suite import ROOT, Case, is_model


def _run(python: Path, script: str, paths: list[Path]) -> None:
    if not paths:
        return
    done = subprocess.run(
        [python, ROOT / "benchmarks" / script, *paths],
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests/conformance")},
        stdout=sys.stderr,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{script} failed")


def export(cases: list[Case], files: list[tuple[str, str]], peers_python: Path) -> None:
    """`files` are those of the peers' converters, each after the library that it is for."""
    unrecorded = [case.folder for case in cases if not case.is_recorded()]
    _run(Path(sys.executable), "export_ptl.py", unrecorded)
    unconverted = [
        case.folder / file
        for case in cases
        for library, file in files
        if is_model(case.name) and is_tried(library, case.name)
        if not case.has_outcome(file)
    ]
    _run(peers_python, "export_peers.py", unconverted)
