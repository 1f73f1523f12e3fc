import reference  # noqa: F401 (it must set PyTorch up)

# isort: split
import os

import pytest
import torch

from compared import forget_compared, record_compared
from oracle import COMPARED_OPERATORS


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):
        forget_compared("oracle")


def pytest_sessionfinish():
    record_compared(f"oracle-{os.getpid()}", COMPARED_OPERATORS)
