"""The quantized:: operators other than layers with packed weights, and fake quantization."""

import itertools

import pytest
import torch

import litevm
from oracle import assert_same, export, script_source
from quantized_cases import (
    BYTES,
    call_litevm,
    channels_last,
    check,
    described,
    images,
    levels,
    other_engine,
    qparams,
    quiet,
)

pytestmark = quiet
each_dtype = pytest.mark.parametrize("dtype", BYTES, ids=str)
PAIRS = ["add", "add_relu", "mul", "mul_relu"]


def all_pairs(dtype, first, second):
    ramp = (torch.arange(256) - (128 if dtype == torch.qint8 else 0)).to(
        torch.int8 if dtype == torch.qint8 else torch.uint8
    )
    make = torch._make_per_tensor_quantized_tensor
    return make(ramp.repeat(256), *first), make(ramp.repeat_interleave(256), *second)


@each_dtype
@pytest.mark.parametrize("name", PAIRS)
def test_every_pair_of_levels(name, dtype):
    ties = [(0.5, 100), (0.25, 77), (1.0, 101)]
    for first, second, result in [ties, *([qparams(dtype) for _ in range(3)] for _ in range(8))]:
        check(f"quantized::{name}", *all_pairs(dtype, first, second), *result)


@pytest.mark.parametrize("dtype", [*BYTES, torch.qint32], ids=str)
@pytest.mark.parametrize("name", PAIRS)
def test_pairs_broadcast_and_fill_an_output(name, dtype):
    name = f"quantized::{name}"
    # For qint8, PyTorch passes XNNPACK wrong strides unless both operands are in one dense order.
    for x in images(dtype)[: 1 if dtype == torch.qint8 else None]:
        for shape in [x.shape, (2, 43, 1, 1), (1, 1, 1, 7)]:
            check(name, x, levels(shape, dtype), *qparams(dtype))
    check(name, images(dtype)[1], images(dtype)[1], *qparams(dtype))
    x, y = levels((5, 67), dtype), levels((5, 67), dtype)
    check(name, levels((5, 1), dtype), y, *qparams(dtype))
    check(name, x[:0], y[:0], *qparams(dtype))
    for form in (".out", "_out"):
        check(name + form, x, y, levels(x.shape, dtype))
    check(name, x, y[:2], 0.1, 0, raises=True)
    check(name, x, y.dequantize(), 0.1, 0, raises=True)


@each_dtype
@pytest.mark.parametrize("name", PAIRS)
def test_a_tensor_and_a_number(name, dtype):
    verb, _, relu = name.partition("_")
    old = f"quantized::{verb}_scalar{'_relu' if relu else ''}"
    name = f"quantized::{name}"
    for number in (0, 1, 0.3, -0.7, 40.0, -33):
        for x in images(dtype, (2, 5, 6, 7)):
            check(f"{name}.Scalar", x, number)
        x = levels((3, 100), dtype)
        check(f"{name}.Scalar2", number, x)
        check(old, x, number)
        check(f"{old}.Tensor", x, torch.tensor(number))
        check(f"{name}.Scalar_out", x, number, levels(x.shape, dtype))
        check(f"{old}_out", x, number, levels(x.shape, dtype))
        check(f"{old}_out.Tensor", x, torch.tensor(number), levels(x.shape, dtype))


@each_dtype
@pytest.mark.parametrize("name", ["quantized::cat", "quantized::cat_relu"])
def test_cat(name, dtype):
    firsts, seconds = images(dtype), images(dtype)
    for pair, dim in itertools.product(itertools.product(firsts, seconds), (0, 1, -1)):
        check(name, list(pair), dim, *qparams(dtype))
    check(name, firsts, 1, None, None)
    check(f"{name}_out", firsts, 0, levels((6, 43, 6, 7), dtype))
    check(name, [firsts[0], levels((2, 2), dtype)], 0, None, None, raises=True)


@each_dtype
def test_activations(dtype):
    unit = (1 / 256, 0 if dtype == torch.quint8 else -128)
    for x in [*images(dtype), *(levels((4, 250), dtype) for _ in range(10)), levels((9,), dtype)]:
        check("quantized::hardswish", x, *qparams(dtype))
        check("quantized::sigmoid", x, *unit)
        # PyTorch's vector exp() differs from the C library's in the last bit, which can tip a tie.
        # It uses the library's for fewer than 64 elements.
        check("quantized::sigmoid", x.flatten()[:63], 0.005, 3, engine=other_engine())
        check("quantized::leaky_relu", x, 0.1, False, *qparams(dtype))
        check("quantized::elu", x, *qparams(dtype), 1.5, 0.8, 1.2)
        check("quantized::celu", x, *qparams(dtype), 0.7)
        check("quantized::threshold", x, 0.5, -1)
        check("quantized::dropout", x, *qparams(dtype))
        for in_place in (False, True):
            check("quantized::relu6", x.contiguous(), in_place)
        check("quantized::clamp", x.contiguous(), -1, 2.5)
    for x in images(dtype):
        check("quantized::clamp", x, None, 0.4, engine=other_engine())
        for count in (1, 43):
            check("quantized::prelu", x, levels((count,), dtype), *qparams(dtype))
    check("quantized::celu", x, 0.1, 0, 0, raises=True)
    check("quantized::clamp", x, raises=True)


def test_a_clamp_of_channels_last_images_is_not_scrambled_as_by_qnnpack():
    x = channels_last(levels((2, 5, 6, 7)))
    check("quantized::relu6", x, engine=other_engine())
    check("aten::hardtanh", x, engine=other_engine())


@each_dtype
def test_softmax(dtype):
    for x, dim in itertools.product(images(dtype)[:2], (1, 2, 3)):
        check("quantized::softmax", x, dim, 1 / 256, 0)
        check("quantized::softmax", x, dim, 0.005, 5)
    check("quantized::softmax", levels((3, 1000), dtype), 1, 1 / 256, 0)


@each_dtype
def test_max_pooling(dtype):
    line, volume = levels((2, 9, 11), dtype), levels((2, 9, 4, 5, 6), dtype)
    for size, stride, padding, dilation, ceil in [
        (3, 2, 1, 1, 0),
        (2, 1, 0, 2, 0),
        (3, 2, 0, 1, 1),
    ]:

        def window(count, each=(size, stride, padding, dilation), ceil=ceil):
            return [*([value] * count for value in each), bool(ceil)]

        for x in images(dtype):
            check("quantized::max_pool2d", x, *window(2))
            check("aten::quantized_max_pool2d", x, *window(2))
        check("quantized::max_pool1d", line, *window(1))
        check("aten::quantized_max_pool1d", line, *window(1))
        for x in (volume, channels_last(volume)):
            check("aten::quantized_max_pool3d", x, *window(3), engine=other_engine())
    for count, x in enumerate([line, images(dtype)[0], volume], 1):
        out = levels([*x.shape[:2], *(size // 2 for size in x.shape[2:])], dtype)
        window = [[value] * count for value in (2, 2, 0, 1)]
        check(
            f"aten::quantized_max_pool{count}d.out", x, *window, False, out, engine=other_engine()
        )


@each_dtype
def test_batch_norm(dtype):
    def statistics(channels):
        return [*torch.randn(3, channels), torch.rand(channels) + 0.5, 1e-5, *qparams(dtype)]

    inputs = [(1, levels((5, 43), dtype)), (1, levels((2, 3, 50), dtype))]
    inputs += [*((2, x) for x in images(dtype)), (3, levels((2, 9, 3, 4, 5), dtype))]
    for (spatial, x), relu in itertools.product(inputs, ("", "_relu")):
        check(f"quantized::batch_norm{relu}", x, *statistics(x.size(1)))
        check(f"quantized::batch_norm{spatial}d{relu}", x, *statistics(x.size(1)))
    x = images(dtype)[1]
    check("aten::quantized_batch_norm", x, *statistics(43))
    check("aten::quantized_batch_norm.out", x, *statistics(43), x.clone())
    check("quantized::batch_norm3d", x, *statistics(43), raises=True)
    check("quantized::batch_norm2d", x, *statistics(42), raises=True)


@each_dtype
def test_layer_group_and_instance_norm(dtype):
    def ending(*shape):
        return [*torch.randn(2, *shape), 1e-5, *qparams(dtype)]

    for x in [*images(dtype, (2, 12, 6, 7)), levels((3, 12, 70), dtype)]:
        check("quantized::group_norm", x, 3, *ending(12))
        check("quantized::instance_norm", x, *ending(12))
        for shape in (list(x.shape[1:]), list(x.shape[-1:])):
            check("quantized::layer_norm", x, shape, *ending(*shape))
        check("quantized::layer_norm", x, shape, None, None, 1e-3, *qparams(dtype))
    check("quantized::group_norm", x, 5, *ending(12), raises=True)
    check("quantized::layer_norm", x, [12], *ending(12), raises=True)


def test_parameters_that_no_integer_could_have_are_errors():
    x = levels((2, 3, 4, 4))
    for name, *args in [
        ("quantized::add", x, x, 0.1, 1 << 40),
        ("quantized::hardswish", x, 0.1, -1),
        ("quantized::add.Scalar", x, float("nan")),
    ]:
        with pytest.raises(litevm.Error, match=r"out of range|cannot add"):
            call_litevm(name, *args)
    for scale in (0.0, float("nan"), float("inf"), -1.0):
        for name in PAIRS:
            assert_same(
                described(call_litevm(f"quantized::{name}", x, x, scale, 0))[0], "torch.quint8"
            )


def unrounded(dtype=torch.float32):
    halves = torch.arange(-60, 60).reshape(2, 3, 4, 5) / 8
    return [each.to(dtype) for each in (halves, channels_last(torch.randn(2, 3, 4, 5) * 9))]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
def test_fake_quantization(dtype):
    scale, zero, limits = torch.tensor([0.25]), torch.tensor([3], dtype=torch.int32), (-16, 15)
    scales, zeros = torch.tensor([0.25, 0.1, 0.7]), torch.tensor([3, 0, -5], dtype=torch.int32)
    whole, each = "fake_quantize_per_tensor_affine", "fake_quantize_per_channel_affine"
    for x in unrounded(dtype):
        calls = [
            (whole, 0.25, 3),
            (f"{whole}_cachemask", 0.1, 3),
            (f"{whole}.tensor_qparams", scale, zero),
            *(
                (f"_{whole}_cachemask_tensor_qparams", scale, zero, torch.tensor(on))
                for on in (0, 1)
            ),
            *(
                (name, scales, z, 1)
                for name in (each, f"{each}_cachemask")
                for z in (zeros, zeros / 2)
            ),
            ("_fake_quantize_learnable_per_tensor_affine", scale, zero + 0.4),
            ("_fake_quantize_learnable_per_channel_affine", scales, zeros * 6.1, 1),
        ]
        for name, *args in calls:
            check(f"aten::{name}", x, *args, *limits, exact=True)
    check(f"aten::{whole}", x, 0.1, 16, *limits, raises=True)
    check(f"aten::{each}", x, scales, zeros, 2, *limits, raises=True)


@pytest.mark.parametrize(
    "name", ["fused_moving_avg_obs_fake_quant", "_fused_moving_avg_obs_fq_helper"]
)
def test_an_observer_moves_its_range_and_rounds(name):
    flags = itertools.product((0, 1), (0, 1), (-1, 0), (False, True), [(0, 255), (-128, 127)])
    for observes, rounds, axis, symmetric, limits in flags:
        x = unrounded()[1]
        count = x.size(axis) if axis >= 0 else 1
        reach = 10.0 ** torch.randint(-4, 2, ()).item()
        seen = [-torch.rand(count) * reach, torch.rand(count) * reach]
        unseen = [torch.full((count,), float("inf")), torch.full((count,), -float("inf"))]
        switches = [torch.tensor([observes]), torch.tensor([rounds])]
        chosen = [torch.ones(count), torch.zeros(count, dtype=torch.int32)]
        for ranges in [seen, unseen][: 1 + observes]:
            settings = [0.01, *limits, axis, axis >= 0, symmetric]
            check(f"aten::{name}", x, *switches, *ranges, *chosen, *settings, exact=True)


def test_an_observer_whose_scales_are_its_input():
    """Starting the channels gives the scales another shape, in the middle of the call."""
    source = """def run(self, x, on, least, most, zeros):
      return torch.fused_moving_avg_obs_fake_quant(
        x, on, on, least, most, x, zeros, 0.01, 0, 255, 2, True, False)
    """
    model = litevm.load(export(script_source(source)))
    state = [torch.empty(0), torch.empty(0), torch.empty(0, dtype=torch.int32)]
    assert model.run_method("run", torch.ones(2, 3, 4), torch.ones(1), *state).shape == (2, 3, 4)
