"""Interpolation, padding and pixel shuffles: values, dtypes, strides and errors are PyTorch's."""

import pytest
import torch
from torch import nn

from expressions import DTYPES, check_each, layouts, sample
from oracle import Pair

NEAREST = [
    (f"{name}{axes}d", axes)
    for name in ("upsample_nearest", "_upsample_nearest_exact")
    for axes in (1, 2, 3)
]
FILTERED = [
    ("upsample_linear1d", 1),
    ("upsample_bilinear2d", 2),
    ("upsample_trilinear3d", 3),
    ("upsample_bicubic2d", 2),
    ("_upsample_bilinear2d_aa", 2),
    ("_upsample_bicubic2d_aa", 2),
]
MODES = [(name, axes, "") for name, axes in NEAREST] + [
    (name, axes, f"{align}, ") for name, axes in FILTERED for align in (False, True)
]
SIZE_OR_SCALES = "x: Tensor, size: Optional[List[int]], scales: Optional[List[float]]"


def batches(axes, dtype=torch.float32):
    """Contiguous, channels-last, sliced and empty."""
    size = (5, 4, 7)[-axes:]
    return [
        sample((2, 3, *size), dtype),
        sample((2, *size, 5), dtype).movedim(-1, 1),
        sample((2, 2, *size, 2), dtype)[..., 0],
        sample((0, 3, *size), dtype),
    ]


@pytest.mark.parametrize(("name", "axes", "align"), MODES)
def test_interpolation_takes_sizes_or_scales(name, axes, align):
    sizes = [(5, 4, 7), (10, 8, 14), (3, 9, 2), (1, 1, 1), (2, 3, 131), (1, 1, 0), (1, 1, -1)]
    scales = [(2.0, 2.0, 2.0), (1.1, 1.2, 1.1), (0.7, 2.1, 0.45), (1.0, 1.1, 19.3), (1.0, 1.0, 0.1)]
    inputs = batches(axes) + batches(axes, torch.float64)[:2]
    calls = [(x, list(size[-axes:]), None) for x in inputs for size in sizes]
    calls += [(x, None, list(scale[-axes:])) for x in inputs for scale in scales]
    x, size = inputs[0], [3] * axes
    calls += [(x, None, None), (x, size, [2.0] * axes), (x, [*size, 3], None), (x, None, [2.0] * 4)]
    calls += [(x, None, [scale] * axes) for scale in (float("nan"), 1e300, -2.0)]
    calls += [(other, size, None) for other in (x[0], x[None], x[:, :0], x[..., :0])]
    calls += [(sample(x.shape, dtype), size, None) for dtype in DTYPES]
    check_each(f"torch.ops.aten.{name}(x, size, {align}scales)", SIZE_OR_SCALES, calls)


def before_zeros(x):
    """Where a window misses the image, PyTorch reads past its end and multiplies that by 0."""
    return torch.zeros(2 * x.numel()).as_strided(x.shape, x.stride()).copy_(x)


@pytest.mark.parametrize(("name", "axes", "align"), MODES)
def test_a_scale_beside_a_size_moves_the_samples(name, axes, align):
    check_each(
        f"torch.ops.aten.{name}(x, {[6, 3, 9][-axes:]}, {align}{', '.join(['scale'] * axes)})",
        "x: Tensor, scale: Optional[float]",
        [
            (before_zeros(x), scale)
            for x in batches(axes)[:2]
            for scale in (None, 1.3, 0.6, 4.0, 0.0, -1.0)
        ],
    )


@pytest.mark.parametrize(("name", "axes"), NEAREST)
def test_nearest_picks_the_same_pixel_at_a_tie(name, axes):
    ones = [1] * (axes - 1)
    calls = []
    for inputs, outputs in [(2, 41), (2, 82), (14, 46), (26, 22), (6, 141), (2, 166), (30, 201)]:
        for dtype in (torch.float32, torch.float64, torch.uint8):
            x = torch.arange(inputs * 4).to(dtype).view(1, *ones, inputs, 4).movedim(-1, 1)
            calls += [(each, [*ones, outputs]) for each in (x, x.contiguous())]
    check_each(f"torch.ops.aten.{name}(x, size)", "x: Tensor, size: List[int]", calls)


@pytest.mark.parametrize(("name", "axes"), FILTERED)
def test_filters_stay_accurate_along_a_long_dimension(name, axes):
    x = sample((1, 2, *[3] * (axes - 1), 700))
    calls = [(x, [*[4] * (axes - 1), size]) for size in (33, 513, 1111)]
    check_each(f"torch.ops.aten.{name}(x, size, False)", "x: Tensor, size: List[int]", calls)


@pytest.mark.parametrize(("name", "axes", "align"), [mode for mode in MODES if mode[1] == 2])
def test_bytes_are_rounded_as_in_pytorch(name, axes, align):
    x = torch.randint(256, (2, 5, 13, 17), dtype=torch.uint8)
    inputs = [x, x[:, :3].contiguous(memory_format=torch.channels_last)]
    calls = [(x, size, None) for x in inputs for size in ([13, 17], [5, 40], [31, 6], [3, 2])]
    calls += [(x, None, scales) for x in inputs for scales in ([2.0, 2.0], [1.05, 0.7])]
    check_each(f"torch.ops.aten.{name}(x, size, {align}scales)", SIZE_OR_SCALES, calls)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_pad_grows_and_crops(mode):
    pads = [[1], [2, 1], [0, 0], [-1, 2], [-2, -1], [7, 0], [0, 8], [-4, -3], [-5, -4]]
    pads += [[1, 2, 3, 0], [2, -1, -1, 1], [0, -1, -1, 0], [1, 0, 2, 1, 1, 2], [1] * 8]
    inputs = [*batches(1), *batches(2), *batches(3), *layouts()[2:], sample(()), sample((3, 7))]
    calls = [(x, pad, None) for x in inputs for pad in pads]
    calls += [
        (sample((2, 3, 4), dtype), [1, 2], value) for dtype in DTYPES for value in (0.0, 2.5, 300.0)
    ]
    check_each(
        f"torch.ops.aten.pad(x, pad, '{mode}', value)",
        "x: Tensor, pad: List[int], value: Optional[float]",
        calls,
    )


def test_no_amounts_give_a_copy():
    check_each("torch.ops.aten.pad(x, [])", "x: Tensor", [(x,) for x in [*layouts(), sample(())]])


@pytest.mark.parametrize("name", ["reflection_pad", "replication_pad"])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_each_padding_operator_checks_its_dimensions(name, axes):
    pads = [[2, 1], [1, 2, -1, 2], [1, 0, 2, 1, 1, 2]]
    inputs = [*batches(1), *batches(2), *batches(3), sample((2, 0, 4, 4))]
    calls = [(x, pad) for x in inputs for pad in pads]
    check_each(f"torch.ops.aten.{name}{axes}d(x, pad)", "x: Tensor, pad: List[int]", calls)


@pytest.mark.parametrize("value", ["-3", "1.5", "True"])
def test_constant_padding_takes_any_number(value):
    calls = [(x,) for x in layouts() + [sample((2, 3), dtype) for dtype in DTYPES]]
    check_each(f"torch.constant_pad_nd(x, [1, -1, 0, 2], {value})", "x: Tensor", calls)


@pytest.mark.parametrize("name", ["pixel_shuffle", "pixel_unshuffle"])
def test_pixel_shuffles_move_blocks(name):
    x = sample((2, 36, 6, 12))
    inputs = [x, x.contiguous(memory_format=torch.channels_last), x[0], x[0, 0], x[None], x[:0]]
    inputs += [x.transpose(2, 3), x[..., ::2], *(sample((4, 2, 2), dtype) for dtype in DTYPES)]
    calls = [(x, factor) for x in inputs for factor in (-1, 0, 1, 2, 3, 5)]
    check_each(f"torch.{name}(x, factor)", "x: Tensor, factor: int", calls)


@pytest.mark.parametrize(
    "layer",
    [
        nn.Upsample(scale_factor=2.0),
        nn.Upsample(scale_factor=1.5, mode="bilinear"),
        nn.Upsample(size=(6, 7), mode="bilinear"),
        nn.ReflectionPad2d(2),
        nn.ReplicationPad3d((1, 1, 2, 0, 0, 0)),
        nn.CircularPad2d(1),
        nn.ZeroPad2d(1),
        nn.PixelShuffle(2),
    ],
    ids=str,
)
def test_the_layout_of_a_convolution_does_not_show(layer):
    model = nn.Sequential(nn.Conv2d(3, 8, 1), layer).eval()
    x = sample((2, 3, 6, 7))
    with torch.no_grad():
        pair = Pair(torch.jit.freeze(torch.jit.trace(model, x)))
    assert isinstance(pair.check("forward", x), torch.Tensor)
