"""What PyTorch's own samples leave out: large, singular and defective matrices, and old names."""

import functools
import math

import numpy as np
import pytest
import torch

import litevm
from expressions import check_each, sample
from hand_written import Call, Method, Parameter, file_with
from oracle import COMPARED_OPERATORS, export, script_source


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 50, 16), (2, 3, 70, 16)]),
        ("bqhd,bkhd->bhqk", [(2, 200, 3, 5), (2, 9, 3, 5)]),
        ("bhqk,bkhd->bqhd", [(2, 3, 7, 300), (2, 300, 3, 67)]),
        ("bhwc,hkc->bhwk", [(2, 4, 5, 8), (4, 6, 8)]),
        ("bd,bkd->bk", [(3, 40), (3, 11, 40)]),
        ("bkd,bd->bk", [(3, 11, 40), (3, 40)]),
        ("bk,bkd->bd", [(3, 11), (3, 11, 40)]),
        ("ij,jk->ki", [(3, 4), (4, 5)]),
        ("...ii,...j", [(2, 3, 3), (4, 1, 5)]),
        ("a...b, B... -> Ba", [(2, 3, 4), (5, 1)]),
        ("i,j->ji", [(3,), (4,)]),
        ("ij,jk", [(3, 0), (0, 2)]),
    ],
)
def test_einsum_of_two(equation, shapes):
    dtypes = (torch.float32, torch.int64, torch.complex128)
    calls = [tuple(sample(shape, dtype) for shape in shapes) for dtype in dtypes]
    check_each(f"torch.einsum('{equation}', [x, y])", "x, y", calls)


@pytest.mark.parametrize(
    "expression",
    [
        "torch.ops.aten.einsum('ij,jk,kl,l', [x, y, x, y[:, 0]], path=[3, 2, 0, 1, 0, 1])",
        "torch.einsum(x, [0, 1], y, [1, 30], [30, 0]), torch.einsum(x, [27, 1])",
        "torch.einsum('ij->ji', [x]).add_(1)",
        "torch._trilinear(x, y, x @ y, [2], [0], [1], [1])",
        "torch.ops.aten._trilinear(x, y, x @ y, [2], [0], [1], [0, 2], out=x.new_empty(0))",
        "torch.chain_matmul(x, y, x), torch.ops.aten.chain_matmul([x, y], out=x.new_empty(0))",
        "torch._int_mm(x.to(torch.int8), y.to(torch.int8))",
        "torch.ops.aten._int_mm(x.to(torch.int8), y.to(torch.int8), out=(x @ y).int())",
        "torch._lu_with_info(x), torch.pinverse(x), torch.matrix_exp(x @ y / 10)",
        "torch.matrix_power(x @ y, 5), torch.ops.aten.matrix_power(x @ y, 0, out=x.new_empty(0))",
        "torch.nuclear_norm(x), torch.nuclear_norm(x[None], [2, 1], True)",
        "torch.ops.aten.nuclear_norm(x, out=x.new_empty(0))",
        "torch.ops.aten.nuclear_norm(x, [0, 1], out=x.new_empty(0))",
        "torch.linalg.matrix_rank(x, 2.5), torch.linalg.matrix_rank(x, x[0].abs())",
        "torch.linalg.matrix_rank(x, 2.5, out=x.long().new_empty(0))",
        "torch.linalg.matrix_rank(x, x[0, 0].abs(), out=x.long().new_empty(0))",
        "torch.linalg.pinv(x, torch.tensor(0.5))",
        "torch.linalg.pinv(x, torch.tensor(0.5), out=x.new_empty(0))",
        "torch.linalg.cond(x @ y, 'nuc'), torch.linalg.cond(x @ y, 'fro')",
        "torch.ops.aten.linalg_cond(x @ y, 'fro', out=x.new_empty(0))",
        "torch.linalg.cond(x @ y, -1), torch.linalg.cond(x, -2), torch.linalg.cond(x @ y * 0, 1)",
    ],
)
def test_rarer_operators(expression):
    check_each(expression, "x, y", [(sample((3, 4), torch.float64), sample((4, 3), torch.float64))])


def hard_matrices():
    wide = functools.partial(sample, dtype=torch.float64)
    graded = torch.logspace(0, -12, 9, dtype=torch.float64)
    companion = torch.diag(torch.ones(5, dtype=torch.float64), -1)
    companion[0] = -torch.from_numpy(np.poly([1, 2, 30, 400, 5000, 0.01])[1:])
    return {
        "large": wide((70, 70)),
        "complex": sample((2, 30, 30), torch.complex128),
        "zero": torch.zeros(4, 4, dtype=torch.float64),
        "ones": torch.ones(33, 33, dtype=torch.float64),
        "low rank": wide((20, 3)) @ wide((3, 20)),
        "graded": graded[:, None] * wide((9, 9)) * graded,
        "cycle": torch.eye(6, dtype=torch.float64).roll(1, 0),
        "complex cycle": torch.eye(5, dtype=torch.complex128).roll(1, 0),
        "nilpotent": torch.diag(torch.ones(40, dtype=torch.float64), 1),
        "lower Jordan": torch.diag(torch.ones(4, dtype=torch.float64), -1) + torch.eye(5),
        "rotations": torch.kron(torch.eye(3), torch.tensor([[0.0, -1], [1, 0]])).double(),
        "companion": companion,
        "huge": wide((5, 5)) * 1e200,
        "tiny": wide((5, 5)) * 1e-200,
    }


def run(expression, x):
    model = litevm.load(export(script_source(f"def forward(self, x):\n  return {expression}\n")))
    return [torch.from_numpy(each) for each in model.run_method("forward", x)]


def assert_near(got, want, scale=1):
    assert (got - want).abs().max() <= 1e-12 * scale


def assert_orthonormal(vectors):
    assert_near(vectors.mH @ vectors, torch.eye(vectors.shape[-1]))


@pytest.mark.parametrize("name", hard_matrices())
def test_decompositions_rebuild_hard_matrices(name):
    square = hard_matrices()[name]
    scale = square.abs().max()
    for x in (square, square[..., :3], square[..., :3, :]):
        u, s, vh = run("torch.linalg.svd(x)", x)
        rank = s.shape[-1]
        assert_near(s, torch.linalg.svdvals(x), scale)
        assert_near(u[..., :rank] * s[..., None, :] @ vh[..., :rank, :], x, scale)
        assert_orthonormal(u)
        assert_orthonormal(vh)

    hermitian = square + square.mH
    values, vectors = run("torch.linalg.eigh(x, 'U')", hermitian.triu())
    assert_near(values, torch.linalg.eigvalsh(hermitian), scale)
    assert_near(hermitian @ vectors, vectors * values[..., None, :], scale)
    assert_orthonormal(vectors)

    values, vectors = run("torch.linalg.eig(x)", square)
    assert_near(square.to(vectors.dtype) @ vectors, vectors * values[..., None, :], scale)
    assert_near(values.sum(-1), square.diagonal(0, -2, -1).sum(-1), scale)
    assert_near(torch.linalg.vector_norm(vectors, dim=-2), 1)


def test_real_eigenvalues_of_a_real_matrix_are_exactly_real():
    (values,) = run("[torch.linalg.eigvals(x)]", hard_matrices()["companion"])
    assert not values.imag.any()
    np.testing.assert_allclose(values.real.sort().values, [0.01, 1, 2, 30, 400, 5000], rtol=1e-10)


@pytest.mark.parametrize("name", ["svdvals", "eigvals", "eigvalsh", "pinv"])
def test_iterations_refuse_a_nan(name):
    with pytest.raises(litevm.Error, match="non-finite"):
        run(f"[torch.linalg.{name}(x)]", torch.full((3, 3), math.nan))


@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "qr", "lu_factor", "matrix_exp"])
def test_large_matrices(name):
    calls = [(sample((2, 60, 60), dtype) / 8,) for dtype in (torch.float64, torch.complex128)]
    check_each(f"torch.ops.aten.linalg_{name}(x)", "x", calls)


def test_pivots_are_checked():
    with pytest.raises(litevm.Error, match="pivots must be between"):
        run("[torch.linalg.lu_solve(x, torch.tensor([1, 3]).int(), x)]", torch.eye(2))


@pytest.mark.parametrize("name", ["aten::symeig", "aten::symeig.e"])
def test_symeig_of_torch_1_13_is_eigh(name):
    """Torch 2.10 can neither write nor run it."""
    outs = (Parameter(1), Parameter(2)) if name.endswith(".e") else ()
    method = Method(tensor_count=3)
    method.push(Call(name, (Parameter(0), True, True, *outs)))
    method.return_top(2)
    x = sample((2, 4, 4), torch.float64)
    model = litevm.load(file_with({"forward": method}))
    results = model.run_method("forward", x, x.new_empty(0), x.new_empty(0))
    values, vectors = map(torch.from_numpy, results)
    assert_near(values, torch.linalg.eigvalsh(x, "U"))
    assert_near(vectors * values[..., None, :] @ vectors.mT, x.triu() + x.triu(1).mT)
    COMPARED_OPERATORS.add(name)


def test_some_norms_of_nothing_are_errors():
    calls = [(sample((3, 0)), order) for order in (2.0, -1.0, math.inf)]
    check_each("torch.linalg.norm(x, order, [-1])", "x, order: float", calls)
