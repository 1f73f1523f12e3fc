"""Values, instructions and objects, in every version of the format that PyTorch can write."""

import io
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

import pytest
import torch
from torch import Tensor, nn

import litevm
from oracle import Pair, Raised, export

FORMATS = [4, 5, 6, 7, 8, "flatbuffer"]


def pair_in(form, module):
    data = export(module, _use_flatbuffer=form == "flatbuffer")
    if form not in (8, "flatbuffer"):
        data = torch.jit.mobile._backport_for_mobile_to_buffer(io.BytesIO(data), form)
    return Pair(data)


class Instructions(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0
        self.history = torch.jit.Attribute([], List[int])
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x: Tensor, limit: Optional[int]) -> Tuple[int, List[int], Tensor, str]:
        self.calls += 1
        self.history.append(x.dim())
        self.total += x
        if limit is not None and not self.calls < limit:
            raise ValueError(f"call {self.calls} of {limit}")
        return self.calls, self.history, self.total.clone(), f"{x.device} {x.is_cuda}"

    @torch.jit.export
    def take_apart(
        self, row: Tuple[int, float, str], table: Dict[str, List[int]]
    ) -> Tuple[Tuple[float, str], int, int]:
        number, _, key = row
        first, second = table[key]
        return row[1:], number + first, second

    @torch.jit.export
    def classify(self, value: Any) -> str:
        if torch.jit.isinstance(value, List[str]):
            return "words"
        if torch.jit.isinstance(value, Dict[str, int]):
            return "counts"
        if isinstance(value, (int, float)):
            return "number"
        return "other"

    @torch.jit.export
    def convert(self, x: Tensor) -> Tuple[List[List[float]], int]:
        rows: List[List[float]] = abs(x - 3).tolist()
        return rows, x.dtype


@pytest.mark.parametrize("form", FORMATS)
def test_state_lasts_between_calls_and_across_a_raise(form):
    pair = pair_in(form, Instructions())
    x = torch.tensor([1.0, 2.0])
    pair.check("forward", x, None)
    assert pair.check("forward", x, 2) == Raised("script", "call 2 of 2")
    assert pair.check("forward", x, 9)[0] == 3


@pytest.mark.parametrize("form", FORMATS)
def test_containers_are_taken_apart_and_told_apart(form):
    pair = pair_in(form, Instructions())
    assert pair.check("take_apart", (1, 2.5, "a"), {"a": [3, 4]}) == ((2.5, "a"), 4, 4)
    assert isinstance(pair.check("take_apart", (1, 2.5, "a"), {"a": [3]}), Raised)
    assert isinstance(pair.check("take_apart", (1, 2.5, "b"), {"a": [3, 4]}), Raised)
    for value in (["a"], [1], {"a": 1}, {"a": 1.5}, 3, 2.5, True, None, (1, 2), "text"):
        pair.check_succeeds("classify", value)
    pair.check_succeeds("convert", torch.arange(6.0).view(2, 3).t())


class LooksLikeCode(nn.Module):
    def forward(self, step: Tuple[str, int, int] = ("LOAD", 1, 0)):
        return step, ("RET", 0, 0)


def test_a_constant_that_looks_like_an_instruction_stays_a_constant():
    assert Pair(LooksLikeCode()).check("forward") == (("LOAD", 1, 0), ("RET", 0, 0))


class Restored(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.tensor([3.0])

    @torch.jit.export
    def __getstate__(self) -> Tuple[Tensor, bool]:
        return self.scale * 2, self.training

    @torch.jit.export
    def __setstate__(self, state: Tuple[Tensor, bool]) -> None:
        self.scale = state[0] + 1
        self.training = state[1]

    def forward(self, x: Tensor) -> Tensor:
        return x * self.scale


@pytest.mark.parametrize("form", [8, "flatbuffer"])
def test_setstate_runs_at_load(form):
    pair = pair_in(form, nn.Sequential(Restored(), Restored()).eval())
    assert pair.check("forward", torch.ones(1)).item() == 49


class Span(NamedTuple):
    start: int
    weight: complex


class Spans(nn.Module):
    def __init__(self):
        super().__init__()
        self.turn = 1j

    def forward(self, start: int) -> Span:
        span = Span(start, self.turn * self.turn + 2j)
        return Span(span.start + 1, span.weight)


def test_a_named_tuple_holds_a_complex_number():
    assert tuple(Pair(Spans()).check("forward", 1)) == (2, -1 + 2j)


def test_each_instance_has_its_own_state():
    data = export(Instructions())
    first, second = litevm.load(data), litevm.load(data)
    first(torch.ones(2), None)
    assert second(torch.ones(2), None)[:2] == (1, [1])
