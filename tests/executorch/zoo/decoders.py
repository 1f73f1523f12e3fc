"""A decoder shaped like Llama, which keeps its keys and values in mutable buffers between calls."""

import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

from pte_recording import Program, both
from recipes import Catalog, Inputs
from weights import randomized

catalog = Catalog("decoders")

VOCABULARY, CONTEXT, WIDTH, HEADS, CACHED_HEADS = 200, 24, 64, 4, 2
DEPTH = WIDTH // HEADS


def _rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], -1)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm, self.gate_norm = nn.RMSNorm(WIDTH, 1e-5), nn.RMSNorm(WIDTH, 1e-5)
        self.query, self.out = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.key, self.value = (nn.Linear(WIDTH, CACHED_HEADS * DEPTH) for _ in range(2))
        self.gate, self.up = (nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * WIDTH, WIDTH, bias=False)
        for name in ("keys", "values"):
            self.register_buffer(name, torch.zeros(1, CACHED_HEADS, CONTEXT, DEPTH))

    def forward(self, x, positions, cos, sin, visible):
        normed = self.attention_norm(x)
        query, key, value = (
            projection(normed).unflatten(-1, (-1, DEPTH)).transpose(1, 2)
            for projection in (self.query, self.key, self.value)
        )
        # The two ways in which models write a cache.
        self.keys[:, :, positions] = _rotated(key, cos, sin)
        self.values.index_copy_(2, positions, value)
        keys, values = (
            cache.repeat_interleave(HEADS // CACHED_HEADS, 1) for cache in (self.keys, self.values)
        )
        attended = F.scaled_dot_product_attention(_rotated(query, cos, sin), keys, values, visible)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        normed = self.gate_norm(x)
        return x + self.down(F.silu(self.gate(normed)) * self.up(normed))


class Decoder(nn.Module):
    def __init__(self, layers=2):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(layers))
        self.head = nn.Sequential(nn.RMSNorm(WIDTH, 1e-5), nn.Linear(WIDTH, VOCABULARY))
        angles = torch.arange(CONTEXT)[:, None] * 100 ** -(torch.arange(0, DEPTH, 2) / DEPTH)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())
        self.register_buffer("visible", torch.ones(CONTEXT, CONTEXT, dtype=torch.bool).tril())

    def forward(self, tokens, positions):
        x = self.embedding(tokens)
        tables = self.cos[positions], self.sin[positions], self.visible[positions]
        for layer in self.layers:
            x = layer(x, positions, *tables)
        return self.head(x)


def steps(lengths):
    """Calls that feed the decoder so many more tokens each."""

    def call(positions):
        return torch.randint(VOCABULARY, (1, len(positions))), positions.clone()

    pieces = torch.arange(sum(lengths)).split(lengths)
    return Inputs([call(positions) for positions in pieces], probe=call(pieces[0]))


@both(catalog)
def decoder():
    return Program(randomized(Decoder()), steps([1] * 16))


@both(catalog)
def decoder_with_prompt():
    """A prompt, single steps, and then the longest piece that the file allows."""
    count = Dim("count", min=1, max=8)
    inputs = steps([5, 1, 1, 1, 8, 1, 1])
    return Program(randomized(Decoder(layers=1)), inputs, ({1: count}, {0: count}))
