"""Keeps track of which operators the tests have compared with PyTorch.

Run after check_samples.py and the tests in tests/oracle, it fails if any tensor operator is left.
"""

import sys
from pathlib import Path

import litevm
from litevm import _native

# Beside the build that was tested.
RECORDS = Path(_native.__file__).parents[2] / "compared"


def is_tensor_operator(name):
    try:
        parameters, result = _native.operator_signature(name)
    except litevm.Error:  # An instruction, not a function.
        return False
    return "Tensor" in result or any("Tensor" in kind for _, kind, *_ in parameters)


def forget_compared(suite):
    for record in RECORDS.glob(f"{suite}*"):
        record.unlink()


def record_compared(suite, names):
    RECORDS.mkdir(exist_ok=True)
    (RECORDS / suite).write_text("\n".join(sorted(names)), encoding="utf-8")


def main():
    operators = set(filter(is_tensor_operator, _native.operator_names()))
    compared = {name for record in RECORDS.iterdir() for name in record.read_text("utf-8").split()}
    for name in sorted(operators - compared):
        print(f"No test compares a result of {name} with PyTorch's")
    print(f"{len(operators & compared)} of {len(operators)} tensor operators are compared")
    return 1 if operators - compared else 0


if __name__ == "__main__":
    sys.exit(main())
