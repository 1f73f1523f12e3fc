import pytest
import torch

import litevm
from expressions import check_each
from oracle import Pair, assert_same, export, script_source


@pytest.mark.parametrize(
    "options", ["mask", "is_causal=True", "mask, scale=0.3", "enable_gqa=True"]
)
def test_scaled_dot_product_attention(options):
    def heads_inside(heads=4):
        return torch.randn(2, 5, heads, 8).transpose(1, 2)

    blind = torch.rand(5, 5) < 0.7
    blind[1] = False
    inputs = [
        (heads_inside(), heads_inside(), heads_inside()),
        (heads_inside(), heads_inside(2), heads_inside(2)),
        tuple(torch.randn(2, 4, 5, 8, dtype=torch.float64) for _ in range(3)),
        (torch.randn(5, 8), torch.randn(5, 8), torch.randn(5, 3)),
        (heads_inside(), torch.randn(1, 4, 5, 8), torch.randn(4, 5, 6)),
        (heads_inside(), torch.randn(2, 4, 5, 7), heads_inside()),
        (torch.randn(2, 4, 3, 8), torch.randn(2, 4, 7, 8), torch.randn(2, 4, 7, 8)),
    ]
    calls = [
        (*each, mask)
        for each in inputs
        for mask in (None, blind, torch.randn(2, 1, 1, 5, dtype=each[0].dtype), blind[:4, :4])
    ]
    expression = f"torch.ops.aten.scaled_dot_product_attention(q, k, v, {options})"
    check_each(expression, "q, k, v, mask: Optional[Tensor]", calls)


@pytest.mark.parametrize("weights", ["False, True", "True, True", "True, False"])
def test_fused_multi_head_attention(weights):
    x, y = torch.randn(2, 5, 12), torch.randn(5, 2, 12).transpose(0, 1)
    layers = [torch.randn(36, 12) / 4, torch.randn(36), torch.randn(12, 12) / 4, torch.randn(12)]

    def mask(*shape):
        hidden = torch.rand(shape) < 0.4
        hidden[..., 0] = False
        return hidden

    masks = [(None, None), (mask(5, 5), 0), (mask(2, 5), 1), (mask(2, 3, 5, 5), 2)]
    calls = [(x, other, layers, *each) for other in (x, y) for each in masks]
    calls.append((x, y[:, :4], layers, None, None))
    # Weights that are not asked for are an undefined tensor, which PyTorch cannot return.
    kept = "[0]" if weights.startswith("False") else ""
    check_each(
        "torch._native_multi_head_attention(x, y, y, 12, 3, p[0], p[1], p[2], p[3], "
        f"m, {weights}, kind){kept}",
        "x, y, p: List[Tensor], m: Optional[Tensor], kind: Optional[int]",
        calls,
    )


def test_dropout_in_attention_draws_what_pytorch_does():
    call = "torch.ops.aten.scaled_dot_product_attention(x, x, x, None, 0.4)"
    module, x = script_source(f"def forward(self, x):\n  return {call}\n"), torch.randn(2, 3, 5, 8)
    got = litevm.load(export(module), seed=3).run_method("forward", x)
    torch.manual_seed(3)
    assert_same(got, module(x))


@pytest.mark.parametrize("queries", [1, 53])
def test_long_attention_takes_masks_of_every_layout(queries):
    q, k, v = (torch.randn(2, rows, 3, 12).transpose(1, 2) for rows in (queries, 141, 141))
    padding = torch.arange(141) < torch.tensor([141, 9]).view(2, 1, 1, 1)
    masks = [
        padding,
        padding.expand(2, 1, queries, 141).contiguous(),
        padding.flip(3).expand(2, 3, queries, 141),
        torch.rand(141, queries).t() < 0.5,
        torch.randn(1, 3, queries, 141),
        torch.randn(queries, 1),
    ]
    calls = [(q, k, v, mask) for mask in masks] + [(q, k.mT.contiguous().mT, v, None)]
    check_each(
        "torch.ops.aten.scaled_dot_product_attention(q, k, v, mask)",
        "q, k, v, mask: Optional[Tensor]",
        calls,
    )


class ConstantProducts(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.matrix, self.bias = torch.randn(7, 19), torch.randn(19)

    def forward(self, x, kind: int):
        if kind == 0:
            return torch.matmul(x, self.matrix).relu()
        if kind == 1:
            return torch.mm(x, self.matrix)
        if kind == 2:
            return torch.addmm(self.bias, x, self.matrix)
        if kind == 3:
            return torch.addmm(self.bias * x.sum(-1, keepdim=True), x, self.matrix)
        if kind == 4:
            return torch.addmm(x.sum(-1, keepdim=True), x, self.matrix)
        if kind == 5:
            return torch.nn.functional.linear(x, self.matrix.t(), self.bias * x.sum())
        return torch.addmm(self.bias, x, self.matrix, beta=2)


def test_a_product_with_a_constant_matrix_agrees_and_refuses_the_same_inputs():
    pair = Pair(ConstantProducts())
    inputs = [torch.randn(shape) for shape in [(7,), (1, 7), (5, 7), (2, 5, 7), (0, 7), (5, 6)]]
    for x in [*inputs, torch.randn(7, 5).t(), torch.randn(5, 7).double()]:
        for kind in range(7):
            pair.check("forward", x, kind)


def test_batched_products_read_views_in_place():
    q, k = (torch.randn(2, rows, 3, 21).transpose(1, 2) for rows in (9, 37))
    calls = [(q, k.mT), (q[:, :, :1], k.mT), (torch.randn(2, 3, 1, 37), k)]
    row, wide = torch.randn(2, 1, 5), torch.randn(2, 5, 300)
    calls += [(row, wide), (row, wide.mT.contiguous().mT), (wide.mT, row.mT)]
    check_each("torch.matmul(a, b)", "a, b", calls)


class SelfAttention(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.p = [torch.randn(shape) / 4 for shape in ((36, 12), (36,), (12, 12), (12,))]

    def forward(self, x):
        p = self.p
        return torch._native_multi_head_attention(x, x, x, 12, 3, p[0], p[1], p[2], p[3])


def test_multi_head_attention_with_constant_weights():
    pair, x = Pair(SelfAttention()), torch.randn(2, 9, 12)
    pair.check_succeeds("forward", x)
    for other in (x[:1, :1], x[:, :, :6], x.double()):
        pair.check("forward", other)
