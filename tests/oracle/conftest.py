import reference  # noqa: F401 (it must set PyTorch up)

# isort: split
import pytest
import torch

from compared import record_compared
from oracle import COMPARED_OPERATORS


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def pytest_sessionfinish():
    record_compared("oracle", COMPARED_OPERATORS)
