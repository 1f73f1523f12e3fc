"""The `llama` operators, whose results in eager PyTorch come from ExecuTorch's own kernels."""

import importlib

import pytest
import torch
from torch import nn
from torch.export import Dim

from exporting import export

POSITIONS, HEADS, SHARED_HEADS, WIDTH = 24, 6, 2, 16
# A prompt, a second one, and then single tokens: the start and the length of each.
STEPS = [(0, 5), (5, 4), (9, 1), (10, 1), (11, 1)]
llama = torch.ops.llama


@pytest.fixture(autouse=True, scope="module")
def library():
    importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")


class Cached(nn.Module):
    def __init__(self, dtype=torch.float32):
        super().__init__()
        for name in ("keys", "values"):
            self.register_buffer(name, torch.zeros(1, POSITIONS, SHARED_HEADS, WIDTH, dtype=dtype))

    def forward(self, query, key, value, position):
        start = position.item()
        torch._check(start >= 0)
        torch._check(start + query.size(1) <= POSITIONS)
        return self.attend(query, key, value, start)


class Fused(Cached):
    def attend(self, query, key, value, start):
        caches = self.keys, self.values
        return llama.sdpa_with_kv_cache(
            query, key, value, *caches, start, query.size(1), None, 0.0, True
        )


class Separate(Cached):
    def attend(self, query, key, value, start):
        llama.update_cache(key, self.keys, start)
        llama.update_cache(value, self.values, start)
        return llama.custom_sdpa(query, self.keys, self.values, start, None, 0.0, True, 0.3)


class Ring(Cached):
    """Keeps eight positions, and masks the rest of the cache."""

    def attend(self, query, key, value, start):
        steps = torch.arange(query.size(1)) + start
        llama.update_cache_with_indices(key, self.keys, start, steps[None] % 8)
        llama.update_cache_with_indices(value, self.values, start, steps[None] % 8)
        mask = torch.where(torch.arange(POSITIONS) <= steps[:, None].clamp(max=7), 0, -torch.inf)
        return llama.custom_sdpa(query, self.keys, self.values, start, mask)


class Quantized(Cached):
    def __init__(self):
        super().__init__(torch.int8)
        self.register_buffer("scales", 0.02 + torch.rand(1, POSITIONS, SHARED_HEADS, 1) / 50)
        self.register_buffer("zeros", torch.randint(-5, 5, self.scales.shape, dtype=torch.int8))

    def attend(self, query, key, value, start):
        query, key, value = ((each * 25).to(torch.int8) for each in (query, key, value))
        llama.update_cache(key, self.keys, start)
        llama.update_cache(value, self.values, start)
        zeros = torch.ones_like(query[..., :1])
        parameters = zeros, zeros / 32, self.zeros, self.scales, self.zeros, self.scales
        return llama.custom_quantized_sdpa(
            query, self.keys, self.values, start, None, 0.0, True, None, *parameters
        )


@pytest.mark.parametrize("layer", [Fused, Separate, Ring, Quantized])
def test_attention_remembers_earlier_steps(layer):
    def step(start, length):
        heads = HEADS, SHARED_HEADS, SHARED_HEADS
        return *(torch.randn(1, length, each, WIDTH) for each in heads), torch.tensor([start])

    by_length = {1: Dim("length", min=1, max=8)}
    calls = [step(*each) for each in STEPS]
    exported = export(layer(), calls, (*[by_length] * 3, None), initialized=["keys", "values"])
    assert b"llama::" in exported.path.read_bytes()
    exported.check()
