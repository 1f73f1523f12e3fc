"""The backend "xnnpack" against eager PyTorch, on random layers."""

import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.mobile_optimizer import optimize_for_mobile

import litevm
from oracle import export


def pair(choices, least, most):
    return choices.randint(least, most), choices.randint(least, most)


def convolution(choices, kind=nn.Conv2d):
    groups = choices.choice([1, 1, 2, 6])
    stride = pair(choices, 1, 3)
    extra = {"output_padding": [choices.randrange(each) for each in stride]}
    return kind(
        6,
        groups * choices.choice([1, 1, 3, 17]),
        pair(choices, 1, 5),
        stride,
        pair(choices, 0, 2),
        dilation=choices.choice([1, 1, (2, 1)]),
        groups=groups,
        bias=choices.random() < 0.7,
        **(extra if kind is nn.ConvTranspose2d else {}),
    )


def window(choices):
    size = choices.randint(2, 5), choices.randint(1, 5)
    return size, [choices.randint(1, n) for n in size], [choices.randint(0, n // 2) for n in size]


def normalised(choices):
    layer = convolution(choices)
    norm = nn.BatchNorm2d(layer.out_channels)
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        tensor.data.uniform_(0.5, 1.5)
    return nn.Sequential(layer, norm, nn.ReLU6())


LAYERS = {
    "convolution": convolution,
    "normalised": normalised,
    "transposed": lambda choices: convolution(choices, nn.ConvTranspose2d),
    "maximum": lambda choices: nn.MaxPool2d(*window(choices)),
    "dilated maximum": lambda choices: nn.MaxPool2d(*window(choices)[:2], 0, pair(choices, 1, 2)),
    "average": lambda choices: nn.AvgPool2d(*window(choices), count_include_pad=False),
    "global": lambda _: nn.AdaptiveAvgPool2d(1),
}


def run(saved, x, threads=1):
    """The result, and how many layers XNNPACK ran."""
    model = litevm.load(saved, threads, backend="xnnpack")
    with model.profile() as profile:
        result = model(x)
    return result, sum(event.name.startswith("xnnpack: ") for event in profile.events)


def assert_agrees(got, want):
    assert got.shape == want.shape
    assert np.abs(got - want.numpy()).max() <= 1e-5 * float(want.abs().max()) + 1e-6
    long = [axis for axis, size in enumerate(want.shape) if size > 1]
    assert [got.strides[axis] // 4 for axis in long] == [want.stride(axis) for axis in long]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", LAYERS)
@torch.no_grad()
def test_a_layer_on_inputs_of_changing_shape_and_format(kind, seed):
    choices = random.Random(seed)
    layer = LAYERS[kind](choices).eval()
    saved = export(torch.jit.trace(layer, torch.randn(1, 6, 12, 12)))
    model = litevm.load(saved, 1 + seed % 2, backend="xnnpack")
    for memory_format in (torch.contiguous_format, torch.channels_last) * 2:
        x = torch.randn(choices.randint(1, 3), 6, *pair(choices, 9, 20))
        x = x.contiguous(memory_format=memory_format)
        assert_agrees(model(x), layer(x))
    assert run(saved, x)[1] == 1


@torch.no_grad()
def test_a_pool_takes_any_number_of_channels():
    layer = nn.MaxPool2d(2)
    model = litevm.load(export(torch.jit.script(layer)), backend="xnnpack")
    for channels in (3, 20, 3):
        x = torch.randn(1, channels, 4, 6)
        assert_agrees(model(x), layer(x))


@pytest.mark.parametrize("optimized", [False, True])
@torch.no_grad()
def test_a_network_with_lines_and_linear_layers(optimized):
    network = nn.Sequential(
        *(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.ConvTranspose2d(8, 4, 2, 2), nn.Hardswish()),
        *(nn.Flatten(2), nn.Conv1d(4, 5, 3, 2), nn.Linear(31, 7), nn.ReLU()),
    ).eval()
    x = torch.randn(2, 3, 6, 6)
    scripted = torch.jit.script(network)
    result, taken = run(export(optimize_for_mobile(scripted) if optimized else scripted), x, 2)
    np.testing.assert_allclose(result, network(x), atol=1e-5)
    assert taken == 4


@pytest.mark.parametrize(
    ("layer", "x"),
    [
        (nn.Conv2d(3, 4, 3), torch.randn(3, 5, 5)),
        (nn.Conv2d(3, 4, 3), torch.randn(0, 3, 5, 5)),
        (nn.Conv2d(3, 4, 3).double(), torch.randn(1, 3, 5, 5).double()),
        (nn.ConvTranspose2d(2, 2, 4, 4, 1), torch.randn(1, 2, 1, 1)),
        (nn.MaxPool2d(2, ceil_mode=True), torch.randn(1, 3, 5, 5)),
        (nn.AvgPool2d(3, 1, 1), torch.randn(1, 3, 5, 5)),
    ],
    ids=["no batch", "empty", "float64", "under a stride", "ceil_mode", "counted padding"],
)
@torch.no_grad()
def test_what_it_cannot_do_stays_native(layer, x):
    result, taken = run(export(torch.jit.script(layer)), x)
    np.testing.assert_allclose(result, layer(x), atol=1e-5)
    assert taken == 0


@pytest.mark.parametrize("shape", [(1, 2, 5, 5), (1, 3, 2, 5)])
def test_a_wrong_input_fails_as_it_does_natively(shape):
    saved = export(torch.jit.script(nn.Conv2d(3, 4, 3)))
    messages = []
    for backend in ("native", "xnnpack"):
        with pytest.raises(litevm.Error) as raised:
            litevm.load(saved, backend=backend)(torch.randn(shape))
        messages.append(str(raised.value))
    assert messages[0] == messages[1]
