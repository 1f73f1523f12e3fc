"""The quantized nodes of XNNPACK delegates, against ExecuTorch's runtime and the converted model.

Statically quantized results must be ExecuTorch's, bit for bit, unless a test allows a step.
"""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional
from torch.utils._pytree import tree_leaves

import litevm
from exporting import assert_close, export

PER_CHANNEL = {"is_per_channel": True}
DYNAMIC = {"is_per_channel": True, "is_dynamic": True}
FOUR_BITS = {"weight_qmin": -8, "weight_qmax": 7}
each_granularity = pytest.mark.parametrize("settings", [{}, PER_CHANNEL], ids=["tensor", "channel"])


class Net(nn.Module):
    """function(layers, *inputs)"""

    def __init__(self, function, *layers):
        super().__init__()
        self.function = function
        self.layers = nn.ModuleList(layers)
        self.eval()

    def forward(self, x):
        return self.function(self.layers, x)


def side_by_side(*layers):
    return Net(lambda each, x: tuple(layer(x) for layer in each), *layers)


def arrays(results):
    return [np.asarray(each, dtype=np.float64) for each in tree_leaves(results)]


def step_of(values):
    """The distance between neighbouring levels of a dequantized tensor."""
    return np.diff(np.unique(values)).min()


def runs_of(exported):
    for simd in litevm.simd_targets():
        for optimize in (False, True):
            yield exported.run_litevm(optimize=optimize, simd=simd, threads=1 + optimize)


def check(exported, *operators, steps=0, rtol=0.0):
    """`operators` must be among those that run, which proves that the nodes were delegated."""
    ran = set()
    module = litevm.load(exported.path, **({"data": exported.data} if exported.data else {}))
    module.set_observer(lambda operator, path, outputs: ran.add(operator))
    module.run_method("forward", *exported.calls[0].args)
    assert set(operators) <= ran

    theirs = exported.run_executorch()
    for ours in runs_of(exported):
        assert_close(ours, theirs, rtol if steps == 0 else 1, 0, "against ExecuTorch:")
        for got, want, eager in zip(*map(arrays, (ours, theirs, exported.expected)), strict=True):
            slack = 1.01 * steps * step_of(want) if steps else 2 * rtol * np.abs(want).max()
            assert np.abs(got - want).max() <= slack
            assert np.abs(got - eager).max() <= np.abs(want - eager).max() + slack


def quantizing_everything(dtype=torch.int8, symmetric=False, sharing=()):
    """A quantizer for the operators that XNNPACK's own leaves in float, but its partitioner takes.

    The operators named in `sharing` give their results the parameters of their first input.
    """

    def make():
        from torchao.quantization.pt2e import MinMaxObserver, quantizer

        limits = torch.iinfo(dtype)
        scheme = torch.per_tensor_symmetric if symmetric else torch.per_tensor_affine
        spec = quantizer.QuantizationSpec(
            dtype, MinMaxObserver.with_args(eps=2**-12), limits.min, limits.max, scheme
        )

        class Everything(quantizer.Quantizer):
            def annotate(self, model):
                for node in model.graph.nodes:
                    if node.op != "call_function":
                        continue
                    inputs = node.all_input_nodes
                    shares = node.target.__name__.partition(".")[0] in sharing
                    rest = quantizer.SharedQuantizationSpec((inputs[0], node)) if shares else spec
                    node.meta["quantization_annotation"] = quantizer.QuantizationAnnotation(
                        {each: rest if each is not inputs[0] else spec for each in inputs},
                        rest,
                        _annotated=True,
                    )
                return model

            def validate(self, model):
                pass

        return Everything()

    return make


@each_granularity
def test_convolutions(settings):
    model = side_by_side(
        nn.Conv2d(6, 20, 3, padding=1),
        nn.Conv2d(6, 5, (2, 3), stride=(2, 1), padding=(0, 2), dilation=(1, 2), bias=False),
        nn.Sequential(nn.Conv2d(6, 9, 3, groups=3), nn.ReLU()),
        nn.Conv2d(6, 6, 3, stride=2, padding=1, groups=6),
        nn.Conv2d(6, 12, 5, padding=2, groups=6),
        nn.Sequential(nn.Conv2d(6, 32, 1), nn.Hardtanh(-0.2, 0.4), nn.Conv2d(32, 8, 3)),
        nn.ConvTranspose2d(6, 7, 3, stride=2, padding=1, output_padding=1),
    )
    exported = export(model, (torch.randn(2, 6, 13, 12),), xnnpack=True, quantize=settings)
    check(exported, "xnnpack::convolution")


def test_dilated_transposed_and_one_dimensional_convolutions():
    model = Net(
        lambda layers, x: (layers[0](x), layers[1](x.flatten(2))),
        # The quantizer would leave one with groups in float.
        nn.ConvTranspose2d(4, 6, (2, 3), stride=(2, 3), dilation=(2, 1)),
        nn.Conv1d(4, 5, 3, stride=2, padding=1),
    )
    exported = export(model, (torch.randn(1, 4, 5, 6),), xnnpack=True, quantize={})
    check(exported, "xnnpack::convolution")


@pytest.mark.filterwarnings("ignore:Convolution. Using padding")
def test_uneven_padding():
    model = side_by_side(
        nn.Conv2d(4, 5, (2, 4), padding="same"),
        nn.Sequential(nn.ZeroPad2d((0, 1, 2, 0)), nn.Conv2d(4, 4, 3, stride=2, groups=4)),
    )
    exported = export(model, (torch.rand(1, 4, 7, 6) - 0.2,), xnnpack=True, quantize=PER_CHANNEL)
    check(exported, "xnnpack::convolution")


def test_what_the_stock_quantizer_joins():
    def forward(layers, x):
        a, b = layers[0](x), layers[1](x)
        gated = a * functional.adaptive_avg_pool2d(b, 1).sigmoid()
        joined = torch.cat([(a + b).relu(), (a * b).relu(), gated], 1)
        return layers[2](joined[:, 2:20]), a * 0.3 + 2, torch.cat([a, b], 3).permute(0, 3, 1, 2)

    model = Net(forward, nn.Conv2d(3, 8, 1), nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(18, 4, 1))
    narrow = {"act_qmin": -100, "act_qmax": 90}
    for settings in (PER_CHANNEL, narrow):
        exported = export(model, (torch.randn(2, 3, 6, 5),), xnnpack=True, quantize=settings)
        check(exported, "xnnpack::add", "xnnpack::multiply", "aten::cat")


@pytest.mark.parametrize("settings", [{}, PER_CHANNEL, PER_CHANNEL | FOUR_BITS], ids=str)
def test_linear_layers_with_any_number_of_rows(settings):
    model = nn.Sequential(nn.Linear(38, 50), nn.ReLU(), nn.Linear(50, 9, bias=False))
    calls = [(torch.randn(2, rows, 38),) for rows in (9, 1, 4)]
    exported = export(model, calls, ({1: Dim("rows", max=9)},), xnnpack=True, quantize=settings)
    check(exported, "xnnpack::linear")


def classifier():
    def forward(layers, x):
        x = functional.max_pool2d(functional.relu(layers[0](x)), 3, 2, 1)
        x = x + layers[3](functional.relu6(layers[2](functional.relu6(layers[1](x)))))
        return layers[4](functional.adaptive_avg_pool2d(x, 1).flatten(1))

    return Net(
        forward,
        nn.Conv2d(3, 16, 3, padding=1),
        nn.Conv2d(16, 48, 1),
        nn.Conv2d(48, 48, 3, padding=1, groups=48),
        nn.Conv2d(48, 16, 1),
        nn.Linear(16, 30),
    )


def test_a_network_on_images_of_several_sizes():
    calls = [(torch.randn(1, 3, *size),) for size in [(16, 16), (8, 12), (14, 6)]]
    shapes = ({2: 2 * Dim("h", min=3, max=8), 3: 2 * Dim("w", min=3, max=8)},)
    exported = export(classifier(), calls, shapes, xnnpack=True, quantize=PER_CHANNEL)
    # On two of the three images ExecuTorch is a step from the converted model, and we are not.
    check(exported, "xnnpack::convolution", "xnnpack::add", "xnnpack::global_average", steps=1)
    for results in runs_of(exported):
        assert_close(results, exported.expected, 0, 0)


def test_partitions_exchange_plain_integers():
    exported = export(
        classifier(),
        (torch.randn(2, 3, 8, 8).to(memory_format=torch.channels_last),),
        xnnpack={"per_op_mode": True},
        quantize=PER_CHANNEL,
    )
    check(exported, "xnnpack::convolution", "xnnpack::linear", "aten::bitwise_xor.Scalar")


@pytest.mark.parametrize("symmetric", [False, True])
def test_arithmetic(symmetric):
    def forward(a, b, row):
        mean = a.mean((-1, -2), keepdim=True)
        return a + b, a - b, b - row, a * b, a * row, (row + a).relu(), mean

    inputs = torch.randn(2, 37, 4, 4), 3 * torch.rand(2, 37, 4, 4), torch.randn(37, 1, 4) / 4
    quantizer = quantizing_everything(symmetric=symmetric)
    check(
        export(forward, inputs, xnnpack=True, quantize=quantizer),
        *(f"xnnpack::{name}" for name in ("add", "subtract", "multiply", "global_average")),
    )


def test_nodes_that_choose_among_bytes():
    def forward(x, y):
        return (
            torch.cat([x, y, x], 1),
            x.permute(0, 2, 3, 1)[:, 1:4],
            y.view(2, -1).unsqueeze(0),
            x.clamp(-0.5, 0.7),
            functional.hardtanh(y, -1.0, 0.3),
            functional.max_pool2d(x, 3, 2, 1),
            functional.max_pool2d(x, (2, 3), (1, 2), dilation=(2, 1)),
            functional.max_pool2d(y, 2, ceil_mode=True),
            functional.pad(x, (1, 2, 0, 1), value=0.4),
        )

    sharing = (
        "cat",
        "permute",
        "slice",
        "view",
        "unsqueeze",
        "clamp",
        "hardtanh",
        "max_pool2d",
        "pad",
    )
    inputs = torch.randn(2, 5, 7, 9), torch.randn(2, 5, 7, 9)
    exported = export(
        forward, inputs, xnnpack=True, quantize=quantizing_everything(sharing=sharing)
    )
    check(exported, "aten::int_repr", "aten::cat", "aten::clamp")


def test_nodes_that_are_computed_as_reals():
    def forward(x):
        return (
            functional.elu(x),
            x.sigmoid(),
            x.clamp(-0.5, 0.7),
            functional.leaky_relu(x, 0.2),
            functional.avg_pool2d(x, 2),
            functional.interpolate(x, scale_factor=2, mode="bilinear"),
        )

    exported = export(
        forward, (torch.randn(2, 5, 8, 10),), xnnpack=True, quantize=quantizing_everything()
    )
    check(exported, "quantized_decomposed::dequantize_per_tensor", steps=1)


def tokens(width):
    """Calls with several numbers of rows, of very different ranges, and their dynamic shapes."""
    calls = [(torch.randn(1, rows, width) * torch.rand(rows, 1) * 9,) for rows in (13, 1, 4)]
    calls[0][0][0, 2] = 0
    calls[0][0][0, 3].abs_()
    return calls, ({1: Dim("rows", max=13)},)


@pytest.mark.parametrize(
    ("settings", "operator"),
    [
        (DYNAMIC, "xnnpack::dynamic_linear"),
        (DYNAMIC | FOUR_BITS, "xnnpack::dynamic_linear_4bit"),
    ],
    ids=["8", "4"],
)
def test_dynamic_linear_layers(settings, operator):
    model = side_by_side(nn.Linear(70, 37), nn.Sequential(nn.Linear(70, 8, bias=False), nn.ReLU()))
    check(export(model, *tokens(70), xnnpack=True, quantize=settings), operator, rtol=1e-5)


def test_rows_of_an_odd_number_of_nibbles():
    # One row, since with more ExecuTorch is far from the converted model.
    calls = [(torch.randn(1, 1, 33) * scale,) for scale in (1, 9, 0.1)]
    exported = export(nn.Linear(33, 5), calls, xnnpack=True, quantize=DYNAMIC | FOUR_BITS)
    check(exported, "xnnpack::dynamic_linear_4bit", rtol=1e-5)


def test_dynamic_convolutions():
    model = side_by_side(nn.Conv2d(6, 20, 3, padding=1), nn.Conv2d(6, 4, 2, stride=2, groups=2))
    model.layers.append(nn.ConvTranspose2d(6, 5, 3, stride=2))
    images = torch.randn(2, 6, 9, 8) * torch.tensor([1, 20]).view(2, 1, 1, 1)
    exported = export(model, (images,), xnnpack=True, quantize=DYNAMIC)
    check(exported, "xnnpack::dynamic_convolution", rtol=1e-5)


def with_torchao(bits, group_size):
    def prepare(module):
        from torchao import quantization

        granularity = quantization.PerGroup(group_size) if group_size else quantization.PerAxis(0)
        config = quantization.Int8DynamicActivationIntxWeightConfig(
            weight_dtype=torch.int4 if bits == 4 else torch.int8, weight_granularity=granularity
        )
        quantization.quantize_(module, config)
        return module

    return prepare


def projections():
    return side_by_side(nn.Linear(192, 41), nn.Linear(192, 64, bias=False))


@pytest.mark.parametrize(("bits", "group_size"), [(4, 32), (4, 96), (4, 0), (8, 0)])
def test_the_layers_of_language_models(bits, group_size):
    prepare = with_torchao(bits, group_size)
    exported = export(projections(), *tokens(192), xnnpack=True, prepare=prepare)
    check(exported, "xnnpack::dynamic_linear" + "_4bit" * (bits == 4), rtol=1e-5)


def test_half_precision_tokens():
    (calls, shapes), prepare = tokens(192), with_torchao(4, 32)
    calls = [(x.half(),) for (x,) in calls]
    exported = export(projections().half(), calls, shapes, xnnpack=True, prepare=prepare)
    check(exported, "xnnpack::dynamic_linear_4bit", rtol=4 * torch.finfo(torch.half).eps)


def test_scales_may_be_in_a_data_file():
    exported = export(
        projections(),
        *tokens(192),
        xnnpack=True,
        prepare=with_torchao(4, 32),
        external_weights=True,
    )
    check(exported, "xnnpack::dynamic_linear_4bit", rtol=1e-5)


def partitioning_with(edit):
    """Partitioners whose one graph is passed to `edit` before it is written."""

    def make():
        from executorch.backends.xnnpack import xnnpack_preprocess
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        serialize = xnnpack_preprocess.serialize_xnnpack_binary

        def serialize_edited(graph, constants):
            xnnpack_preprocess.serialize_xnnpack_binary = serialize
            edit(graph)
            return serialize(graph, constants)

        xnnpack_preprocess.serialize_xnnpack_binary = serialize_edited
        return [XnnpackPartitioner()]

    return make


def setting(datatype, part, fields):
    """An edit of the first value of a datatype: of its parameters, its tensor or its constant."""

    def edit(graph):
        values = (each.xvalue_union for each in graph.xvalues)
        quantized = (each for each in values if hasattr(each, "quant_params"))
        value = next(v for v in quantized if v.tensor_value.datatype.name.endswith("_" + datatype))
        parts = {
            "parameters": value.quant_params,
            "tensor": value.tensor_value,
            "constant": graph.constant_data[value.tensor_value.constant_buffer_idx],
        }
        vars(parts[part]).update(fields)

    return edit


def listed(*scales):
    """Old files list their scales in the graph."""
    return {"scale": list(scales), "scale_buffer_idx": 0}


BAD_SCALE = "scale of .* must be finite and positive"


@pytest.mark.parametrize(
    ("datatype", "part", "fields", "message"),
    [
        ("qint8", "parameters", {"scale": 0.0}, BAD_SCALE),
        ("qint8", "parameters", {"scale": -1.0}, BAD_SCALE),
        ("qint8", "parameters", {"zero_point": 128}, "cannot have the zero point 128"),
        ("qcint8", "parameters", {"num_scales": 2}, "needs 3 scales, and has 2"),
        ("qcint8", "parameters", {"num_scales": 4}, "needs 16 bytes, and constant . has 12"),
        ("qcint8", "parameters", {"channel_dim": 1}, "scales for each output channel"),
        ("qcint8", "parameters", listed(1.0, 0.0, 1.0), BAD_SCALE),
        ("qcint8", "constant", {"size": 191}, "needs 192 bytes, and constant . has 191"),
        ("qcint32", "tensor", {"dims": [2]}, "bias for each of 3 channels"),
        ("qbint4", "parameters", {"num_scales": 5}, "needs 6 scales, and has 5"),
        ("qbint4", "parameters", {"group_size": 0}, "cannot be cut into groups of 0"),
        ("qbint4", "parameters", {"group_size": 40}, "cannot be cut into groups of 40"),
        ("qbint4", "parameters", {"group_size": 16} | listed(*[1.0] * 12), "a multiple of 32"),
        ("qbint4", "constant", {"size": 95}, "needs 96 bytes, and constant . has 95"),
    ],
)
def test_malformed_parameters_are_errors_in_words(datatype, part, fields, message):
    how = {"prepare": with_torchao(4, 32)} if datatype == "qbint4" else {"quantize": PER_CHANNEL}
    partitioners = partitioning_with(setting(datatype, part, fields))
    exported = export(nn.Linear(64, 3), (torch.randn(2, 64),), xnnpack=partitioners, **how)
    for optimize in (False, True):
        with pytest.raises(litevm.Error, match=message):
            exported.run_litevm(optimize=optimize)


@pytest.mark.parametrize("bad", [0.0, -0.5, math.inf, math.nan])
def test_a_bad_scale_among_the_data_fails_every_call(bad):
    def bfloat16(*numbers):
        return torch.tensor(numbers, dtype=torch.bfloat16).view(torch.uint8).numpy().tobytes()

    model = nn.Linear(96, 7, bias=False)
    model.weight.data = torch.full((7, 96), -3.75)  # Its range of 7.5 gives scales of 0.5.
    x = torch.linspace(-1, 1, 96).view(1, 96)
    data = export(model, (x,), xnnpack=True, prepare=with_torchao(4, 32)).path.read_bytes()
    module = litevm.load(data.replace(bfloat16(*[0.5] * 21), bfloat16(*[0.5] * 20, bad)))
    for _ in range(2):
        with pytest.raises(litevm.Error, match=BAD_SCALE):
            module(x)
