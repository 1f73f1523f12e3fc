"""The command line that turns catalogs of recipes into a zoo directory."""

import argparse
import shutil
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from lite import REFERENCE_ENGINE
from recipes import Catalog, Recipe
from recording import record

# Takes what a recipe built, its group and the directory to write. Returns a note.
Recorder = Callable[[Any, str, Path], str]


def _generate(recipe: Recipe, directory: Path, recorder: Recorder) -> tuple[str, str]:
    """Return the outcome and a note. A case that fails leaves no directory behind."""
    if reason := recipe.skip_reason():
        return "skipped", reason
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    torch.manual_seed(0)
    torch.backends.quantized.engine = REFERENCE_ENGINE
    start = time.monotonic()
    try:
        with torch.no_grad():
            note = recorder(recipe.build(), recipe.group, directory)
    except Exception as error:
        traceback.print_exc()
        shutil.rmtree(directory)
        return "failed", type(error).__name__
    return "written", f"{note}, {time.monotonic() - start:.1f} s"


def main(catalogs: list[Catalog], recorder: Recorder = record) -> int:
    recipes = [recipe for catalog in catalogs for recipe in catalog.recipes]
    parser = argparse.ArgumentParser(description="Export models and record reference outputs.")
    parser.add_argument("out_dir", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+", action="extend", metavar="NAME")
    parser.add_argument("--group", nargs="+", action="extend", choices=[c.group for c in catalogs])
    parser.add_argument("--without", metavar="PACKAGE", help="leave out the cases that need it")
    parser.add_argument("--list", action="store_true", help="print the cases and write nothing")
    parser.add_argument("--no-skip", action="store_true", help="fail if a case lacks a package")
    options = parser.parse_args()
    if unknown := set(options.only or ()) - {recipe.name for recipe in recipes}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    chosen = [
        recipe
        for recipe in recipes
        if (not options.only or recipe.name in options.only)
        and (not options.group or recipe.group in options.group)
        and options.without not in recipe.needs
    ]
    if options.list:
        for recipe in chosen:
            print(f"{recipe.name:32} {recipe.group:13} {' '.join(recipe.needs)}".rstrip())
        return 0
    if options.out_dir is None:
        parser.error("out_dir is required")

    warnings.simplefilter("ignore")  # Every export step warns that it is deprecated.
    outcomes: Counter[str] = Counter()
    for recipe in chosen:
        outcome, note = _generate(recipe, options.out_dir / recipe.name, recorder)
        outcomes[outcome] += 1
        print(f"{outcome:7} {recipe.name}: {note}", flush=True)
    print(", ".join(f"{outcomes[key]} {key}" for key in ("written", "skipped", "failed")))
    return 1 if outcomes["failed"] or (options.no_skip and outcomes["skipped"]) else 0
