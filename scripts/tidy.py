"""Run clang-tidy on the sources that changed since they last passed on this machine.

A pass is remembered under a hash of everything that decides it, so a change to a header or to
.clang-tidy brings back every source that it touches.
Run it from the top of the checkout, after a build.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from check_includes import includes, resolve

BUILD = Path("build/release")
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "litevm" / "tidy"
DATABASE = BUILD / "tidy" / "compile_commands.json"
# The commands are GCC's, so some of their options mean nothing to clang.
TIDY = [
    "clang-tidy",
    "--quiet",
    f"-p={DATABASE.parent}",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write_database() -> None:
    """The build's commands, less GCC's precompiled header, which clang cannot read."""
    commands = (BUILD / DATABASE.name).read_text(encoding="utf-8")
    DATABASE.parent.mkdir(exist_ok=True)
    DATABASE.write_text(re.sub(r" -include [^,\n]*cmake_pch\.hxx", "", commands), encoding="utf-8")


def compile_commands() -> dict[Path, str]:
    """The command for each of the project's sources, without this checkout's location."""
    root = Path.cwd()
    commands = {}
    for entry in json.loads(DATABASE.read_text(encoding="utf-8")):
        source = Path(os.path.relpath(Path(entry["file"]).resolve(), root))
        if source.parts[0] not in ("..", ".venv", "build"):
            commands[source] = entry["command"].replace(str(root), "")
    return commands


def with_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        for _, name in includes(file):
            header = resolve(name, file)
            if header and header not in files:
                files.append(header)
    return files


def changed_since(commit: str, sources: list[Path]) -> list[Path]:
    """The sources that differ from `commit`, and one that includes each header that does."""
    listed = output_of("git", "diff", "--name-only", "-z", commit)
    listed += output_of("git", "ls-files", "--others", "--exclude-standard", "-z")
    unchecked = set(map(Path, listed.split("\0")))
    chosen = []
    for source in sorted(sources, key=lambda each: each not in unchecked):
        if reached := unchecked.intersection(with_headers(source)):
            chosen.append(source)
            unchecked -= reached
    return chosen


def pass_record(source: Path, settings: str) -> Path:
    digest = hashlib.sha256(settings.encode())
    for file in with_headers(source):
        digest.update(file.read_bytes())
    return PASSES / digest.hexdigest()


def check(source: Path, record: Path) -> str:
    if record.exists():
        return "unchanged"
    result = subprocess.run([*TIDY, source], check=False, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return "with findings"
    record.touch()
    return "clean"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="*", help="only these files and folders")
    parser.add_argument("--since", metavar="COMMIT", help="only what differs from this commit")
    options = parser.parse_args()

    write_database()
    commands = compile_commands()
    paths = options.paths or [Path()]
    sources = [source for source in commands if any(map(source.is_relative_to, paths))]
    if not sources:
        parser.error(f"{BUILD} compiles no such source")
    if options.since:
        sources = changed_since(options.since, sources)
    settings = output_of(*TIDY, "--version") + output_of(*TIDY, "--dump-config")
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(check, source, pass_record(source, settings + commands[source]))
            for source in sources
        ]
    outcomes = Counter(finished.result() for finished in checks)
    print(
        "Sources:", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) or "none"
    )
    return 1 if outcomes["with findings"] else 0


if __name__ == "__main__":
    sys.exit(main())
