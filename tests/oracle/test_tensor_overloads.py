"""Overloads of the shape, indexing and reduction operators that PyTorch's samples do not reach."""

import pytest
import torch

import litevm
from hand_written import Call, Container, Method, Parameter, file_with
from oracle import COMPARED_OPERATORS, Pair, Raised, assert_same
from tensor_cases import EVERY_TENSOR, LAYOUTS, Table, lines, numbers

# `ops` stands for torch.ops.aten, and OUT for an empty tensor like x.
RESULTS = lines("""
    ops._aminmax(x), ops._aminmax(x, -1, True)
    ops._is_all_true(x != 0), ops._is_any_true(x != 0)
    ops._logcumsumexp(x, 0), ops._logcumsumexp(x, -1, out=OUT)
    ops._unique(x.contiguous(), True, True)
    ops.unique_dim_consecutive(x != 0, 0, True, True)
    ops.norm(x, 3), ops.norm(x, 1, dtype=torch.float64), ops.norm(x, 2, out=OUT)
    ops.norm(x, 2, [0], True, dtype=torch.float64)
    ops.norm(x, 1, dtype=x.dtype, out=OUT), ops.norm(x, 1, [0], False, dtype=x.dtype, out=OUT)
    ops.frobenius_norm(x, [0]), ops.frobenius_norm(x, [-1], True, out=OUT)
    ops.gradient(x, dim=[0]), ops.gradient(x, spacing=0.5, dim=[0, -1], edge_order=2)
    ops.gradient(x.float(), spacing=[torch.arange(x.size(0)).float().exp()], dim=0)
    ops.histogramdd(x.float().unsqueeze(-1), 2)
    ops.histogramdd(x.float().reshape(-1, 2), [torch.arange(3.0), torch.arange(-2.0, 5.0)])
    ops.bucketize(2, x.flatten().sort()[0]), ops.bucketize(2.5, x.flatten(), out=OUT.long())
    ops.isin(x, 2), ops.isin(2.0, x, invert=True)
    ops.isin(x, 2, out=OUT.to(torch.bool)), ops.isin(2, x, out=OUT.to(torch.bool))
    ops.vander(x.flatten()[:3]), ops.vander(x.flatten(), 2, True), ops.vander(x.flatten(), 0)
    ops.meshgrid([x.flatten(), x.flatten()[:2]])
    ops.pad_sequence([x, x[1:]]), ops.pad_sequence([x[1:], x], True, 2.0, "left")
    ops.unsafe_split_with_sizes(x, [1, 2]), ops.split(x, [1, 2])
    ops.moveaxis(x, 0, -1), ops.lift(x), ops.conj(x), ops.to_dense(x), x.requires_grad_(False)
    x.clone().fill_diagonal_(5), x.transpose(0, 1).clone().fill_diagonal_(5, True)
    x.flatten().unsqueeze(1).repeat(1, 2).fill_diagonal_(7, True)
    ops._reshape_alias(x, x.size(), x.stride()), ops._reshape_copy(x, [-1])
    ops._shape_as_tensor(x), ops._reshape_from_tensor(x, torch.tensor([1, -1]))
    ops._dim_arange(x, -1), ops._list_to_tensor(x.size()), ops._tensor_to_list(x.flatten().int())
    ops._cast_Byte(x.abs()), ops._cast_Char(x), ops._cast_Short(x), ops._cast_Int(x)
    ops._cast_Long(x), ops._cast_Half(x), ops._cast_Float(x), ops._cast_Double(x)
    ops._autocast_to_reduced_precision(x, True, True, torch.float64, torch.float16)
    ops._autocast_to_full_precision(x, True, True), ops._autocast_to_full_precision(x, True, False)
    ops.view_as_complex_copy(torch.stack([x, x], -1), out=OUT.to(torch.complex64))
    ops._unsafe_index(x, [torch.tensor([1, 0])]), ops._unsafe_index(x, [None, torch.tensor([0])])
    ops._unsafe_index_put(x, [torch.tensor([1, 1])], x.new_ones(1), True)
    ops._unsafe_index_put(x, [None, torch.tensor([0])], x.new_ones(1))
    OUT.set_(x), x.clone().set_(), OUT.set_(x.new_ones(6).cumsum(0).to(x.dtype)[1:], 1, [2], [2])
    OUT.set_(x.new_ones(3), 0, [2, 1])
    ops.range(1, 4), ops.range(3, -1.5, -0.5), ops.range(0, 7, 2, dtype=torch.int32)
    ops.range(1, 4, out=OUT), ops.range(1, 8, 2, out=OUT)
    ops.empty_strided([2, 3], [3, 1], out=OUT).zero_(), ops.empty([2], out=OUT).zero_()
    ops.empty_permuted([2, 3], [0, 1], out=OUT).zero_()
    ops.sym_size(x), ops.sym_stride(x), ops.sym_numel(x), ops.sym_storage_offset(x)
    ops.sym_size(x, -1), ops.sym_stride(x, 0), ops.sym_is_contiguous(x)
    ops.is_non_overlapping_and_dense(x), ops.is_strides_like_format(x, torch.channels_last)
    x.is_signed(), x.is_conj(), x.is_neg(), x.is_leaf, x.retains_grad, x.name
    x.is_distributed(), x.is_pinned(), x.sparse_dim(), x.dense_dim(), ops.output_nr(x)
    x.is_same_size(x.T), x.is_set_to(x.detach()), x.is_set_to(x.T), x.is_set_to(x.clone())
    ops.result_type(x, 2.5), ops.result_type(2, x)
    ops.ComplexImplicit(x.sum().float()), complex(x.sum().real, x.sum().real)
    complex(x.sum().real, 2), complex(x.sum().real, 0.5), complex(x.sum().real, True)
    complex(2, x.sum().real), complex(0.5, x.sum().real), complex(True, x.sum().real)
""")


class Shorthand(Table):
    def __init__(self, template, rows):
        super().__init__("x", template, [self.spelled(row) for row in rows])

    @staticmethod
    def spelled(row):
        return row.replace("ops.", "torch.ops.aten.").replace("OUT", "x.new_empty(0)")

    def check(self, row, cases):
        return super().check(self.spelled(row), cases)


results = Shorthand("return {}", RESULTS)
shared = Table("x", "y = x.new_empty(0); y.set_({}); y.add_(1); return y", ["x", "x[1:]"])


@pytest.mark.parametrize("row", RESULTS)
def test_an_overload_gives_what_pytorchs_does(row):
    assert results.check(row, EVERY_TENSOR) > 0


@pytest.mark.parametrize("row", shared.rows)
def test_a_write_after_set_reaches_the_source(row):
    assert shared.check(row, LAYOUTS) > 0


extremes = Table(
    "x", "return {}", ["x.max(0), x.min(1), x.amax(0), x.norm(2, [0]), x.norm(2, [2])"]
)


def test_columns_of_any_width_reduce_as_in_pytorch():
    cases = {width: numbers(37, 5, width, seed=width) for width in (1, 3, 17, 300)}
    cases["long"] = numbers(20000, 1, 9)
    cases["with NaN"] = numbers(6, 5, 19).where(numbers(6, 5, 19, seed=1) != 0, torch.nan)
    assert extremes.check(extremes.rows[0], cases) == len(cases)


def ints(*items):
    return Container("List[int]", items)


def empty(dtype=None):
    return Call("aten::new_empty", (X, ints(0), dtype, None, None, None))


X, UINT8, INT32, FLOAT32 = Parameter(0), 0, 3, 6
ROWS = Container("List[Tensor]", (Parameter(1),))
MAYBE_ROWS = Container("List[Optional[Tensor]]", (Parameter(1),))
DENSE = Call("aten::contiguous", (X, 0))
LARGEST = Call("aten::max", (X,))
END = Call("aten::sum", (Parameter(1), None))
ENDS = {"Scalar_Tensor": (1, END), "Tensor_Scalar": (END, 3), "Tensor_Tensor": (END, END)}
CALLS = [
    *(Call(f"aten::linspace.{k}_out", (*ends, 4, empty(FLOAT32))) for k, ends in ENDS.items()),
    *(Call(f"aten::logspace.{k}_out", (*ends, 4, 2.0, empty(FLOAT32))) for k, ends in ENDS.items()),
    Call("aten::range", (1, 4, None, None, None, None)),
    Call("aten::range.out_", (1, 4, empty())),
    Call("aten::eye.m_out", (2, 3, empty())),
    Call("aten::zeros.out", (ints(2, 3), empty())),
    Call("aten::scalar_tensor.out", (2, empty())),
    Call("aten::as_tensor.bool", (True, None, None)),
    Call("aten::as_tensor.complex", (1 + 2j, None, None)),
    Call("aten::zero.out", (DENSE, empty())),
    Call("aten::fill.Tensor_out", (DENSE, END, empty())),
    Call("aten::copy.out", (DENSE, END, False, empty())),
    Call("aten::resize.out", (DENSE, ints(0), None, empty())),
    Call("aten::resize_as", (DENSE, X, None)),
    Call("aten::resize_as.out", (DENSE, X, None, empty())),
    # With copy=True, PyTorch reads a dtype that it never set.
    Call("aten::to.prim_other", (X, True, False)),
    Call("aten::dim", (X,)),
    Call("aten::split", (X, ints(1, 2), 0)),
    Call("aten::moveaxis.int", (X, 0, -1)),
    Call("aten::_index_put_impl.out", (DENSE, MAYBE_ROWS, LARGEST, True, False, empty())),
    Call("aten::view.dtype", (X, UINT8)),
    Call("aten::view.dtype", (X, INT32)),
    Call("aten::view_copy.dtype", (X, INT32)),
    Call("aten::view_copy.dtype_out", (X, INT32, empty(INT32))),
    Call("aten::_unsafe_index.Tensor_hacked_twin", (X, ROWS)),
    Call("aten::_unsafe_index_put.hacked_twin", (X, ROWS, LARGEST, True)),
]


def file_for(call, results=1):
    method = Method(2)
    method.push(call)
    method.return_top(results)
    return file_with({"run": method})


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.name)
def test_an_overload_that_only_bytecode_names_gives_what_pytorchs_does(call):
    pair = Pair(file_for(call))
    outcomes = [pair.check("run", x, torch.tensor([1, 1, 0])) for x in EVERY_TENSOR.values()]
    assert not all(isinstance(each, Raised) for each in outcomes)


IS_LARGE = Call("aten::gt.Scalar", (Call("aten::sum", (X, None)), 9))
# The compiler drops these, since nothing uses their results.
ASSERTIONS = [
    Call("aten::_assert_async", (IS_LARGE,)),
    Call("aten::_assert_async.msg", (IS_LARGE, "too small")),
    Call("aten::_assert_tensor_metadata", (X, ints(3, 4), *[None] * 4)),
]


@pytest.mark.parametrize("call", ASSERTIONS, ids=lambda call: call.name)
def test_an_assertion_fails_when_pytorchs_does(call):
    pair = Pair(file_for(call, results=0))
    assert {isinstance(pair.check("run", x, x), Raised) for x in LAYOUTS.values()} == {True, False}


def test_the_frobenius_norm_of_old_files_takes_in_every_element():
    x = LAYOUTS["image"]
    model = litevm.load(file_for(Call("aten::frobenius_norm", (X,))))
    assert_same(model.run_method("run", x, x), (x.norm(),))
    COMPARED_OPERATORS.add("aten::frobenius_norm")


@pytest.mark.parametrize("name", ["aten::is_coalesced", "aten::cuda"])
def test_an_operator_for_sparse_or_cuda_tensors_fails_as_in_pytorch(name):
    x = LAYOUTS["matrix"]
    assert isinstance(Pair(file_for(Call(name, (X,)))).check("run", x, x), Raised)
    COMPARED_OPERATORS.add(name)  # An error is all that it can give.


@pytest.mark.parametrize("value", [True, False])
def test_a_bool_becomes_a_tensor(value):
    x = LAYOUTS["matrix"]
    result = Pair(file_for(Call("prim::NumToTensor.bool", (value,)))).check("run", x, x)
    assert result[0].item() == value


def test_a_dict_is_made_of_pairs_with_tensor_keys():
    pairs = Container("List[Tuple[Tensor, int]]", ((X, 1), (Parameter(1), 2), (X, 3)))
    model = litevm.load(
        file_for(Call("aten::values.Tensor", (Call("aten::dict.Tensor", (pairs,)),)))
    )
    x, y = numbers(2), numbers(2)
    # PyTorch's lite interpreter fails an assertion here, so this is Python's dict of its tensors.
    assert model.run_method("run", x, y) == (list(dict([(x, 1), (y, 2), (x, 3)]).values()),)
    COMPARED_OPERATORS.add("aten::dict.Tensor")
