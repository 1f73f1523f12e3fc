"""The exporter inlines every call but one through an interface, so only that has any depth."""

import pytest
import torch
from torch import nn

import litevm
from oracle import export


@torch.jit.interface
class Link(nn.Module):
    def forward(self, steps: int) -> int:
        pass


class End(nn.Module):
    def forward(self, steps: int) -> int:
        return 0


class Chain(nn.Module):
    """Goes so many calls down, and counts them."""

    rest: Link

    def __init__(self, length):
        super().__init__()
        self.rest = Chain(length - 1) if length > 1 else End()

    def forward(self, steps: int) -> int:
        return 1 + self.rest.forward(steps - 1) if steps > 0 else 0


@pytest.mark.parametrize("optimize", [False, True])
def test_a_module_goes_on_after_calls_that_are_too_deep(optimize):
    model = litevm.load(export(Chain(5)), optimize=optimize, limits={"call_depth": 3})
    for _ in range(2):
        with pytest.raises(litevm.Error, match="calls are nested more than 3 deep") as raised:
            model(3)
        assert raised.value.kind == "limit"
        assert model(2) == 2
