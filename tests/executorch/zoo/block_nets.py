"""The layers of the `blocks` group that have weights or parts."""

import itertools

import torch
from torch import nn


def perceptron(*widths):
    layers = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def feed_forward(width, hidden):
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, hidden),
        nn.Dropout(),
        nn.ReLU(),
        nn.Linear(hidden, width),
        nn.Dropout(),
    )


class Attention(nn.Module):
    """On [length, batch, width], with no projections. It takes two masks and uses neither."""

    def __init__(self, heads):
        super().__init__()
        self.heads = heads

    def forward(self, query, key, value, padding_mask=None, attention_mask=None):
        depth = query.shape[2] // self.heads
        q, k, v = (
            x.reshape(x.shape[0], -1, depth).transpose(0, 1)
            for x in (query * depth**-0.5, key, value)
        )
        weights = torch.bmm(q, k.transpose(1, 2)).float().softmax(-1)
        return torch.bmm(weights, v).transpose(0, 1).reshape(query.shape)


class Step(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


class ModularAttention(nn.Module):
    """The same with dropout, and with a submodule for every step."""

    def __init__(self, heads):
        super().__init__()
        self.heads = heads
        self.scale, self.reshape = Step(torch.mul), Step(torch.reshape)
        self.swap, self.product = Step(torch.transpose), Step(torch.bmm)
        self.normalize = nn.Sequential(nn.Softmax(-1), nn.Dropout())

    def forward(self, query, key, value):
        _, batch, width = query.shape
        depth = width // self.heads
        q, k, v = (
            self.swap(self.reshape(x, (x.shape[0], batch * self.heads, depth)), 0, 1)
            for x in (self.scale(query, depth**-0.5), key, value)
        )
        weights = self.normalize(self.product(q, self.swap(k, -1, -2)))
        return self.reshape(self.swap(self.product(weights, v), 0, 1), query.shape)


class EmformerBlock(nn.Module):
    """A chunk and its lookahead attend to a memory, to cached keys and values, and to themselves.

    One layer norm serves three places, so the file holds a weight that is used several times.
    """

    def __init__(self, width, hidden):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.attention = Attention(heads=8)
        self.feed_forward = feed_forward(width, hidden)

    def forward(self, memory, chunk, lookahead, cached_keys, cached_values):
        def with_cache(projection, cached):
            remembered, *recent = projection(torch.cat([memory, chunk, lookahead])).tensor_split(3)
            return torch.cat([remembered, cached, *recent])

        frames = torch.cat([chunk, lookahead])
        keys, values = with_cache(self.key, cached_keys), with_cache(self.value, cached_values)
        attended = self.attention(self.query(self.norm(frames)), keys, values) + frames
        return self.norm(self.feed_forward(self.norm(attended)) + attended)


class AddingDelegate(nn.Module):
    """(a + b) * s, where the sum is left to a backend in tests/conformance/backends.py."""

    def __init__(self):
        from executorch.exir import to_edge
        from executorch.exir.lowered_backend_module import LoweredBackendModule

        super().__init__()
        adding = torch.export.export(Step(torch.add), (torch.ones(1, 3), torch.ones(1, 3)))
        edge = to_edge(adding).exported_program()
        self.add = LoweredBackendModule(edge, "backend_demo", b"basic_module_add", [])

    def forward(self, a, b, s):
        return self.add(a, b)[0] * s


class Segmenter(nn.Module):
    """A small U-shaped network, for images of any size."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
        self.deep = nn.Sequential(
            nn.MaxPool2d(2),
            nn.Conv2d(8, 8, 3, padding=1, groups=8),
            nn.Hardswish(),
            nn.ConvTranspose2d(8, 4, 2, stride=2),
        )
        self.head = nn.Conv2d(12, 5, 1)

    def forward(self, image):
        fine = self.stem(image)
        scores = self.head(torch.cat([fine, self.deep(fine)], 1))
        return scores, scores.mean((2, 3))
