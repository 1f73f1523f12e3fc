"""The fused transformer layer, and the nested tensors that pass through it."""

import pytest
import torch
from torch import Tensor, nn

import litevm
from expressions import check_each, sample
from oracle import Pair, export, script_source

pytestmark = pytest.mark.filterwarnings("ignore")

NESTED = "torch._nested_tensor_from_mask(x, real)"


def real_rows(*lengths, longest=5):
    return torch.arange(longest) < torch.tensor(lengths)[:, None]


class Encoder(nn.Module):
    def __init__(self, **options):
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True, **options)
        self.encoder = nn.TransformerEncoder(layer, 2, nn.LayerNorm(8))

    def forward(self, x: Tensor, mask: Tensor | None, padding: Tensor | None):
        return self.encoder(x, mask, padding)


@pytest.mark.parametrize("options", [{}, {"activation": "gelu", "norm_first": True}])
def test_an_encoder_heeds_every_kind_of_mask(options):
    pair = Pair(Encoder(**options).eval())
    x, causal = sample((3, 5, 8)), torch.ones(5, 5, dtype=torch.bool).triu(1)
    for padding in (None, ~real_rows(4, 1, 3), ~real_rows(5, 2, 3).flip(1) & ~real_rows(1, 1, 1)):
        for mask in (None, causal):
            pair.check_succeeds("forward", x, mask, padding)
            assert "aten::_transformer_encoder_layer_fwd" in pair.ran


@pytest.mark.parametrize(
    "expression",
    [
        f"{NESTED}.to_padded_tensor(2.0), {NESTED}.is_nested, x.is_nested, {NESTED}.dim()",
        f"torch.ops.aten.nested_to_padded_tensor({NESTED}, 1.0, [3, 6, 9])",
        "torch._nested_tensor_from_mask(x, real, False).to_padded_tensor(0.0, x.size())",
        "torch._nested_tensor_from_mask_left_aligned(x, real)",
    ],
)
def test_a_nested_tensor_keeps_the_real_rows(expression):
    masks = [real_rows(4, 0, 3), real_rows(5, 5, 5), real_rows(4, 1, 3).flip(1), real_rows(1, 2)]
    check_each(expression, "x, real", [(sample((3, 5, 8)), each) for each in masks])


@pytest.mark.parametrize("averages", [False, True])
def test_multi_head_attention_takes_nested_tensors(averages):
    source = f"""def run(self, x, real, p: List[Tensor]):
      n = {NESTED}
      y, weights = torch._native_multi_head_attention(
          n, n, n, 8, 2, p[0], p[1], p[2], p[3], None, True, {averages})
      return y.to_padded_tensor(0.0), weights
    """
    parameters = [sample(shape) / 4 for shape in ((24, 8), (24,), (8, 8), (8,))]
    pair = Pair(script_source(source))
    pair.check_succeeds("run", sample((3, 5, 8)), real_rows(4, 1, 3), parameters)


@pytest.mark.parametrize("use", ["n", "[n]", "n.relu()", "n[0]", "torch.cat([n, n])", "n.size(1)"])
def test_the_padding_of_a_nested_tensor_is_never_taken_for_data(use):
    source = f"def forward(self, x, real):\n  n = {NESTED}\n  return {use}\n"
    model = litevm.load(export(script_source(source)))
    with pytest.raises(litevm.Error, match="nested tensor"):
        model.run_method("forward", sample((3, 5, 8)), real_rows(4, 1, 3))


@pytest.mark.parametrize("out", ["", ", out=torch.empty(0, dtype=x.dtype)"])
def test_masked_softmax(out):
    x = sample((2, 3, 4, 4))
    calls = [
        (each, torch.rand(shape) < 0.4, dim, kind)
        for each in (x, x.double())
        for shape, kind in [((4, 4), 0), ((2, 4), 1), (x.shape, 2), (x.shape, None), ((3, 4), 1)]
        for dim in (3, 1)
    ]
    expression = f"torch.ops.aten._masked_softmax(x, mask, dim, kind{out})"
    check_each(expression, "x, mask, dim: int, kind: Optional[int]", calls)
