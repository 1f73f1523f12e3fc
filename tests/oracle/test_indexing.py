"""Indexing with tensors: values, strides, writes and errors are PyTorch's."""

import random

import pytest
import torch

from tensor_cases import EVERY_TENSOR, Table, lines, numbers

# `i` is a vector and `m` a matrix of indices, `e` has none, and `same` has the rank of `x`.
READS = lines("""
    x[i]
    x[m]
    x[m.t()]
    x[e]
    x[i.int()]
    x[:, i]
    x[:, :, m]
    x[i, i]
    x[m, :, i]
    x[:, m.t().contiguous().t(), i]
    x[:, i, :, i]
    x[i.unsqueeze(1), m.t()]
    x[x.to(torch.bool)]
    x[x.to(torch.bool).to(torch.uint8)]
    x[:, x[0].to(torch.bool)]
    x[x[..., 0].to(torch.bool)]
    x[x[:, 0].to(torch.bool)]
    x[i[:1], x[0].to(torch.bool)]
    torch.ops.aten.index(x, [i[0]])
    torch.ops.aten.index(x, [None, i], out=x.flatten()[:0].clone())
    x.index_select(0, i)
    x.index_select(1, i.int())
    x.index_select(-1, i[0])
    x.index_select(0, same.flatten()[:1])
    x.index_select(-1, e)
    torch.index_select(x, 0, i, out=x.flatten()[:0].clone())
    torch.embedding(x, m.t())
    torch.embedding(x, i[0].int())
    torch.embedding(x, e)
    x.gather(0, same)
    x.gather(-1, same.T)
    x.gather(1, same.int())
    x.gather(0, e)
    x.gather(-1, m)
    torch.gather(x, 0, same, out=x.flatten()[:0].clone())
    x.masked_select(x.to(torch.bool))
    x.masked_select(x[0].to(torch.bool))
    x[0].masked_select(x.to(torch.bool))
    torch.masked_select(x, x.to(torch.bool), out=x.flatten()[:0].clone())
    x.nonzero()
    torch.where(x)
    torch.ops.aten.nonzero_numpy(x)
    torch.nonzero(x, out=e.clone())
""")
WRITES = lines("""
    x.index_put([i], x[i].flip([0]))
    x.index_put([m], x[0], True)
    x.index_put([e], x[e])
    x.index_put([None, i], x[:, :1])
    x.index_put([m, None, i], x[m, :, i], True)
    x.index_put([x.to(torch.bool)], x[x.to(torch.bool)].flip([0]))
    x.index_put([x.to(torch.bool)], i[0])
    x.index_put([i], i[0])
    x.index_put_([i], x[i].flip([0]))
    x.index_put_([None, m], x[:, m], True) if x.is_contiguous() else x
    x.index_put_([i], x[0])
    torch._index_put_impl_(x, [i], x[-1].clone(), False, True)
    torch._index_put_impl_(x, [None, i], x[:, -1:].clone())
    torch.ops.aten._index_put_impl(x, [None, i], x[:, -1:], True)
    x.scatter(0, same, x.flip([0]))
    x.scatter(-1, same.int(), 5)
    x.scatter(0, e, x)
    x.scatter(1, m, x)
    x.scatter(0, same, x, reduce="add")
    x.scatter(-1, same, x, reduce="multiply")
    x.scatter(0, same, 2, reduce="add")
    x.scatter(0, same, 300, reduce="multiply")
    x.scatter_(0, same, x.flip([0]))
    x.scatter_(0, same, 1.5)
    x.scatter_(0, same, x.clone(), reduce="add")
    x.scatter_(0, same, 2, reduce="multiply")
    torch.scatter(x, 0, same, 4, out=x.flatten()[:0].clone())
    x.scatter_add(-1, same, x)
    x.scatter_add_(0, same, x.flip([0]))
    torch.scatter_add(x, 0, same, x, out=x.flatten()[:0].clone())
""")
REFUSED = lines("""
    x[i.float()]
    x[i, i, i, i, i]
    x[m.t().to(torch.bool)]
    x[i, m.t()]
    x.index_put([i], x[m])
    x.index_put([i], x.unsqueeze(0)[:, :1], True)
    x.index_select(0, m)
    x.index_select(0, i.float())
    x.masked_select(x.long())
    x.scatter(0, same, x, reduce="mean")
    x.scatter_add_(0, same, x)
""")

PARAMETERS = "x, i, m, e, same"
reads = Table(PARAMETERS, "return {}", READS + REFUSED)
writes = Table(PARAMETERS, "r = {}; seen = r.clone(); r.fill_(1); return seen, r", WRITES)


def cases(vector):
    matrix = torch.tensor([[0, 1, 1], [2, 1, 0]])
    result = {}
    for name, x in EVERY_TENSOR.items():
        shape = [min(size, 2) for size in x.shape]
        same = numbers(*shape, dtype=torch.int64, low=0, high=2 if x.numel() > 3 else 1)
        result[name] = (x, torch.tensor(vector), matrix, matrix[0, :0].clone(), same)
    return result


GOOD = cases([2, 0, 1])
# Counting from the end, just past either end, and far past it.
DOUBTFUL = [cases([-1, 0, -2]), cases([0, 1, 3]), cases([0, -4, 1]), cases([0, 1, 2**31 - 1])]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("row", READS)
def test_reading_gives_pytorchs_result(row):
    assert reads.check(row, GOOD) > 0


@pytest.mark.parametrize("row", WRITES)
def test_writing_changes_what_pytorch_changes(row):
    assert writes.check(row, GOOD) > 0


@pytest.mark.parametrize("row", REFUSED)
def test_a_malformed_index_raises_what_pytorch_raises(row):
    assert reads.check(row, GOOD) == 0


bounds = Table(
    PARAMETERS,
    "return {}",
    lines("""
        x[i]
        x[:, i]
        x[m, :, i]
        x.index_select(0, i)
        x.index_select(1, i)
        x.index_select(-1, i)
        torch.embedding(x, i)
        x.gather(0, i.expand([1, 3]))
        x.scatter(0, i.expand([1, 3]), 1)
        x.index_put([i], x[0])
    """),
)


@pytest.mark.parametrize("row", bounds.rows)
def test_an_index_at_or_past_an_end_is_treated_as_in_pytorch(row):
    results = sum(bounds.check(row, each) for each in DOUBTFUL)
    assert results < len(DOUBTFUL) * len(EVERY_TENSOR)


subscripts = Table(
    "x, given: List[Tensor], used: List[bool]",
    "indices: List[Optional[Tensor]] = []; "
    "for n in range(len(used)):;   indices.append(given[n] if used[n] else None); return {}",
    [
        "torch.ops.aten.index(x, indices)",
        "x.index_put(indices, torch.ops.aten.index(x, indices), True)",
    ],
)


def shuffled_in_memory(tensor, rng):
    order = rng.sample(range(tensor.dim()), tensor.dim())
    return tensor.permute(order).contiguous().movedim(list(range(tensor.dim())), order)


def random_subscript(seed):
    rng = random.Random(seed)
    shape = [rng.choice([0, 1, 2, 2, 3, 3, 3, 4]) for _ in range(rng.randint(1, 5))]
    common = [rng.choice([0, 1, 2, 2, 2, 3, 3, 3]) for _ in range(rng.randint(0, 3))]
    indices = []
    for size in shape[: rng.randint(1, len(shape))]:
        own = [rng.choice([each, each, 1]) for each in common[rng.randint(0, len(common)) :]]
        dtype = rng.choice([torch.int64, torch.int32])
        index = numbers(*own, dtype=dtype, low=-size, high=max(size, 1), seed=rng.getrandbits(30))
        mask = numbers(size, dtype=torch.bool, low=0, high=2, seed=seed)
        indices.append(mask if rng.random() < 0.15 else shuffled_in_memory(index, rng))
    used = [rng.random() < 0.6 for _ in indices]
    used[rng.randrange(len(used))] = True
    return shuffled_in_memory(numbers(*shape, seed=seed), rng), indices, used


@pytest.mark.parametrize("row", subscripts.rows)
def test_random_subscripts_agree_with_pytorch(row):
    assert subscripts.check(row, {seed: random_subscript(seed) for seed in range(600)}) > 300
