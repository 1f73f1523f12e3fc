"""However the exporter is told to plan memory and lay out the file, the results are the same."""

import pytest
import torch
from torch import nn
from torch.export import Dim

import litevm
from exporting import assert_close, export
from operator_programs import define_quantized_operators
from weights import for_images, randomized

BOTH = pytest.mark.parametrize("xnnpack", [False, True], ids=["portable", "xnnpack"])


class Net(nn.Module):
    """Takes views of its input, of a weight and of its results, and keeps one value for long."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU())
        self.head = nn.Linear(4, 6)
        self.shift = nn.Parameter(torch.empty(2, 3))

    def forward(self, image):
        features = self.stem(image)
        scores = self.head(features.mean((2, 3))).erf() + self.shift.view(6)
        return scores.view(-1, 2, 3), (features * features).flatten(1), image.view(-1).erf()


def export_net(batches=(2, 2), **options):
    shapes = ({0: Dim("batch", max=5)},) if len(set(batches)) > 1 else None
    calls = [(torch.randn(batch, 3, 5, 4),) for batch in batches]
    return export(for_images(Net(), (1, 3, 5, 4)), calls, shapes, **options)


@pytest.mark.parametrize(("inputs", "outputs"), [(False, True), (True, False), (False, False)])
def test_unplanned_inputs_and_outputs(inputs, outputs):
    export_net(memory_planning={"alloc_graph_input": inputs, "alloc_graph_output": outputs}).check()


@BOTH
def test_unplanned_inputs_and_outputs_of_dynamic_size(xnnpack):
    planning = {"alloc_graph_input": False, "alloc_graph_output": False}
    export_net((2, 5, 1), memory_planning=planning, xnnpack=xnnpack).check()


@pytest.mark.parametrize("batches", [(2, 2), (2, 5, 1)], ids=["static", "dynamic"])
def test_views_kept_as_copies(batches):
    exported = export_net(batches, config={"remove_view_copy": False})
    assert b"et_view" not in exported.path.read_bytes()
    exported.check()


def test_a_plan_that_reuses_no_memory():
    def config():
        from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite, naive
        from executorch.exir.passes import MemoryPlanningPass

        suite = MemoryPlanningAlgorithmSuite([naive])
        return {"memory_planning_pass": MemoryPlanningPass(suite, alignment=4)}

    export_net(config=config).check()


def test_a_plan_with_several_arenas():
    def config():
        from executorch.exir.passes import MemoryPlanningPass

        class InTurns(MemoryPlanningPass):
            def run(self, graph_module, graph_signature=None):
                for index, node in enumerate(graph_module.graph.nodes):
                    if "out" in node.kwargs:
                        node.meta["spec"].mem_id = (1, 2, 4)[index % 3]
                return super().run(graph_module, graph_signature)

        return {"memory_planning_pass": InTurns()}

    export_net(config=config).check()


def test_delegates_inside_the_flatbuffer():
    export_net(xnnpack=True, config={"extract_delegate_segments": False}).check()


@pytest.mark.parametrize(
    "config",
    [
        {"segment_alignment": 16},
        {"segment_alignment": 16384, "constant_tensor_alignment": 256, "delegate_alignment": 64},
    ],
    ids=["small", "large"],
)
def test_alignments(config):
    export_net(xnnpack=True, config=config).check()


def test_a_delegate_for_each_operator():
    export_net(xnnpack={"per_op_mode": True}).check()


def export_with_data_files(choice):
    # The exporter fails on a view of an external weight unless the view stays a copy.
    return export_net(config={"external_constants": choice, "remove_view_copy": False})


def test_weights_in_the_default_data_file():
    exported = export_with_data_files(True)
    assert len(exported.data) == 1
    exported.check()


def test_weights_spread_over_two_data_files():
    exported = export_with_data_files(lambda node: "stem" if "stem" in node.name else "rest")
    assert len(exported.data) == 2
    exported.check(executorch=False)  # Its Python package takes one.


def test_constants_folded_by_the_exporter():
    # Or this pass would have quantized_decomposed::add decomposed in every later export.
    define_quantized_operators()
    export_net(config={"do_quant_fusion_and_const_prop": True}).check()


def test_the_reinplace_pass_leaves_other_readers_their_values():
    def scattered(x, index, values):
        kept = x.cos()
        first = kept.index_put((index,), values)
        second = first.index_put((index + 1,), values * 2)
        return kept.view(-1) * 2, second.index_put((index,), values, accumulate=True).relu() + x

    calls = [(torch.randn(5, 3), torch.tensor([n, 3]), torch.randn(2, 3)) for n in (0, 1)]
    exported = export(scattered, calls, config={"run_reinplace_pass": True})
    assert b"aten::index_put_" in exported.path.read_bytes()
    exported.check(executorch=False)  # It cannot accumulate in place.


def channels_last(tensor):
    return tensor.contiguous(memory_format=torch.channels_last)


def small_convolution():
    layers = nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Conv2d(4, 5, 1)
    return randomized(nn.Sequential(*layers))


@BOTH
def test_a_channels_last_network(xnnpack):
    net = small_convolution()
    if not xnnpack:  # Its partitioner takes only contiguous filters.
        net.to(memory_format=torch.channels_last)
    exported = export(net, (channels_last(torch.randn(2, 3, 6, 5)),), xnnpack=xnnpack)
    exported.check()
    (result,) = exported.run_litevm()
    assert torch.as_tensor(result).is_contiguous(memory_format=torch.channels_last)


@BOTH
@pytest.mark.parametrize(
    "relaid",
    [
        channels_last,
        lambda x: x.mT.contiguous().mT,
        lambda x: x.repeat_interleave(2, 3)[..., ::2],
    ],
    ids=["channels_last", "transposed", "with_gaps"],
)
def test_an_input_in_another_layout_than_the_example(xnnpack, relaid):
    image = torch.randn(2, 3, 6, 5)
    exported = export(small_convolution(), (image,), xnnpack=xnnpack)
    assert_close(litevm.load(exported.path).forward(relaid(image)), exported.expected[0])


def test_changes_of_layout_inside_a_method():
    def relaid(x, y):
        last = channels_last(x + 1)
        return last, (last * y).contiguous().view(2, -1), last.double(), y.contiguous()

    exported = export(relaid, (torch.randn(2, 3, 4, 5), channels_last(torch.randn(2, 3, 4, 5))))
    exported.check()
    for got, want in zip(exported.run_litevm()[0], exported.expected[0], strict=True):
        assert torch.as_tensor(got).stride() == want.stride()


def test_a_file_without_dim_order_operators():
    def converted(x):
        return x.to(torch.int32).clone() * 2, torch.empty(3, 4).fill_(3) + x

    exported = export(converted, (9 * torch.randn(3, 4),), edge_config={"_skip_dim_order": True})
    assert b"dim_order_ops" not in exported.path.read_bytes()
    exported.check()


class Transposed(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 3).t())

    def forward(self, x):
        return x @ self.weight


@BOTH
def test_a_weight_that_is_not_contiguous(xnnpack):
    export(Transposed(), (torch.randn(2, 3),), xnnpack=xnnpack).check()
