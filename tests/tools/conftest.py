import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LITEVM_BUILD_DIR", ROOT / "build/release"))
# A sanitized or emulated build has programs to test, but no package that this Python can import.
BIN = Path(os.environ.get("LITEVM_PROGRAM_DIR", BUILD / "bin")).resolve()


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Program:
    def __init__(self, name):
        self.path = BIN / name

    def run(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [self.path, *(word if isinstance(word, bytes) else str(word) for word in words)]
        return subprocess.run(command, timeout=120, check=False, **options)

    def __call__(self, *words, **options):
        """What a successful run prints."""
        done = self.run(*words, **options)
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return done.stdout.decode()

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options), parse_constant=refuse_constant)

    def error(self, status, *words, **options):
        """The message of a run that fails with this status."""
        done = self.run(*words, **options)
        assert done.returncode == status, done.stderr
        assert not done.stdout
        return done.stderr.decode()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def lite_run():
    return Program("lite_run")


@pytest.fixture
def lite_tool():
    return Program("lite_tool")


@pytest.fixture
def classify_digit():
    return Program("classify_digit")


@pytest.fixture
def brighten():
    return Program("brighten")


@pytest.fixture
def calculate():
    return Program("calculate")


@pytest.fixture
def fixtures():
    return ROOT / "tests/fixtures/tools"


@pytest.fixture
def digits():
    return ROOT / "examples/digits"


@pytest.fixture
def echo(fixtures):
    """A model whose methods return their arguments."""
    return fixtures / "echo.ptl"


@pytest.fixture
def read_tensor(lite_run, echo):
    """The array that lite_run makes of an argument."""

    def read(*words):
        lite_run(echo, *words, "--output", "read.npz")
        with np.load("read.npz") as archive:
            return archive["0"]

    return read
