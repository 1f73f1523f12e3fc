"""Given a seed, random operators draw the numbers that PyTorch draws."""

import pytest
import torch

from expressions import DTYPES, layouts, sample
from oracle import Pair, Raised, outcome, script_source
from tensor_cases import Table, lines

# The draws that follow show that the generator, and its spare normal number, were left the same.
SEEDED = "torch.manual_seed(11); y = {}; return y, torch.randn(3), torch.rand(2)"

FILLS = lines("""
    x.uniform_()
    x.uniform_(-2.5, 7.)
    torch.ops.aten.uniform(x, 1., 2.)
    x.normal_()
    x.normal_(2., 0.5)
    x.random_()
    x.random_(2)
    x.random_(-5, 100)
    x.random_(1, None)
    x.random_(0, 1 << 40)
    x.random_(-9223372036854775807 - 1, None)
    torch.ops.aten.random(x, 1, 5)
    x.exponential_(0.5)
    x.geometric_(0.3)
    x.cauchy_(1., 0.01)
    x.log_normal_(0., 0.5)
    torch.rand_like(x)
    torch.randn_like(x)
    torch.randint_like(x, 2)
    torch.randint_like(x, -3, 9)
    torch.rand([3, 7], dtype=x.dtype)
    torch.randn([3, 7], dtype=x.dtype)
    torch.randint(2, [9], dtype=x.dtype)
    torch.randint(16777217, 16777300, [9], dtype=x.dtype)
    torch.randperm(x.numel(), dtype=x.dtype)
    torch.randperm(300, dtype=x.dtype)
    torch.normal(1., 2., [17], dtype=x.dtype)
    x.bernoulli_(torch.tensor(0.3))
""")

SAMPLES = lines("""
    torch.bernoulli(x.sigmoid())
    torch.bernoulli(x.sigmoid(), out=torch.empty([0], dtype=torch.int32))
    torch.normal(x, 2.)
    torch.normal(1., x.abs())
    torch.normal(x, torch.arange(5.))
    torch.normal(x, x)
    torch.poisson(x.abs())
    torch.poisson(x.abs() * 30)
    torch.poisson(x - 100)
    torch.binomial(x.abs().ceil() * 3, x.sigmoid())
    torch.binomial(x.abs().ceil() * 100, x.sigmoid())
    torch._standard_gamma(x.abs())
    torch._sample_dirichlet(x.abs())
    torch.multinomial(x.abs().flatten(), 1)
    torch.multinomial(x.abs().reshape(-1, 5), 3)
    torch.multinomial(x.abs().reshape(5, -1).t(), 5)
    torch.multinomial(x.abs().reshape(-1, 5), 9, True)
    torch.rrelu(x, 0.1, 0.6, True)
    torch.rrelu_(x.contiguous(), 0.1, 0.6, True)
    torch.rrelu(x)
""")
REFUSED = {"torch.poisson(x - 100)", "torch.normal(x, x)"}

DROPOUTS = ["dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"]
COIN_FLIPS = [
    "x.bernoulli_(0.3)",
    "torch.bernoulli(x, 0.3)",
    *(f"torch.{name}{suffix}(x, 0.3, True)" for name in DROPOUTS for suffix in ("", "_")),
    *(
        f"torch.{name}(x, {p}, {train})"
        for name in DROPOUTS
        for p, train in [(1.0, True), (0.3, False)]
    ),
    *(f"torch.native_dropout(x, 0.3, {train})" for train in (True, False, None)),
]

TABLE = Table("x", SEEDED, FILLS + SAMPLES + COIN_FLIPS)


def cases(dtypes):
    shaped = [*layouts(), sample(()), sample((0, 5)), sample((5,))]
    return dict(enumerate([*shaped, *(sample((7, 5), dtype) for dtype in dtypes)]))


@pytest.mark.parametrize("row", FILLS)
def test_fills_agree_on_every_dtype_and_layout(row):
    assert TABLE.check(row, cases([*DTYPES, torch.bfloat16]))


@pytest.mark.parametrize("row", SAMPLES)
def test_samples_of_tensors_of_parameters_agree(row):
    assert TABLE.check(row, cases([torch.float64])) or row in REFUSED


@pytest.mark.parametrize("row", COIN_FLIPS)
def test_coin_flips_and_dropout_agree(row):
    assert TABLE.check(row, cases([torch.float64, torch.float16]))


@pytest.mark.parametrize(
    "call",
    [
        "x.uniform_(2., 1.)",
        "x.normal_(0., -1.)",
        "x.random_(3, 3)",
        "x.exponential_(0.)",
        "x.geometric_(1.)",
        "x.bernoulli_(1.5)",
        "torch.bernoulli(x + 2)",
        "torch.randperm(-1)",
        "torch.multinomial(x, 4)",
        "torch.multinomial(x * 0, 2, True)",
        "torch.multinomial(-x, 1)",
        "torch.dropout(x, 1.5, False)",
    ],
)
def test_impossible_parameters_are_refused(call):
    pair = Pair(script_source(f"def run(self, x):\n  return {call}\n"))
    assert isinstance(pair.check("run", torch.ones(3)), Raised)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -5.0])
@pytest.mark.parametrize(
    "call", ["torch.poisson(x)", "torch._standard_gamma(x)", "torch.binomial(x, torch.rand(3))"]
)
def test_rejection_samplers_end_where_pytorchs_would_loop_for_ever(call, value):
    (model, _) = Pair(script_source(f"def run(self, x):\n  return {call}\n")).models
    result = outcome(lambda: model.run_method("run", torch.full((3,), value)))
    assert isinstance(result, Raised) or result.shape == (3,)
