"""Making quantized tensors and taking them apart."""

import pytest
import torch

from expressions import check_each, layouts, sample
from hand_written import Call, Container, Method, Parameter, file_with
from oracle import Pair, Raised
from quantized_cases import quiet
from quantized_scripts import QINT8, QINT32, QUINT4, QUINT8, passes, script

pytestmark = [quiet, pytest.mark.usefixtures("qnnpack")]


PER_TENSOR = "q.int_repr(), q.dequantize(), q.q_scale(), q.q_zero_point()"
PER_CHANNEL = (
    "q.int_repr(), q.dequantize(), q.q_per_channel_scales(), q.q_per_channel_zero_points(), "
    "q.q_per_channel_axis()"
)


@pytest.mark.parametrize("dtype", [QUINT8, QINT8, QINT32, QUINT4])
def test_quantize_per_tensor(dtype):
    pair = script(
        "x: Tensor, scale: float, zero: int",
        f"q = torch.quantize_per_tensor(x, scale, zero, {dtype})",
        f"return {PER_TENSOR}",
    )
    halves = torch.arange(-300, 300) / 4
    for x in [*layouts(), halves, sample((40001,)), sample(()), sample((0, 3))]:
        for scale, zero in [(0.5, 3), (0.0131, 10)]:
            # PyTorch's int_repr fails on four bits that are channels-last.
            passes(pair, x.contiguous() if dtype == QUINT4 else x, scale, zero)
    if dtype in (QUINT8, QINT8):
        assert isinstance(pair.check("run", halves, 0.5, 300), Raised)
    assert isinstance(pair.check("run", halves.double(), 0.5, 0), Raised)


@pytest.mark.parametrize("dtype", [QUINT8, QINT8, QINT32])
def test_quantize_per_channel(dtype):
    pair = script(
        "x: Tensor, scales: Tensor, zeros: Tensor, axis: int",
        f"q = torch.quantize_per_channel(x, scales, zeros, axis, {dtype})",
        f"return {PER_CHANNEL}",
    )
    for x, axis in [*((each, 1) for each in layouts()), (sample((3, 7)), 0), (sample((7, 3)), 1)]:
        passes(pair, x, torch.rand(3) / 20 + 0.01, torch.tensor([0, 7, 100]), axis)
        if dtype == QUINT8:
            passes(pair, x, torch.rand(3) / 20 + 0.01, torch.tensor([0.5, 7.25, 100]), axis)
    for count, axis in [(2, 0), (3, 2), (3, -1)]:
        zeros = torch.zeros(count, dtype=torch.int64)
        assert isinstance(pair.check("run", sample((3, 3)), torch.ones(count), zeros, axis), Raised)


def test_parameters_chosen_from_the_range():
    pair = script(
        "x: Tensor, dtype: int, reduce: bool",
        "q = torch.quantize_per_tensor_dynamic(x, dtype, reduce)",
        f"return {PER_TENSOR}, torch._choose_qparams_per_tensor(x, reduce)",
    )
    x = sample((3, 17))
    for each in [*layouts(), x.abs(), -x.abs(), x * 0, x * 1e-4, x.abs() * 1e-4, x.abs() * -1e-4]:
        passes(pair, each, QUINT8, False)
        passes(pair, each, QINT8, True)
    assert isinstance(pair.check("run", x / 0 * 0, QUINT8, False), Raised)


@pytest.mark.parametrize(
    "expression",
    [
        f"torch.quantize_per_tensor(x, scales[0], zeros[1], {QUINT8}).int_repr()",
        f"torch.dequantize(torch.quantize_per_tensor([x, -x], scales, zeros, {QINT8}))",
        f"torch.dequantize((torch.quantize_per_tensor(x, 0.1, 2, {QINT8}), 4))",
        "torch.dequantize(x.double())",
        "torch.quantize_per_tensor_dynamic(x, torch.float16, False)",
        "torch._make_per_tensor_quantized_tensor(x.to(torch.int8), 0.3, 2).dequantize()",
        "torch._make_per_tensor_quantized_tensor(x.to(torch.int32), 0.3, 2).dequantize()",
        "torch._make_per_channel_quantized_tensor(x.to(torch.int8), scales, zeros, 1).dequantize()",
        f"torch._empty_affine_quantized(x.shape, dtype={QINT8}, scale=0.5, zero_point=1).q_scale()",
        "torch._empty_per_channel_affine_quantized(x.shape, scales=scales, zero_points=zeros, "
        f"axis=1, dtype={QINT8}).q_per_channel_scales()",
        f"torch.empty_quantized([2], torch.quantize_per_tensor(x, 0.1, 2, {QINT8})).q_zero_point()",
    ],
)
def test_other_conversions(expression):
    calls = [(x, torch.rand(3) / 5 + 0.05, torch.tensor([0, 7, 11])) for x in layouts()]
    check_each(expression, "x: Tensor, scales: Tensor, zeros: Tensor", calls)


@pytest.mark.parametrize(
    "call",
    [
        f"quantize_per_tensor(x, 0.1, 2, {QINT8}, out=whole)",
        f"quantize_per_tensor(x, scales[0], zeros[1], {QINT8}, out=whole)",
        f"quantize_per_tensor_dynamic(x, {QINT8}, False, out=whole)",
        f"quantize_per_channel(x, scales, zeros, 0, {QINT8}, out=rows)",
        "_make_per_tensor_quantized_tensor(x.to(torch.int8), 0.1, 2, out=whole)",
        "_make_per_channel_quantized_tensor(x.to(torch.int8), scales, zeros, 0, out=rows)",
        "dequantize(whole, out=torch.zeros([0]))",
        "int_repr(rows, out=torch.zeros([0], dtype=torch.int8))",
        "q_per_channel_scales(rows, out=torch.zeros([0], dtype=torch.float64))",
        "q_per_channel_zero_points(rows, out=torch.zeros([0], dtype=torch.int64))",
    ],
)
def test_out_forms(call):
    pair = script(
        "x: Tensor, scales: Tensor, zeros: Tensor",
        f"whole = torch.quantize_per_tensor(-x, 0.3, 1, {QINT8})",
        f"rows = torch.quantize_per_channel(-x, scales * 2, -zeros, 0, {QINT8})",
        f"result = torch.ops.aten.{call}",
        "return result.dequantize(), whole.dequantize(), rows.dequantize()",
    )
    passes(pair, sample((3, 5)), torch.rand(3) / 5 + 0.05, torch.tensor([0, 7, 11]))


def test_overloads_of_dequantize_that_no_source_selects():
    method = Method(1)
    quantized = Call("aten::quantize_per_tensor", (Parameter(0), 0.1, 3, QUINT8))
    for overload in ["self", "tensor"]:
        method.push(Call(f"aten::dequantize.{overload}", (quantized,)))
    for overload in ["tensors", "list", "any"]:
        method.push(
            Call(f"aten::dequantize.{overload}", (Container("List[Tensor]", (quantized,)),))
        )
    method.return_top(5)
    passes(Pair(file_with({"run": method})), sample((2, 3)))


def test_qscheme():
    """The lite interpreter cannot load a signature that names its type."""
    method = Method(4)
    x, scales, *zeros = map(Parameter, range(4))
    for quantized in [
        Call("aten::quantize_per_tensor", (x, 0.1, 3, QUINT8)),
        *(Call("aten::quantize_per_channel", (x, scales, each, 0, QUINT8)) for each in zeros),
    ]:
        method.push(Call("aten::qscheme", (quantized,)))
    method.return_top(3)
    ones = torch.ones(2)
    passes(Pair(file_with({"run": method})), sample((2, 3)), ones, ones.long(), ones)
