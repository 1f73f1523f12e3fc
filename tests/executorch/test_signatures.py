"""Unusual things for a method to take and to return."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim

import litevm
from exporting import assert_close, export
from weights import randomized

# Unplanned, ExecuTorch's Python package gives wrong values for an input that is also an output.
PLANNED = pytest.mark.parametrize(
    "planning",
    [None, {"alloc_graph_input": False, "alloc_graph_output": False}],
    ids=["planned", "unplanned"],
)
BOTH = pytest.mark.parametrize("xnnpack", [False, True], ids=["portable", "xnnpack"])


@PLANNED
def test_a_mutated_input_comes_back_before_the_results(planning):
    def accumulate(total, x):
        before = total * 2
        total.add_(x)
        total[0].neg_()
        return before + total

    total, x = torch.randn(2, 3), torch.randn(3)
    exported = export(accumulate, [(total, x)] * 2, memory_planning=planning)
    accumulate(total, x)
    exported = replace(exported, expected=[(total, result) for result in exported.expected])
    exported.check(executorch=planning is None)


@PLANNED
def test_inputs_and_values_returned_twice(planning):
    def echo(x, y):
        product = x * y
        return y, product, x, product, y

    calls = [(torch.randn(2, 3), torch.randn(3)) for _ in range(2)]
    export(echo, calls, memory_planning=planning).check(executorch=planning is None)


class Constants(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(2, 3))
        self.register_buffer("labels", torch.tensor([7, 8, 9]))

    def forward(self, x):
        return self.weight, self.labels, self.weight.view(6), torch.arange(3) * 2, x + self.weight


def test_returned_constants():
    export(Constants(), [(torch.randn(3),), (torch.randn(3),)]).check()


@pytest.mark.parametrize("optimize", [False, True])
def test_writing_to_a_result_changes_no_later_one(optimize):
    exported = export(Constants(), [(torch.randn(3),), (torch.randn(3),)])
    module = litevm.load(exported.path, optimize=optimize)
    for call, expected in zip(exported.calls, exported.expected, strict=True):
        results = module.forward(*call.args)
        assert_close(results, expected)
        for result in map(np.asarray, results):
            result[...] = 0


def test_an_input_is_not_overwritten_though_the_plan_reuses_its_memory():
    def chain(x):
        return x.exp().add(1).log().relu().mul(3).view(-1).sin()

    x = torch.randn(4, 5)
    given = x.clone()
    exported = export(chain, (x,), config={"run_reinplace_pass": True})
    assert_close(litevm.load(exported.path).forward(given), exported.expected[0])
    assert torch.equal(given, x)


def test_one_tensor_given_for_two_inputs():
    exported = export(lambda x, y: x.relu() * 2 - y, (torch.randn(6), torch.randn(6)))
    x = torch.randn(6)
    assert_close(litevm.load(exported.path).forward(x, x), x.relu() * 2 - x)


def test_nested_arguments_and_results_are_flattened():
    def nested(pair, named):
        return {"sum": pair[0] + named["b"], "rest": [pair[1] * named["a"], (None, 4, 0.5, True)]}

    x, y, a, b = torch.randn(4, 3).clone().unbind()
    export(nested, ([x.clone(), y.clone()], {"b": b.clone(), "a": a.clone()})).check()


def test_sizes_as_results():
    def measured(x):
        rows = x.shape[0]
        return rows, rows * 3 // 2, rows % 3, rows > 4, x[: rows // 2] * (rows - 1)

    calls = [(torch.randn(rows, 2),) for rows in (6, 4, 9)]
    export(measured, calls, ({0: Dim.DYNAMIC(min=4, max=9)},)).check()


def test_an_integer_input_that_may_vary():
    calls = [(torch.randn(3), count) for count in (4, 7, 2)]
    exported = export(lambda x, count: x * count, calls, (None, Dim.DYNAMIC))
    exported.check(executorch=False)  # The file has None for it, and ExecuTorch takes only that.


@BOTH
def test_tensors_without_dimensions(xnnpack):
    def scalars(x, scale):
        total = (x * scale).sum()
        return total, total.view(1, 1), scale + 1, total > 0, x.argmax()

    calls = [(torch.randn(2, 3), torch.randn(())) for _ in range(2)]
    export(scalars, calls, xnnpack=xnnpack).check()


def test_tensors_without_elements():
    def empties(nothing, x):
        return nothing * 2, torch.cat([nothing, x]), x[2:], nothing.sum(0), nothing.view(0, 1, 3)

    export(empties, (torch.randn(0, 3), torch.randn(2, 3))).check()


def test_a_dynamic_input_may_be_empty():
    calls = [(torch.randn(rows, 3), torch.randn(2, 3)) for rows in (4, 0, 1, 6)]
    shapes = {0: Dim("rows", min=0, max=6)}, None
    export(lambda past, x: (torch.cat([past, x]) * 2, past + 1), calls, shapes).check()


def test_a_result_whose_size_depends_on_the_values():
    def positive(x):
        where = (x > 0).nonzero()
        return where, x.index_select(0, where[:, 0]) * 2

    x = torch.randn(8)
    export(positive, [(x,), (-x.abs(),), (x.abs(),)]).check(executorch=False)  # It fails in select.


def test_inputs_of_every_dtype():
    dtypes = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.bool)
    dtypes += (torch.float16, torch.float64)
    args = tuple(torch.tensor([0, 1, 50]).to(dtype) for dtype in dtypes)
    export(lambda *args: [x + x for x in args], args).check()


@BOTH
def test_half_precision(xnnpack):
    layers = nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.LayerNorm(36), nn.Linear(36, 5)
    net = randomized(nn.Sequential(*layers)).half()
    # Each of the layers rounds to 11 bits, and XNNPACK rounds its running sums too.
    export(net, (torch.randn(2, 3, 5, 5).half(),), xnnpack=xnnpack).check(rtol=5e-3)


def test_bfloat16_inside_a_method():
    weight = torch.randn(4).bfloat16()
    export(lambda x: (x.bfloat16() * weight).float(), (torch.randn(3, 4),)).check()


@BOTH
def test_a_recurrent_network_with_its_state_as_arguments(xnnpack):
    lstm = randomized(nn.LSTM(4, 6, num_layers=2))
    state = torch.randn(2, 1, 6), torch.randn(2, 1, 6)
    export(lstm, (torch.randn(3, 1, 4), state), xnnpack=xnnpack).check()
