"""torchvision's operators, and those that sample or fold images."""

import pytest
import torch
import torchvision  # noqa: F401 (it registers its operators)

import litevm
from expressions import check_each, sample
from oracle import export, script_source

BOXES = torch.tensor(
    [
        [0, 1.2, 0.7, 9.1, 11.6],
        [1, -7.0, -5.5, 30.0, 24.0],
        [1, 4.4, 4.4, 4.6, 4.9],
        [0, 40.0, 40.0, 50.0, 50.0],
        [0, 9.0, 8.0, 2.0, 3.0],
        [1, 3.0, 3.0, 3.0, 3.0],
    ]
)


@pytest.mark.parametrize(
    "call",
    [
        "roi_align(x, boxes, scale, 2, 3, samples, False)",
        "roi_align(x, boxes, scale, 3, 2, samples, True)",
        "ps_roi_align(x, boxes, scale, 2, 3, samples)",
        "roi_pool(x, boxes, scale, 2, 3)",
        "ps_roi_pool(x, boxes, scale, 3, 2)",
    ],
)
def test_boxes_are_pooled(call):
    x = sample((2, 18, 9, 11))
    inputs = [(x, BOXES), (x.double(), BOXES.double()), (x, BOXES[:0])]
    inputs += [(x.contiguous(memory_format=torch.channels_last), BOXES), (x, BOXES.double())]
    calls = [(*each, *options) for each in inputs for options in [(1.0, 2), (0.6, -1)]]
    check_each(f"torch.ops.torchvision.{call}", "x, boxes, scale: float, samples: int", calls)


@pytest.mark.parametrize(
    ("boxes", "problem"),
    [
        (torch.zeros(2, 4), "rois of shape"),
        (torch.tensor([[2.0, 0, 0, 1, 1]]), "names image 2"),
        (torch.tensor([[torch.nan, 0, 0, 1, 1]]), "names image nan"),
        (torch.tensor([[0, 0, 0, torch.inf, 1]]), "cannot take inf samples"),
    ],
)
def test_boxes_that_torchvision_does_not_check_are_refused(boxes, problem):
    call = "torch.ops.torchvision.roi_align(x, boxes, 1.0, 2, 2, -1, False)"
    model = litevm.load(export(script_source(f"def forward(self, x, boxes):\n  return {call}\n")))
    with pytest.raises(litevm.Error, match=problem):
        model.run_method("forward", sample((2, 3, 4, 4)), boxes)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_deformable_convolution(dtype):
    def call(groups, offset_groups, uses_mask, batch=2, height=3):
        taps = 6 * offset_groups
        shapes = [(batch, 4, 7, 6), (6, 4 // groups, 3, 2), (batch, 2 * taps, height, 8)]
        shapes += [(batch, taps, 3, 8), (6,)]
        return *(sample(each, dtype) for each in shapes), groups, offset_groups, uses_mask

    calls = [call(1, 1, False), call(2, 1, True), call(1, 2, True), call(2, 4, False)]
    calls += [call(1, 1, True, batch=0), call(1, 3, True), call(1, 1, False, height=4)]
    check_each(
        "torch.ops.torchvision.deform_conv2d(x, w, o, m, b, 2, 1, 1, 2, 2, 2, g, og, uses_mask)",
        "x, w, o, m, b, g: int, og: int, uses_mask: bool",
        calls,
    )


@pytest.mark.parametrize("out", ["", ", out=torch.empty(0)"])
def test_affine_grids(out):
    sizes = [[2, 3, 4, 5], [2, 1, 1, 7], [2, 3, 2, 4, 5], [3, 3, 4, 5], [2, 3, 4]]
    calls = [
        (sample((2, len(size) - 2, len(size) - 1)), size, aligned)
        for size in sizes
        for aligned in (False, True)
    ]
    expression = f"torch.ops.aten.affine_grid_generator(theta, size, aligned{out})"
    check_each(expression, "theta, size: List[int], aligned: bool", calls)


@pytest.mark.parametrize("spatial", [2, 3])
def test_points_far_outside_the_input_are_sampled(spatial):
    x, grid = sample((2, 9, *[4, 5, 3][:spatial])), sample((2, *[6] * spatial, spatial))
    grid[0, 0] *= 10
    calls = [
        (x.double(), grid.double(), mode, padding, aligned)
        for mode in range(3)
        for padding in range(3)
        for aligned in (False, True)
    ]
    parameters = "x, grid, mode: int, padding: int, aligned: bool"
    check_each("torch.grid_sampler(x, grid, mode, padding, aligned)", parameters, calls)


@pytest.mark.parametrize("out", ["", ", out=torch.empty(0, dtype=x.dtype)"])
def test_columns_are_folded_into_images(out):
    inputs = [sample((2, 12, 12), each) for each in (torch.float32, torch.complex64, torch.bool)]
    inputs += [sample((12, 18)).t(), sample((0, 6, 12)), sample((2, 7, 12)), sample((2, 6, 11))]
    expression = f"torch.ops.aten.col2im(x, [5, 4], [3, 2], [1, 2], [1, 1], [2, 1]{out})"
    check_each(expression, "x", [(each,) for each in inputs])
