"""Float graphs of the XNNPACK delegate, against eager PyTorch and ExecuTorch's runtime."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only

import litevm
from exporting import Call, assert_close, export, run_litevm
from xnnpack_cases import CASES, IMAGE, Model, network
from xnnpack_graphs import ALL_KINDS, kinds_in, rewritten, with_header, without_header

WITH_IMAGES = [name for name, case in CASES.items() if IMAGE in case.shapes]
DYNAMIC = [name for name, case in CASES.items() if case.is_dynamic]


def export_case(name, calls, **options):
    case = CASES[name]
    exported = export(case.build().eval(), calls, xnnpack=True, **options)
    assert set(case.kinds.split()) <= set(kinds_in(exported.path))
    return exported


@pytest.mark.parametrize("name", CASES)
def test_static_shapes(name):
    export_case(name, CASES[name].calls()).check()


@pytest.mark.parametrize("name", DYNAMIC)
def test_dynamic_shapes(name):
    case = CASES[name]
    export_case(name, case.calls(3), dynamic_shapes=case.dynamic_shapes()).check()


@pytest.mark.parametrize("name", WITH_IMAGES)
def test_exported_with_channels_last_inputs(name):
    export_case(name, CASES[name].calls(memory_format=torch.channels_last)).check()


@pytest.mark.parametrize("name", ["binary", "linear", "convolutions", "poolings", "network"])
def test_float16(name):
    case = CASES[name]
    exported = export(case.build().eval().half(), case.calls(dtype=torch.float16), xnnpack=True)
    assert set(case.kinds.split()) <= set(kinds_in(exported.path))
    exported.check(rtol=4 * torch.finfo(torch.float16).eps)


def test_bfloat16():
    case, dtype = CASES["linear"], torch.bfloat16
    exported = export(
        case.build().to(dtype), case.calls(dtype=dtype), xnnpack={"enable_bf16": True}
    )
    assert "FullyConnected" in kinds_in(exported.path)
    # Whether ExecuTorch can run it depends on the processor.
    want = tree_map_only(torch.Tensor, torch.Tensor.float, exported.expected)
    for optimize in (False, True):
        assert_close(exported.run_litevm(optimize=optimize), want, 2 * torch.finfo(dtype).eps)


def test_the_cases_cover_every_kind_of_node():
    covered = {kind for case in CASES.values() for kind in case.kinds.split()}
    tested_below = {"Copy", "ELU", "ArgMaxPooling2d", "ScaledDotProductAttention", "Convert"}
    assert covered | tested_below == set(ALL_KINDS)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_an_input_may_have_other_strides_than_it_was_exported_with(memory_format):
    exported = export_case("network", CASES["network"].calls(memory_format=memory_format))
    (image,) = exported.calls[0].args
    for other in (
        image.contiguous(),
        image.contiguous(memory_format=torch.channels_last),
        image.transpose(2, 3).contiguous().transpose(2, 3),
    ):
        assert_close(run_litevm(exported.path, [Call("forward", (other,))]), exported.expected)


@pytest.mark.parametrize("shape", [(3, 3, 3, 3), (2, 3, 1, 1), (2, 1, 3, 3), (1, 3, 3, 1)])
def test_channels_last_where_sizes_do_not_tell_the_order(shape):
    image = torch.randn(shape).to(memory_format=torch.channels_last)
    # ExecuTorch fails to run those whose strides fit both orders.
    export(nn.Conv2d(shape[1], 3, 1), (image,), xnnpack=True).check(
        executorch=not image.is_contiguous()
    )


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_a_delegate_for_each_operator(memory_format):
    case = CASES["network"]
    calls = case.calls(3, memory_format=memory_format)
    exported = export(network(), calls, case.dynamic_shapes(), xnnpack={"per_op_mode": True})
    assert exported.path.read_bytes().count(b"XH00") > 5
    exported.check()


def test_delegates_between_portable_kernels():
    def mixed(first, second, x):
        x = first(x).transpose(2, 3)
        return second(F.avg_pool2d(x.erf(), 3, 1, 1) + x).cumsum(1).relu()

    case = CASES["network"]
    model = Model(mixed, nn.Conv2d(4, 5, 3), nn.Conv2d(5, 2, 1))
    export(model, case.calls(3), case.dynamic_shapes(), xnnpack=True).check()


def test_a_change_of_memory_format():
    def relay(conv, x):
        return conv(x.to(memory_format=torch.channels_last)).contiguous(), conv(x).to(
            memory_format=torch.channels_last
        )

    exported = export(Model(relay, nn.Conv2d(4, 3, 1)), CASES["network"].calls(), xnnpack=True)
    exported.check()
    strides = [torch.from_numpy(result).stride() for result in exported.run_litevm()[0]]
    assert strides == [result.stride() for result in exported.expected[0]]


def test_tensors_of_no_dimensions():
    calls = (torch.tensor(1.5), torch.tensor(-2.0), torch.randn(2, 3))
    exported = export(lambda a, b, x: (a * b, (a + x).relu(), b.view(1, 1)), calls, xnnpack=True)
    assert {"Multiply", "Add"} <= set(kinds_in(exported.path))
    exported.check()


def test_weights_that_are_inputs():
    def layers(x, weight, bias):
        return F.linear(x, weight, bias), x @ weight.T

    calls = [(torch.randn(3, 6), torch.randn(5, 6), torch.randn(5)) for _ in range(2)]
    exported = export(layers, calls, xnnpack={"force_non_static_weights_for_f32_linear": True})
    assert "FullyConnected" in kinds_in(exported.path)
    exported.check()


def test_a_delegate_that_updates_a_buffer():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(3, 3)
            self.register_buffer("state", torch.zeros(2, 3))

        def forward(self, x):
            before = self.state.view(3, 2).clone()
            self.state.copy_((self.linear(self.state) + x).tanh())
            return before, self.state * 2

    model = Recurrent().requires_grad_(False)
    export(model, [(torch.randn(2, 3),) for _ in range(3)], xnnpack=True).check()


class Stateful(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step = step
        self.register_buffer("first", torch.zeros(3, 3))
        self.register_buffer("second", torch.zeros(3, 3))

    def forward(self, x):
        return self.step(self.first, self.second, x)


def previous(first, _, x):
    before = first.clone()
    first.copy_(x * 2)
    return before


def delayed(first, _, x):
    before = first[:, 1:].clone()
    first.copy_(torch.cat([first[:, 1:], x[:, :1]], 1))
    return before


def turned(first, _, x):
    before = first.t().contiguous()
    first.add_(x)
    return before


def shifted(first, second, x):
    total, before = first + second, first.clone()
    first.copy_(x * 2)
    second.copy_(before)
    return total


def turned_in_place(first, second, x):
    total = first + second
    first.copy_(first.t().clone())
    second.add_(x)
    return total


@pytest.mark.parametrize("step", [previous, delayed, turned, shifted, turned_in_place])
def test_a_copy_of_a_buffer_does_not_change_with_it(step):
    export(Stateful(step), [(torch.randn(3, 3),) for _ in range(4)], xnnpack=True).check()


LOST_IN_EXPORT = {
    "softmax": lambda conv, x: conv(x).permute(0, 2, 3, 1).softmax(-1),
    "resize": lambda conv, x: F.interpolate(conv(x), scale_factor=1.5, mode="bilinear"),
}


@pytest.mark.parametrize("name", LOST_IN_EXPORT)
def test_what_the_exporter_gets_wrong_is_as_in_executorch(name):
    model = Model(LOST_IN_EXPORT[name], nn.Conv2d(4, 5, 1))
    exported = export(model, CASES["network"].calls(), xnnpack=True)
    want = exported.run_executorch()
    assert not torch.allclose(want[0], exported.expected[0], atol=0.01)
    assert_close(exported.run_litevm(), want)


def test_methods_that_share_named_weights():
    class Twice(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(64, 64)

        def forward(self, x):
            return self.linear(x)

        def twice(self, x):
            return self.linear(self.linear(x).relu())

    calls = [Call("forward", (torch.randn(2, 64),)), Call("twice", (torch.randn(3, 64),))]
    exported = export(Twice(), calls, xnnpack=True)
    assert exported.path.stat().st_size < 2 * 64 * 64 * 4
    exported.check()


def test_weights_in_a_data_file():
    exported = export_case("network", CASES["network"].calls(), external_weights=True)
    assert exported.data
    exported.check()
    with pytest.raises(litevm.Error, match=r"\.ptd"):
        litevm.load(exported.path)


@pytest.mark.parametrize("layout", [with_header, without_header])
def test_old_layouts_of_constants(layout):
    exported = export(network(), CASES["network"].calls(), xnnpack=rewritten(layout=layout))
    assert (b"XH00" in exported.path.read_bytes()) == (layout is with_header)
    exported.check()


def partitioned_with(name, accepts_all=False):
    """Delegates only what one of the partitioner's configs matches."""

    def partitioners():
        from executorch.backends.xnnpack.partition.config import generic_node_configs, node_configs
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        config = (vars(generic_node_configs) | vars(node_configs))[name]
        if accepts_all:
            config = type(name, (config,), {"check_constraints": lambda *_: True})
        return [XnnpackPartitioner(configs=[config])]

    return partitioners


def test_elu():
    exported = export(nn.ELU(0.7), (torch.randn(3, 5),), xnnpack=partitioned_with("EluConfig"))
    assert kinds_in(exported.path) == ["ELU"]
    exported.check()


@pytest.mark.parametrize("dim", [2, 3])
def test_a_maximum_with_its_indices(dim):
    exported = export(
        lambda x: tuple(x.max(dim, keepdim=True)),
        CASES["network"].calls(),
        xnnpack=partitioned_with("MaxDimConfig", accepts_all=True),
    )
    assert "ArgMaxPooling2d" in kinds_in(exported.path)
    exported.check()


@pytest.mark.parametrize("kind", ["Copy", "Convert"])
def test_a_copy_is_no_view_of_the_input(kind):
    def replace_node(graph):
        from executorch.backends.xnnpack.serialization import xnnpack_graph_schema as schema

        (node,) = graph.xnodes
        node.xnode_union = getattr(schema, f"XNN{kind}")(**vars(node.xnode_union))

    x = torch.rand(3, 5)
    exported = export(lambda x: x.abs(), (x,), xnnpack=rewritten(replace_node))
    assert kinds_in(exported.path) == [kind]
    exported.check(executorch=kind == "Copy")
    assert not np.shares_memory(litevm.load(exported.path)(x), x.numpy())


PADDED_LAYERS = {
    "convolution": lambda: nn.Conv2d(4, 3, 3, padding=1),
    "depthwise": lambda: nn.Conv2d(4, 4, 3, padding=1, groups=4),
    "transposed": lambda: nn.ConvTranspose2d(4, 3, 3, padding=1),
    "maximum": lambda: nn.MaxPool2d(3, 1, 1),
    "average": lambda: nn.AvgPool2d(3, 1, 1, count_include_pad=False),
}


@pytest.mark.parametrize("name", PADDED_LAYERS)
def test_uneven_padding(name):
    def shift_padding(graph):
        window = graph.xnodes[1].xnode_union
        window.padding_top, window.padding_bottom = 0, 2
        window.padding_left, window.padding_right = 2, 0

    layer = PADDED_LAYERS[name]()
    exported = export(layer, CASES["network"].calls(), xnnpack=rewritten(shift_padding))
    want = exported.run_executorch()
    assert not torch.allclose(want[0], exported.expected[0], atol=0.01)
    for optimize in (False, True):
        assert_close(exported.run_litevm(optimize=optimize), want)


def test_the_attention_of_old_exporters():
    def attend(query, key, value, scale, mask):
        return ((query * scale) @ key.transpose(2, 3) + mask).softmax(-1) @ value

    def fuse(graph):
        from executorch.backends.xnnpack.serialization import xnnpack_graph_schema as schema

        values = [value.xvalue_union for value in graph.xvalues]
        external = sorted((v for v in values if v.flags), key=lambda v: v.external_id)
        ids = [v.id_out for v in external]
        graph.xnodes[:] = [schema.XNode(schema.XNNScaledDotProductAttention(*ids, flags=0), 0)]

    # The sum only gives the delegate its inputs and its output. ExecuTorch has dropped this kind.
    inputs = tuple(map(torch.randn, [(2, 3, 5, 5)] * 3 + [(5,), (5, 5)]))
    exported = export(lambda q, k, v, s, m: q + k + v + s + m, inputs, xnnpack=rewritten(fuse))
    assert kinds_in(exported.path) == ["ScaledDotProductAttention"]
    assert_close(exported.run_litevm(), [attend(*inputs)])
