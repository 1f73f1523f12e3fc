"""How a model's calls reach the functions of tests/fixtures/kernels/kernels.cpp."""

from pathlib import Path
from typing import List, Optional

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

import litevm
from oracle import export

KERNELS = Path(litevm.__file__).parents[2] / "tests/kernels.so"

quiet = torch.library.Library("quiet", "DEF")
quiet.define("scale(Tensor x, float factor, Tensor(a!) out) -> ()")
quiet.define("_table(Tensor(a!) x) -> ()")
giving = torch.library.Library("giving", "DEF")
giving.define("scale(Tensor x, float factor, Tensor(a!) out) -> Tensor(a!)")
giving.define("both_signs(Tensor x, Tensor(a!) a, Tensor(b!) b) -> (Tensor(a!), Tensor(b!))")
giving.define("exp_add(Tensor x, Tensor y, Tensor(a!) out) -> Tensor(a!)")
giving.define("doubled(Tensor x) -> Tensor")
giving.define("same(Tensor(a) x) -> Tensor(a)")
giving.define("address(Tensor x) -> int")
giving.define("measure(int[] numbers, str word, bool negates, float? extra) -> float")

X = np.float32([[1, 2, 3], [4, 5, 6]])


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = torch.jit.script(function)

    def forward(self, x):
        return self.function(x)


def load(function, **options):
    module = function if isinstance(function, nn.Module) else Calling(function)
    saved = export(torch.jit.script(module), _save_mobile_debug_info=True)
    return litevm.load(saved, kernels=KERNELS, **options)


def in_a_row(x):
    a, b = torch.empty_like(x), torch.empty_like(x)
    torch.ops.quiet.scale(x, 2.0, a)
    torch.ops.quiet.scale(a, 3.0, b)
    return b


def as_operands(x):
    return torch.ops.giving.doubled(x) + torch.ops.giving.scale(x, 4.0, torch.empty_like(x))


def with_an_unread_result(x):
    out = torch.empty_like(x)
    torch.ops.giving.scale(x, 6.0, out)
    return out


def ending_a_branch(x):
    out = torch.zeros_like(x)
    if bool(x.sum() > 0):
        torch.ops.quiet.scale(x, 6.0, out)
    return out


def as_the_results_of_branches(x):
    if bool(x.sum() > 0):
        a, b = x * 4, torch.ops.giving.doubled(x)
    else:
        a, b = x, torch.ops.giving.same(x)
    return a + b


def ending_a_loop(x):
    out = x.clone()
    for factor in range(1, 4):
        torch.ops.quiet.scale(out, float(factor), out)
    return out


def carried_by_a_loop(x):
    y = x
    for _ in range(2):
        y = torch.ops.giving.doubled(y)
    return y + x + x


def with_two_results(x):
    plus, minus = torch.ops.giving.both_signs(x, torch.empty_like(x), torch.empty_like(x))
    return plus * 5 - minus


def into_a_constant(x):
    out = torch.zeros(2, 3)
    before = out.sum()
    torch.ops.quiet.scale(x, 6.0, out)
    return out + before


def between_views(x):
    out = torch.zeros(3, 2)
    torch.ops.quiet.scale(x.t().contiguous().t(), 6.0, out.t())
    return out.t()


TIMES_SIX = [
    *(in_a_row, as_operands, with_an_unread_result, ending_a_branch, as_the_results_of_branches),
    *(ending_a_loop, carried_by_a_loop, with_two_results, into_a_constant, between_views),
]


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize("function", TIMES_SIX)
def test_a_call_may_stand_anywhere(function, backend):
    model = load(function, backend=backend)
    for _ in range(2):
        assert_array_equal(model(X), X * 6)


def test_a_dense_and_aligned_tensor_is_not_copied():
    def address(x):
        return torch.ops.giving.address(x)

    model, x = load(address), torch.ones(4, 16)
    assert model(x) == x.data_ptr()
    assert model(x[1:]) == x[1:].data_ptr()
    for other in (x.t(), x.view(-1)[1:], x[:1].expand(4, 16)):
        assert model(other) != other.data_ptr()
        assert model(other) % 64 == 0


def test_a_copied_input_does_not_undo_a_write_to_its_memory():
    def in_place(x):
        y = torch.zeros_like(x)
        return torch.ops.giving.exp_add(y, y[1:2], y)

    assert_array_equal(load(in_place)(X), np.ones_like(X))


def test_a_returned_argument_is_the_same_tensor():
    def is_same(x):
        return torch.ops.giving.same(x) is x

    assert load(is_same)(X.T) is True


def test_numbers_text_lists_and_none_are_passed():
    class Measuring(nn.Module):
        def forward(self, numbers: List[int], word: str, negates: bool, extra: Optional[float]):
            return torch.ops.giving.measure(numbers, word, negates, extra)

    model = load(Measuring())
    assert model([1, 2], "four", False, None) == 7
    assert model([], "", True, 0.5) == -0.5


def test_an_error_comes_with_the_module_traceback():
    class Inner(nn.Module):
        def forward(self, x, y):
            out = torch.empty_like(x)
            return torch.ops.giving.exp_add(x, y, out)

    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = Inner()

        def forward(self, x, y):
            return self.head(x, y)

    model = load(Outer())
    with pytest.raises(
        litevm.Error, match=r"the kernel exp_add of .*: ValueError: y must"
    ) as raised:
        model(X, X)
    assert "top(Outer)::<unknown>.head(Inner)::forward.giving::exp_add" in str(raised.value)
    assert "torch.ops.giving.exp_add(x, y, out)" in raised.value.traceback
    assert_allclose(model(X, X[0]), np.exp(X + X[0]), rtol=1e-6)


def test_a_model_cannot_call_the_abis_own_symbols():
    def hostile(x):
        torch.ops.quiet._table(x)
        return x

    with pytest.raises(litevm.Error, match=r"quiet::_table .* not exported"):
        load(hostile)
