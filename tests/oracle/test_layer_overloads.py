"""The forms of layers that PyTorch's samples do not reach: internal, prepacked and old ones."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.mobile_optimizer import optimize_for_mobile

import litevm
from expressions import check_each, sample
from hand_written import Call, Container, Method, Parameter, file_with
from oracle import COMPARED_OPERATORS, Pair, Raised, assert_same

pytestmark = pytest.mark.filterwarnings("ignore")

OUT = "out=torch.empty(0)"
# `x` is images and `v` volumes, of 4 channels. `w` and `u` are their weights, and `b` is a bias.
WITH_OUT = [
    "thnn_conv2d(x, w, [3, 3], b, [2, 1], [1, 0]",
    "slow_conv3d(v, u, [2, 2, 2], b, [2, 1, 1], [1, 0, 1]",
    "slow_conv_dilated2d(x, w, [3, 3], b, [1, 2], [1, 1], [2, 1]",
    "slow_conv_dilated3d(v, u, [2, 2, 2], None, [1, 2, 1], [0, 1, 1], [2, 1, 2]",
    "slow_conv_transpose2d(x, w, [3, 3], b, [2, 2], [1, 0], [1, 0], [1, 2]",
    "slow_conv_transpose3d(v, u, [2, 2, 2], b, [2, 1, 2], [1, 0, 0], [1, 0, 0], [1, 2, 1]",
    "_convolution(x, w, b, [1, 1], [1, 1], [1, 1], True, [0, 0], 1, False, False, True, True",
    "conv_tbc(x[0], x[1].reshape(5, 6, 4)[:3], b, 2",
    "_upsample_bicubic2d_aa(x, [3, 8], False, None, None",
]
EXPRESSIONS = [f"{call}{end})" for call in WITH_OUT for end in ("", f", {OUT}")] + [
    "_slow_conv2d_forward(x, w, [3, 3], b, [1, 1], [1, 1])",
    "_slow_conv2d_forward(x, w, [3, 3], b, [1, 1], [1, 1], output=torch.empty(0))",
    "slow_conv3d_forward(v, u, [2, 2, 2], b, [1, 1, 1], [0, 0, 0])",
    "slow_conv3d_forward(v, u, [2, 2, 2], b, [1, 1, 1], [0, 0, 0], output=torch.empty(0))",
    "_convolution(x, w, b, [1, 1], [1, 1], [1, 1], False, [0, 0], 1, False, False, True)",
    "_upsample_bicubic2d_aa(x, None, False, [0.5, 1.5])",
    "_batch_norm_no_update(x, b, None, b, b.abs(), 0.1, 1e-3)",
    "_native_batch_norm_legit_no_training(x, b, b, b, b.abs(), 0.1, 1e-3)",
    *(f"_pad_enum(x, [1, 2, 0, 3], {mode})" for mode in range(4)),
    "native_channel_shuffle(x, 2)",
    *(f"norm_except_dim(u, {power}, {dim})" for power, dim in [(2, 0), (1, 2), (3, -1), (2, 4)]),
    "_weight_norm(w, b.view(4, 1, 1, 1), 0)",
    "_weight_norm(w, b.view(1, 4, 1, 1), 1)",
    "_weight_norm(w, b[0], -1)",
    "_weight_norm_interface(w, b[:3].view(1, 1, 1, 3), 3)",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_internal_operator_matches_pytorch(expression):
    shapes = (2, 4, 5, 6), (2, 4, 3, 4, 5), (4, 4, 3, 3), (4, 4, 2, 2, 2), (4,)
    check_each(f"torch.ops.aten.{expression}", "x, v, w, u, b", [tuple(map(sample, shapes))])


@pytest.mark.parametrize(
    ("layer", "weight", "settings"),
    [
        ("linear", (4, 6), ""),
        ("conv2d", (4, 2, 3, 2), "[2, 1], [1, 1], [1, 2], 2, "),
        ("conv2d_transpose", (4, 2, 3, 2), "[2, 3], [1, 0], [1, 2], [1, 2], 2, "),
    ],
)
def test_weights_are_packed_during_a_call(layer, weight, settings):
    x = sample((2, 4, 5, 6))
    # XNNPACK's linear layer takes a channels-last input's memory for rows.
    inputs = [x] if layer == "linear" else [x, x.contiguous(memory_format=torch.channels_last)]
    calls = [(each, sample(weight), bias) for each in inputs for bias in (None, sample((4,)))]
    packed = f"torch.ops.prepacked.{layer}_clamp_prepack(w, b, {settings}-3.0, 6)"
    parameters = "x, w, b: Optional[Tensor]"
    check_each(f"torch.ops.prepacked.{layer}_clamp_run(x, {packed})", parameters, calls)
    if layer != "conv2d_transpose":
        sizes = f"torch.ops.prepacked.unpack_prepacked_sizes_{layer}({packed})"
        check_each(sizes, parameters, calls)


@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_a_transposed_convolution_absorbs_what_follows(spatial):
    convolution, norm = (
        getattr(nn, f"{name}{spatial}d") for name in ("ConvTranspose", "BatchNorm")
    )
    block = nn.Sequential(
        convolution(4, 18, 3, 2, 1, groups=2),
        norm(18),
        nn.ReLU6(),
        convolution(18, 3, 2),
        nn.ReLU(),
    ).eval()
    block[1].running_mean.normal_()
    block[1].running_var.uniform_(0.1, 2)
    x = sample((2, 4, *[3, 4, 2][:spatial]))
    for model in (block, optimize_for_mobile(torch.jit.script(block))):
        Pair(model).check_succeeds("forward", x)
    assert isinstance(Pair(block).check("forward", x[:, :3]), Raised)


def hand_written_call(name, arguments, tensors, results=1):
    def listed(value):
        if not isinstance(value, list):
            return value
        return Container(f"List[{type(value[0]).__name__}]", tuple(value))

    method = Method(tensors)
    method.push(Call(f"aten::{name}", tuple(map(listed, arguments))))
    method.return_top(results)
    return file_with({"run": method})


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("__interpolate", (7, None, "area", None)),
        ("__interpolate", (None, 1.7, "nearest", None, None)),
        ("__interpolate", (None, 1.7, "nearest", None, False)),
        ("__interpolate", (None, 1.7, "bicubic", None, False)),
        ("__interpolate.scale_list", (None, [1.7, 0.6], "bilinear", False, False)),
        ("__interpolate.size_list", ([9], None, "linear", True)),
        ("__interpolate.size_list_scale_list", ([2, 7, 3], None, "trilinear")),
        ("__upsample", (None, 2, "bilinear", False)),
        ("__upsample.size_list", ([3, 8],)),
        ("__upsample_nearest", (7,)),
        ("__upsample_nearest.size_list", (None, 3)),
        ("__upsample_bilinear", (None, 2)),
        ("__upsample_bilinear.scale_list", (None, [2, 3])),
        ("__upsample_bilinear.size_list", ([3, 8],)),
        ("__upsample_bilinear.size_list_scale_list", ([3, 8], None)),
    ],
)
def test_the_interpolation_of_old_scripts_matches_pytorch(name, arguments):
    pair = Pair(hand_written_call(name, (Parameter(0), *arguments), 1))
    # A list of scales that is too short makes PyTorch read past its end.
    ranks = (3, 4) if name.endswith(".scale_list") else (3, 4, 5)
    outcomes = [pair.check("run", sample((2, 3, 4, 5, 3)[:rank])) for rank in ranks]
    assert not all(isinstance(each, Raised) for each in outcomes)


def check_against(name, arguments, tensors, want):
    """For overloads that the reference's lite interpreter cannot run."""
    model = litevm.load(hand_written_call(name, arguments, len(tensors), len(want)))
    assert_same(model.run_method("run", *tensors), want)
    COMPARED_OPERATORS.add(f"aten::{name}")


@pytest.mark.parametrize(
    "name",
    [
        *("upsample_nearest1d", "upsample_nearest3d"),
        *(f"_upsample_nearest_exact{spatial}d" for spatial in (1, 2, 3)),
        *("upsample_linear1d", "upsample_trilinear3d", "upsample_bicubic2d"),
        *("_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"),
    ],
)
def test_the_retired_out_forms_of_interpolation_match_the_functional_ones(name):
    spatial = int(name.removesuffix("_aa")[-2])
    x = sample((2, 3, *[4] * spatial))
    options = (None, *([] if "nearest" in name else [False]), [1.5] * spatial)
    want = getattr(torch.ops.aten, name).vec(x, *options)
    arguments = (Parameter(0), *options, Parameter(1))
    check_against(f"{name}.vec_out", arguments, (x, torch.empty_like(want)), (want,))


def test_the_attention_of_torch_1_13_also_gives_its_weights():
    query, key, value = (sample((2, 4, 8)) for _ in range(3))
    mask = torch.ones(4, 4, dtype=torch.bool).tril()
    weights = (query @ key.mT / 8**0.5).masked_fill(~mask, -torch.inf).softmax(-1)
    want = functional.scaled_dot_product_attention(query, key, value, mask), weights
    arguments = (*map(Parameter, range(4)), 0.0, True, False)
    check_against("_scaled_dot_product_attention", arguments, (query, key, value, mask), want)


def test_batch_norm_without_training_fills_its_destinations():
    # PyTorch's lite interpreter corrupts its heap on this overload.
    x, values = sample((2, 4, 5)), torch.rand(4)
    want = torch.ops.aten._native_batch_norm_legit_no_training(x, *[values] * 4, 0.1, 1e-3)
    arguments = (Parameter(0), *[Parameter(1)] * 4, 0.1, 1e-3, *map(Parameter, (2, 3, 4)))
    tensors = (x, values, *map(torch.empty_like, want))
    check_against("_native_batch_norm_legit_no_training.out", arguments, tensors, want)
