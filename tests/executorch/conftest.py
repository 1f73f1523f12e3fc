import sys
from pathlib import Path

import pytest
import torch

# The package that tests/conftest.py offers was built for another Python.
sys.path.insert(0, str(Path(__file__).parents[2] / "build" / "peers" / "python"))


@pytest.fixture(autouse=True)
def seeded():
    """The same weights and inputs on every run, which lets a test find its exported file again."""
    torch.manual_seed(0)
