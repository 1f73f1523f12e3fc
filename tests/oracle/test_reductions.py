import math

import numpy as np
import pytest
import torch

import litevm
from expressions import DTYPES, check_each, layouts, sample
from oracle import Pair, export, script_source

DIM_LISTS = [[0], [1], [-1], [2, 3], [3, 2], [1, 2], [0, 2, 3], [0, 1, 2, 3], [], [1, 1], [4]]


def awkward():
    special = torch.tensor([[1, math.nan, 3, math.nan], [-math.inf] * 4, [2, math.inf, 2, 1]])
    return [
        special,
        special.t(),
        special.repeat(1, 5),
        sample(()),
        sample((1, 1)),
        sample((0, 3)),
        sample((3, 0)),
        sample((0, 0)),
    ]


def of_each_dtype():
    return [sample((3, 4), dtype) for dtype in DTYPES]


@pytest.mark.parametrize(
    "call",
    [
        *(
            f"{name}()"
            for name in [
                "sum",
                "mean",
                "prod",
                "max",
                "min",
                "amax",
                "argmax",
                "argmin",
                "all",
                "any",
                "var",
                "std",
            ]
        ),
        "argmax(None, True)",
        "var(False)",
        "sum(dtype=torch.int32)",
        "sum(dtype=torch.bool)",
        "mean(dtype=torch.float64)",
        "prod(dtype=torch.float64)",
    ],
)
def test_whole_tensors(call):
    inputs = [x / 2 for x in layouts()] + layouts(torch.int64) + of_each_dtype() + awkward()
    check_each(f"x.{call}", "x", [(x,) for x in inputs])


@pytest.mark.parametrize(
    "call",
    [
        *(f"{name}(dims, keep)" for name in ["sum", "mean", "amax", "amin", "all", "any"]),
        "var(dims, True, keep)",
        "std(dims, False, keep)",
        "var(dims, correction=1.5, keepdim=keep)",
        "std(dims, correction=None, keepdim=keep)",
        "sum(dims, keep, dtype=torch.float64)",
    ],
)
def test_sets_of_dimensions(call):
    calls = [(x, dims) for x in layouts() + layouts(torch.int32)[:2] for dims in DIM_LISTS]
    calls += [(x, dims) for x in of_each_dtype() + awkward() for dims in ([0], [-1], [0, 1], [])]
    # PyTorch cannot be passed an empty list, so the method drops a last item.
    check_each(
        f"x.{call.replace('dims', 'dims[:-1]')}",
        "x, dims: List[int], keep: bool",
        [(x, [*dims, 0], keep) for x, dims in calls for keep in (False, True)],
    )


@pytest.mark.parametrize(
    "call",
    [
        *(
            f"{name}(dim, keep)"
            for name in ["max", "min", "argmax", "argmin", "prod", "all", "any"]
        ),
        "cumsum(dim)",
        "cumprod(dim)",
        "clone().cumsum_(dim)",
        "cumsum(dim, dtype=torch.int16)",
    ],
)
def test_single_dimensions(call):
    inputs = layouts() + layouts(torch.int64) + of_each_dtype() + awkward()
    calls = [(x, dim, dim % 2 == 0) for x in inputs for dim in range(-1, x.dim() + 1)]
    check_each(f"x.{call}", "x, dim: int, keep: bool", calls)


@pytest.mark.parametrize(
    "call",
    [
        "sum(x, [1]",
        "mean(x, [0], True",
        "amax(x, [1]",
        "prod(x, 0",
        "var(x, [1], True, False",
        "cumsum(x, 1",
    ],
)
def test_out_forms_resize_their_destination(call):
    check_each(f"torch.{call}, out=out.clone())", "x, out", [(sample((3, 4)), torch.zeros(0))])


def test_equal_compares_shapes_and_values():
    x = sample((3, 4), torch.int64)
    others = [x.clone(), x.float(), x.t().contiguous().t(), x + 1, x[:1], x.flatten()]
    nan = torch.tensor([math.nan])
    check_each("torch.equal(x, y)", "x, y", [*((x, y) for y in others), (nan, nan), (x[:0], x[:0])])


@pytest.mark.parametrize("shape", [(1, 200_003, 1), (1, 70_001, 3), (3, 1001, 300), (700, 67, 1)])
@pytest.mark.parametrize("call", ["mean([1])", "var([1])", "argmax(1)", "amin([1])", "cumsum(1)"])
def test_large_inputs_give_one_result_on_any_number_of_threads(shape, call):
    x = torch.randint(0, 5000, shape) / 64 + 100
    data = export(script_source(f"def run(self, x):\n  return x.{call}\n"))
    Pair(data).check_succeeds("run", x)
    alone, together = (litevm.load(data, threads=n).run_method("run", x.numpy()) for n in (1, 3))
    np.testing.assert_array_equal(alone, together)


@pytest.mark.parametrize("shape", [(1 << 22, 1), (1 << 19, 8)])
def test_long_float32_sums_keep_their_accuracy(shape):
    model = litevm.load(export(script_source("def run(self, x):\n  return x.sum([0])\n")))
    tenth = np.float32(0.1)
    np.testing.assert_allclose(
        model.run_method("run", np.full(shape, tenth)), float(tenth) * shape[0], rtol=2e-7
    )


class AfterConvolution(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 20, 3)

    def forward(self, x):
        y = self.conv(x)
        mask = y > 0
        reduced = [y.mean([2, 3], True), y.sum([1]), y.amax([0], True), y.argmax(), y.cumsum(1)]
        return reduced + [
            y.max(2, True)[1],
            mask,
            y.masked_fill(mask, 1),
            torch.ones_like(y),
            torch.where(mask, y, 0.5),
            y.pow(2),
        ]


def test_the_layout_that_the_optimiser_gives_a_convolution_does_not_show():
    Pair(AfterConvolution().eval()).check_succeeds("forward", sample((2, 3, 9, 8)))
