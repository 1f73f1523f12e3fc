"""Mutable buffers, which a file holds only as places in its memory plan."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim

import litevm
from exporting import Call, assert_close, export

NAMED = {"emit_mutable_buffer_names": True}


class Stateful(nn.Module):
    """Has the given buffers, and `step(self, ...)` as its forward."""

    def __init__(self, step, **buffers):
        super().__init__()
        self.step = step
        for name, value in buffers.items():
            self.register_buffer(name, value)

    def forward(self, *args):
        return self.step(self, *args)


def calls(*shape):
    return [(torch.randn(shape),) for _ in range(4)]


def running_total():
    def step(self, x):
        self.total.add_(x)
        return self.total

    return Stateful(step, total=torch.zeros(2, 3))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"xnnpack": True},
        {"config": {"run_reinplace_pass": True}},
        {"memory_planning": {"alloc_graph_input": False, "alloc_graph_output": False}},
    ],
    ids=["portable", "xnnpack", "reinplace", "unplanned"],
)
def test_a_returned_buffer_is_not_changed_by_later_calls(options):
    export(running_total(), calls(2, 3), **options).check()


def test_a_buffer_that_the_plan_leaves_to_the_app():
    planning = {"alloc_mutable_buffers": False}
    exported = export(running_total(), calls(2, 3), memory_planning=planning, config=NAMED)
    exported.check(executorch=False)  # Its Python package cannot supply one.


@pytest.mark.parametrize("optimize", [False, True])
def test_the_state_shares_memory_with_no_argument_result_or_other_module(optimize):
    def step(self, x):
        previous = self.last.clone()
        self.last.copy_(x)
        return previous, self.last

    exported = export(Stateful(step, last=torch.zeros(3)), calls(3))
    modules = [litevm.load(exported.path, optimize=optimize) for _ in range(2)]
    for call, expected in zip(exported.calls, exported.expected, strict=True):
        for module in modules:
            x = call.args[0].numpy().copy()
            results = module.forward(x)
            assert_close(results, expected)
            for array in (x, *results):
                np.asarray(array)[...] = 99


def test_buffers_that_change_places():
    def step(self, x):
        older, newer = self.older.clone(), self.newer.clone()
        self.older.copy_(newer)
        self.newer.copy_(older + x)
        return older * 2

    export(Stateful(step, older=torch.zeros(3), newer=torch.zeros(3)), calls(3)).check()


def test_views_of_a_buffer_before_and_after_it_is_written():
    def step(self, x):
        before = self.window.view(-1) * 1.5
        self.window.copy_(torch.cat([self.window[1:], x.view(1, 2)]))
        return before, self.window.view(2, 3).sum(0)

    export(Stateful(step, window=torch.zeros(3, 2)), calls(2)).check()


@pytest.mark.parametrize("external", [False, True], ids=["inside", "external"])
def test_buffers_with_equal_initial_values_stay_apart(external):
    def step(self, x):
        self.sums.add_(x * self.fixed)
        self.products.mul_(x)
        self.steps.add_(1)
        return self.sums + self.products, self.steps * 2

    start = torch.randn(3)
    equal = {name: start.clone() for name in ("sums", "products", "fixed")}
    module = Stateful(step, steps=torch.tensor(5), **equal)
    saved = ["sums", "products", "steps"]
    export(module, calls(3), initialized=saved, external_weights=external).check()


@pytest.mark.parametrize("reinplace", [False, True])
def test_a_cache_written_at_its_own_position(reinplace):
    def step(self, x):
        self.cache[self.position] = x
        self.position.copy_((self.position + 1) % 3)
        return self.cache.sum(0)

    module = Stateful(step, cache=torch.zeros(3, 2), position=torch.zeros(1, dtype=torch.int64))
    exported = export(module, calls(1, 2), config={"run_reinplace_pass": reinplace})
    exported.check(executorch=not reinplace)  # It cannot broadcast in place.


def test_a_cache_sliced_at_a_position_read_from_a_tensor():
    def step(self, x, position):
        start, count = position.item(), x.shape[0]
        torch._check(start >= 0)
        torch._check(start + count <= 8)
        torch._check(start <= 8)
        self.cache.narrow(0, start, count).copy_(x)
        return self.cache.narrow(0, 0, start + count).sum(0)

    pieces = [(torch.randn(count, 2), torch.tensor(at)) for at, count in ((0, 3), (3, 1), (4, 4))]
    shapes = (({0: Dim("count", min=1, max=4)}, None),)
    export(Stateful(step, cache=torch.zeros(8, 2)), pieces, shapes).check()


def test_a_buffer_set_from_a_branch():
    def step(self, x):
        chosen = torch.cond(x[0] > 0, torch.add, torch.mul, (self.total, x))
        self.total.copy_(chosen)
        return self.total + 1

    signed = [(torch.tensor([first, 0.5, -2.0]),) for first in (1.0, -3.0, 2.0, -1.0)]
    export(Stateful(step, total=torch.zeros(3)), signed).check()


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))
        self.register_buffer("count", torch.zeros(()))

    def add(self, x):
        self.total.add_(x)
        self.count.add_(1)
        return self.count * 1

    def mean(self):
        return self.total / self.count

    def reset(self):
        self.total.zero_()
        self.count.zero_()


@pytest.mark.parametrize("xnnpack", [False, True], ids=["portable", "xnnpack"])
def test_methods_that_share_their_buffers(xnnpack):
    x, y, z = (Call("add", (torch.randn(3),)) for _ in range(3))
    sequence = [x, y, Call("mean"), Call("reset"), z, Call("mean")]
    planning = {"share_mutable_buffers": True}
    export(Accumulator(), sequence, memory_planning=planning, config=NAMED, xnnpack=xnnpack).check()


class TwoTotals(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("left", torch.zeros(3))
        self.register_buffer("right", torch.zeros(3))

    def add_left(self, x):
        return self.left.add_(x) * 2

    def add_right(self, x):
        return self.right.add_(x) * 2


def test_buffers_of_two_methods_at_one_place_in_their_plans_stay_apart():
    sequence = [Call(method, (torch.randn(3),)) for method in ("add_left", "add_right") * 2]
    # ExecuTorch's Python package gives all methods one arena, where they overwrite each other.
    export(TwoTotals(), sequence).check(executorch=False)
