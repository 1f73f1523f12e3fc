"""Activation functions agree with PyTorch."""

import math

import pytest
import torch

from expressions import DTYPES, check_each, layouts, sample

WITH_IN_PLACE = [
    "silu(x)",
    "mish(x)",
    "hardswish(x)",
    "hardsigmoid(x)",
    "leaky_relu(x)",
    "leaky_relu(x, -3)",
    "elu(x)",
    "elu(x, 0.3, 2, -1.5)",
    "celu(x, 0.7)",
    "selu(x)",
]
CALLS = [*WITH_IN_PLACE, "softplus(x)", "softplus(x, -2.5, 1)"]
EXTREMES = [0.0, 1e-20, 1e-4, 0.3, 3.0, 15.0, 25.0, 50.0, 200.0, 1e30, math.inf, math.nan]


def inputs():
    tensors = [*layouts(), sample(()), sample((0, 3)), *(sample((37,), each) for each in DTYPES)]
    return [(x,) for x in tensors]


@pytest.mark.parametrize("call", CALLS)
def test_activations_agree_on_every_dtype_and_layout(call):
    check_each(f"torch.ops.aten.{call}", "x", inputs())


@pytest.mark.parametrize("call", CALLS)
def test_activations_are_accurate_over_the_whole_range(call):
    calls = [(torch.full((35,), sign * value),) for value in EXTREMES for sign in (1, -1)]
    check_each(f"torch.ops.aten.{call}", "x", calls)


@pytest.mark.parametrize("call", WITH_IN_PLACE)
def test_in_place_forms_write_their_argument(call):
    check_each("torch.ops.aten." + call.replace("(", "_("), "x", inputs())


@pytest.mark.parametrize("call", [call for call in CALLS if call != "selu(x)"])
def test_out_forms_write_their_destination(call):
    calls = [(sample((2, 3, 4, 5)), y) for y in layouts()[:4]]
    check_each(f"torch.ops.aten.{call[:-1]}, out=y)", "x, y", calls)
    check_each(f"torch.ops.aten.{call[:-1]}, out=torch.empty([0]))", "x", [(sample((2, 3)),)])


def test_celu_refuses_an_alpha_of_zero():
    check_each("torch.celu(x, a)", "x, a: float", [(sample((3,)), a) for a in (0.0, -2.0)])


def test_prelu_takes_one_slope_or_one_for_each_channel():
    tensors = [*layouts(), *(sample(shape) for shape in [(), (3,), (2, 3), (0, 3), (2, 0)])]
    weights = [sample(shape) for shape in [(), (1,), (3,), (2,), (0,), (1, 1)]]
    calls = [(x, w) for x in tensors for w in [*weights, sample((6,))[::2]]]
    calls += [(sample((2, 3), a), sample((3,), b)) for a in DTYPES for b in (a, torch.float32)]
    check_each("torch.prelu(x, w)", "x, w", calls)


@pytest.mark.parametrize("call", [*CALLS, "prelu(x, w[:, 0, 0, 0])"])
def test_activations_keep_the_strides_of_a_convolution(call):
    expression = "torch.ops.aten." + call.replace("(x", "(torch.conv2d(x, torch.ones(3, 3, 1, 1))")
    check_each(expression, "x, w", [(x, sample((3, 1, 1, 1))) for x in layouts()])
