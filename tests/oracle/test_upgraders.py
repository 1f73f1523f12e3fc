"""Files whose operator version is edited to an old one keep the old meanings."""

import io
import zipfile

import pytest
import torch

from expressions import sample
from oracle import Pair, Raised, export, script_source


def at_version(version, expression, parameters):
    module = script_source(f"def run(self, {parameters}):\n  return {expression}\n")
    edited = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(export(module))) as old, zipfile.ZipFile(edited, "w") as new:
        for name in old.namelist():
            new.writestr(name, f"{version}\n" if name.endswith("/version") else old.read(name))
    return Pair(edited.getvalue())


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize(
    "expression",
    [
        "x / y",
        "x / 2",
        "x / 2.0",
        "x.div_(y)",
        "x.div_(-2)",
        "x.div_(2.0)",
        "torch.div(x, y, out=torch.zeros([3]))",
        "torch.div(x, y, out=torch.zeros([3], dtype=torch.int64))",
    ],
)
def test_dividing_integers_truncates_up_to_version_3(version, expression):
    pair = at_version(version, expression, "x, y")
    for a in (torch.int64, torch.int32, torch.float32):
        for b in (torch.int64, torch.float64):
            pair.check("run", torch.tensor([7, -7, 1], dtype=a), torch.tensor([2, 2, -3], dtype=b))


def test_the_old_division_differs_from_the_new():
    quotient = at_version(3, "x / y", "x, y").check("run", torch.tensor(-7), torch.tensor(2))
    assert quotient.item() == -3


OPTIONS = "dtype=torch.float64, layout=torch.strided, device=torch.device('cpu'), pin_memory=False"


@pytest.mark.parametrize(
    ("version", "call"),
    [
        (7, f"linspace(0, 9, steps, {OPTIONS})"),
        (7, "linspace(0, 9, steps, out=out.clone())"),
        (8, f"logspace(0, 2, steps, 2.0, {OPTIONS})"),
        (8, "logspace(0, 2, steps, 2.0, out=out.clone())"),
    ],
)
def test_steps_of_none_used_to_mean_100(version, call):
    # The cast lets today's compiler pass None where today's schema wants an int.
    call = call.replace("steps", "torch.ops.prim.unchecked_unwrap_optional(steps)")
    pair = at_version(version, f"torch.{call}", "steps: Optional[int], out")
    for steps, length in [(None, 100), (5, 5)]:
        result = pair.check("run", steps, sample((0,)))
        assert not isinstance(result, Raised) and len(result) == length
