import math

import numpy as np
import pytest
import torch

import litevm
from expressions import DTYPES, check_each, layouts, sample
from oracle import export, script_source

# TorchScript passes a dtype as its number.
DTYPE_CODES = [None, 0, 1, 3, 4, 5, 6, 7, 9, 11]


def load(expression, parameters="", **options):
    return litevm.load(
        export(script_source(f"def run(self, {parameters}):\n  return {expression}\n")), **options
    )


@pytest.mark.parametrize(
    "call",
    [
        "zeros([2, 3]",
        "ones([2, 0]",
        "full([2], 7",
        "full([2], 2.5",
        "full([2], True",
        "full([2], 300",
        "full([2], 1e10",
        "full([1], 1e10",
        "scalar_tensor(3",
        "eye(3",
        "eye(2, 4",
        "eye(4, 1",
        "eye(0",
        "arange(5",
        "arange(0",
        "arange(2.5",
        "arange(-2, 3",
        "arange(9, 0, -2",
        "arange(0, 9, 1.3",
        "arange(0.5, 7.5, 2",
        "arange(9007199254740993, 9007199254740999, 2",
        "linspace(0, 8, 5",
        "linspace(1.5, 9.5, 7",
        "linspace(3, 4, 1",
        "linspace(3, 4, 0",
        "linspace(torch.tensor(1), 5, 3",
        "linspace(torch.tensor(1.0), torch.tensor(2), 2",
        "logspace(0, 2, 3",
        "logspace(0, 3, 7, 2.0",
        "logspace(2, 3, 1",
        "logspace(0, torch.tensor(2), 3",
        "tensor(3",
        "tensor(0.1",
        "tensor(True",
        "tensor(1 + 2j",
        "tensor([1, 2]",
        "tensor([[0.1, 2.0], [3.0, 4.0]]",
        "tensor([True, False]",
        "tensor(torch.jit.annotate(List[List[int]], [])",
        "tensor(torch.jit.annotate(List[float], [])",
        "as_tensor(3",
        "as_tensor(0.1",
        "as_tensor([0.1]",
        "as_tensor(torch.ones([2])",
    ],
)
def test_factories_in_each_dtype(call):
    check_each(
        f"torch.{call}, dtype=dtype)", "dtype: Optional[int]", [(code,) for code in DTYPE_CODES]
    )


@pytest.mark.parametrize(
    "call",
    [
        "zeros([-1])",
        "eye(-1)",
        "arange(0, 5, 0)",
        "arange(5, 0)",
        "arange(float('inf'))",
        "arange(0, 1e300, 1e-3)",
        "linspace(0, 1, -1)",
        "tensor([[1], [2, 3]])",
        "tensor([1j])",
        "zeros([1 << 40, 1 << 40])",
        "linspace(torch.ones([1]), 1, 2)",
    ],
)
def test_bad_arguments_are_errors(call):
    check_each(f"torch.{call}", "unused: int", [(0,)], may_always_fail=True)
    with pytest.raises(litevm.Error):
        load(f"torch.{call}").run_method("run")


@pytest.mark.parametrize(
    "expression",
    [
        "torch.zeros_like(x)",
        "torch.ones_like(x, dtype=torch.int32)",
        "torch.full_like(x, 2.5)",
        "torch.empty_like(x).fmod(1.0).isnan().logical_and(torch.tensor(False))",
        "torch.ones_like(x, memory_format=torch.channels_last)",
        "x.new_zeros([2])",
        "x.new_ones([2], dtype=torch.bool)",
        "x.new_full([1, 2], 3)",
        "x.new_empty([0])",
    ],
)
def test_factories_that_follow_a_tensor(expression):
    check_each(
        expression, "x", [(x,) for x in layouts() + [sample((3,), dtype) for dtype in DTYPES]]
    )


@pytest.mark.parametrize(
    "call",
    [
        "ones([2, 2]",
        "full([3], 2.5",
        "arange(4",
        "arange(1, 9, 2",
        "eye(2",
        "linspace(0, 9, 4",
        "logspace(0, 2, 3, 10.0",
    ],
)
def test_out_forms_take_the_dtype_of_their_destination(call):
    check_each(
        f"torch.{call}, out=out.clone())",
        "out",
        [(torch.zeros(0, dtype=dtype),) for dtype in (torch.int32, torch.float64)],
    )


@pytest.mark.parametrize(
    "expression",
    [
        "x.item()",
        "int(x)",
        "float(x)",
        "bool(x)",
        "x.is_nonzero()",
        "torch.ops.aten.IntImplicit(x)",
        "torch.ops.aten.FloatImplicit(x)",
        "torch.ops.aten.ScalarImplicit(x)",
        "torch.ops.prim.NumToTensor(x.item())",
    ],
)
def test_numbers_from_tensors(expression):
    inputs = [sample(shape, dtype) for dtype in DTYPES for shape in [(), (1, 1)]]
    inputs += [sample((2,)), sample((0,)), torch.tensor(math.nan), torch.tensor(1e30)]
    check_each(expression, "x", [(x,) for x in inputs])


@pytest.mark.parametrize(
    "annotation", ["int", "List[bool]", "List[List[int]]", "List[List[float]]", "List[complex]"]
)
def test_lists_from_tensors(annotation):
    dtypes = [dtype for dtype in DTYPES if dtype != torch.float16]
    inputs = [sample(shape, dtype) for dtype in dtypes for shape in [(), (3,), (2, 3), (2, 0)]]
    check_each(
        f"torch.jit.annotate({annotation}, x.tolist())",
        "x",
        [(x,) for x in [*inputs, sample((2, 3)).t()]],
    )


@pytest.mark.parametrize(
    "call", ["empty([500])", "empty_like(x)", "empty([500], dtype=torch.bool)"]
)
def test_empty_does_not_show_what_memory_held(call):
    model = load(f"(x + 1).sum(), torch.{call}", "x", optimize=False)
    for _ in range(2):
        assert not model.run_method("run", np.ones(500, np.float32))[1].any()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("device='cuda'", "CPU"),
        ("layout=torch.sparse_coo", "strided"),
        ("pin_memory=True", "pin_memory"),
    ],
)
def test_options_for_other_hardware_are_refused(option, cause):
    with pytest.raises(litevm.Error, match=cause):
        load(f"torch.zeros([2], {option})").run_method("run")


@pytest.mark.parametrize(("name", "mean", "variance"), [("rand", 0.5, 1 / 12), ("randn", 0, 1)])
@pytest.mark.parametrize(
    "call",
    ["([40001])", "([40001], dtype=torch.float64)", "([40001], dtype=torch.float16)", "_like(x)"],
)
def test_random_tensors_are_new_each_call_and_follow_their_distribution(name, mean, variance, call):
    model = load(f"torch.{name}{call}", "x")
    first, second = (model.run_method("run", sample((200, 200)).t()) for _ in range(2))
    assert (first != second).mean() > 0.99
    # Ten standard errors, since each load seeds itself.
    assert abs(first.mean(dtype=float) - mean) < 10 * math.sqrt(variance / first.size)
    assert abs(first.var(dtype=float) - variance) < 10 * variance * math.sqrt(2 / first.size)
    assert name == "randn" or (first.min() >= 0 and first.max() < 1)
