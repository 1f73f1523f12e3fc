"""Ordinary operators on quantized tensors, in scripts that take and return those."""

import functools
import io
import itertools
import re

import numpy as np
import pytest
import torch
from torch.jit.mobile import _load_for_lite_interpreter

import litevm
import litevm.torch
from compared import is_tensor_operator
from litevm import _native
from oracle import COMPARED_OPERATORS, Raised, assert_same, export, outcome, script_source
from quantized_cases import (
    BYTES,
    call_litevm,
    channels_last,
    check,
    copy_of,
    described,
    images,
    levels,
    other_engine,
    quiet,
    using_engine,
)

pytestmark = quiet


def check_script(expression, calls, engine="qnnpack", simd=None):
    """`expression` of x and y, and what it does to their integers."""
    expression = re.sub(r"torch\.(?!tensor)(\w+\()", r"torch.ops.aten.\1", expression)
    data = export(script_source(f"def run(self, x, y):\n  return {expression}, x\n"))
    reference = _load_for_lite_interpreter(io.BytesIO(data))
    models = [litevm.load(data, threads=1, optimize=each, simd=simd) for each in (True, False)]
    for call in calls:
        with using_engine(engine):
            want = reference.run_method("run", *copy_of(call))
        for model in models:
            got = litevm.torch.LiteScriptModule(model).run_method("run", *copy_of(call))
            assert_same(described(got), described(want), f"{call[0].dtype} by {call[0].stride()}")
    COMPARED_OPERATORS.update(litevm.export_operator_list(models[0]))


def pairs(shape=(2, 12, 6, 8), dtypes=BYTES):
    return [[x, levels(shape, dtype)] for dtype in dtypes for x in images(dtype, shape)]


INDICES = "torch.tensor([1, 0, 1])"
MOVES = [
    *("x.contiguous().view(4, -1)", "x.reshape(-1, 3)", "x.flatten(1)", "x.permute(3, 0, 2, 1)"),
    *("x.transpose(1, 2)", "x[1]", "x[:, 2:9:3]", "x.narrow(1, 2, 3)", "x.chunk(5, 1)"),
    *("x.split(5, 1)", "x.split([4, 8], 1)", "x.unbind(0)", "x[:1].squeeze()", "x.unsqueeze(2)"),
    *("x[:1].expand(3, -1, -1, -1)", "x.unfold(1, 2, 3)", "x.detach()", "x.clone()"),
    *(
        "x.clone(memory_format=torch.preserve_format)",
        "x.to(x.dtype)",
        "torch.empty_like(x).copy_(y)",
    ),
    *("x.copy_(y)", "x.copy_(y[0])", "y.copy_(x.contiguous().dequantize())", "y.fill_(0.7)"),
    *("y.fill_(torch.tensor(-1))", "x.flip([1, 3])", "x.repeat(1, 2, 1, 2)", "x.tile([2])"),
    *("x.repeat_interleave(2, 1)", "x[0].repeat_interleave(torch.tensor([2]), 0)"),
    *(f"x[:, {INDICES}].contiguous()", "x[y > 0]", f"x.index_select(2, {INDICES})"),
    *(f"torch.embedding(x[0, 0], {INDICES})", "x.masked_fill(y > 0, 1.5)"),
    *("x.masked_fill_(y > 0, torch.tensor(-0.5))", f"x.index_put_([{INDICES}], torch.tensor(0.3))"),
    *("torch.cat([x, x], 1)", "torch.cat([x, y], -1)", "torch.concat([x, y])"),
    *("torch.concatenate([x, x], -3)", "torch.stack([x, y], 1)", "torch.hstack([x, y])"),
    *(
        "torch.vstack([x, y])",
        "torch.dstack([x, y])",
    ),
    *("torch.pixel_shuffle(x, 2)", "torch.pixel_unshuffle(x, 2)", "torch.dropout(x, 0.5, False)"),
    *("torch.constant_pad_nd(x, [1, -2, 0, 3], 1.0)", "torch.pad(x, [1, 2])"),
    *("torch.pad(x, [1, 2, 2, 1], 'reflect')", "torch.reflection_pad2d(x, [1, 2, 2, 1])"),
    *("torch.reflection_pad1d(x[0], [2, 1])", "x[0, 0, 0, 0].item()", "float(x[1, 1, 1, 1])"),
    *("str(x[0, 0])", "x.max()", "x.min()", "x.max(1)", "x.min(-1, True)", "x.topk(3, 1)[0]"),
    *("x.sort(1)[0]", "x.sort(stable=True, descending=True)", "x.argsort(stable=True)"),
    *("x.equal(x.clone())", "x.equal(y)", "x.equal(x.dequantize())"),
    *(f"x {sign} {other}" for sign in ("==", "!=", "<", "<=", ">", ">=") for other in ("0", "y")),
]


@pytest.mark.parametrize("expression", MOVES)
def test_moves_and_comparisons(expression):
    check_script(expression, pairs())


@pytest.mark.parametrize(
    "expression",
    ["x.relu()", "torch.cat([x, y], 1)", "x.max(1)", "torch.leaky_relu(x)", "x[0] > 1"],
)
def test_qint32(expression):
    check_script(expression, pairs(dtypes=[torch.qint32]))


ARITHMETIC = [
    *("x.relu()", "x.relu_()", "x.sigmoid()", "x.tanh()", "torch.hardsigmoid(x)"),
    *("torch.hardsigmoid_(x)", "torch.gelu(x)", "torch.gelu(x, approximate='tanh')"),
    *(
        "torch.leaky_relu(x.clone(), 0.1)",
        "torch.leaky_relu_(y, 0.25)",
        "torch.threshold(x, 0.5, 2)",
    ),
    *("torch.relu6(y)", "torch.relu6_(y)", "torch.hardtanh(y)", "torch.hardtanh_(y, -2, 0.5)"),
    *("y.clamp(-0.5, 3)", "y.clip(0, 1)", "torch.prelu(x, y[0, :, 0, 0])"),
    *("y.mean()", "x[:, :, 1:, 1:].mean([2, 3])", "y.mean([-1, -2], True)", "x[:, :11].mean(1)"),
    *("x.std()", "x.std([1], False)", "x.std([2, 3], correction=2, keepdim=True)"),
    *("torch.max_pool1d(x[0], 3, 2, 1)", "torch.max_pool2d(x, [3, 2], [2, 1], [1, 0])"),
    *("torch.avg_pool1d(x[0], 2)", "torch.avg_pool1d(x[0], 3, 2, 1, True, False)"),
    *("torch.avg_pool2d(x, 2)", "torch.avg_pool2d(x, 3, 2, 1, False, False)"),
    *("torch.avg_pool2d(x, 2, 1, 1, True)", "torch.avg_pool2d(x, 3, 2, 1, True, False)"),
    *("torch.avg_pool2d(x, 3, 2, 0, True, True, 4)", "torch.adaptive_avg_pool1d(x[0], 3)"),
    *(f"torch.adaptive_avg_pool2d(x, {size})" for size in ([1, 1], [3, 2], [4, 5], [6, 8])),
    "torch._adaptive_avg_pool2d(x, [5, 3])",
    *("torch.upsample_nearest2d(x, [9, 11])", "torch.upsample_nearest2d(x, None, [2.0, 1.5])"),
    "torch._upsample_nearest_exact2d(x, [4, 11])",
    "torch._upsample_nearest_exact2d(x, None, [2.0, 1.5])",
    "torch.upsample_bilinear2d(x, [11, 15], True)",
    *(f"torch.upsample_bilinear2d(x, {size}, False)" for size in ([12, 16], [3, 4], [9, 13])),
    "torch.upsample_bilinear2d(x, None, False, [2.0, 1.7])",
    *(
        f"torch.__interpolate(x, {size}, {scale}, '{mode}')"
        for mode in ("nearest", "bilinear", "area")
        for size, scale in [(4, None), ([12, 4], None), (None, 2.0), (None, [0.5, 2.0])]
    ),
]


@pytest.mark.parametrize("expression", ARITHMETIC)
def test_arithmetic(expression):
    check_script(expression, pairs((2, 16, 6, 8)))


VOLUMES = [
    *("torch.max_pool3d(x, 2)", "torch.avg_pool3d(x, 2)"),
    "torch.avg_pool3d(x, 3, 2, 1, True, False)",
    *("torch.adaptive_avg_pool3d(y, [1, 1, 1])", "torch.adaptive_avg_pool3d(x, [2, 3, 4])"),
    "torch._adaptive_avg_pool3d(x, [3, 2, 2])",
    *(
        f"torch.{name}(x, {size})"
        for name in ("upsample_nearest3d", "_upsample_nearest_exact3d")
        for size in ([5, 7, 9], "None, [2.0, 1.0, 0.5]")
    ),
]


@pytest.mark.parametrize("expression", VOLUMES)
def test_volumes(expression):
    volumes = [levels((2, 8, 4, 5, 6), dtype) for dtype in BYTES]
    calls = [[x, each] for each in volumes for x in (each, channels_last(each))]
    check_script(expression, calls, other_engine())


@pytest.mark.parametrize(
    "expression",
    ["torch.max_pool2d(x[0], 2)", "torch.avg_pool2d(x[0], 2)", "torch.max_pool2d(x, 1, 2)"],
)
def test_what_only_qnnpack_refuses_runs(expression):
    check_script(expression, pairs(), other_engine())


def test_what_pytorch_does_otherwise_for_quint8():
    for expression in ("x.mean([2, 3], True)", "torch.avg_pool2d(x, 3, 1, 1)"):
        check_script(expression, pairs((2, 75, 6, 8), [torch.quint8]))
    check_script("torch.channel_shuffle(x, 3)", pairs(dtypes=[torch.quint8]))
    grid = torch.rand(2, 5, 6, 2) * 2.4 - 1.2
    for name in ("aten::grid_sampler", "aten::grid_sampler_2d"):
        check(name, levels((2, 3, 6, 7)), grid, 0, 0, False)


@pytest.mark.parametrize("target", _native.simd_targets())
@pytest.mark.parametrize("groups", [2, 3, 4, 5])
def test_channel_shuffle_of_pixels(groups, target):
    calls = [[channels_last(levels((2, groups * size, 3, 2)))] * 2 for size in (15, 16, 58)]
    check_script(f"torch.channel_shuffle(x, {groups})", calls, simd=target)


def test_overloads_that_the_compiler_does_not_choose():
    x, y, rows = levels((2, 3, 4, 5)), levels((2, 3, 4, 5)), [torch.tensor([1])]
    check("aten::__interpolate.size_list", x, [8, 10], None, "bilinear")
    check("aten::argsort", x[0, 0, 0])
    check("aten::clip", x, 0, 1)
    check("aten::concat", [x, y], 1)
    check("aten::concatenate", [x, y], 1)
    check("aten::copy_.Tensor", x, y)
    check("aten::index.Tensor_hacked_twin", x, rows)
    check("aten::index_put", x, rows, torch.tensor(0.5))
    check("aten::split", per_channel(), [1, 3], 1)


def per_channel(shape=(2, 4, 6)):
    scales, zeros = torch.rand(shape[1]).double() / 10, torch.arange(shape[1])
    return torch.quantize_per_channel(torch.randn(shape), scales, zeros, 1, torch.qint8)


CHANNEL_VIEWS = [
    *("x[1]", "x[:, 2]", "x[:, 1:]", "x[:, ::2]", "x[:, :, 3:]", "x.narrow(1, 1, 2)"),
    *("x.unsqueeze(0)", "x.unsqueeze(3)", "x[:1].squeeze()", "x[:1].squeeze(0)"),
    *("x[:1].squeeze([0, 2])", "x.view(2, 4, 2, 3)", "x.reshape(2, 4, 3, 2).flatten(2)"),
    *("x.chunk(2, 1)", "x.split(3, 1)", "x.split([2, 4], 2)", "x.split_with_sizes([1, 3], 1)"),
    *("x.unbind(1)", "x.clone()", "x.copy_(y)", "x.copy_(y.dequantize())", "x > y"),
    *("x.equal(y)", "x.equal(x.clone())", "str(x[0])"),
]


@pytest.mark.parametrize("expression", CHANNEL_VIEWS)
def test_per_channel(expression):
    check_script(expression, [[per_channel(), per_channel()]])


@pytest.mark.parametrize("shape", [[-1], [8, 6], [2, 24]])
def test_a_view_that_would_mix_channels_is_an_error(shape):
    with pytest.raises(litevm.Error, match="mix the channels"):
        call_litevm("aten::reshape", per_channel(), shape)


def test_numpy_gets_no_quantized_result_but_an_observer_gets_its_values():
    data = export(script_source("def forward(self, x):\n  return x.relu()\n"))
    model = litevm.load(data)
    x = levels((2, 3))
    seen = []
    model.set_observer(lambda _name, _path, outputs: seen.append(outputs[0]))
    with pytest.raises(litevm.Error, match="dequantize"):
        model(x)
    np.testing.assert_array_equal(seen[0], x.relu().dequantize())


def guessed_calls(name, x, y):
    """Plausible arguments for an operator, with a quantized tensor in some place."""
    others = [y, y.dequantize(), torch.zeros(4, 4, dtype=torch.int64), y > 0, torch.arange(4)]
    values = {"Tensor": others, "List[Tensor]": [[x, y]], "List[int]": [[1], [4, 4], [1, 1]]}
    values |= {"int": [0, 1], "float": [0.5], "number": [1], "Scalar": [1], "bool": [False]}
    kinds = [each[1] for each in _native.operator_signature(name)[0] if len(each) == 2]
    if not set(kinds) <= set(values) or "Tensor" not in "".join(kinds):
        return
    places = [i for i, kind in enumerate(kinds) if kind == "Tensor"]
    turns = itertools.product(range(5), (False, True)) if len(places) > 1 else [(0, 0), (1, 0)]
    for turn, last in turns:
        args = [values[kind][turn % len(values[kind])] for kind in kinds]
        if places:
            args[places[0]] = x.dequantize()
            args[places[-1 if last else 0]] = x
        yield args


def cloned(args):
    return [each.clone() if isinstance(each, torch.Tensor) else each for each in args]


def real(value):
    if isinstance(value, list | tuple):
        return [real(item) for item in value]
    return value.dequantize() if getattr(value, "is_quantized", False) else value


# These answer with a dtype, a storage or uninitialised memory.
NOT_ABOUT_VALUES = re.compile(
    "empty|dtype|_type|is_(quant|floating|signed)|element_size|bytes|itemsize|resize|equal$|device"
)


def test_no_operator_takes_the_integers_for_values():
    """What an operator does not refuse, it answers as for the real values, to within a level."""
    x, y = levels((4, 4), parameters=(0.05, 128)), levels((4, 4), parameters=(0.04, 120))
    wrong = set()
    for name in filter(is_tensor_operator, _native.operator_names()):
        if name.startswith("quantized::") or NOT_ABOUT_VALUES.search(name):
            continue
        for args in guessed_calls(name, x, y):
            got = outcome(functools.partial(call_litevm, name, *cloned(args)))
            if isinstance(got, Raised):
                assert "has no quantization parameters" not in got.message, name
                continue
            want = outcome(functools.partial(call_litevm, name, *cloned(real(args))))
            try:
                if not isinstance(want, Raised | str):
                    torch.testing.assert_close(real(got), real(want), rtol=0, atol=0.06)
            except (AssertionError, TypeError):
                wrong.add(name)
    assert not wrong, " ".join(sorted(wrong))


@pytest.mark.parametrize("target", _native.simd_targets())
def test_every_instruction_set_gives_the_same_integers(target):
    parts = [f"torch.ops.quantized.{name}(x, y, 0.1, 3)" for name in ("add", "add_relu", "mul")]
    parts += ["x.relu()", "torch.max_pool2d(x, 2)", "torch.avg_pool2d(x, 3, 2, 1)"]
    parts += ["torch.upsample_bilinear2d(x, [12, 16], False)"]
    calls = [[channels_last(levels((2, 75, 6, 8), dtype)) for _ in "xy"] for dtype in BYTES]
    check_script(f"[{', '.join(parts)}]", calls, simd=target)
