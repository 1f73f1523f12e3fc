"""Reads exceptions/*.txt: the samples on which litevm is known to differ from PyTorch, and why.

An entry is three lines: the overloads, as shell patterns; a regular expression that the failure's
line must contain; and the reason. Blank lines separate entries.
"""

import fnmatch
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class KnownDifference:
    overloads: tuple
    pattern: re.Pattern
    reason: str

    def covers(self, overload, failure):
        is_named = any(fnmatch.fnmatchcase(overload, each) for each in self.overloads)
        return is_named and self.pattern.search(failure) is not None


def known_differences():
    entries = []
    for path in sorted(Path(__file__).with_name("exceptions").glob("*.txt")):
        for block in re.split(r"\n\s*\n", path.read_text(encoding="utf-8-sig").strip()):
            overloads, pattern, reason = block.split("\n", 2)
            entries.append(KnownDifference(tuple(overloads.split()), re.compile(pattern), reason))
    return entries
