"""The operators that are here because ExecuTorch has them, other than the quantized ones."""

import itertools
import math
import operator

import pytest
import torch
from torch.nn import functional

from defined_cases import check_gives, check_refused
from expressions import DTYPES, check_each, layouts, sample
from oracle import assert_same
from quantized_cases import call_litevm, call_torch, check

NUMBERS = [0, 1, -1, 7, -7, 2, True, False, 0.0, 0.1, 2.5, -2.5, 3.5, -7.25, 1e10]
BINARY = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv")},
    **{name: getattr(operator, name) for name in ("mod", "eq", "lt", "le", "gt", "ge")},
    "sym_max": lambda a, b: torch.sym_max(+a, +b),
    "sym_min": lambda a, b: torch.sym_min(+a, +b),
}
UNARY = {
    "neg": operator.neg,
    "ceil": math.ceil,
    "round": round,
    "trunc": math.trunc,
    "sym_int": int,
    "sym_float": float,
    "sym_not": operator.not_,
}


@pytest.mark.parametrize("name", [*BINARY, *UNARY])
def test_a_primitive_is_pythons_arithmetic(name):
    function = (BINARY | UNARY)[name]
    for args in itertools.product(NUMBERS, repeat=1 + (name in BINARY)):
        has_int_form = name in ("floordiv", "mod") and all(type(each) is int for each in args)
        for overload in ["Scalar", "int"][: 1 + has_int_form]:
            full_name = f"executorch_prim::{name}.{overload}"
            if name in ("truediv", "floordiv", "mod") and args[1] == 0:
                check_refused("ZeroDivisionError", full_name, *args)
            else:
                assert_same(call_litevm(full_name, *args), function(*args), f"{name}{args}")


def test_a_primitive_chooses_between_numbers():
    assert_same(call_litevm("executorch_prim::sym_ite.Scalar", True, 2, 3.5), 2)
    assert_same(call_litevm("executorch_prim::sym_ite.Scalar", False, 2, 3.5), 3.5)


def test_a_primitive_never_traps():
    lowest = -(2**63)
    for name, args, want in [
        ("floordiv", (lowest, -1), lowest),
        ("mod", (lowest, -1), 0),
        ("neg", (lowest,), lowest),
        ("sub", (lowest, 1), 2**63 - 1),
        ("mul", (2**62, 4), 0),
    ]:
        assert call_litevm(f"executorch_prim::{name}.Scalar", *args) == want
    for name, number in itertools.product(("ceil", "round", "sym_int"), (math.nan, math.inf, 1e19)):
        check_refused("to integer", f"executorch_prim::{name}.Scalar", number)


@pytest.mark.parametrize("order", [None, [0, 1, 2, 3], [0, 2, 3, 1], [3, 0, 2, 1]], ids=str)
def test_a_copy_takes_its_dim_order(order):
    def laid_out(x):
        if order is None:
            return x.clone()
        return torch.empty_permuted(x.shape, order, dtype=x.dtype).copy_(x)

    to_copy = "dim_order_ops::_to_dim_order_copy"
    for x in layouts():
        check_gives("dim_order_ops::_clone_dim_order", (x, False, order), laid_out(x), "out")
        check_gives(to_copy, (x, None, None, None, None, False, order), laid_out(x))
        for dtype in DTYPES:
            want = laid_out(x.abs().to(dtype))
            check_gives(to_copy, (x.abs(), dtype, None, None, None, False, order), want)
            check_gives(f"{to_copy}.out", (x.abs(), False, order, want.new_empty(0)), want)
    empty, shape = "dim_order_ops::_empty_dim_order", [2, 3, 4, 5]
    want = laid_out(torch.zeros(shape, dtype=torch.int32))
    check_gives(empty, (shape, torch.int32, None, None, None, order), want)
    check_gives(f"{empty}.out", (shape, order, want.new_empty(0)), want)


@pytest.mark.parametrize("order", [[0], [0, 0], [0, 2], [-1, 0], [0, 1, 2]], ids=str)
def test_a_dim_order_names_each_dimension_once(order):
    check_refused("[dD]im", "dim_order_ops::_clone_dim_order", torch.ones(2, 3), False, order)


@pytest.mark.parametrize("name", ["et_copy::_h2d_copy", "et_copy::_d2h_copy"])
def test_a_copy_between_devices_is_a_clone(name):
    for x in layouts():
        check_gives(name, (x,), x.clone(), "out")


def test_allclose_has_a_form_that_gives_a_tensor():
    x = sample((3, 4))
    for y in (x, x + 1e-3, x + 1):
        want = torch.tensor([torch.allclose(x, y, 0.0, 1e-2)])
        check_gives("aten::allclose.Tensor", (x, y, 0.0, 1e-2, False, False), want, "out")


@pytest.mark.parametrize(
    "expression",
    [
        "_cdist_forward(x, x[:2], 1.5, None, out=torch.empty(0))",
        "_pdist_forward(x, 3.0, out=torch.empty(0))",
        "_conj_physical(torch.complex(x, x), out=torch.empty(0, dtype=torch.complex64))",
    ],
)
def test_an_out_form_matches_pytorch(expression):
    check_each(f"torch.ops.aten.{expression}", "x", [(sample((4, 6)),)])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("unbind_copy.int_out", (1,)),
        ("split_copy.Tensor_out", (2, -1)),
        ("split_with_sizes_copy.out", ([1, 0, 3], 2)),
    ],
)
def test_pieces_are_stored_in_a_list(name, args):
    for x in layouts():
        pieces = getattr(torch, name.partition(".")[0])(x, *args)
        check(f"aten::{name}", x, *args, [torch.zeros_like(each) for each in pieces])
        out = [torch.zeros_like(each) for each in pieces]
        call_litevm(f"aten::{name}", x, *args, out)
        assert_same(out, list(pieces))
    check_refused("3 out tensors, got 2", f"aten::{name}", x, *args, out[:2])
    check_refused("dtype float32", f"aten::{name}", x, *args, [each.int() for each in out])


@pytest.mark.parametrize("spatial", [1, 2, 3])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_the_gradients_of_a_convolution(spatial, transposed, dtype):
    settings = itertools.product((1, 2, 4), (1, 2, 3), (0, 1), (1, 2))
    for groups, stride, padding, dilation in settings:
        x = sample((2, 4, *(8, 7, 6)[:spatial]), dtype)
        channels = (4, 8 // groups) if transposed else (8, 4 // groups)
        weight = sample((*channels, *(3, 2, 2)[:spatial]), dtype)
        extra = (max(stride, dilation) - 1) * transposed
        rest = ([stride] * spatial, [padding] * spatial, [dilation] * spatial, transposed)
        rest += ([extra] * spatial, groups)
        gradient = torch.randn_like(torch.convolution(x, weight, None, *rest))
        args = (gradient, x, weight, [8], *rest)
        wide = [each.double() for each in args[:3]]
        exact = call_torch("aten::convolution_backward", *wide, *args[3:], [True] * 3)
        want = tuple(each.to(dtype) for each in exact)
        check_gives("aten::convolution_backward", (*args, [True] * 3), want, "out")
    nothing = torch.empty(0, dtype=dtype)
    check_gives(
        "aten::convolution_backward", (*args, [False, True, False]), (nothing, want[1], nothing)
    )
    check_refused("grad_output", "aten::convolution_backward", gradient[1:], *args[1:], [True] * 3)
    check_refused("3 flags", "aten::convolution_backward", *args, [True])


@pytest.mark.parametrize(
    "settings", [([2, 2], [], [0, 0], [1, 1], False), ([3, 2], [1, 2], [1, 1], [1, 2], True)]
)
def test_the_gradient_of_max_pooling(settings):
    name = "aten::max_pool2d_with_indices_backward"
    for x in [*layouts(), sample((3, 4, 5), torch.float64), sample((0, 3, 4, 5))]:
        values, indices = torch.ops.aten.max_pool2d_with_indices(x, *settings)
        args = (torch.randn_like(values), x, *settings, indices)
        check_gives(name, args, call_torch(name, *args), "grad_input")
    x = sample((3, 4, 5))
    values, indices = torch.ops.aten.max_pool2d_with_indices(x, *settings)
    check_refused("out of", name, values, x, *settings, indices + 20)
    check_refused("indices of shape", name, values, x, *settings, indices[1:])


def attention(query, key, value, start, mask, is_causal, scale):
    """Of tensors that are [batch, positions, heads, width]."""
    if mask is None:
        end = start + query.size(1)
        key, value = key[:, :end], value[:, :end]
        mask = torch.ones(query.size(1), end, dtype=torch.bool).tril(start) if is_causal else None
    operands = (each.transpose(1, 2).double() for each in (query, key, value))
    mask = mask.double() if mask is not None and mask.is_floating_point() else mask
    result = functional.scaled_dot_product_attention(*operands, mask, scale=scale, enable_gqa=True)
    return result.transpose(1, 2).contiguous().to(query.dtype)


@pytest.mark.parametrize(("start", "length"), [(0, 1), (0, 5), (7, 1), (4, 19), (23, 1)])
@pytest.mark.parametrize("heads", [2, 6])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_attention_over_a_cache(start, length, heads, dtype):
    query = torch.randn(2, length, heads, 8).to(dtype)
    new = [torch.randn(2, length, 2, 8).to(dtype) for _ in range(2)]
    old = [torch.randn(2, 24, 2, 8).to(dtype) for _ in range(2)]
    caches = [o.slice_scatter(n, 1, start, start + length) for o, n in zip(old, new, strict=True)]
    for mask, *rest in [
        (None, True, None),
        (None, False, 0.2),
        (sample((length, 24)), False, None),
    ]:
        want = attention(query, *caches, start, mask, *rest)
        check_gives("llama::custom_sdpa", (query, *caches, start, mask, 0.0, *rest), want, "out")
        args = (query, *new, *old, start, length, mask, 0.0, *rest)
        check_gives("llama::sdpa_with_kv_cache", args, want, "out")


@pytest.mark.parametrize("heads_first", [False, True])
def test_attention_over_a_quantized_cache(heads_first):
    def turned(x):
        return x.transpose(1, 2).contiguous() if heads_first else x

    shapes = (2, 3, 4), (2, 9, 2), (2, 9, 2)
    integers = [torch.randint(-128, 128, (*each, 16), dtype=torch.int8) for each in shapes]
    zeros = [torch.randint(-9, 9, (*each, 1), dtype=torch.int8) for each in shapes]
    scales = [0.01 * torch.rand(*each, 1) for each in shapes]
    reals = [(q.float() - z) * s for q, z, s in zip(integers, zeros, scales, strict=True)]
    parameters = [turned(each) for pair in zip(zeros, scales, strict=True) for each in pair]
    for mask, is_causal in [(None, True), (sample((3, 9)), False)]:
        args = (*map(turned, integers), 4, mask, 0.0, is_causal, None, *parameters, heads_first)
        want = turned(attention(*reals, 4, mask, is_causal, None))
        check_gives("llama::custom_quantized_sdpa", args, want, "out")


@pytest.mark.parametrize("dtype", [torch.float32, torch.int8], ids=str)
def test_a_cache_is_updated_in_place(dtype):
    cache, value = sample((2, 6, 3, 4), dtype), sample((2, 2, 3, 4), dtype)
    indices = torch.tensor([[5, 0], [1, 3]])
    for name, where, want in [
        ("llama::update_cache", (3,), cache.slice_scatter(value, 1, 3, 5)),
        (
            "llama::update_cache_with_indices",
            (0, indices),
            cache.index_put((torch.tensor([[0], [1]]), indices), value),
        ),
    ]:
        check_gives(name, (value, cache, *where), torch.zeros(1, dtype=dtype), "out")
        got = cache.clone()
        call_litevm(name, value, got, *where)
        assert_same(got, want)


@pytest.mark.parametrize("start", [-1, 6, 2**63 - 1])
def test_positions_outside_a_cache_are_refused(start):
    cache, value = torch.zeros(1, 6, 2, 4), torch.ones(1, 2, 2, 4)
    check_refused("fit in a cache of 6", "llama::update_cache", value, cache, start)
    check_refused("fit in a cache of 6", "llama::custom_sdpa", value, cache, cache, start)
    indices = torch.tensor([[0, start]])
    check_refused("out of", "llama::update_cache_with_indices", value, cache, 0, indices)
    assert not cache.any()
    check_refused("cannot hold", "llama::update_cache", value[:, :, :1], cache, 0)
    check_refused("do not fit together", "llama::custom_sdpa", value[:, :, :1], cache, cache, 0)


def test_a_mask_or_indices_of_the_wrong_kind_are_refused():
    cache, value = torch.zeros(1, 6, 2, 4), torch.ones(1, 1, 2, 4)
    attend = "llama::custom_sdpa", value, cache, cache, 0
    check_refused("attn_mask of shape", *attend, torch.zeros(2, 6))
    check_refused("attn_mask of shape", *attend, torch.zeros(1, 6, dtype=torch.bool))
    check_refused("with is_causal", *attend, torch.zeros(1, 6), 0.0, True)
    update = "llama::update_cache_with_indices", value, cache, 0
    check_refused("cannot be float32", *update, torch.zeros(1, 1))
    check_refused("indices of shape", *update, torch.zeros(1, 2, dtype=torch.int64))
