import math

import pytest
import torch

from expressions import DTYPES, check_each, layouts, sample

SPECIAL = torch.tensor(
    [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 7, math.inf, -math.inf, math.nan]
)

UNARY = [
    "reciprocal",
    "square",
    "sqrt",
    "rsqrt",
    "log",
    "sin",
    "cos",
    "erf",
    "floor",
    "ceil",
    "round",
    "trunc",
    "sign",
    "logical_not",
    "bitwise_not",
]
WITH_NUMBERS = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "remainder",
    "fmod",
    "floor_divide",
    "true_divide",
    "pow",
    "clamp_min",
    "clamp_max",
]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
SYMBOLS = ["__and__", "__or__", "__xor__"]


def singles():
    return [
        *layouts(),
        *(sample((3, 7), dtype) for dtype in DTYPES),
        SPECIAL,
        sample(()),
        sample((0, 3)),
    ]


def nonzero(shape, dtype):
    values = sample(shape, dtype)
    return values.masked_fill(values == 0, 1)


def pairs():
    mixed = [
        (torch.int64, torch.float32),
        (torch.uint8, torch.int8),
        (torch.bool, torch.int32),
        (torch.float32, torch.float64),
    ]
    return [
        *zip(layouts(), reversed(layouts()), strict=True),
        *(
            (sample((3, 7), a), nonzero((7,), b))
            for a, b in [*zip(DTYPES, DTYPES, strict=True), *mixed]
        ),
        (SPECIAL[:, None].repeat(1, len(SPECIAL)), SPECIAL),
        (sample((4,), torch.int32), sample((), torch.float64)),
        (sample((4,), torch.int64), torch.zeros(4, dtype=torch.int64)),
        (sample((3, 1)), sample((4,))),
        (sample((3,)), sample((4,))),
        (sample((0, 3)), sample((3,))),
    ]


@pytest.mark.parametrize("name", UNARY)
@pytest.mark.parametrize("form", ["torch.{}(x)", "x.{}_()"])
def test_functions_of_one_tensor(name, form):
    check_each(form.format(name), "x", [(x,) for x in singles()])


@pytest.mark.parametrize(
    "expression",
    [
        "torch.isnan(x)",
        "torch.ops.aten.gelu(x)",
        "torch.ops.aten.gelu(x, approximate='tanh')",
        "torch.round(x, decimals=1)",
        "torch.round(x * 20, decimals=-1)",
        *(f"x.pow({exponent})" for exponent in [0, 1, 2, 3, 5, -1, -2, 0.5, -0.5, 1.7, 2.0]),
        "torch.pow(2, x)",
        "torch.pow(0.5, x)",
        "torch.remainder(7, x)",
        "torch.bitwise_xor(6, x)",
        "torch.rsub(x, 3, 2)",
        "x.clamp_min(float('nan'))",
    ],
)
def test_functions_with_options(expression):
    # PyTorch's own gelu of infinity depends on the library that it hands the tensor to.
    inputs = [x for x in singles() if x is not SPECIAL or "gelu" not in expression]
    check_each(expression, "x", [(x,) for x in inputs])


@pytest.mark.parametrize(
    "expression",
    [
        *(
            f"torch.{name}(x, y)"
            for name in [*WITH_NUMBERS, *LOGICAL, "minimum", "maximum", "min", "max", "rsub"]
        ),
        *(f"x.{name}_(y)" for name in WITH_NUMBERS + LOGICAL),
        *(f"x.{name}(y)" for name in [*SYMBOLS, "__iand__", "__ior__", "__ixor__"]),
        "torch.rsub(x, y, alpha=2)",
    ],
)
def test_functions_of_two_tensors(expression):
    check_each(expression, "x, y", pairs())


@pytest.mark.parametrize(
    "method", [*WITH_NUMBERS, *(f"{name}_" for name in WITH_NUMBERS), *SYMBOLS]
)
def test_functions_of_a_tensor_and_a_number(method):
    inputs = singles()
    check_each(f"x.{method}(n)", "x, n: int", [(x, n) for x in inputs for n in (2, -3, 0)])
    check_each(f"x.{method}(n)", "x, n: float", [(x, 1.5) for x in inputs], may_always_fail=True)


@pytest.mark.parametrize(
    "expression",
    [
        "torch.where(mask, x, y)",
        "torch.where(mask, x, 2)",
        "torch.where(mask, 0.5, y)",
        "torch.where(mask, 1, 2.5)",
        "torch.where(mask, x, 300)",
        "x.masked_fill(mask, 3)",
        "x.masked_fill(mask, -1e9)",
        "x.masked_fill(mask, float('-inf'))",
        "x.masked_fill(mask, torch.tensor(2.5))",
        "x.clone().masked_fill_(mask, 3)",
        "x.clone().masked_fill_(mask, torch.tensor(2))",
    ],
)
def test_masks_choose_elements(expression):
    calls = [(sample(x.shape[-1:], torch.bool), x, y) for x, y in pairs()]
    calls += [(mask, x, x) for mask in layouts(torch.bool) for x in [*layouts(), sample((5,))]]
    calls.append((sample((3,)), sample((3,)), sample((3,))))
    check_each(expression, "mask, x, y", calls)


@pytest.mark.parametrize(
    "call",
    [
        "sqrt(x",
        "lt(x, x.neg()",
        "eq(x, 1",
        "pow(x, 2",
        "pow(2, x",
        "pow(x, x",
        "maximum(x, x.neg()",
        "max(x, x.neg()",
        "fmod(x, 2",
        "floor_divide(x, x",
        "logical_or(x, x",
        "where(x > 0, x, x.neg()",
    ],
)
def test_out_forms_resize_their_destination(call):
    calls = [
        (sample((3, 4)), out) for out in (torch.zeros(4, 3).t(), torch.zeros(0), torch.zeros(2, 2))
    ]
    check_each(f"torch.{call}, out=out.clone())", "x, out", calls)


def test_integers_at_their_limits_wrap():
    ends = torch.tensor([-(2**63), 2**63 - 1, -1, 3])
    for expression in ["x.pow(y.abs() % 70)", "x.square()", "x % y", "x.pow(y)"]:
        check_each(expression, "x, y", [(ends[:, None], torch.tensor([2**63 - 1, 3, -2]))])
