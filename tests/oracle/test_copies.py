"""Copies, conversions and joins: values, dtypes, strides, sharing and errors are PyTorch's."""

import pytest
import torch

from oracle import Pair
from tensor_cases import DTYPES, EVERY_TENSOR, Table, lines, numbers

COPIES = lines("""
    x.to(torch.float32)
    x.to(torch.int16)
    x.to(torch.float32, copy=True)
    x.to(torch.bfloat16).to(torch.float64)
    x.to(torch.float32, memory_format=torch.channels_last)
    x.to(torch.float32, memory_format=torch.contiguous_format)
    x.to(x.device, torch.float64)
    x.to(x.long())
    x.to(dtype=torch.bool, layout=torch.strided, device=x.device)
    x.to(x.device)
    x.to(x.device, None, False, True)
    x.to(dtype=None, copy=True)
    x.to(non_blocking=True)
    x.type_as(x)
    x.type_as(x.double())
    x.cpu()
    torch.ops.aten._to_copy(x)
    torch.ops.aten._to_copy(x, out=x.flatten()[:0].double().clone())
    torch.ops.aten._to_copy(x, dtype=torch.int32, memory_format=torch.contiguous_format)
    x.copy_(x.flip([0]).double())
    x.copy_(x[0].clone())
    x.clone().copy_(2)
    x.clone().copy_(2.5)
    torch.ops.aten.copy(x, x.flip([0]))
    x.fill_(2.5)
    x.fill_(300)
    x.fill_(-1)
    x.fill_(x.flatten()[-1])
    x.fill_(x)
    x.zero_()
    torch.fill(x, 3)
    torch.fill(x, x.flatten()[0])
    torch.ops.aten.zero(x)
    torch.cat([x])
    torch.cat([x, x[:1], x])
    torch.cat([x, x.long()], -1)
    torch.cat([x, x.contiguous()], 1)
    torch.cat([x, x], 1)
    torch.cat([x.flatten()[:0].double(), x], 1)
    torch.cat([x, x.T])
    torch.concat([x, x], 2)
    torch.concatenate([x, x], -2)
    torch.cat([x, x], 0, out=x.flatten()[:0].clone())
    torch.stack([x, x.flip([0])])
    torch.stack([x, x.double()], -1)
    torch.stack([x, x, x], 1)
    torch.stack([x, x.T], 2)
    torch.stack([x, x], 0, out=x.flatten()[:0].clone())
    x.flip([0])
    x.flip([-1, 1])
    x.roll([1])
    x.roll([-7], [0])
    x.roll([1, 2], [1, -1])
    x.roll([0], [1])
    x.repeat([2])
    x.repeat([2, 1, 3])
    x.repeat([1, 2, 0, 1])
    x.repeat([2, 1, 2, 1, 2])
    x.tril()
    x.tril(-1)
    x.tril(100)
    x.triu(2)
    x.triu(-100)
    x.clone().tril_(1)
    x.clone().triu_()
    torch.triu(x, 1, out=x.clone().contiguous())
""")
REFUSED = lines("""
    torch.cat(torch.jit.annotate(List[Tensor], []))
    torch.stack(torch.jit.annotate(List[Tensor], []))
    torch.stack([x, x], 9)
    [y[1:].copy_(y[:-1]) for y in [x.flatten()[0].repeat([4])]][0]
    x.flip([0, 0])
    x.flip([7])
    x.roll([1, 2], [0])
    x.repeat([-1, 1, 1, 1, 1])
""")

# The write shows in the argument exactly if the result shares its memory.
copies = Table("x", "r = {}; seen = r.clone(); r.fill_(1); return seen, r", COPIES)
refusals = Table("x", "return {}", REFUSED)
mixed = Table("x, y", "return {}", ["torch.cat([x, y])", "x.copy_(y)", "x.to(y)"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("row", COPIES)
def test_a_copy_equals_pytorchs_and_shares_what_pytorchs_does(row):
    assert copies.check(row, EVERY_TENSOR) > 0


@pytest.mark.parametrize("row", REFUSED)
def test_an_impossible_copy_raises_what_pytorch_raises(row):
    assert refusals.check(row, EVERY_TENSOR) == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("row", mixed.rows)
def test_every_pair_of_dtypes_is_promoted_or_converted_as_in_pytorch(row):
    cases = {
        (a, b): (numbers(2, 3, dtype=a, low=0), numbers(2, 3, dtype=b, low=0, seed=1))
        for a in DTYPES
        for b in DTYPES
    }
    assert mixed.check(row, cases) == len(cases)


class Branches(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Conv2d(3, 4, 3, padding=1)
        self.second = torch.nn.Conv2d(11, 2, 1)

    def forward(self, x):
        y = self.first(x)
        joined = torch.cat([y, x, y.relu()], 1)
        facts = joined.stride(), joined.is_contiguous(), joined.to(x.dtype).stride(1)
        z = self.second(joined)
        z[:, 1].copy_(self.first(x).to(torch.float64)[:, 0])
        return facts, z, joined.permute(0, 2, 3, 1), self.first(x).zero_(), y.squeeze_(0)


@pytest.mark.parametrize("format", [torch.contiguous_format, torch.channels_last])
def test_joining_between_convolutions_does_not_reveal_the_optimisers_layout(format):
    image = torch.rand(1, 3, 6, 5).contiguous(memory_format=format)
    assert isinstance(Pair(Branches().eval()).check("forward", image), tuple)
