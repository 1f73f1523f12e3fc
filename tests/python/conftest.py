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


@pytest.fixture
def tool_fixtures():
    return Path(__file__).parents[1] / "fixtures" / "tools"


@pytest.fixture
def layers(tool_fixtures):
    return litevm.load(tool_fixtures / "layers.ptl", threads=1)
