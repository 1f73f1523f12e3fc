"""The operators that quantized XNNPACK delegates are lowered to, against PyTorch's arithmetic.

tests/executorch/test_xnnpack_quantized.py compares them with XNNPACK itself.
"""

import itertools

import pytest
import torch
from torch.nn import functional

from defined_cases import check_gives, check_refused

SPACE = "xnnpack::"
INPUT = 0.05, 113
CHANNELS_LAST = torch.channels_last
# The kernel, stride, padding (top, left, bottom, right), dilation, transposed, its padding, groups.
WINDOWS = [
    ((3, 3), [1, 1], [1, 1, 1, 1], [1, 1], False, [0, 0], 1),
    ((3, 3), [1, 1], [0, 2, 1, 0], [1, 1], False, [0, 0], 1),
    ((1, 1), [1, 1], [0, 0, 1, 2], [1, 1], False, [0, 0], 1),
    ((2, 3), [2, 1], [0, 1, 2, 0], [1, 2], False, [0, 0], 4),
    ((3, 2), [2, 3], [1, 0, 0, 1], [1, 2], True, [1, 2], 2),
]
DEPTHWISE = ((3, 3), [2, 2], [0, 0, 1, 1], [1, 1], False, [0, 0], 32)


def some_bytes(*shape):
    return torch.randint(0, 256, shape, dtype=torch.uint8)


def weights(*shape):
    return torch.randint(-128, 128, shape, dtype=torch.int8)


def scales(*shape):
    return 0.001 + 0.002 * torch.rand(shape)


def f32(number):
    return torch.tensor(number, dtype=torch.float32)


def to_bytes(steps, zero_point, low, high):
    return (steps.round() + zero_point).clamp(low, high).to(torch.uint8)


def widened(nibbles, count):
    return torch.stack([nibbles & 15, nibbles >> 4], -1).flatten(1)[:, :count].double() - 8


def convolve(x, weight, stride, padding, dilation, transposed, output_padding, groups):
    top, left, bottom, right = padding
    weight = weight.permute(0, 3, 1, 2)
    if not transposed:
        x = functional.pad(x, (left, right, top, bottom))
        return functional.conv2d(x, weight, None, stride, 0, dilation, groups)
    weight = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)
    whole = functional.conv_transpose2d(x, weight, None, stride, 0, 0, groups, dilation)
    ends = output_padding[1] - right, output_padding[0] - bottom
    return functional.pad(whole, (-left, ends[0], -top, ends[1]))


def tokens(*shape, dims=(-1,)):
    """Reals, and what they become when each slice along `dims` is quantized by its own range."""
    x = torch.randn(shape) * (0.1 + torch.rand(shape).amax(dims, keepdim=True))
    least = x.amin(dims, keepdim=True).clamp(max=0)
    multiplier = f32(255) / (x.amax(dims, keepdim=True).clamp(min=0) - least)
    zero = (-least * multiplier).round()
    return x, (((x * multiplier).round() + zero).clamp(0, 255) - zero).double() / multiplier


@pytest.mark.parametrize("window", [*WINDOWS, DEPTHWISE], ids=str)
def test_convolution(window):
    kernel, *settings = window
    x, weight = some_bytes(2, 32, 13, 12), weights(32, *kernel, 32 // settings[-1])
    bias = torch.randint(-9999, 9999, (32, 1, 1), dtype=torch.int32)
    for each, zero, bounds in [(scales(32), 0, (0, 255)), (scales(1), -7, (90, 140))]:
        sums = convolve(x.double() - INPUT[1], weight.double() - zero, *settings) + bias
        steps = sums.float() * (f32(INPUT[0]) * each / f32(0.2)).view(-1, 1, 1)
        want = to_bytes(steps, 120, *bounds).contiguous(memory_format=CHANNELS_LAST)
        rest = (*INPUT, weight, each, zero, bias.flatten(), *settings, 0.2, 120, *bounds)
        check_gives(SPACE + "convolution", (x, *rest), want)
        check_gives(SPACE + "convolution", (x.contiguous(memory_format=CHANNELS_LAST), *rest), want)
        check_gives(SPACE + "convolution", (x[:0], *rest), want[:0])


@pytest.mark.parametrize("shape", [(21,), (1, 21), (2, 7, 21), (0, 21)], ids=str)
def test_linear(shape):
    x, each, whole, nibbles = some_bytes(*shape), scales(19), weights(19, 21), some_bytes(19, 11)
    for weight, count, integers in [(whole, None, whole), (nibbles, 21, widened(nibbles, 21))]:
        sums = functional.linear(x.double() - INPUT[1], integers.double())
        want = to_bytes(sums.float() * (f32(INPUT[0]) * each / f32(0.02)), 9, 9, 250)
        args = (x, *INPUT, weight, each, 0, None, count, 0.02, 9, 9, 250)
        check_gives(SPACE + "linear", args, want)


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_dynamic_convolution(window):
    kernel, *settings = window
    x, rounded = tokens(2, 8, 5, 7, dims=(1, 2, 3))
    weight, each, bias = weights(12, *kernel, 8 // settings[-1]), scales(12), torch.randn(12)
    want = convolve(rounded, weight.double(), *settings) * each.view(-1, 1, 1) + bias.view(-1, 1, 1)
    check_gives(
        SPACE + "dynamic_convolution",
        (x, weight, each, 0, bias, *settings),
        want.float().contiguous(memory_format=CHANNELS_LAST),
    )


@pytest.mark.parametrize("rows", [(), (1,), (2, 45), (0,)], ids=str)
def test_dynamic_linear(rows):
    x, rounded = tokens(*rows, 67)
    weight, bias = weights(35, 67), torch.randn(35)
    for each, zero in [(scales(35), 0), (scales(1), 5)]:
        want = functional.linear(rounded, weight.double() - zero) * each + bias
        check_gives(SPACE + "dynamic_linear", (x, weight, each, zero, bias), want.float())


@pytest.mark.parametrize(("count", "group_size"), [(67, 0), (128, 32), (128, 64)])
def test_dynamic_linear_with_four_bits(count, group_size):
    nibbles, bias = some_bytes(35, (count + 1) // 2), torch.randn(35)
    each = scales(35, count // group_size).bfloat16() if group_size else scales(35, 1)
    weight = widened(nibbles, count) * each.double().repeat_interleave(group_size or count, 1)
    for rows in (0, 1, 7):
        x, rounded = tokens(rows, count)
        want = functional.linear(rounded, weight, bias.double()).float()
        check_gives(
            SPACE + "dynamic_linear_4bit", (x, nibbles, each, count, group_size, bias), want
        )


def test_half_precision_tokens_give_half_precision_results():
    x = torch.tensor([[0.0, 255.0, 3.0]], dtype=torch.float16)
    weight, each = weights(4, 3), torch.full((4,), 0.25)
    want = (functional.linear(x.float(), weight.float()) * each).half()
    check_gives(SPACE + "dynamic_linear", (x, weight, each, 0, None), want)


def test_dequantize_weights():
    name, weight, nibbles = SPACE + "dequantize_weights", weights(4, 6), some_bytes(4, 3)
    for each in (scales(1, 1), scales(4, 1)):
        check_gives(name, (weight, each, 3, None), (weight.float() - 3) * each)
    each = scales(4, 2)
    want = widened(nibbles, 6).float() * each.repeat_interleave(3, 1)
    check_gives(name, (nibbles, each, 0, 6), want)


# Fixed point holds these scales exactly. The last two are too far apart for it.
@pytest.mark.parametrize(("left", "right"), [(0.375, 0.25), (0.125, 1.5), (0.25, 2.0**-20)])
def test_arithmetic(left, right):
    a = some_bytes(2, 37, 3, 5).contiguous(memory_format=CHANNELS_LAST)
    for b, bounds in itertools.product([a.flip(0), some_bytes(37, 1, 1)], [(0, 255), (70, 99)]):
        x, y = (a.float() - 120) * left, (b.float() - 7) * right
        # A fixed-point sum rounds halves up.
        rounded = torch.round if right < 1e-3 else lambda steps: (steps + 0.5).floor()
        for name, steps in [
            ("add", rounded((x + y) / 2)),
            ("subtract", rounded((x - y) / 2)),
            ("multiply", x * y / 2),
        ]:
            args = (a, left, 120, b, right, 7, 2.0, 80, *bounds)
            check_gives(SPACE + name, args, to_bytes(steps, 80, *bounds))


@pytest.mark.parametrize("channels", [3, 70])
def test_global_average(channels):
    x = some_bytes(3, channels, 2, 4)
    steps = (x.double() - 100).mean((2, 3), keepdim=True) * 2
    check_gives(SPACE + "global_average", (x, 0.5, 100, 0.25, 9, 3, 99), to_bytes(steps, 9, 3, 99))


@pytest.mark.parametrize("bad", [0.0, -1.0, 1e-42, torch.inf, torch.nan])
def test_scales_must_be_finite_and_positive(bad):
    x, each, weight = some_bytes(2, 64), torch.tensor([0.5, bad]), weights(2, 64)
    words = "must be finite and positive"
    check_refused(words, SPACE + "linear", x, *INPUT, weight, each, 0, None, None, 1.0, 0)
    check_refused(words, SPACE + "dynamic_linear", x.float(), weight, each, 0, None)
    check_refused(words, SPACE + "dynamic_linear_4bit", x.float(), x[:, :32], each, 64, 64, None)
    check_refused(words, SPACE + "dequantize_weights", weight, each, 0, None)
    check_refused(words, SPACE + "add", x, bad, 0, x, 1.0, 0, 1.0, 0)
    check_refused(words, SPACE + "multiply", x, 1.0, 0, x, 1.0, 0, bad, 0)


def test_parts_that_do_not_fit_are_refused():
    x, nibbles, each = torch.randn(2, 64), some_bytes(3, 32), scales(3)
    for words, *args in [
        ("multiple of 32", x, nibbles, scales(12), 64, 16, None),
        ("multiple of 32", x, nibbles, each, 64, 96, None),
        ("each of 6 groups", x, nibbles, scales(5), 64, 32, None),
        ("each of 3 channels", x, nibbles, scales(2), 64, 0, None),
        ("bias for each of 3", x, nibbles, each, 64, 0, torch.randn(4)),
        ("66 4-bit weights", x, nibbles, each, 66, 0, None),
        ("last size is 64", x[:, 1:], nibbles, each, 64, 0, None),
    ]:
        check_refused(words, SPACE + "dynamic_linear_4bit", *args)

    images, weight = some_bytes(1, 3, 2, 2), weights(3, 3, 3, 1)
    for words, given, stride, padding, groups in [
        ("uint8 input", images.float(), [1, 1], [1] * 4, 3),
        ("stride", images, [0, 1], [1] * 4, 3),
        ("padding", images, [1, 1], [-1] * 4, 3),
        ("no output", images, [1, 1], [0] * 4, 3),
        ("into 2 groups", images, [1, 1], [1] * 4, 2),
        ("with 1 channels", images, [1, 1], [1] * 4, 1),
    ]:
        window = stride, padding, [1, 1], False, [0, 0], groups
        args = (given, *INPUT, weight, each, 0, None, *window, 1.0, 0)
        check_refused(words, SPACE + "convolution", *args)
    window = [1, 1], [1] * 4, [1, 1], False, [0, 0], 3
    args = (images.float(), weight, each, 0, None, *window)
    check_refused("depthwise", SPACE + "dynamic_convolution", *args)
