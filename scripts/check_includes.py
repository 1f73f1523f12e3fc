"""Check that includes point only down the layers. Run it from the top of the checkout."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The other folders whose headers each folder may include, besides the installed ones.
MAY_INCLUDE: dict[str, set[str]] = {
    "include": set(),
    "core": set(),
    "bytecode": {"core"},
    "debug": {"core", "bytecode"},
    "serializer": {"core", "bytecode", "debug"},
    "ops": {"core"},
    "vm": {"core", "bytecode", "debug"},
    "runtime": {"core", "bytecode", "debug", "serializer", "ops", "vm"},
    "bindings": set(),
    "tools": set(),
    "examples": set(),
}
UNRESTRICTED = {"tests", "benchmarks"}

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
_STANDARD_HEADER = re.compile(r"[a-z_]+|std(int|def|bool)\.h")


def includes(file: Path) -> Iterator[tuple[int, str]]:
    """The line and the header's name of each #include."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if match := _INCLUDE.match(line):
            yield number, match[1]


def resolve(header: str, includer: Path) -> Path | None:
    """The project's file that an include names, or None for a dependency's or a generated one."""
    for folder in (includer.parent, Path(), Path("include")):
        if (folder / header).is_file():
            return Path(os.path.relpath(folder / header))
    return None


def violations(file: Path) -> Iterator[str]:
    folder = file.parts[0]
    if folder in UNRESTRICTED:
        return
    if folder not in MAY_INCLUDE:
        yield f"{file}: {folder}/ has no row in MAY_INCLUDE"
        return
    allowed = {folder, "include", *MAY_INCLUDE[folder]}
    for line, header in includes(file):
        target = resolve(header, file)
        if target is None:
            if folder == "include" and not _STANDARD_HEADER.fullmatch(header):
                yield f"{file}:{line}: an installed header may not include the dependency {header}"
        elif target.parts[0] not in allowed:
            yield f"{file}:{line}: {folder}/ may not include {target}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    found = [text for file in parser.parse_args().files for text in violations(file)]
    for text in found:
        print(text)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
