"""What the optimiser folds into convolutions and linear layers gives PyTorch's results."""

import pytest
import torch
from torch import Tensor, nn
from torch.utils.mobile_optimizer import optimize_for_mobile

import litevm
from oracle import Pair, assert_same, export

ACTIVATIONS = [
    nn.SiLU(inplace=True),
    nn.Hardswish(),
    nn.Hardsigmoid(inplace=True),
    nn.Sigmoid(),
    nn.Tanh(),
    nn.GELU(),
    nn.GELU(approximate="tanh"),
    nn.LeakyReLU(0.2, inplace=True),
]


class Residual(nn.Sequential):
    def forward(self, x):
        y = x
        for layer in self:
            y = layer(y)
        return x + y


def operators_that_ran(pair, x):
    model = pair.models[0]
    with model.profile() as profile:
        model(x.numpy())
    return [event.name for event in profile.events if not event.is_call]


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_an_activation_between_a_layer_and_its_residual(activation):
    image = 3 * torch.randn(2, 19, 5, 6)
    layers = [
        (nn.Conv2d(19, 19, 1), image),
        (nn.Conv2d(19, 19, 3, padding=1), image),
        (nn.Conv2d(19, 19, 3, padding=1, groups=19), image),
        (nn.ConvTranspose2d(19, 19, 1), image),
        (nn.Conv1d(19, 19, 1), image[:, :, 0]),
        (nn.Conv3d(2, 2, 1), image[None]),
        (nn.Linear(6, 6), image),
        (nn.Linear(6, 6), image[0, 0, :1]),
    ]
    for layer, x in layers:
        Pair(Residual(layer, activation, nn.Dropout()).eval()).check_succeeds("forward", x)


@pytest.mark.parametrize("form", ["scripted", "channels_last", "optimize_for_mobile"])
def test_streamed_bottlenecks(form):
    def unit(inputs, outputs, kernel, stride=1, groups=1):
        convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
        return convolution, nn.BatchNorm2d(outputs), nn.Hardswish()

    model = nn.Sequential(
        *unit(3, 20, 3, 2),
        *unit(20, 20, 3, groups=20),
        nn.Conv2d(20, 9, 1),
        Residual(*unit(9, 27, 1), *unit(27, 27, 5, groups=27), nn.Conv2d(27, 9, 1)),
    ).eval()
    image = torch.randn(2, 3, 99, 131)
    if form == "channels_last":
        image = image.contiguous(memory_format=torch.channels_last)
    scripted = torch.jit.script(model)
    pair = Pair(optimize_for_mobile(scripted) if form == "optimize_for_mobile" else scripted)
    pair.check_succeeds("forward", image)
    assert [name.count("conv2d") for name in operators_that_ran(pair, image)] == [3, 3]


class RescaledAtLoad(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.randn(64, 64)

    @torch.jit.export
    def __getstate__(self) -> tuple[Tensor, bool]:
        return self.weight, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[Tensor, bool]):
        self.weight = state[0].mul_(2)
        self.training = state[1]

    def forward(self, x):
        return nn.functional.linear(x, self.weight)


def test_a_weight_that_was_written_at_load_survives_being_packed(tmp_path):
    """Packing drops the file's pages, and one row is then multiplied by the original weights."""
    module = RescaledAtLoad().eval()
    weight = 2 * module.weight
    path = tmp_path / "model.ptl"
    path.write_bytes(export(module))
    model = litevm.load(path)
    for x in torch.randn(3, 64), torch.randn(1, 64):
        assert_same(model(x.numpy()), x @ weight.T)
