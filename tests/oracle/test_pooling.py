import pytest
import torch

from expressions import check_each, sample
from window_cases import images, picker

DTYPES = [torch.float32, torch.float64, torch.int64]
WINDOW = "x: Tensor, k: List[int], s: List[int], p: List[int], ceil: bool"


def windows(spatial, pick):
    for index in range(36):
        for x in images(3, pick(2, 5, 6, 7), DTYPES[index % 3]):
            stride = pick(1, 2, 3)
            yield x, pick(1, 2, 2, 3, 3, 4), stride, pick(0, 0, 1), index % 2 == 0
    x, one, zero = sample((2, 3, *[4] * spatial)), [1] * spatial, [0] * spatial
    poisoned = torch.where(x > 2, torch.nan, torch.where(x < -2, -torch.inf, x))
    for odd in (poisoned, x[0, 0], x[None], x[:, :0], x[..., :0], x > 0, x.int()):
        yield odd, [2] * spatial, one, zero, False
    for settings in ((zero, one, zero), (one, zero, zero), (one, one, one), ([1] * 4, one, zero)):
        yield x, *settings, False


@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_max_pooling_matches_pytorch(spatial):
    pick = picker(spatial)
    calls = [(*call, pick(1, 1, 2)) for call in windows(spatial, pick)]
    check_each(f"torch.max_pool{spatial}d(x, k, s, p, d, ceil)", f"{WINDOW}, d: List[int]", calls)


@pytest.mark.parametrize("padded", [True, False])
@pytest.mark.parametrize(
    ("spatial", "divisor"), [(1, ""), (2, ""), (3, ""), (2, ", 5"), (3, ", -1"), (2, ", 0")]
)
def test_average_pooling_matches_pytorch(spatial, divisor, padded):
    expression = f"torch.ops.aten.avg_pool{spatial}d(x, k, s, p, ceil, {padded}{divisor})"
    calls = windows(spatial, picker(spatial))
    check_each(expression, WINDOW, calls, may_always_fail=divisor == ", 0")


@pytest.mark.parametrize("spatial", [1, 3])
def test_adaptive_average_pooling_matches_pytorch(spatial):
    pick = picker(spatial)
    calls = [
        (x, size)
        for dtype in [*DTYPES, torch.float16]
        for x in images(3, pick(4, 5, 7), dtype)
        if x.numel() > 0 or dtype.is_floating_point
        for size in (pick(1), pick(2, 3, 9), pick(1, 4), pick(-1), [2, 2])
    ]
    calls += [(sample((2, 3, *pick(0))), pick(size)) for size in (1, 2)]
    check_each(
        f"torch.ops.aten.adaptive_avg_pool{spatial}d(x, size)", "x: Tensor, size: List[int]", calls
    )


@pytest.mark.parametrize("spatial", [1, 2, 3])
@pytest.mark.parametrize("kind", ["max", "avg"])
def test_the_stride_defaults_to_the_kernel_size(kind, spatial):
    calls = [(x,) for x in images(3, [7] * spatial, torch.float32)]
    check_each(f"torch.ops.aten.{kind}_pool{spatial}d(x, 3)", "x: Tensor", calls)


@pytest.mark.parametrize("spatial", [1, 3])
def test_adaptive_average_pooling_rounds_bfloat16_as_pytorch_does(spatial):
    # NumPy has no bfloat16, so the script converts.
    expression = f"torch.ops.aten.adaptive_avg_pool{spatial}d(x.to(torch.bfloat16), 3).float()"
    check_each(expression, "x: Tensor", [(x,) for x in images(3, [7] * spatial, torch.float32)])
