"""A kept file must not stand in for a model that has changed."""

import pytest
import torch
from torch import nn

from fingerprint import fingerprint


def scaling(factor):
    return lambda x: x * factor


def linear(seed):
    torch.manual_seed(seed)
    return nn.Linear(2, 2)


def module_calling(function):
    class Calling(nn.Module):
        def forward(self, x):
            return function(x)

    return Calling()


CHANGES = {
    "operator": (lambda: lambda x: x + 1, lambda: lambda x: x - 1),
    "literal": (lambda: lambda x: x + 1, lambda: lambda x: x + 1.0),
    "captured value": (lambda: scaling(2), lambda: scaling(3)),
    "weights": (lambda: linear(0), lambda: linear(1)),
    "setting": (lambda: nn.Softmax(0), lambda: nn.Softmax(1)),
    "mode": (lambda: nn.Dropout(), lambda: nn.Dropout().eval()),
    "layer": (nn.ReLU, nn.SiLU),
    "callee": (lambda: module_calling(torch.sin), lambda: module_calling(torch.cos)),
    "overload": (lambda: torch.ops.aten.add.Tensor, lambda: torch.ops.aten.add.Scalar),
    "layout": (lambda: torch.ones(2, 2), lambda: torch.ones(2, 2).t()),
    "bound": (lambda: torch.export.Dim("n", max=4), lambda: torch.export.Dim("n", max=5)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_fingerprint_changes_only_with_the_model(change):
    before, after = CHANGES[change]
    assert fingerprint(before()) == fingerprint(before())
    assert fingerprint(before()) != fingerprint(after())
