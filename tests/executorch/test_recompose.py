"""What is put back together at load and what is not. No result, error or state may change."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

import litevm
from exporting import assert_close, export
from zoo import decoders

BUILD = Path(os.environ.get("LITEVM_BUILD_DIR", Path(__file__).parents[2] / "build" / "release"))
ATTENTION = "scaled_dot_product_attention"
LENGTH = Dim("length", min=1, max=12)

both_forms = pytest.mark.parametrize("xnnpack", [False, True], ids=["portable", "xnnpack"])


def run_tool(name, *arguments):
    return subprocess.run(
        [BUILD / "bin" / name, *arguments], capture_output=True, text=True, check=True
    ).stdout


def optimized(exported):
    """Checks the results. Then counts each operator and each fused chain, by short name."""
    exported.check(executorch=False)
    found = Counter()
    for line in run_tool("lite_tool", "disasm", exported.path, "--optimized").splitlines():
        code, _, note = line.partition("#")
        if "try_prepared" in code:
            found[f"[{note.partition(';')[0].strip().replace('aten::', '')}]"] += 1
        found.update(
            word.partition("::")[2].partition(".")[0] for word in code.split() if "::" in word
        )
    return found


def copies(found):
    return {name for name in found if name.endswith("_copy") or "clone" in name} - {"own_copy"}


def outcome(module, *arguments):
    try:
        return module(*arguments)
    except litevm.Error:
        return None


def assert_fails(exported, *arguments):
    for optimize in (False, True):
        assert outcome(litevm.load(exported.path, optimize=optimize), *arguments) is None


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(8)
        self.up, self.down = nn.Linear(8, 24), nn.Linear(24, 8, bias=False)

    def forward(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x))))


@both_forms
@pytest.mark.parametrize("shapes", [None, ({0: Dim("batch", max=4), 1: LENGTH},)])
def test_linear_layers_fuse_with_what_follows(xnnpack, shapes):
    sizes = [(2, 5), (1, 1), (4, 12)] if shapes else [(2, 5)]
    calls = [(torch.randn(*size, 8),) for size in sizes]
    found = optimized(export(Residual(), calls, shapes, xnnpack=xnnpack))
    assert found["[linear + gelu]"] == found["[linear + add]"] == found["layer_norm"] == 1
    assert not copies(found)


def test_a_product_with_factors_or_a_matrix_added_is_no_linear_layer():
    def products(x, w, row, matrix):
        return (
            torch.addmm(row, x, w, beta=2),
            torch.addmm(row, x, w, alpha=3),
            torch.addmm(matrix, x, w),
        )

    found = optimized(export(products, tuple(map(torch.randn, [(3, 4), (4, 5), 5, (3, 5)]))))
    assert found["addmm"] == 3


def test_products_of_batches_broadcast_without_copies():
    def products(a, b, c):
        return a @ b, b.mT @ a.mT, a @ c, (a @ b).reshape(3, 2, 6, 4)

    found = optimized(export(products, tuple(map(torch.randn, [(2, 3, 4, 5), (3, 5, 6), (5, 2)]))))
    assert not copies(found)


class Activated(nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8).eval()
        self.norm.running_mean.normal_()
        self.activation = activation

    def forward(self, x):
        return self.activation(self.norm(self.convolution(x)))


@both_forms
@pytest.mark.parametrize("name", ["hardswish", "hardsigmoid", "silu"])
def test_a_convolution_takes_in_its_activation(name, xnnpack):
    x = 8 * torch.randn(1, 3, 6, 6)
    found = optimized(export(Activated(getattr(F, name)), (x,), xnnpack=xnnpack))
    assert [each for each in found if each.endswith(f" + {name}]")]


def test_curves_that_are_nearly_activations_are_left():
    def curves(x, y, wide):
        return (
            F.relu6(x + 2) / 6,
            F.relu6(x + 3) / 5,
            (x + 3).clamp(0, 5) / 6,
            F.relu6(torch.add(x, 3, alpha=2)) / 6,
            F.relu6(x + torch.full((2, 1), 3.0)) / 6,
            y * F.relu6(x + 3) / 6,
            y * x.sigmoid(),
            x.clamp(1, 2).clamp(3, 4),
            wide * wide.sigmoid(),
        )

    x = torch.linspace(-8, 8, 33)
    found = optimized(export(curves, (x, x.flip(0), x.double())))
    assert not {"hardswish", "hardsigmoid", "silu"} & found.keys()


def test_rms_norm_is_found_only_along_the_last_dimension():
    def scale(x, dim, power=2):
        return (x.pow(power).mean(dim, keepdim=True) + 0.1).rsqrt()

    def norms(x, y, weight):
        return F.rms_norm(x, [4], weight, 0.5), x * scale(x, 0), x * scale(y, 1), x * scale(x, 1, 4)

    found = optimized(export(norms, tuple(map(torch.randn, [(4, 4), (4, 4), 4]))))
    assert (found["rms_norm"], found["rsqrt"], found["mul"]) == (1, 3, 3)


def test_pooling_keeps_its_indices_only_if_they_are_read():
    def pools(x):
        return F.max_pool2d(x, 2), *F.max_pool2d(x, 3, return_indices=True)

    found = optimized(export(pools, (torch.randn(1, 2, 6, 6),)))
    assert found["max_pool2d"] == found["max_pool2d_with_indices"] == 1


def heads(length=5):
    return tuple(torch.randn(2, 3, length, 4) for _ in range(3))


def visible(length=5):
    """The first query sees no key."""
    return torch.ones(length, length, dtype=torch.bool).tril(-1)


ATTENTIONS = {
    "plain": lambda q, k, v, _: F.scaled_dot_product_attention(q, k, v),
    "causal": lambda q, k, v, _: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    "flags": lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, mask, scale=0.3),
    "bias": lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, mask.float()[3:4]),
}


@both_forms
@pytest.mark.parametrize("kind", ATTENTIONS)
def test_attention_is_one_operator(kind, xnnpack):
    found = optimized(export(ATTENTIONS[kind], (*heads(), visible()), xnnpack=xnnpack))
    assert found[ATTENTION] == 1
    assert not {"bmm", "matmul", "where", "arange"} & found.keys()


@both_forms
@pytest.mark.parametrize("kind", ["causal", "flags"])
def test_attention_of_dynamic_length_is_one_operator(kind, xnnpack):
    calls = [(*heads(length), visible(length)) for length in (5, 1, 12)]
    shapes = (*[{2: LENGTH}] * 3, {0: LENGTH, 1: LENGTH})
    exported = export(ATTENTIONS[kind], calls, shapes, xnnpack=xnnpack)
    assert optimized(exported)[ATTENTION] == 1
    if kind == "flags":
        assert_fails(exported, *heads(1), visible(3))


def test_what_is_nearly_attention_is_left():
    def safe(scores, dim):
        return torch.ops.aten._safe_softmax(scores, dim)

    def near_misses(q, k, v, mask, larger):
        weights = safe(q @ k.mT, -1)
        return (
            # A plain softmax gives NaN where the safe one gives zeros.
            (torch.where(mask, 0.0, -torch.inf).add(q @ k.mT).softmax(-1) @ v).isnan(),
            safe(q @ v.mT, -2) @ v,
            safe(v @ k.mT + larger, -1) @ v,
            weights @ v,
            weights,
        )

    found = optimized(export(near_misses, (*heads(), visible(), torch.randn(2, 1, 1, 5, 5))))
    assert found[ATTENTION] == 0


def test_a_mask_that_is_nearly_causal_is_kept():
    def shifted(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, torch.ones(5, 5, dtype=torch.bool).tril(1))

    assert optimized(export(shifted, heads()))[ATTENTION] == 1


def test_copies_become_views_and_outputs_still_share_nothing():
    def views(x):
        y = x.permute(2, 0, 1).contiguous()
        return y[1:, 0], y.permute(1, 2, 0), x.clone(), x[:, :1].expand(2, 3, 4), *x.split(3, 2)

    x = torch.randn(2, 3, 4)
    exported = export(views, (x,))
    assert not copies(optimized(exported))
    given = x.numpy()
    arrays = [given, *litevm.load(exported.path)(given)]
    assert all(each.flags.c_contiguous for each in arrays)
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


def test_a_view_that_cancels_another_still_checks_the_shape():
    def through_rows(x):
        return x.view(-1, 4).t().t().reshape(-1) + 1

    calls = [(torch.randn(8),), (torch.randn(12),)]
    exported = export(through_rows, calls, ({0: 4 * Dim("rows", min=2, max=4)},))
    optimized(exported)
    assert_fails(exported, torch.randn(6))


def test_an_input_too_narrow_for_a_layer_is_still_refused():
    exported = export(nn.Linear(8, 3), (torch.randn(2, 6, 8),), ({1: LENGTH},))
    assert optimized(exported)["[linear]"] == 1
    assert_fails(exported, torch.randn(2, 6, 4))
    assert_fails(exported, torch.randn(1, 6, 8))


def test_layers_are_found_in_branches_and_loops():
    class Flow(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(4, 4)

        def forward(self, x):
            turned = x.transpose(1, 2)
            y = torch.cond(
                x.sum() > 0,
                lambda t: F.silu(self.layer(t)),
                lambda t: t.contiguous() * 1,
                [turned.contiguous()],
            )
            return torch._higher_order_ops.map(lambda row: self.layer(row.t()).relu(), y)

    x = torch.rand(3, 4, 4)
    found = optimized(export(Flow(), [(x,), (-x,)]))
    assert found["[linear + silu]"] == found["[linear + relu]"] == 1


class Cache(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.register_buffer("rows", torch.zeros(2, 6, 3))
        self.step = step

    def forward(self, x, at, picked):
        return self.step(self.rows, x, at)[picked] + 1


def put(rows, x, at):
    rows[:, at] = x
    return rows


def accumulate(rows, x, at):
    return rows.index_put_((at % 2, at), x[0], accumulate=True)


def overwrite_slice(rows, x, _at):
    rows[:, 1:5:2] = x
    return rows


def read_old_value(rows, x, at):
    old = rows.transpose(0, 1).clone()
    rows[:, at] = x
    return rows - 2 * old.transpose(0, 1)


def cache_calls():
    return [
        (torch.randn(2, 2, 3), torch.tensor(at), torch.tensor([0, 1]))
        for at in ([0, 1], [-1, 1], [3, 2])
    ]


@pytest.mark.parametrize("step", [put, accumulate, overwrite_slice])
def test_a_buffer_is_updated_in_place_unless_the_call_fails(step):
    calls = cache_calls()
    exported = export(Cache(step), calls)
    found = optimized(exported)
    assert found["keep"] == 1
    assert not {"index_put", "slice_scatter", "copy_", "store"} & found.keys()

    for optimize in (False, True):
        module = litevm.load(exported.path, optimize=optimize)
        for call, expected in zip(calls, exported.expected, strict=True):
            assert outcome(module, 9 * call[0], torch.tensor([4, -6]), torch.tensor([0, 2])) is None
            if step is not overwrite_slice:
                assert outcome(module, 9 * call[0], torch.tensor([4, 6]), call[2]) is None
            assert_close(module(*call), expected)


def test_a_buffer_whose_old_value_is_read_later_is_not_overwritten_early():
    optimized(export(Cache(read_old_value), cache_calls()))


def test_a_copy_of_a_buffer_does_not_follow_its_later_updates():
    class Delay(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("first", torch.zeros(3, 3))
            self.register_buffer("second", torch.zeros(3, 3))

        def forward(self, x):
            first, second = self.first.clone(), self.second.clone()
            self.first.copy_(first.t() + x)
            self.second.copy_(first.t())
            return first[0], second.t()

    optimized(export(Delay(), [(torch.randn(3, 3),) for _ in range(4)]))


@both_forms
@pytest.mark.parametrize("lengths", [[1, 1, 1], [5, 1, 8]])
def test_a_decoder_has_whole_layers_and_copies_no_cache(lengths, xnnpack):
    count = Dim("count", min=1, max=8)
    shapes = ({1: count}, {0: count}) if max(lengths) > 1 else None
    calls = decoders.steps(lengths).calls
    decoder = decoders.Decoder(layers=1).requires_grad_(False)
    found = optimized(export(decoder, calls, shapes, xnnpack=xnnpack))
    assert (found["index_put_"], found["[linear + silu]"], found["rms_norm"]) == (2, 1, 3)
    # For dynamic shapes the partitioner puts a write to the cache inside the attention.
    assert found[ATTENTION] == (0 if xnnpack and shapes else 1)


@pytest.mark.parametrize("kept", [[], ["aten::linear"], ["aten::permute", "aten::_safe_softmax"]])
def test_a_rule_is_skipped_if_the_build_lacks_its_operator(kept, tmp_path):
    class Block(Residual):
        def forward(self, x):
            return F.hardswish(F.scaled_dot_product_attention(super().forward(x), x, x))

    x = torch.randn(1, 2, 5, 8)
    exported = export(Block(), (x,))
    named = run_tool("lite_tool", "ops", exported.path, "--format", "text").split()
    assert "aten::linear" not in named
    (tmp_path / "ops.txt").write_text("\n".join(named + kept))
    np.save(tmp_path / "x.npy", x)
    options = ("--ops", tmp_path / "ops.txt", "--output", tmp_path / "y.npz")
    run_tool("lite_run", exported.path, "forward", tmp_path / "x.npy", *options)
    assert_close(torch.from_numpy(np.load(tmp_path / "y.npz")["0"]), exported.expected[0])
