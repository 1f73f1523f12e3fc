"""cond, map and scan, which the exporter turns into jumps, moves and copies into rows."""

import torch
from torch import cond, nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan as scan_rows
from torch.export import Dim

from exporting import Function, Options
from pte_recording import Program, both, drawn
from recipes import Catalog, Inputs
from weights import randomized

catalog = Catalog("control_flow")


def _with_each_sign(*shape):
    """Calls in which the first two elements take every pair of signs, and then the first again."""
    calls = []
    for signs in ((1, 1), (-1, 1), (1, -1), (-1, -1), (1, 1)):
        x = torch.randn(shape)
        x.view(-1)[:2] = (x.view(-1)[:2].abs() + 0.1) * torch.tensor(signs)
        calls.append((x,))
    return Inputs(calls)


class Affine(nn.Module):
    """Inside control flow, the exporter cannot lower nn.Linear with XNNPACK's partitioner."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs))
        self.bias = nn.Parameter(torch.empty(outputs))

    def forward(self, x):
        return x @ self.weight + self.bias


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.head = Affine(6, 5), Affine(6, 5), nn.Linear(5, 3)

    def forward(self, x):
        chosen = cond(x[0, 0] > 0, lambda x: self.first(x).relu(), self.second, (x,))
        return self.head(chosen)


@both(catalog)
def cond_with_weights():
    return Program(randomized(Experts()), _with_each_sign(4, 6))


@catalog.case()
def nested_cond():
    def nested(x):
        def positive(x):
            return cond(x[1] > 0, lambda x: x.sin(), lambda x: x * x, (x + 0.01,)) + x

        def negative(x):
            return cond(x[1] > 0, lambda x: x.exp(), lambda x: x.clone(), (x,))

        return cond(x[0] > 0, positive, negative, (x,))

    return Program(Function(nested), _with_each_sign(5))


@both(catalog)
def views_of_cond():
    def viewed(x):
        a, b = cond(
            x[0, 0] > 0,
            lambda x: (x + 1, (x * 2).view(6, 4)),
            lambda x: ((x.view(24) - 1).view(4, 6), x.t().contiguous()),
            (x,),
        )
        again = cond(x[0, 1] > 0, lambda y: y * 3, lambda y: y.cos(), (a.view(2, 12),))
        return a.view(24) + b.view(24), b.view(3, 8), again.view(4, 6) * x

    # ExecuTorch's runtime gets this wrong. The plan puts a view of a cond's result where that
    # result was planned, but the runtime's move only points the result at the branch's memory.
    return Program(Function(viewed), _with_each_sign(4, 6), executorch_calls=0)


@catalog.case()
def cond_on_a_size():
    def by_length(x):
        return cond(x.shape[0] > 4, lambda x: x * 2, lambda x: x - 3, (x,)).view(-1)

    inputs = drawn(lambda rows: (torch.randn(rows, 3),), 5, 2, 9)
    return Program(Function(by_length), inputs, ({0: Dim("rows", min=2, max=9)},))


class RowByRow(nn.Module):
    def __init__(self):
        super().__init__()
        self.affine = Affine(4, 6)

    def forward(self, rows, shift):
        mapped = map_rows(lambda row, shift: self.affine(row).tanh() + shift, rows, shift)
        return mapped, mapped.view(-1, 3) * 2


@both(catalog)
def map_with_weights():
    inputs = drawn(lambda: (torch.randn(5, 2, 4), torch.randn(6)))
    # The exporter fails on a view of map's result unless the view stays a copy.
    options = Options(config={"remove_view_copy": False})
    return Program(randomized(RowByRow()), inputs, options=options)


@catalog.case()
def dynamic_map():
    def mapped(rows, y):
        return map_rows(lambda row, y: row * y + 1, rows, y)

    inputs = drawn(lambda rows: (torch.randn(rows, 3), torch.randn(3)), 8, 2, 5)
    return Program(Function(mapped), inputs, ({0: Dim("rows", min=2, max=8)}, None))


@catalog.case()
def cond_in_map():
    def mapped(rows):
        return map_rows(lambda row: cond(row[0] > 0, torch.sin, torch.neg, (row,)), rows)

    return Program(Function(mapped), drawn(lambda: (torch.randn(8, 3),)))


@catalog.case()
def map_in_cond():
    def chosen(x):
        return cond(x[0, 0] > 0, lambda x: map_rows(lambda row: row.cumsum(0), x), torch.exp, (x,))

    return Program(Function(chosen), _with_each_sign(4, 3))


class Recurrence(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(4, 4)

    def forward(self, state, steps):
        def advance(state, step):
            state = torch.tanh(self.cell(state) + step)
            return state, state * 2

        last, outputs = scan_rows(advance, state, steps)
        return last, outputs.view(-1)


@both(catalog)
def scan():
    inputs = drawn(lambda: (torch.randn(2, 4), torch.randn(6, 2, 4)))
    return Program(randomized(Recurrence()), inputs)
