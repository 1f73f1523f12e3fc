import math

import pytest
import torch
import torchvision  # noqa: F401  Registers torchvision::nms.

from expressions import DTYPES, check_each, layouts, sample


def inputs():
    special = torch.tensor([[0.0, math.nan, -0.0, -math.inf], [2, math.inf, 2, math.nan]])
    many_ties = [sample((2, 300), torch.int64), sample((3, 40), torch.int32)]
    odd = [special, sample(()), sample((0, 3)), sample((3, 0))]
    return [(x,) for x in layouts() + odd + many_ties + [sample((3, 4), each) for each in DTYPES]]


@pytest.mark.parametrize(
    "expression",
    [
        "x.sort()",
        "x.sort(0, True)",
        "x.sort(2)",
        "x.sort(stable=True, dim=-2, descending=True)",
        "x.argsort()",
        "x.argsort(stable=True, dim=0)",
        "torch.ops.aten.sort(x.contiguous(), values=x.new_empty(0), indices=torch.zeros(0).long())",
        "x.topk(0)",
        "x.topk(1)",
        "x.topk(3)",
        "x.topk(2, 0, False)",
        "x.topk(30, -1, True, False)",
        "torch.ops.aten.topk(x, 2, values=x.new_empty(0), indices=torch.zeros(0).long())",
        "torch._unique2(x)",
        "torch._unique2(x.contiguous(), True, True, True)",
    ],
)
def test_ordering_agrees_with_pytorch(expression):
    check_each(expression, "x", inputs())


def test_nms_keeps_the_boxes_that_torchvision_keeps():
    calls = []
    for count in (0, 1, 200):
        for dtype in (torch.float32, torch.float64):
            corners = torch.rand(count, 2, dtype=dtype) * 20
            boxes = torch.cat([corners, corners + torch.rand(count, 2, dtype=dtype) * 10], 1)
            scores = torch.randint(0, 30, (count,)).to(dtype)
            calls += [(boxes, scores, threshold) for threshold in (0.0, 0.3, 1.0)]
    calls += [(torch.zeros(3, 4), torch.ones(3), 0.5), (torch.zeros(3, 5), torch.ones(3), 0.5)]
    calls += [
        (torch.zeros(3, 4), torch.ones(2), 0.5),
        (torch.zeros(3, 4), torch.ones(3).double(), 0.5),
    ]
    check_each(
        "torch.ops.torchvision.nms(boxes, scores, limit)", "boxes, scores, limit: float", calls
    )
