"""Print docs/operator-table.md from the registry of the built litevm package."""

import itertools
from collections import defaultdict

from litevm import _native

INTRODUCTION = """\
# Operator table

The {count:,} operators of a full build, each with its overloads; `·` is the one without a name.
[Operators](operators.md) has their limits. This page is generated:

```sh
PYTHONPATH=build/release/python .venv/bin/python scripts/operator_table.py > docs/operator-table.md
```
"""


def initial(name: str) -> str:
    return name.lstrip("_")[0].upper()


def entry(name: str, overloads: list[str]) -> str:
    if overloads == [""]:
        return f"`{name}`"
    return f"`{name}` ({' '.join(overload or '·' for overload in overloads)})"


def operator_table() -> str:
    full_names = _native.operator_names()
    namespaces: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for full_name in full_names:
        namespace, _, rest = full_name.partition("::")
        name, _, overload = rest.partition(".")
        namespaces[namespace][name].append(overload)

    lines = [INTRODUCTION.format(count=len(full_names))]
    for namespace, operators in namespaces.items():
        lines += [f"## `{namespace}`", "", "| | Operators |", "| --- | --- |"]
        names = sorted(operators, key=lambda name: name.lstrip("_").lower())
        for letter, group in itertools.groupby(names, initial):
            lines.append(f"| {letter} | {', '.join(entry(n, operators[n]) for n in group)} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(operator_table(), end="")
