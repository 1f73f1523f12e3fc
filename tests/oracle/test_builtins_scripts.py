"""The built-ins that a table of arguments cannot reach: formats, printing and submodules."""

import itertools
import math

import pytest
import torch

from oracle import Pair, Raised, script_source

SOURCE = """
def text(self, x: Any):
    return str(x), "<{}>".format(x)
def percent(self, pattern: str, x: Any):
    return pattern % x
def percent_of_two(self, pattern: str, x: Any, y: Any):
    return pattern % (x, y)
def hashed(self, x: Any):
    return hash(x)
def show(self, x: Tensor):
    print("x is", x, 1.5, [1, 2])
    print()
    return 0
def codes(self, text: str):
    return [ord(c) for c in list(text)], [ord(c) for c in text[::-1]], len(text), ord(chr(233))
def lines(self, text: str):
    return text.splitlines(), text.splitlines(True), text.split()
def ranked(self, pairs: List[Tuple[float, str]]):
    ascending = sorted(pairs)
    pairs.sort(reverse=True)
    return ascending, pairs
def aliases(self, a: List[int], b: List[int]):
    larger = max(a, b)
    larger.append(9)
    a += b
    a.extend(b)
    return larger, a == a, a + b
"""


@pytest.fixture(scope="module")
def pair():
    return Pair(script_source(SOURCE))


SHAPES = [(), (0,), (2, 0), (5,), (3, 4), (2, 45), (2, 2, 3), (2, 3, 2, 2), (2, 2, 30)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_tensors_print_alike_at_every_scale(pair, shape):
    numbers = torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    for power in (-120, -30, -7, -5, -3, -1, 0, 1, 4, 5, 6, 7, 9, 10, 17, 120):
        scaled = numbers * 10.0**power
        holed = scaled.where(numbers < 1, math.inf).where(numbers > -1, math.nan)
        for tensor in (scaled, scaled.round(), scaled.float(), scaled * numbers**9, holed):
            pair.check_succeeds("text", tensor)


@pytest.mark.parametrize("dtype", "uint8 int8 int16 int32 int64 half bfloat16 bool cfloat".split())
def test_tensors_print_their_type(pair, dtype):
    pair.check_succeeds("text", (torch.arange(6).view(2, 3) * 20).to(getattr(torch, dtype)).t())


VALUES = [
    *(None, True, 65, -3, 2**40, 0.1, -2.7, 1e10, 16777217.0, math.inf, "", "a", "ab"),
    *(1 + 2j, -0.5j, (), (1,), (1, ("a", 2.0)), [1, 2], {"k": [0.5]}, torch.device("cuda:1")),
]


@pytest.mark.parametrize("value", VALUES, ids=repr)
def test_values_print_and_hash_alike(pair, value):
    pair.check_succeeds("text", value)
    pair.check("hashed", value)


def test_percent_formats_agree(pair):
    patterns = [
        "%s",
        "a%sb",
        "%e",
        "%E",
        "%f",
        "%F",
        "%%%s%%",
        "%",
        "%%",
        "%x",
        "%.2f",
        "%s %s",
        "",
    ]
    for pattern, value in itertools.product(patterns, VALUES):
        pair.check("percent", pattern, value)
        pair.check("percent_of_two", pattern, value, "second")
    for pattern, value in itertools.product(["%d", "%i", "%c"], [65, 2.9, -2.9, "a", "ab", None]):
        pair.check("percent", pattern, value)


def test_print_writes_to_standard_output_on_every_call(pair, capfd):
    pair.reference.run_method("show", torch.ones(2))
    want = capfd.readouterr().out
    assert want.startswith("x is")
    for model in pair.models * 2:
        model.run_method("show", torch.ones(2))
        assert capfd.readouterr().out == want


def test_strings_are_bytes(pair):
    pair.check_succeeds("codes", "naïve 語")


def test_lines_and_words_end_where_they_do_in_pytorch(pair):
    pair.check_succeeds("lines", "a\r\nb\n\nc\rd\x0b\x0c\x1c\x1d\x1e\x1fe")
    for code in [*range(128), 0xA0, 0xE0]:
        pair.check_succeeds("lines", f"a{chr(code)}b")


def test_tuples_sort_item_by_item(pair):
    pair.check_succeeds("ranked", [(i * 7 % 5 / 2, "cab"[i % 3]) for i in range(40)])


def test_results_alias_their_arguments_as_in_pytorch(pair):
    pair.check_succeeds("aliases", [1, 2], [1])
    pair.check_succeeds("aliases", [1], [1, 2])


@torch.jit.interface
class Step(torch.nn.Module):
    def forward(self, x: int) -> int:
        pass


class Add(torch.nn.Module):
    def __init__(self, amount):
        super().__init__()
        self.amount = amount

    def forward(self, x: int) -> int:
        self.amount += 1
        return x + self.amount


class Chooser(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.listed = torch.nn.ModuleList([Add(10), Add(20), Add(30)])
        self.named = torch.nn.ModuleDict({"a": Add(100), "b": Add(200)})

    def forward(self, index: int, name: str):
        first: Step = self.listed[index]
        second: Step = self.named[name]
        return second.forward(first.forward(0)), self.listed[0].amount


def test_a_submodule_can_be_chosen_at_run_time():
    pair = Pair(Chooser())
    for index, name in [(0, "a"), (2, "b"), (0, "b")]:
        pair.check_succeeds("forward", index, name)
    for index, name in [(3, "a"), (-1, "a"), (0, "c")]:
        assert isinstance(pair.check("forward", index, name), Raised)
