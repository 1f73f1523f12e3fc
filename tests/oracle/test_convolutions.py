import pytest
import torch
from torch import nn

from expressions import check_each, sample
from oracle import Pair
from window_cases import images, picker

PARAMETERS = (
    "x: Tensor, w: Tensor, b: Optional[Tensor], s: List[int], p: List[int], d: List[int], "
    "o: List[int], g: int"
)


def calls(spatial, transposed):
    pick = picker(spatial)
    for index in range(18):
        dtype = torch.float64 if index % 4 == 3 else torch.float32
        groups = (1, 2, 4)[index % 3]
        channels = (4, 8 // groups) if transposed else (8, 4 // groups)
        weight = sample((*channels, *pick(2, 3)), dtype)
        bias = sample((8,), dtype) if index % 2 else None
        stride = pick(1, 2, 3)
        extra = [index % each if transposed else 0 for each in stride]
        for x in images(4, pick(5, 6, 7), dtype):
            yield x, weight, bias, stride, pick(0, 1, 2), pick(1, 2), extra, groups
    x, weight = sample((2, 4, *pick(4))), sample((4, 4, *pick(3)))
    good = [x, weight, None, pick(1), pick(0), pick(1), pick(0), 1]
    yield x.long(), weight.long(), *good[2:]
    changes = [(0, x[:, :3]), (0, x.double()), (0, x[0, 0]), (0, x[..., :0]), (0, x[..., :1])]
    changes += [(1, weight[0]), (2, sample((3,))), (3, pick(0)), (4, pick(-1)), (4, pick(5))]
    changes += [(6, pick(1)), (7, 0), (7, 3)] if transposed else [(7, 0), (7, 3)]
    for position, value in changes:
        yield *good[:position], value, *good[position + 1 :]


@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_convolution_matches_pytorch(spatial):
    check_each(f"torch.conv{spatial}d(x, w, b, s, p, d, g)", PARAMETERS, calls(spatial, False))


@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_transposed_convolution_matches_pytorch(spatial):
    expression = f"torch.conv_transpose{spatial}d(x, w, b, s, p, o, g, d)"
    check_each(expression, PARAMETERS, calls(spatial, True))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_general_convolution_matches_pytorch(spatial, transposed):
    batched = [call for call in calls(spatial, transposed) if call[0].dim() == spatial + 2]
    check_each(f"torch.convolution(x, w, b, s, p, d, {transposed}, o, g)", PARAMETERS, batched)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("padding", ["same", "valid", "full"])
@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_named_padding_matches_pytorch(spatial, padding):
    cases = list(calls(spatial, False))[:30]
    cases += [(*call[:3], [1] * spatial, *call[4:]) for call in cases]
    for name in (f"conv{spatial}d", "_convolution_mode"):
        expression = f"torch.{name}(x, w, b, s, '{padding}', d, g)"
        check_each(expression, PARAMETERS, cases, may_always_fail=padding == "full")


class Block(nn.Module):
    def __init__(self, spatial):
        super().__init__()
        self.conv = getattr(nn, f"Conv{spatial}d")(4, 4, 3, padding=1)
        self.norm = getattr(nn, f"BatchNorm{spatial}d")(4)
        self.norm.running_mean.normal_()
        self.up = getattr(nn, f"ConvTranspose{spatial}d")(4, 6, 3, 2, 1, 1, groups=2)

    def forward(self, x):
        return self.up(torch.relu(self.norm(self.conv(x)) + x))


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_layers_with_constant_weights_match_pytorch(spatial, traced):
    block, x = Block(spatial).eval(), sample((2, 4, *[5] * spatial))
    pair = Pair(torch.jit.trace(block, x) if traced else block)
    pair.check_succeeds("forward", x)
