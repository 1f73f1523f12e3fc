"""The quantized_decomposed operators, whose integers are plain tensors."""

import itertools

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # It registers its operators.
from torch.nn import functional

from defined_cases import check_gives, check_refused
from expressions import layouts, sample
from oracle import Pair, script_source
from quantized_cases import call_torch

SPACE = "quantized_decomposed::"
# The least and greatest level, and the dtype.
LEVELS = [
    (-128, 127, torch.int8),
    (-127, 127, torch.int8),
    (-8, 7, torch.int8),
    (0, 255, torch.uint8),
    (0, 127, torch.uint8),
    (-(2**15), 2**15 - 1, torch.int16),
    (-(2**31), 2**31 - 1, torch.int32),
]
REALS = [torch.float32, torch.float64, torch.float16]
each_range = pytest.mark.parametrize("levels", LEVELS, ids=str)


def check(name, *args, out=None):
    want = call_torch(SPACE + name, *args)
    check_gives(SPACE + name, args, want, out)
    return want


def scales(*shape, dtype=torch.float32):
    return (0.01 + 0.05 * torch.rand(shape)).to(dtype)


def zero_points(*shape):
    return torch.randint(0, 6, shape)


@each_range
def test_one_scale_for_a_tensor(levels):
    halves = torch.arange(-20.0, 20.0) / 8
    others = [sample(shape) for shape in [(), (3,), (0, 4), (70001,)]]
    for x, scale in itertools.product([*layouts(), halves, halves.half(), *others], (0.25, 0.031)):
        q = check("quantize_per_tensor", x, scale, 3, *levels, out="out")
        for real in (None, torch.float64):
            check("dequantize_per_tensor", q, scale, 3, *levels, real, out="out")
    held = torch.tensor([0.02], dtype=torch.float64), torch.tensor([5])
    q = check("quantize_per_tensor.tensor", sample((4, 9)), *held, *levels, out="Tensor_out")
    check("dequantize_per_tensor.tensor", q, *held, *levels, torch.float16, out="Tensor_out")


@pytest.mark.parametrize("zero_point", [-300, -128, 127, 300])
def test_infinities_saturate_wherever_the_zero_point_is(zero_point):
    x = torch.cat([sample((40,)) * 9, torch.tensor([torch.inf, -torch.inf, 1e30, -1e30])])
    q = check("quantize_per_tensor", x, 0.125, zero_point, *LEVELS[0])
    check("dequantize_per_tensor", q, 0.125, zero_point, *LEVELS[0], None)


def test_a_convolutions_result_is_converted_in_either_layout():
    ops, levels = "torch.ops.quantized_decomposed", "0.125, 3, -128, 127, torch.int8"
    pair = Pair(
        script_source(f"""
def run(self, x, s, z):
  y = torch.conv2d(x, torch.arange(24.0).view(8, 3, 1, 1) / 16)
  q = {ops}.quantize_per_tensor(y, {levels})
  part = {ops}.quantize_per_tensor(torch.conv2d(x, torch.ones(8, 3, 1, 1))[:, 2:5], {levels})
  whole = {ops}.dequantize_per_tensor(q, {levels})
  by_channel = {ops}.dequantize_per_channel(q, s, z, 1, -128, 127, torch.int8)
  return whole, part, by_channel
""")
    )
    pair.check_succeeds("run", sample((2, 3, 4, 5), torch.int8).float(), scales(8), zero_points(8))


@each_range
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_scale_for_each_channel(levels, dtype):
    for x, axis in itertools.product(layouts()[:4], (0, 1, 3, -2)):
        s, z = scales(x.size(axis), dtype=dtype), zero_points(x.size(axis))
        q = check("quantize_per_channel", x, s, z, axis, *levels, out="out")
        for zeros, real in [(z, None), (None, None), (z, torch.float16), (z, torch.float64)]:
            if real != torch.float64 or dtype == real:
                check("dequantize_per_channel", q, s, zeros, axis, *levels, real, out="out")


@each_range
def test_a_scale_for_each_token(levels):
    for shape in [(2, 3, 33), (5, 4), (9,)]:
        x = sample(shape)
        s, z = check("choose_qparams_per_token_asymmetric", x, torch.int8, out="out")
        q = check("quantize_per_token", x, s, z, *levels, out="out")
        for real in REALS:
            check("dequantize_per_token", q, s, z, *levels, real, out="out")


@each_range
@pytest.mark.parametrize(("size", "groups"), [(4, 8), (16, 2), (128, 1)])
def test_a_scale_for_each_group(levels, size, groups):
    x, s = sample((5, 32)), scales(5, groups)
    for z in (zero_points(5, groups), torch.rand(5, groups)):
        q = check("quantize_per_channel_group", x, s, z, *levels, size)
        for zeros in (z, None):
            check("dequantize_per_channel_group", q, s, zeros, *levels, size, torch.float32)


@each_range
def test_chosen_parameters_cover_the_values_and_zero(levels):
    x = sample((3, 40))
    for each in (x, x.abs() + 1, -x.abs(), x * 1e-9, x * 0, x.t(), x[0, 0]):
        check("choose_qparams.tensor", each, *levels[:2], 2**-12, levels[2], out="Tensor_out")
        check("choose_qparams_symmetric.tensor", each, *levels[:2], 2**-12, levels[2])
    for each in (x, x.abs() + 1, -x.abs(), x * 0):
        check("choose_qparams_per_token", each, torch.int8)
        check("choose_qparams_per_token_asymmetric", each, torch.int8)


@each_range
def test_a_sum_is_that_of_the_reals(levels):
    low, high, dtype = levels
    a, b = (torch.randint(max(low, -99), min(high, 99), (3, 21), dtype=dtype) for _ in range(2))
    left = call_torch(SPACE + "dequantize_per_tensor", a, 0.03, 2, *levels)
    right = call_torch(SPACE + "dequantize_per_tensor", b, 0.07, 5, *levels)
    want = call_torch(SPACE + "quantize_per_tensor", left + right, 0.0625, 1, *levels)
    args = (a, 0.03, 2, low, high, b, 0.07, 5, low, high, 0.0625, 1, low, high)
    check_gives(SPACE + "add", args, want, "out")


def real_weight(weight, s, z):
    """Every group of a row but the last has the same length."""
    columns = [each.reshape(len(weight), -1).float() for each in (s, s * 0 if z is None else z)]
    size = -(-weight.size(1) // columns[0].size(1))
    s, z = (each.repeat_interleave(size, 1)[:, : weight.size(1)] for each in columns)
    return (weight - z) * s


def packed(weight, bits):
    if bits == 8:
        return weight
    shifts = torch.tensor([4, 0] if bits == 4 else [0, 2, 4, 6])
    parts = (weight.long() + 2 ** (bits - 1)).unflatten(1, (-1, len(shifts)))
    return (parts << shifts).sum(2).to(torch.uint8)


@pytest.mark.parametrize(("kind", "bits"), [("byte", 8), ("4bit", 4), ("2bit", 2)])
@pytest.mark.parametrize("groups", [(), (1,), (2,), (8,)])
def test_an_embedding_gives_the_real_rows(kind, bits, groups):
    name, half = f"{SPACE}embedding_{kind}", 2 ** (bits - 1)
    weight = torch.randint(-half, half, (7, 32), dtype=torch.int8)
    for dtype, shape in itertools.product((torch.float32, torch.float16), [(2, 3), (), (0,)]):
        s, indices = scales(7, *groups, dtype=dtype), torch.randint(7, shape)
        for z in (None, zero_points(7, *groups).to(dtype)):
            want = functional.embedding(indices, real_weight(weight, s, z))
            args = (packed(weight, bits), s, z, -half, half - 1, indices)
            check_gives(name, args, want.to(dtype), "out")
            check_gives(f"{name}.dtype", (*args, None), want.to(dtype), "dtype_out")
            check_gives(f"{name}.dtype", (*args, torch.float32), want, "dtype_out")


@pytest.mark.parametrize("groups", [(), (2,), (3,)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_a_mixed_product_uses_the_real_weights(groups, dtype):
    weight = torch.randint(-128, 128, (6, 20), dtype=torch.int8)
    s, x, y = scales(6, *groups, dtype=dtype), sample((3, 20), dtype), sample((3, 6), dtype)
    for z in (None, zero_points(6, *groups).to(dtype)):
        reals = real_weight(weight, s, z)
        check_gives(SPACE + "mixed_mm", (y, weight, s, z), (y.float() @ reals).to(dtype), "out")
        for asked in (None, torch.float32):
            want = (x.float() @ reals.t()).to(asked or dtype)
            check_gives(SPACE + "mixed_linear", (x, weight, s, z, asked), want, "out")


X, Q = torch.ones(3, 8), torch.ones(3, 8, dtype=torch.int8)
ONES, INT8 = torch.ones(3), LEVELS[0]


@pytest.mark.parametrize(
    ("message", "name", "args"),
    [
        ("not a range of int8", "quantize_per_tensor", (X, 1.0, 0, 0, 255, torch.int8)),
        ("not a range of int8", "quantize_per_tensor", (X, 1.0, 0, 5, -5, torch.int8)),
        ("float32", "quantize_per_tensor", (X, 1.0, 0, 0, 1, torch.float32)),
        ("scale is zero", "quantize_per_tensor", (X, 0.0, 0, *INT8)),
        ("int8 tensors", "quantize_per_tensor", (Q, 1.0, 0, *INT8)),
        ("element", "quantize_per_tensor.tensor", (X, ONES, ONES, *INT8)),
        ("expected a uint8 input", "dequantize_per_tensor", (Q, 1.0, 0, *LEVELS[3])),
        ("dimension 1 of shape", "quantize_per_channel", (X, ONES, ONES, 1, *INT8)),
        ("out of range", "dequantize_per_channel", (Q, ONES, None, 2, *INT8)),
        ("int64 scales", "dequantize_per_channel", (Q, ONES.long(), None, 0, *INT8)),
        ("has 8 tokens", "quantize_per_token", (X.t(), ONES, ONES, *INT8)),
        ("groups of 3", "quantize_per_channel_group", (X, ONES, ONES, *INT8, 3)),
        ("groups of 0", "quantize_per_channel_group", (X, ONES, ONES, *INT8, 0)),
        ("has 6 groups", "quantize_per_channel_group", (X, ONES, ONES, *INT8, 4)),
        ("NaN", "choose_qparams.tensor", (X * torch.nan, -128, 127, 1e-3, torch.int8)),
        ("include 0", "choose_qparams.tensor", (X, 1, 127, 1e-3, torch.int8)),
        ("out of", "embedding_byte", (Q, ONES, None, -128, 127, torch.tensor([3]))),
        ("cannot have scales", "embedding_byte", (Q, X[0], None, -128, 127, torch.tensor([0]))),
        ("into 3 groups", "embedding_byte", (Q, X[:, :3], None, -128, 127, torch.tensor([0]))),
        ("cannot have zero points", "mixed_mm", (X.t(), Q, ONES, X)),
        ("int8 or uint8 weights", "mixed_linear", (X, X, ONES, None)),
    ],
)
def test_arguments_that_do_not_fit_are_refused(message, name, args):
    check_refused(message, SPACE + name, *args)
