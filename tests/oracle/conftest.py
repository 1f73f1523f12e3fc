import reference  # noqa: F401 (it must set PyTorch up)

# isort: split
import os

import pytest
import torch

from compared import forget_compared, record_compared
from oracle import COMPARED_OPERATORS
from quantized_cases import using_engine


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def without_preload(monkeypatch):
    """A sanitized lite_run has its own runtime, and refuses the one that Python was given."""
    monkeypatch.delenv("LD_PRELOAD", raising=False)


@pytest.fixture
def qnnpack():
    with using_engine("qnnpack"):
        yield


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):
        forget_compared("oracle")


def pytest_sessionfinish():
    record_compared(f"oracle-{os.getpid()}", COMPARED_OPERATORS)
