"""Normalisations, log_softmax and batched matrix products agree with PyTorch."""

import math

import pytest
import torch

from expressions import DTYPES, check_each, layouts, sample
from oracle import Pair

AFFINE = "w: Optional[Tensor], b: Optional[Tensor]"
REALS = [dtype for dtype in DTYPES if not dtype.is_complex]


def images():
    shapes = [(), (3,), (2, 3, 70), (0, 3, 5), (2, 3, 2, 3, 5)]
    volume = sample((2, 3, 2, 3, 5)).contiguous(memory_format=torch.channels_last_3d)
    return [*layouts(), *map(sample, shapes), volume, *(sample((2, 3, 5), t) for t in DTYPES)]


def affines(shape, dtype):
    weight, bias = sample(shape, dtype), sample(shape, dtype)
    return [(None, None), (weight, None), (None, bias), (weight, bias), (sample((7,), dtype), None)]


def test_layer_norm_normalises_the_last_dimensions():
    calls = [
        (x, shape, *affine)
        for x in images()
        for shape in [[], [5], [4, 5], [70], [3]]
        for affine in affines(shape, x.dtype)
    ]
    calls += [(sample((2, 5), t), [5], sample((5,)), None) for t in REALS]
    check_each("torch.layer_norm(x, s, w, b)", f"x, s: List[int], {AFFINE}", calls)


def test_group_norm_pools_the_channels_of_a_group():
    calls = [
        (x, groups, *affine)
        for x in images()
        for groups in (-1, 1, 2, 3)
        for affine in affines((3,), x.dtype)
    ]
    wide = sample((2, 70, 3, 3))
    calls += [(x, 5, None, None) for x in (wide, wide.to(memory_format=torch.channels_last))]
    check_each("torch.group_norm(x, g, w, b)", f"x, g: int, {AFFINE}", calls)


@pytest.mark.parametrize("measures", [True, False])
def test_instance_norm_reads_or_updates_its_running_statistics(measures):
    calls = [
        (x, *affine, *running)
        for x in images()
        for affine in affines((3,), x.dtype)
        for running in [(None, None), (sample((3,), x.dtype), torch.arange(1, 4).to(x.dtype))]
    ]
    check_each(
        f"torch.instance_norm(x, w, b, m, v, {measures}, 0.25, 1e-3, False)",
        f"x, {AFFINE}, m: Optional[Tensor], v: Optional[Tensor]",
        calls,
    )


@pytest.mark.parametrize(
    "layer",
    [
        torch.nn.GroupNorm(2, 6),
        torch.nn.InstanceNorm2d(6, affine=True),
        torch.nn.InstanceNorm2d(6, track_running_stats=True),
        torch.nn.LayerNorm([4, 5]),
        torch.nn.LogSoftmax(1),
        torch.nn.PReLU(6),
        torch.nn.SiLU(inplace=True),
        torch.nn.Hardswish(),
    ],
    ids=str,
)
def test_layers_follow_a_prepared_convolution(layer):
    pair = Pair(torch.nn.Sequential(torch.nn.Conv2d(3, 6, 1), layer).eval())
    for x in layouts():
        assert isinstance(pair.check("forward", x), torch.Tensor)


def test_log_softmax_works_along_any_dimension():
    extremes = torch.tensor([[0, -200, 1e4], [1, -math.inf, 2], [math.inf, 0, 1], [math.nan, 0, 1]])
    calls = [(x, dim) for x in [*images(), extremes, extremes.double()] for dim in (0, 1, -1, 5)]
    check_each("torch.log_softmax(x, d)", "x, d: int", calls)
    check_each("torch.log_softmax(x, 0, torch.float64)", "x", [(sample((4,), torch.int64),)])
    check_each("torch.log_softmax(x, 0, out=y)", "x, y", [(sample((4,)), sample((4,)))])


@pytest.mark.parametrize("name", ["matmul", "bmm"])
def test_products_broadcast_over_every_rank(name):
    def whole(shape, dtype=torch.float32):
        """Whole numbers have the same sum in any order."""
        return sample(shape, torch.int64).to(dtype)

    lefts = [(), (4,), (3, 4), (2, 3, 4), (1, 1, 4), (5, 1, 7, 4), (0, 3, 4), (2, 3, 0), (2, 0, 4)]
    rights = [
        (),
        (4,),
        (4, 5),
        (2, 4, 19),
        (1, 4, 1),
        (5, 2, 4, 3),
        (3, 4, 5),
        (2, 0, 5),
        (0, 4, 2),
    ]
    calls = [(whole(a), whole(b)) for a in lefts for b in rights]
    calls += [(x[0], y[1].mT) for x in layouts() for y in layouts()]
    calls += [(whole((2, 1, 40)), whole((2, 9, 40)).mT), (whole((2, 33, 70)), whole((2, 70, 50)))]
    calls += [(whole((2, 3, 4), a), whole((2, 4, 5), b)) for a in REALS for b in (a, torch.float32)]
    check_each(f"torch.{name}(x, y)", "x, y", calls)
    operands = (whole((2, 3, 4)), whole((2, 4, 5)), sample((2, 3, 5)))
    check_each(f"torch.{name}(x, y, out=z)", "x, y, z", [operands])
    check_each(f"torch.{name}(x, y, out=torch.empty([0]))", "x, y", [operands[:2]])
