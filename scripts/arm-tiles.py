"""Check the inner loops of the arm64 matrix products, as GCC and Clang compile them.

Each tile fills nearly all 32 vector registers, so a small change to its source or its flags can
make a compiler spill, which no test of results would notice. This fails on a spill, and prints
llvm-mca's estimate of each loop's cycles. The flags are those of a configured arm64 build.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

COMPILERS = {
    "gcc": ["aarch64-linux-gnu-g++"],
    "clang": ["clang++-19", "--target=aarch64-linux-gnu"],
}
# LLVM describes a Cortex-A76 with its model of the older A57. The N1 is the A76's server twin.
CPUS = ["cortex-a53", "cortex-a55", "neoverse-n1"]
ITERATIONS = 200
MULTIPLIES = 24  # In one step of any of the tiles.


@dataclass(frozen=True)
class Tile:
    name: str
    source: str
    symbol: str  # Part of the mangled name.
    multiply: str  # How the instructions that do the work begin.
    cpus: list[str]


TILES = [
    Tile("float", "gemm.cpp", "multiply_tilesILi6ELi4E", "fmla", CPUS),
    Tile("sdot", "int8_product.cpp", "multiply_panelINS1_5QuadsEaLi4E", "sdot", CPUS[1:]),
    Tile("int16", "int8_product.cpp", "multiply_panelINS1_5PairsEaLi2E", "smlal", CPUS),
]


def compile_to_assembly(build: Path, source: str, compiler: list[str]) -> str:
    commands = json.loads((build / "compile_commands.json").read_text())
    entry = next(each for each in commands if each["file"].endswith(f"/ops/kernels/{source}"))
    # Without the precompiled header and the warnings, which belong to the build's own compiler.
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    flags = [word for word in words if re.match(r"-([DIOfm]|isystem|std=)", word)]
    if "clang" in compiler[0]:
        flags = [flag for flag in flags if flag != "-fno-schedule-insns"]
    command = [*compiler, *flags, "-fno-lto", "-S", "-o", "-", entry["file"]]
    return subprocess.check_output(command, cwd=entry["directory"], text=True)


def innermost_loops(assembly: str, symbol: str) -> Iterator[list[str]]:
    """The runs of instructions in one function that end by branching back to their own label."""
    function = re.search(rf"^_Z\w*N_NEON\w*{symbol}\w*:.*?^\t\.size\t", assembly, re.M | re.S)
    label, body = "", list[str]()
    for line in function[0].splitlines() if function else []:
        line = line.partition("//")[0].strip()
        if re.fullmatch(r"\.L(BB)?[\d_]+:", line):
            label, body = line[:-1], []
        elif line and line[0] not in ".#":
            body.append(line)
            if line.split()[-1] == label:
                yield body.copy()


def estimate_cycles(loop: list[str], cpu: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def check(tile: Tile, compiler: str, assembly: str, show: bool) -> bool:
    def count_multiplies(loop: list[str]) -> int:
        return sum(line.startswith(tile.multiply) for line in loop)

    loop = max(innermost_loops(assembly, tile.symbol), key=count_multiplies, default=[])
    steps, rest = divmod(count_multiplies(loop), MULTIPLIES)
    if steps == 0 or rest != 0:
        print(f"FAIL {tile.name}, {compiler}: found no loop of {MULTIPLIES} multiplies")
        return False
    # The loop has no business with the stack, and stores nothing anywhere.
    spills = [line for line in loop if re.search(r"^st|\[sp\b", line)]
    cycles = ", ".join(f"{cpu} {estimate_cycles(loop, cpu) / steps:.1f}" for cpu in tile.cpus)
    print(
        f"{'FAIL' if spills else 'PASS'} {tile.name}, {compiler}: {len(spills)} spills; a step has "
        f"{len(loop) / steps:g} instructions, and by estimate takes these cycles: {cycles}"
    )
    if show or spills:
        print(*(f"    {line}" for line in loop), sep="\n")
    return not spills


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=Path("build/arm64"))
    parser.add_argument("--show", action="store_true", help="print each loop")
    options = parser.parse_args()
    passed = True
    for name, compiler in COMPILERS.items():
        for source in sorted({tile.source for tile in TILES}):
            assembly = compile_to_assembly(options.build, source, compiler)
            for tile in TILES:
                if tile.source == source:
                    passed &= check(tile, name, assembly, options.show)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
