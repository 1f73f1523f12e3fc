"""Our versions of ExecuTorch's test models, and small networks with dynamic shapes or a .ptd."""

from functools import partial

import torch
from torch import nn
from torch.export import Dim

from exporting import Function, Options
from pte_recording import Program, add_both, both, drawn
from recipes import Catalog, Inputs
from samples import images
from weights import for_images, randomized
from zoo import block_nets

catalog = Catalog("blocks")


def normal(*arguments):
    """Draws a tensor for each list, which is its shape, and passes anything else as it is."""
    return drawn(lambda: tuple(torch.randn(a) if isinstance(a, list) else a for a in arguments))


def _function(function, *arguments):
    return Program(Function(function), normal(*arguments))


for _name, *_definition in (
    ("unused_argument", lambda x, unused: x.sin(), [4], [5]),
    ("identity", lambda x: x.clone(), [3, 4]),
    ("no_op", lambda x: x, [3, 4]),
    ("reshape", lambda x, shape: x.reshape(shape), [4, 6], (2, -1, 3)),
    ("transpose", lambda x, a, b: x.transpose(a, b), [2, 3, 4], 0, 2),
    ("mul", lambda x, y: x * y, [3, 2], [3, 2]),
    ("add", lambda x, y: x + y, [1, 3], [1, 3]),
    ("sin", lambda x: x.sin(), [100]),
    ("bmm", lambda x, y: x.bmm(y), [2, 3, 5], [2, 5, 4]),
    ("bmm_transposed", lambda x, y: x.bmm(y.mT), [2, 3, 5], [2, 4, 5]),
    ("tensor_split", lambda x, count, dim: x.tensor_split(count, dim), [2, 8], 3, 1),
    ("split", lambda x, size, dim: x.split(size, dim), [7, 2], 3, 0),
    ("cat", lambda x, y, unused, dim: torch.cat([x, y], dim), [2, 3], [2, 1], [2, 2], 1),
):
    add_both(catalog, _name, partial(_function, *_definition))


@both(catalog)
def tensor_item():
    def ones(height, width):
        sizes = height.item(), width.item()
        for size in sizes:
            torch._check(size >= 2)
            torch._check(size <= 100)
        return torch.ones(sizes)

    calls = [tuple(map(torch.tensor, sizes)) for sizes in ((10, 20), (2, 100), (100, 3))]
    return Program(Function(ones), Inputs(calls))


@both(catalog)
def repeat():
    def repeated(counted, row):
        rows = row.repeat(counted.shape[0], 1)
        return rows * rows, row + row

    inputs = drawn(lambda sizes: tuple(map(torch.randn, sizes)), (4, 5), (10, 2), (3, 10))
    return Program(Function(repeated), inputs, ({0: Dim("n", max=10)}, {0: Dim("m", max=10)}))


@both(catalog)
def narrowing_mlp():
    return Program(randomized(block_nets.perceptron(7, 6, 5, 4, 3)), normal([2, 7]))


@both(catalog)
def mlp():
    return Program(randomized(block_nets.perceptron(32, 64, 48, 24, 10)), normal([5, 32]))


@both(catalog)
def feed_forward():
    return Program(randomized(block_nets.feed_forward(48, 96)), normal([6, 2, 48]))


@both(catalog)
def attention():
    inputs = normal([5, 2, 32], [7, 2, 32], [7, 2, 32], None, None)
    return Program(block_nets.Attention(heads=4), inputs)


@both(catalog)
def modular_attention():
    inputs = normal([5, 2, 32], [7, 2, 32], [7, 2, 32])
    return Program(block_nets.ModularAttention(heads=4).eval(), inputs)


@both(catalog)
def emformer():
    inputs = normal(*([length, 1, 256] for length in (8, 8, 8, 32, 32)))
    return Program(randomized(block_nets.EmformerBlock(256, 512)), inputs)


@both(catalog)
def composite_delegate():
    inputs = normal([1, 3], [1, 3], [1, 3])
    # ExecuTorch's Python package has no such backend, and no way to add one.
    model = block_nets.AddingDelegate()
    return Program(model, inputs, backends=("backend_demo",), executorch_calls=0)


@both(catalog)
def dynamic_encoder():
    layer = nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
    inputs = drawn(lambda length: (torch.randn(2, length, 32),), 7, 24, 2)
    return Program(randomized(layer), inputs, ({1: Dim("length", min=2, max=24)},))


@both(catalog)
def dynamic_segmenter():
    inputs = drawn(lambda size: (images(1, 3, *size),), (12, 16), (32, 32), (8, 22))
    sizes = {2: 2 * Dim("h", min=4, max=16), 3: 2 * Dim("w", min=4, max=16)}
    return Program(for_images(block_nets.Segmenter(), (1, 3, 16, 16)), inputs, (sizes,))


@both(catalog)
def external_weights():
    model = for_images(block_nets.Segmenter(), (1, 3, 16, 16))
    inputs = drawn(lambda: (images(2, 3, 16, 20),))
    return Program(model, inputs, options=Options(external_weights=True))
