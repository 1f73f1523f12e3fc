"""Embedding bags, in floating point and with quantized rows."""

import itertools

import pytest
import torch
from torch.ao import quantization
from torch.ao.nn import quantized

from oracle import Pair, script_source
from quantized_cases import check, quiet

pytestmark = quiet
INDICES = torch.tensor([3, 0, 1, 1, 9, 4, 2, 3])
OFFSETS = torch.tensor([0, 3, 3, 7, 8])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
def test_float_bags(dtype):
    tables = [torch.randn(10, 300).to(dtype), torch.randn(7, 10).to(dtype).T]
    for table, mode, has_last in itertools.product(tables, range(3), (False, True)):
        factors = torch.randn(8).to(dtype) if mode == 0 and has_last else None
        args = [table, INDICES, OFFSETS, False, mode, False, factors, has_last]
        check("aten::embedding_bag", *args)
        check("aten::embedding_bag.padding_idx", *args, -9)
        check("aten::_embedding_bag", *args, 3)
        check("aten::_embedding_bag_forward_only", *args)
    check("aten::embedding_bag", table, INDICES.int(), OFFSETS.int(), False, 2)
    check("aten::embedding_bag", table, INDICES + 1, OFFSETS, raises=True)
    check("aten::embedding_bag", table, INDICES, OFFSETS + 1, raises=True)


@pytest.mark.parametrize("order", [2.0, 1.0, 0.5, float("inf")])
def test_renorm(order):
    args = [torch.randn(10, 6), INDICES.reshape(2, 4), 1.5, order]
    for name in ("embedding_renorm", "embedding_renorm_", "_no_grad_embedding_renorm_"):
        check(f"aten::{name}", *args)
    check("aten::embedding_renorm.out", *args, torch.empty(10, 6))


@pytest.mark.parametrize("bits", ["byte", "4bit", "2bit"])
def test_fused_rows(bits):
    prefix = f"quantized::embedding_bag_{bits}"
    table = torch.randn(10, 20)
    table[4] = 0.3
    check(f"{prefix}_prepack", table)
    check(f"{prefix}_prepack", table.half())
    if bits != "byte":
        check(f"{prefix}_prepack", table, True, 50, 0.3)
    fused = getattr(torch.ops.quantized, f"embedding_bag_{bits}_prepack")(table)
    check(f"{prefix}_unpack", fused, exact=True)

    pool = f"{prefix}_rowwise_offsets"
    mapping = torch.tensor([5, -1, 0, 9, 1, 2, 3, 4, -1, 7], dtype=torch.int32)
    check(pool, fused, INDICES, OFFSETS, exact=True)
    check(pool, fused, INDICES.int().reshape(2, 4), exact=True)
    check(pool, fused, INDICES, OFFSETS, False, 1, False, torch.randn(8), None, True, exact=True)
    for rows in (mapping, mapping[2:3]):
        check(pool, fused, INDICES, OFFSETS, False, 0, True, None, rows, exact=True)
    check(pool, fused, INDICES + 1, OFFSETS, raises=True)


class Tables(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        floats = [torch.nn.Embedding(10, 12), torch.nn.EmbeddingBag(10, 12, mode="sum")]
        for each in floats:
            each.qconfig = config
        self.rows = quantized.Embedding.from_float(floats[0])
        self.rows.dtype = config.weight().dtype  # from_float() forgets it.
        self.bags = quantized.EmbeddingBag.from_float(floats[1])

    def forward(self, indices: torch.Tensor, offsets: torch.Tensor):
        return self.rows(indices), self.rows(indices.view(2, 4)), self.bags(indices, offsets)


@pytest.mark.parametrize("suffix", ["", "_4bit"])
def test_packed_tables(suffix):
    pair = Pair(Tables(getattr(quantization, f"float_qparams_weight_only_qconfig{suffix}")).eval())
    pair.check_succeeds("forward", INDICES, OFFSETS)
    pair.check("forward", INDICES + 1, OFFSETS)


def test_a_table_that_is_packed_in_the_call():
    source = """def run(self, table, scales, zeros, indices):
      weight = torch.quantize_per_channel(table, scales, zeros, 0, torch.quint8)
      packed = ops.quantized.embedding_bag_prepack(weight)
      unpacked = ops.quantized.embedding_bag_unpack(packed).dequantize()
      version, tensors, floats, ints = packed.__getstate__()
      state = version, tensors[0].dequantize(), floats, ints
      return ops.quantized.embedding_byte(packed, indices), unpacked, state
    """.replace("ops.", "torch.ops.")
    scales, zeros = torch.rand(10) / 30, torch.rand(10) * 200
    Pair(script_source(source)).check_succeeds("run", torch.randn(10, 6), scales, zeros, INDICES)
