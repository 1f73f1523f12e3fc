"""Quantized convolution, linear and recurrent layers. Integers match exactly."""

import io
import itertools
import re
import zipfile

import pytest
import torch
from torch import Tensor, nn
from torch.ao.nn import quantized as nnq
from torch.ao.quantization import quantize_dynamic

import litevm
from expressions import check_each, layouts, sample
from oracle import Pair, Raised, assert_same, export, saved, script_source
from quantized_cases import quiet, using_engine
from quantized_scripts import QINT8, QINT32, QUINT8, Q, passes, script

pytestmark = [quiet, pytest.mark.usefixtures("qnnpack")]


# Each makes `w` from the floats `weight`, whose output channels lie along `axis`.
WEIGHTS = {
    "symmetric": "w = torch.quantize_per_tensor(weight, 0.04, 0, torch.qint8)",
    "affine": "w = torch.quantize_per_tensor(weight, 0.03, -21, torch.qint8)",
    "channels": "n = torch.arange(weight.size(axis))\n  "
    "w = torch.quantize_per_channel(weight, 0.03 + n / 900, n % 5 - 2, axis, torch.qint8)",
}
every_weight = pytest.mark.parametrize("weights", WEIGHTS)
INPUT = "qx = torch.quantize_per_tensor(x, 0.043, 117, torch.quint8)"
LAYER = "x: Tensor, weight: Tensor, bias: Optional[Tensor], axis: int"
WINDOW = f"{LAYER}, stride: List[int], padding: List[int], dilation: List[int], groups: int"


def convolutions(rank, transposed=False, grouped=True):
    """Arguments for WINDOW."""
    channels = [(3, 20, 1), (16, 7, 1), *[(2, 3, 2), (1, 1, 21), (1, 1, 9), (1, 2, 3)] * grouped]
    windows = [(1, 1, 0, 1), (3, 1, 1, 1), (3, 2, 1, 1), (2, 3, 0, 2), (5, 2, 2, 1)]
    for (inputs, outputs, groups), (kernel, *settings) in itertools.product(channels, windows):
        x = sample((2, inputs * groups, *(4, 6, 7)[-rank:]))
        leading = (inputs * groups, outputs) if transposed else (outputs * groups, inputs)
        weight = sample((*leading, *[kernel] * rank))
        bias = sample((outputs * groups,)) if kernel != 2 else None
        yield x, weight, bias, int(transposed), *([each] * rank for each in settings), groups


def check_convolutions(pair, calls):
    for call in calls:
        passes(pair, *call)


@every_weight
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolution(rank, weights):
    pair = script(
        WINDOW,
        WEIGHTS[weights],
        INPUT,
        f"p = {Q}.conv{rank}d_prepack(w, bias, stride, padding, dilation, groups)",
        f"plain = {Q}.conv{rank}d(qx, p, 0.31, 130)",
        # qnnpack remembers a layer's first output scale, so there is only one.
        f"rectified = {Q}.conv{rank}d_relu(qx, p, 0.31, 9)",
        "return plain.int_repr(), plain.dequantize(), rectified.int_repr()",
    )
    check_convolutions(pair, convolutions(rank))


@every_weight
@pytest.mark.parametrize("rank", [1, 2])
def test_transposed_convolution(rank, weights):
    pair = script(
        WINDOW,
        WEIGHTS[weights],
        INPUT,
        "extra = [each - 1 for each in stride]",
        f"p = {Q}.conv_transpose{rank}d_prepack(w, bias, stride, padding, extra, dilation, groups)",
        f"return {Q}.conv_transpose{rank}d(qx, p, 0.31, 130).int_repr()",
    )
    check_convolutions(pair, convolutions(rank, transposed=True, grouped=weights != "channels"))


def test_transposed_volumes():
    """qnnpack leaves them unfinished. On small integers and these scales, any engine is exact."""
    with using_engine("fbgemm"):
        pair = script(
            "x: Tensor, weight: Tensor",
            "w = torch.quantize_per_tensor(weight, 1.0, 0, torch.qint8)",
            "qx = torch.quantize_per_tensor(x, 1.0, 9, torch.quint8)",
            f"p = {Q}.conv_transpose3d_prepack(",
            "  w, None, [2, 1, 2], [1, 0, 0], [1, 0, 0], [1, 2, 1], 2)",
            f"y = {Q}.conv_transpose3d(qx, p, 4.0, 128)",
            f"return y.int_repr(), {Q}.conv_transpose3d_dynamic(x, p)",
        )
        x, weight = (
            sample(each, torch.int8).float() for each in [(2, 4, 3, 4, 5), (4, 3, 3, 2, 2)]
        )
        x[0, 0, 0, 0, :2] = torch.tensor([-9, 246])  # A range that gives a scale of 1.
        passes(pair, x, weight)


@pytest.mark.parametrize(
    "name", ["conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d"]
)
def test_dynamic_convolution(name):
    rank, transposed = int(name[-2]), "transpose" in name
    extra = f"{[0] * rank}, " * transposed
    pair = script(
        WINDOW,
        "w = torch.quantize_per_tensor(weight / 16, 0.003, 0, torch.qint8)",
        f"p = {Q}.{name}_prepack(w, bias, stride, padding, {extra}dilation, groups)",
        f"return {Q}.{name}_dynamic(x, p, True)",
    )
    check_convolutions(pair, convolutions(rank, transposed, grouped=False))


@pytest.mark.parametrize(
    ("rank", "prepack", "run"),
    [
        (2, "quantized.conv_prepack", "quantized.conv2d(qx, p, stride, padding, dilation, 1,"),
        (2, "quantized.conv_prepack", "quantized.conv2d_relu(qx, p, stride, padding, dilation, 1,"),
        (3, "quantized.conv3d_prepack", "quantized.conv3d(qx, p, stride, padding, dilation, 1,"),
        (3, "quantized.conv3d_prepack", "quantized.conv3d_relu(qx, p, stride, padding, stride, 1,"),
        (2, "_quantized.conv2d_prepack", "_quantized.conv2d(qx, p,"),
        (2, "_quantized.conv2d_prepack", "_quantized.conv2d_relu(qx, p,"),
        (3, "_quantized.conv3d_prepack", "quantized.conv3d(qx, p,"),
        (1, "_quantized.conv_transpose1d_prepack", "_quantized.conv_transpose1d(qx, p,"),
        (2, "_quantized.conv_transpose2d_prepack", "_quantized.conv_transpose2d(qx, p,"),
    ],
)
def test_other_names_for_convolution(rank, prepack, run):
    transposed = "transpose" in run
    extra = f"{[0] * rank}, " * transposed
    pair = script(
        WINDOW,
        WEIGHTS["symmetric"],
        INPUT,
        f"p = torch.ops.{prepack}(w, bias, stride, padding, {extra}dilation, groups)",
        f"return torch.ops.{run} 0.31, 130).int_repr()",
    )
    passes(pair, *list(convolutions(rank, transposed))[2])


def test_convolution_of_odd_inputs():
    pair = script(
        "x: Tensor, weight: Tensor, dtype: int, zero: int",
        WEIGHTS["symmetric"],
        f"p = {Q}.conv2d_prepack(w, None, [1, 2], [1, 0], [1, 1], 1)",
        "qx = torch.quantize_per_tensor(x, 0.043, zero, dtype)",
        f"return {Q}.conv2d_relu(qx, p, 0.2, zero).int_repr()",
    )
    weight = sample((5, 3, 3, 2))
    for x in [*layouts(), sample((0, 3, 4, 4))]:
        passes(pair, x, weight, QUINT8, 100)
    passes(pair, sample((2, 3, 9, 9)), weight, QINT8, -7)
    for x, dtype in [((1, 2, 4, 4), QUINT8), ((3, 4, 4), QUINT8), ((1, 3, 4, 4), QINT32)]:
        assert isinstance(pair.check("run", sample(x), weight, dtype, 0), Raised)


@pytest.mark.parametrize(
    ("prepack", "name"),
    [
        *((f"quantized.conv{rank}d", f"conv{rank}d") for rank in (1, 2, 3)),
        *((f"quantized.conv_transpose{rank}d", f"conv_transpose{rank}d") for rank in (1, 2, 3)),
        ("quantized.conv", "conv"),
        ("_quantized.conv_transpose3d", "conv_transpose3d"),
    ],
)
def test_what_a_packed_convolution_tells(prepack, name):
    rank, transposed = 2 if name == "conv" else int(name[-2]), "transpose" in name
    getters = ["stride", "padding", "output_padding", "dilation", "groups", "transpose"]
    answers = [f"p.{each}()" for each in [*getters, "bias"]]
    answers += [f"{each}.dequantize().flatten()" for each in ["p.weight()", "p.unpack()[0]", "u"]]
    if name[-2:] in ("2d", "3d"):
        answers += [f"{Q}.{name}_{each}(p)" for each in getters]
    if name == "conv2d":
        answers.append(f"{Q}.conv2d_unpack_sizes(p)")
    extra = f"{[1] * rank}, " * transposed
    # qnnpack cannot unpack a volume.
    with using_engine("fbgemm" if rank == 3 else "qnnpack"):
        pair = script(
            WINDOW,
            WEIGHTS["affine"],
            f"p = torch.ops.{prepack}_prepack(w, bias, stride, padding, {extra}dilation, groups)",
            f"u, b = {Q}.{name}_unpack(p)",
            f"return b, u.shape, {', '.join(answers)}",
        )
        passes(pair, *list(convolutions(rank, transposed))[2])


@pytest.mark.parametrize("name", ["conv2d", "conv_transpose2d"])
def test_the_state_of_a_convolution(name):
    transposed = "transpose" in name
    pair = script(
        WINDOW,
        WEIGHTS["affine"],
        f"p = {Q}.{name}_prepack(w, bias, stride, padding, {'[1, 0], ' * transposed}dilation, 1)",
        "version, tensors, optional = p.__getstate__()",
        "return version, tensors[0], tensors[1].int_repr().flatten(), optional",
    )
    passes(pair, *list(convolutions(2, transposed))[2])


def test_a_zero_point_beyond_int32_is_refused():
    source = f"""def run(self, weight, scales, zeros):
      w = torch._make_per_channel_quantized_tensor(weight, scales, zeros, 0)
      return {Q}.linear_prepack(w, None).bias()
    """
    model = litevm.load(export(script_source(source)))
    with pytest.raises(litevm.Error, match="zero point 4294967296 is out of range"):
        model.run_method("run", sample((1, 3), torch.int8), torch.ones(1), torch.tensor([2**32]))


def linears():
    """Arguments for LAYER."""
    for rows, inputs, outputs in [((1,), 70, 33), ((2, 7), 9, 16), ((101,), 32, 5), ((0,), 4, 4)]:
        for bias in [None, sample((outputs,))]:
            yield sample((*rows, inputs)), sample((outputs, inputs)), bias, 0
    yield sample((6, 5)).t(), sample((6, 8)).t(), sample((16,))[::2], 0


@every_weight
def test_linear(weights):
    pair = script(
        LAYER,
        WEIGHTS[weights],
        INPUT,
        f"p = {Q}.linear_prepack(w, bias)",
        "dynamic = torch.ops._quantized.linear_prepack(w, bias)",
        f"u, b = {Q}.linear_unpack(p)",
        f"return ({Q}.linear(qx, p, 0.31, 130).int_repr(),",
        f"  {Q}.linear_relu(qx, p, 0.31, 9).int_repr(),",
        "  torch.ops._quantized.linear(qx, p, 0.31, 130).int_repr(),",
        f"  {Q}.linear_dynamic(x, dynamic), {Q}.linear_relu_dynamic(x, dynamic, True),",
        "  torch.ops._quantized.linear_dynamic(x, dynamic),",
        "  u.dequantize(), b, p.bias(), p.unpack()[0].int_repr(), p.__getstate__()[1])",
    )
    for call in linears():
        want = passes(pair, *call)
        assert (pair.models[0].run_method("run", *call)[3] == want[3].numpy()).all()
    assert isinstance(pair.check("run", sample((4,)), sample((3, 4)), None, 0), Raised)
    assert isinstance(pair.check("run", sample((2, 4)), sample((3, 4)), sample((2,)), 0), Raised)


def test_linear_with_half_weights():
    with using_engine("fbgemm"):
        pair = script(
            LAYER,
            f"p = {Q}.linear_prepack_fp16(weight, bias)",
            "twin = torch.ops._quantized.linear_prepack_fp16(weight, bias)",
            f"return ({Q}.linear_dynamic_fp16(x, p), {Q}.linear_relu_dynamic_fp16(x, twin),",
            f"  {Q}.linear_dynamic_fp16_unpacked_weight(x, weight, bias),",
            f"  {Q}.linear_unpack_fp16(p))",
        )
        for x, weight, bias, axis in linears():
            passes(pair, x, weight.contiguous(), bias if bias is None else bias.contiguous(), axis)


@pytest.mark.parametrize("dtype", [QUINT8, QINT8])
def test_matmul(dtype):
    a, b = (f"torch.quantize_per_tensor({each}, 0.0625, 60, {dtype})" for each in "ab")
    shapes = [((4, 9), (9, 5)), ((2, 3, 4, 9), (3, 9, 5)), ((9,), (9, 2)), ((4, 9), (8, 5))]
    calls = [tuple(map(sample, each)) for each in shapes]
    check_each(f"{Q}.matmul({a}, {b}, 0.3, 64).int_repr()", "a: Tensor, b: Tensor", calls)


class Sequences(nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.deep = kind(6, 5, num_layers=2, bidirectional=True, batch_first=True)
        self.plain = kind(6, 4)

    def forward(self, x: Tensor, lengths: Tensor):
        # The lite interpreter cannot load a file that names PackedSequence.
        data, sizes = torch._pack_padded_sequence(x, lengths, True)
        return self.deep(x), self.plain(x), self.deep.forward_impl(data, None, sizes, 3, None)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize(("dtype", "name"), [(torch.qint8, "qnnpack"), (torch.float16, "fbgemm")])
def test_recurrent_layers(kind, dtype, name):
    with using_engine(name):
        data = export(quantize_dynamic(Sequences(kind).eval(), {kind}, dtype))
        for each in [data, *resaved(data)]:
            Pair(each).check_succeeds("forward", sample((3, 4, 6)), torch.tensor([4, 2, 1]))


@pytest.mark.parametrize("kind", ["lstm", "gru", "rnn_tanh", "rnn_relu"])
def test_recurrent_cells(kind):
    pair = script(
        "x: Tensor, h: Tensor, a: Tensor, b: Tensor, bias: Tensor",
        f"p = {Q}.linear_prepack(torch.quantize_per_tensor(a, 0.01, 0, torch.qint8), bias)",
        f"q = {Q}.linear_prepack(torch.quantize_per_tensor(b, 0.01, 3, torch.qint8), -bias / 2)",
        f"state = {'[h, -h]' if kind == 'lstm' else 'h'}",
        f"return {Q}.quantized_{kind}_cell_dynamic(x, state, p, q, bias, bias)",
    )
    gates = {"lstm": 20, "gru": 15}.get(kind, 5)
    shapes = [(3, 6), (3, 5), (gates, 6), (gates, 5), (gates,)]
    passes(pair, *(sample(each) / 4 for each in shapes))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("qnnpack", f"_dynamic({Q}.linear_prepack(qa, bias), {Q}.linear_prepack(qb), bias, bias)"),
        ("fbgemm", f"_fp16({Q}.linear_prepack_fp16(a, bias), {Q}.linear_prepack_fp16(b))"),
        ("fbgemm", "(a, b, bias, -bias)"),
    ],
)
def test_cell_parameters_made_by_the_model(name, parameters):
    with using_engine(name):
        pair = script(
            "x: Tensor, h: Tensor, a: Tensor, b: Tensor, bias: Tensor",
            "qa = torch.quantize_per_tensor(a, 0.01, 0, torch.qint8)",
            "qb = torch.quantize_per_tensor(b, 0.01, 3, torch.qint8)",
            f"p = {Q}.make_quantized_cell_params{parameters}",
            "kind, tensors, floats, ints, linears = p.__getstate__()",
            "y = torch.quantized_gru(x, h, [p], True, 1, 0.0, False, False, False)",
            "return y, kind, len(tensors), len(floats), ints, len(linears)",
        )
        # With one input and one hidden unit, fbgemm has no pair of products to saturate on.
        passes(pair, *(sample(each) / 4 for each in [(4, 2, 1), (1, 2, 1), (3, 1), (3, 1), (3,)]))


def resaved(data):
    return [saved(data, target) for target in ("zip", "flatbuffer")]


class Stored(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nnq.Conv2d(3, 4, 3, 2, 1), nnq.ConvTranspose2d(4, 6, 2, 2)])
        self.head = nnq.Linear(8, 5)
        for layer in [*self.layers, self.head]:
            weight, bias = layer._weight_bias()
            weight = torch.quantize_per_tensor(sample(weight.shape), 0.04, 0, torch.qint8)
            layer.set_weight_bias(weight, sample(bias.shape))
            layer.scale, layer.zero_point = 0.5, 120

    def forward(self, x: Tensor):
        x = torch.quantize_per_tensor(x, 0.05, 128, torch.quint8)
        for layer in self.layers:
            x = layer(x)
        return self.head(x).int_repr()


@pytest.mark.parametrize("frozen", [False, True])
def test_packed_parameters_load_and_save(frozen):
    """Unfrozen, __setstate__ packs them. Frozen, the file holds them as custom classes."""
    module = torch.jit.script(Stored().eval())
    data = export(torch.jit.freeze(module) if frozen else module)
    x = sample((2, 3, 5, 7))
    for each in [data, *resaved(data)]:
        assert_same(Pair(each).check("forward", x).numpy(), module(x))


STATE_TYPES = {
    1: tuple[Tensor, Tensor, list[Tensor], list[Tensor], list[Tensor], Tensor],
    3: tuple[int, list[int], list[Tensor | None]],
}


class Holder(nn.Module):
    def __init__(self, held):
        super().__init__()
        self.held = held


class Convolver(Holder):
    def forward(self, x: Tensor):
        x = torch.quantize_per_tensor(x, 0.05, 128, torch.quint8)
        return torch.ops.quantized.conv2d(x, self.held, 0.4, 120).int_repr()


def records(module):
    archive = zipfile.ZipFile(io.BytesIO(export(module)))
    return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("version", [1, 3])
def test_states_of_a_convolution_that_pytorch_does_not_write(version):
    weight = torch.quantize_per_tensor(sample((4, 2, 3, 2)), 0.04, 0, torch.qint8)
    bias = sample((4,))
    settings = [[2, 1], [1, 0], [1, 2]]
    module = Convolver(torch.ops.quantized.conv2d_prepack(weight, bias, *settings, 2))
    lists = [[torch.tensor([each]) for each in setting] for setting in settings]
    state = (weight, bias, *lists, torch.tensor([2]))
    if version == 3:
        state = (3, [2, 2, 1, 1, 0, 1, 2, 0, 0, 2, 0], [None, weight, bias])

    # A pickle that holds the bare state, made into one that builds the class from it.
    parts = records(module)
    holder = type("Holder", (Holder,), {"__annotations__": {"held": STATE_TYPES[version]}})
    for name, content in records(holder(state)).items():
        if name.endswith("/data.pkl"):
            root = re.match(rb"\x80\x02c.*?\n.*?\n", parts[name]).group()
            content = re.sub(rb"\A\x80\x02c.*?\n.*?\n", lambda _, root=root: root, content)
            packed = b"c__torch__.torch.classes.quantized\nConv2dPackedParamsBase\n)\x81"
            content = re.sub(rb"(?s)heldq.", lambda key, packed=packed: key[0] + packed, content)
            parts[name] = content[: content.rindex(b"ub")] + b"bub."
        elif "/data/" in name:
            parts[name] = content
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    x = sample((1, 4, 6, 7))
    assert_same(Pair(data.getvalue()).check("forward", x).numpy(), module(x))
