"""The committed .pte files give what eager PyTorch gave, which takes no ExecuTorch to check."""

import json
from pathlib import Path

import numpy as np
import pytest

import cases
import litevm

FIXTURES = Path(__file__).parents[1] / "fixtures" / "pte"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
NEED_AN_APP = {"custom": "app::scale", "delegate": "backend_demo"}


def from_json(value):
    if isinstance(value, list):
        return tuple(map(from_json, value))
    return np.array(value["values"], value["dtype"]) if isinstance(value, dict) else value


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - NEED_AN_APP.keys()))
def test_each_call_agrees_with_eager_pytorch(name, optimize):
    data = list(FIXTURES.glob(f"{name}.ptd"))
    model = litevm.load(FIXTURES / f"{name}.pte", optimize=optimize, data=data)
    results = [model.run_method(c["method"], *from_json(c["args"])) for c in EXPECTED[name]]
    deviation = cases.compare(results, [from_json(c["result"]) for c in EXPECTED[name]], 1e-5, 0)
    assert deviation.ok, deviation.detail


@pytest.mark.parametrize(("name", "missing"), NEED_AN_APP.items())
def test_what_only_an_app_has_is_named(name, missing):
    with pytest.raises(litevm.Error, match=missing):
        litevm.load(FIXTURES / f"{name}.pte")
