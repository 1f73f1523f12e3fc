"""Programs whose delegates run on an app's backend, against eager PyTorch.

ExecuTorch's Python runtime cannot be given a backend, so it runs none of them.
"""

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim

import litevm
from backends import Adding
from exporting import export
from zoo.block_nets import AddingDelegate

FUNCTIONS = {"add": np.add, "mul": np.multiply, "sin": np.sin}


class Calculator:
    """Runs what `partitioners` compiles: lines of a function and the numbers of its operands."""

    calls = 0

    def init(self, spec):
        return [line.split() for line in spec.payload.decode().splitlines()]

    def execute(self, lines, _method, arguments):
        self.calls += 1
        (_, input_count), *steps, (_, *outputs) = lines
        assert len(arguments) == int(input_count) + len(outputs)
        values = arguments[: int(input_count)]
        for name, *operands in steps:
            values.append(FUNCTIONS[name](*(values[int(each)] for each in operands)))
        return [values[int(each)] for each in outputs]


def function_of(node):
    return node.target.__name__.split(".")[1] if node.target.__name__.startswith("aten.") else None


def partitioners():
    from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
    from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
    from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
    from torch.fx.passes.operator_support import create_op_support

    class CalculatorBackend(BackendDetails):
        @staticmethod
        def preprocess(program, _specs):
            nodes = list(program.graph.nodes)
            lines = [f"inputs {len(program.graph.find_nodes(op='placeholder'))}"]
            for node in nodes:
                if node.op != "placeholder":
                    is_output = node.op == "output"
                    operands = map(nodes.index, node.args[0] if is_output else node.args)
                    name = "return" if is_output else function_of(node)
                    lines.append(" ".join([name, *map(str, operands)]))
            return PreprocessResult("\n".join(lines).encode())

    support = create_op_support(
        lambda _, node: node.op == "call_function" and function_of(node) in FUNCTIONS
    )

    class CalculatorPartitioner(Partitioner):
        def partition(self, program):
            tags = {}
            for graph in program.graph_module.modules():
                parts = CapabilityBasedPartitioner(
                    graph, support, allows_single_node_partition=True
                )
                for part in parts.propose_partitions():
                    tag = f"part{len(tags)}"
                    tags[tag] = DelegationSpec(CalculatorBackend.__name__, [])
                    for node in part.nodes:
                        node.meta["delegation_tag"] = tag
            return PartitionResult(program, tags)

    return [CalculatorPartitioner()]


@pytest.fixture
def calculator():
    backend = Calculator()
    litevm.register_delegate("CalculatorBackend", backend)
    yield backend
    litevm.unregister_delegate("CalculatorBackend")


def check(backend, model, calls, delegate_calls, dynamic_shapes=None, **options):
    export(model, calls, dynamic_shapes, xnnpack=partitioners, **options).check(executorch=False)
    assert backend.calls == 2 * delegate_calls  # With the optimiser off, and on.


def test_a_composite_of_a_lowered_module_and_an_operator():
    calls = [tuple(torch.randn(3, 1, 3)) for _ in range(2)]
    exported = export(AddingDelegate(), calls)
    with pytest.raises(litevm.Error, match="the backend 'backend_demo', which is not registered"):
        exported.run_litevm()
    litevm.register_delegate("backend_demo", Adding())
    try:
        exported.check(executorch=False)
    finally:
        litevm.unregister_delegate("backend_demo")


class Alternating(nn.Module):
    """Two delegates with an operator between them. The first has a weight and two outputs."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4))

    def forward(self, x):
        scaled = x * self.weight
        wave = scaled.sin()
        return scaled.softmax(-1) * x + wave.relu(), wave


def test_delegates_with_weights_and_several_outputs(calculator):
    check(calculator, Alternating(), [(torch.randn(3, 4),) for _ in range(2)], 4)


def test_a_dynamic_output_takes_the_shape_that_the_backend_gives(calculator):
    calls = [(torch.randn(rows, 4),) for rows in (3, 8, 2)]
    check(calculator, Alternating(), calls, 6, ({0: Dim("rows", max=8)},))


def test_a_delegate_reads_a_view_of_another_ones_output(calculator):
    def reshaping(x, y):
        return (y * (x + x).view(6)).view(3, 2).sin()

    check(calculator, reshaping, (torch.randn(2, 3), torch.randn(6)), 3)


class Accumulating(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x):
        self.total.add_(x)
        return self.total.sin()


def test_a_delegate_computes_the_next_state_of_a_buffer(calculator):
    check(calculator, Accumulating(), [(torch.randn(4),) for _ in range(3)], 3)


def test_delegates_in_branches(calculator):
    def branching(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x * x, (x,))

    check(calculator, branching, [(torch.rand(4) * sign,) for sign in (1, -1, 1)], 3)


def test_delegates_in_branches_read_views_of_what_came_before(calculator):
    def branching(x):
        views = (x.cos().view(6), x.tanh().view(6))
        chosen = torch.cond(x.sum() > 0, lambda u, v: u + v, lambda u, v: v * u, views)
        return chosen - views[1]

    check(calculator, branching, [(torch.rand(2, 3) * sign,) for sign in (1, -1, 1)], 3)


def test_a_delegate_in_a_loop(calculator):
    from functorch.experimental import control_flow

    def mapping(rows, y):
        return control_flow.map(lambda row, y: (row + y).sin(), rows, y)

    check(calculator, mapping, [(torch.randn(3, 4), torch.randn(4)) for _ in range(2)], 6)
