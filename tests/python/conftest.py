from pathlib import Path

import pytest

import litevm


@pytest.fixture
def path():
    return Path(__file__).parents[1] / "fixtures" / "python" / "probe.ptl"


@pytest.fixture
def probe(path):
    return litevm.load(path, threads=1)


@pytest.fixture
def echo(probe):
    return lambda value: probe.run_method("echo", value)
