"""Small models that between them need every kind of float node that XnnpackPartitioner emits."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim

# The sizes of the named dimensions in each of three calls. The first is exported.
SIZES = {"n": (2, 1, 3), "h": (11, 16, 8), "w": (10, 7, 13)}
IMAGE = ("n", 4, "h", "w")
ROWS = ("n", "h", 6)


class Model(nn.Module):
    """Calls `function` with the layers or weights, and then the inputs."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.count = function, len(parts)
        for i, part in enumerate(parts):
            setattr(self, f"part{i}", part if isinstance(part, nn.Module) else nn.Parameter(part))

    def forward(self, *inputs):
        return self.function(*(getattr(self, f"part{i}") for i in range(self.count)), *inputs)


def each(*layers):
    """Gives one input to all the layers."""
    return Model(lambda *parts: [layer(parts[-1]) for layer in parts[:-1]], *layers)


def norm(channels):
    layer = nn.BatchNorm2d(channels)
    for tensor in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
        tensor.data.uniform_(0.5, 1.5)
    return layer


def prelu(count):
    layer = nn.PReLU(count)
    layer.weight.data.normal_()
    return layer


@dataclass(frozen=True)
class Case:
    build: Callable[[], nn.Module]
    shapes: list[tuple]
    kinds: str  # Those that its file must have.
    is_dynamic: bool = True  # Whether they are still delegated when sizes vary.

    def calls(self, count=1, dtype=torch.float32, memory_format=torch.contiguous_format):
        def tensor(shape, call):
            drawn = torch.randn([SIZES[s][call] if s in SIZES else s for s in shape]).to(dtype)
            return drawn.contiguous(memory_format=memory_format) if len(shape) == 4 else drawn

        return [tuple(tensor(shape, call) for shape in self.shapes) for call in range(count)]

    def dynamic_shapes(self):
        dims = {name: Dim.DYNAMIC(min=min(sizes), max=max(sizes)) for name, sizes in SIZES.items()}
        named = ({i: dims[s] for i, s in enumerate(shape) if s in dims} for shape in self.shapes)
        return (tuple(named),)


def unary(x):
    size = x.abs()
    return (
        *(f(x) for f in (torch.ceil, torch.floor, torch.neg, torch.exp, torch.sin, torch.cos)),
        *(f(x) for f in (torch.sigmoid, torch.tanh, F.gelu, F.hardswish)),
        *(f(size) for f in (torch.sqrt, torch.rsqrt, torch.log)),
        x**2,
        F.leaky_relu(x, 0.3),
        x.softmax(-1),
    )


def clamps(x):
    return (
        x.relu(),
        F.hardtanh(x, -0.5, 0.25),
        F.relu6(x * 8),
        x.clamp(min=-0.5),
        x.clamp(max=0.0),
        x.clamp(0.0, 0.0),
    )


def binary(conv, channels, row, x, y):
    image = conv(x)
    return (
        (image + y).relu(),
        F.hardtanh(y - image),
        image * channels,
        row / (image.abs() + 1),
        torch.minimum(image, y),
        torch.maximum(image, y),
        image * image.mean((2, 3), keepdim=True).sigmoid(),
        2 - image,
    )


def products(weight, bias, x, left, right):
    return x @ weight, torch.addmm(bias, x, weight), torch.bmm(left, right)


def joins(conv, x, y):
    image = conv(x)
    return (
        torch.cat([image, y], 1),
        torch.cat([y, image, x], 2),
        torch.cat([image, y, x, -y], -1),
        torch.cat([x, y, -x, y.abs(), x.abs()]),
        torch.cat([image, y, x, -image, image.abs(), y.relu(), x.relu()], 1),
    )


def moves(conv, x):
    image = conv(x)
    return (
        image.permute(0, 2, 3, 1).tanh(),
        image.permute(3, 0, 2, 1).contiguous() * 2,
        image.transpose(2, 3).sigmoid(),
        F.pad(image, (1, 2, 0, 3), value=-1.5),
        F.pad(image, (0, 0, 0, 0, 2, 1)),
        F.pad(x, (2, 0)),
        image.reshape(-1),
    )


def cuts(first, second, x):
    image = first(x)
    shuffled = image.reshape(2, 2, 2, 11, 10).transpose(1, 2).reshape(2, 4, 11, 10)
    return (
        image[:, 1:3],
        image[1:, :, 2:-3, -4:],
        x[:, :, :5],
        second(shuffled),
        second(image.reshape(2, 4, 10, 11)),
        image.flatten(2).transpose(1, 2) + 1,
    )


def resizes(x):
    return [
        F.interpolate(x, size=size, mode="bilinear", align_corners=aligned)
        for size in ((17, 23), (5, 4), (1, 20))
        for aligned in (False, True)
    ]


def attend(query, key, value, x):
    heads = [f(x).unflatten(-1, (2, 3)).transpose(1, 2) for f in (query, key, value)]
    weights = (heads[0] @ heads[1].transpose(2, 3) * 0.5).softmax(-1)
    return (weights @ heads[2]).transpose(1, 2).flatten(2) + x


def residual(stem, block, head, x):
    x = stem(x)
    return head((x + block(x)).relu().mean((2, 3), keepdim=True).view(-1, 8))


def network():
    block = nn.Sequential(
        nn.Conv2d(8, 16, 1, bias=False),
        norm(16),
        nn.ReLU6(),
        nn.Conv2d(16, 16, 3, padding=1, groups=16),
        nn.Hardswish(),
        nn.Conv2d(16, 8, 1),
    )
    stem = nn.Sequential(nn.Conv2d(4, 8, 3, padding=1), norm(8), nn.ReLU(), nn.MaxPool2d(2))
    return Model(residual, stem, block, nn.Linear(8, 5)).eval()


CASES = {
    "unary": Case(
        lambda: Model(unary),
        [ROWS],
        "Abs Ceiling Floor Negate Exp Sin Cos Sigmoid Tanh Gelu Hardswish SquareRoot "
        "ReciprocalSquareRoot Log Square LeakyReLU Softmax",
    ),
    "clamps": Case(lambda: Model(clamps), [IMAGE], "Clamp"),
    "binary": Case(
        lambda: Model(binary, nn.Conv2d(4, 4, 1), torch.randn(4, 1, 1), torch.randn(1)),
        [IMAGE, IMAGE],
        "Add Subtract Multiply Div Minimum Maximum GlobalAvgPooling2d",
    ),
    "linear": Case(
        lambda: each(nn.Linear(6, 5), nn.Sequential(nn.Linear(6, 3, bias=False), nn.ReLU())),
        [ROWS],
        "FullyConnected",
    ),
    "products": Case(
        lambda: Model(products, torch.randn(6, 5), torch.randn(5)),
        [("h", 6), ROWS, ("n", 6, "w")],
        "FullyConnected BatchMatrixMultiply",
    ),
    "convolutions": Case(
        lambda: each(
            nn.Conv2d(4, 5, 3, padding=1),
            nn.Conv2d(4, 6, (2, 3), (2, 1), (0, 2), (3, 2), groups=2, bias=False),
            nn.Sequential(nn.Conv2d(4, 4, 3, 2, 1, groups=4), nn.ReLU6()),
            nn.Conv2d(4, 12, (3, 2), groups=4),
            nn.Sequential(nn.Conv2d(4, 1, 1), nn.Conv2d(1, 3, 3), norm(3)),
            norm(4),
        ),
        [IMAGE],
        "Conv2d DepthwiseConv2d",
    ),
    "transposed": Case(
        lambda: each(
            nn.Sequential(nn.ConvTranspose2d(4, 5, 3, 2, 1), nn.ReLU()),
            nn.ConvTranspose2d(4, 6, (2, 3), (3, 2), (0, 1), groups=2, dilation=(2, 1)),
            nn.ConvTranspose2d(4, 4, 2, 2, groups=4, bias=False),
        ),
        [IMAGE],
        "ConvTranspose2d",
    ),
    "sequences": Case(
        lambda: each(
            nn.Sequential(nn.Conv1d(4, 6, 3, 2, 1), nn.ReLU(), nn.Conv1d(6, 2, 1)),
            nn.Conv1d(4, 4, 3, dilation=2, groups=4),
        ),
        [(2, 4, "h")],
        "Conv2d DepthwiseConv2d StaticReshape",
    ),
    "poolings": Case(
        lambda: each(
            nn.MaxPool2d(3, 2, 1),
            nn.MaxPool2d((2, 3), (1, 2), dilation=(2, 1)),
            nn.AvgPool2d((2, 3)),
            nn.AvgPool2d(3, 2, 1, count_include_pad=False),
            nn.AdaptiveAvgPool2d(1),
        ),
        [IMAGE],
        "MaxPooling2d AvgPooling2d GlobalAvgPooling2d",
    ),
    "ceil_mode": Case(
        lambda: each(
            nn.MaxPool2d(3, 2, ceil_mode=True),
            nn.MaxPool2d(2, 2, 1, ceil_mode=True),
            nn.MaxPool2d(3, 3, 1, dilation=2, ceil_mode=True),
            nn.MaxPool2d((12, 4), (3, 4), ceil_mode=True),
        ),
        [IMAGE],
        "MaxPooling2d",
        is_dynamic=False,
    ),
    "prelu": Case(lambda: each(prelu(4), prelu(1)), [IMAGE], "PReLU"),
    "resizes": Case(lambda: Model(resizes), [IMAGE], "StaticResizeBilinear2D", is_dynamic=False),
    "joins": Case(
        lambda: Model(joins, nn.Conv2d(4, 4, 1)),
        [IMAGE, IMAGE],
        "Concatenate2 Concatenate3 Concatenate4 Concatenate5",
    ),
    "moves": Case(
        lambda: Model(moves, nn.Conv2d(4, 5, 1)),
        [IMAGE],
        "StaticTranspose StaticConstantPad StaticReshape",
    ),
    "cuts": Case(
        lambda: Model(cuts, nn.Conv2d(4, 4, 1), nn.Conv2d(4, 2, 3)),
        [IMAGE],
        "StaticSlice StaticReshape",
        is_dynamic=False,
    ),
    "attention": Case(
        lambda: Model(attend, *(nn.Linear(6, 6) for _ in range(3))),
        [ROWS],
        "FullyConnected BatchMatrixMultiply Softmax",
    ),
    "network": Case(network, [IMAGE], "Conv2d DepthwiseConv2d MaxPooling2d Add FullyConnected"),
}
