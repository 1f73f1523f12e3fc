"""Special functions agree with PyTorch far outside the range of its own samples."""

import math

import numpy as np
import pytest
import torch

from oracle import Pair, script_source

SIZES = torch.cat(
    [
        torch.logspace(-300, 300, 61, dtype=torch.float64),
        torch.logspace(-3, 2.8, 200, dtype=torch.float64),
        1 - torch.logspace(-15, -1, 15, dtype=torch.float64),
    ]
)
ANYWHERE = torch.cat([SIZES, -SIZES, torch.tensor([0.0, -0.0, math.inf, -math.inf, math.nan])])


def check(call, x, y=None, rtol=1e-10, atol=1e-300):
    """Each element is held to a tolerance of its own, however large the others are."""
    pair = Pair(script_source(f"def run(self, x, y):\n  return torch.{call}\n"))
    y = x if y is None else y
    want = pair.reference.run_method("run", x, y)
    np.testing.assert_allclose(pair.models[0].run_method("run", x, y), want, rtol, atol)


@pytest.mark.parametrize(
    "name", ["erfcx", "erfinv", "ndtri", "log_ndtr", "digamma", "i0", "i0e", "i1", "i1e", "entr"]
)
def test_functions_of_one_number_are_accurate_everywhere(name):
    check(f"special.{name}(x)", ANYWHERE)


@pytest.mark.parametrize("count", [1, 5, 256, 257])
def test_floats_are_computed_as_doubles_however_few(count):
    body = "x.lgamma(), torch.special.zeta(x, 2.0), torch.kl_div(-x, x, 0), x.lgamma_()"
    pair = Pair(script_source(f"def run(self, x):\n  return {body}\n"))
    assert isinstance(pair.check("run", torch.linspace(2.5, 6, count)), tuple)


@pytest.mark.parametrize("order", [2, 3, 7])
def test_polygamma_is_accurate_on_both_sides_of_zero(order):
    x = torch.linspace(-30.03, 300, 500, dtype=torch.float64)
    check(f"polygamma({order}, x)", x)


def test_zeta_is_accurate():
    powers = 1 + torch.logspace(-3, 2, 30, dtype=torch.float64)
    check("special.zeta(x, y)", powers[:, None], torch.logspace(-2, 2, 30, dtype=torch.float64))


@pytest.mark.parametrize("name", ["igamma", "igammac"])
def test_incomplete_gamma_is_accurate_around_its_step(name):
    a = torch.logspace(-2, 5, 45, dtype=torch.float64)[:, None]
    x = (a + a.sqrt() * torch.linspace(-6, 6, 25, dtype=torch.float64)).abs()
    check(f"{name}(x, y)", a, x, rtol=1e-8, atol=1e-14)


def test_incomplete_gamma_of_a_huge_shape_follows_wilson_and_hilferty():
    # PyTorch cuts its series short in these tails. The approximation's error falls as 1 / a.
    a = torch.tensor([[1e8], [1e10]], dtype=torch.float64)
    x = a + a.sqrt() * torch.linspace(-5, 5, 21, dtype=torch.float64)
    z = ((x / a) ** (1 / 3) - 1 + 1 / (9 * a)) * (9 * a).sqrt()
    model = Pair(script_source("def run(self, a, x):\n  return torch.igamma(a, x)\n")).models[0]
    np.testing.assert_allclose(model.run_method("run", a, x), torch.special.ndtr(z), 1e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_nextafter_steps_by_one_half(dtype):
    x = torch.tensor([0.0, -0.0, 1.0, -1.0, 6e-8, 65504, math.inf, math.nan], dtype=dtype)
    check("nextafter(x, y).float()", x[:, None], x, rtol=0, atol=0)


EDGES = torch.tensor([0.0, -0.0, math.inf, -math.inf, math.nan, -1, -2.5, 1, 0.3, 1e-30, 50, -100])
OF_ONE = """
    exp2 expm1 log log1p log2 log10 sin cos tan asin acosh atanh sinc logit frac angle erfc lgamma
    isinf isposinf isneginf isfinite signbit nan_to_num hardshrink softshrink log_sigmoid
"""
OF_TWO = """
    atan2 hypot logaddexp xlogy special_xlog1py igamma igammac copysign nextafter ldexp
    fmax fmin heaviside isclose
"""


@pytest.mark.parametrize(
    "call",
    [*(f"{name}(x)" for name in OF_ONE.split()), *(f"{name}(x, y)" for name in OF_TWO.split())],
)
def test_zeros_infinities_and_nan_give_what_pytorch_gives(call):
    check(f"ops.aten.{call}.float()", EDGES[:, None], EDGES, rtol=1e-5, atol=1e-30)


def test_logaddexp2_follows_its_definition():
    # PyTorch is no reference here: for -1 and -1 it gives -1e-8, not 0.
    model = Pair(script_source("def run(self, x, y):\n  return torch.logaddexp2(x, y)\n")).models[0]
    x = EDGES.numpy().astype(np.float64)
    with np.errstate(invalid="ignore"):
        want = np.logaddexp2(x[:, None], x)
    np.testing.assert_allclose(model.run_method("run", EDGES[:, None], EDGES), want, 1e-6)
