"""PyTorch loads what litevm writes, and litevm loads PyTorch's flatbuffers."""

import io
import pickle
import zipfile
from typing import Any, NamedTuple

import pytest
import torch
from torch import Tensor, nn
from torch.jit.mobile import _backport_for_mobile_to_buffer, _load_for_lite_interpreter
from torch.utils.mobile_optimizer import optimize_for_mobile

import litevm
from oracle import Pair, assert_same, export, outcome, saved, script_source

ROUTES = [
    ("zip", "zip"),
    ("zip", "flatbuffer"),
    ("flatbuffer", "zip"),
    ("flatbuffer", "flatbuffer"),
]
every_route = pytest.mark.parametrize(("source", "target"), ROUTES)
every_target = pytest.mark.parametrize("target", ["zip", "flatbuffer"])


def exported(module, form, **options):
    return export(module, _use_flatbuffer=form == "flatbuffer", **options)


def in_torch(data):
    return _load_for_lite_interpreter(io.BytesIO(data))


class Values(nn.Module):
    nested: dict[str, list[tuple[int, Tensor | None]]]
    nothing: list[str]

    def __init__(self):
        super().__init__()
        self.numbers = [0, 255, 256, 65536, -1, 2**31, -(2**63)]
        self.reals = [0.1, float("inf"), float("nan")]
        self.flags = [True, False]
        self.words = [f"word {index} é" for index in range(300)] + ["", "a\0b"]
        self.nested = {"b": [(1, None), (2, torch.ones(2))], "a": []}
        self.nothing = []
        self.others = (1 - 2j, torch.device("cpu"), None)
        dtypes = [torch.uint8, torch.int16, torch.int64, torch.float16, torch.bool, torch.cdouble]
        self.tensors = [torch.arange(6).reshape(2, 3).to(dtype).t() for dtype in dtypes]
        self.tensors += [torch.tensor(1.5), torch.empty(0, 3), torch.arange(9.0)[2::3]]

    def forward(self, scale: list[int] = (2, 3)):
        containers = self.nested, self.nothing, self.tensors
        return self.numbers, self.reals, self.flags, self.words, self.others, containers, scale


@every_route
def test_every_kind_of_value_survives(source, target):
    data = exported(Values(), source)
    # A tensor that PyTorch reads from a flatbuffer is valid only while its module lives.
    before, after = Pair(data), Pair(saved(data, target))
    assert_same(after.check("forward"), before.check_succeeds("forward"))


class Memory(nn.Module):
    seen: list[Tensor]
    last: dict[str, list[int]]

    def __init__(self):
        super().__init__()
        self.calls = 0
        self.total = torch.zeros(3)
        self.seen = []
        self.last = {}
        self.sizes = [1]

    def forward(self, x: Tensor, sizes: list[int]):
        before = x.sum().expand(self.sizes)
        self.calls += 1
        self.total.add_(x)
        self.seen.append(x * 2)
        self.last[str(self.calls)] = x.size()
        self.sizes = sizes
        return self.calls, self.total, self.seen, self.last, before


@every_route
def test_a_saved_model_carries_on_from_its_last_call(source, target):
    pair = Pair(exported(Memory(), source))
    for sizes in ([3], [2, 2]):
        pair.check("forward", torch.randn(3), sizes)
    x = torch.randn(3)
    copies = [Pair(saved(model, target)) for model in pair.models]
    want = pair.check("forward", x, [1])
    assert want[0] == 3
    for copy in copies:
        assert_same(copy.check("forward", x, [1]), want)


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.ones(2)
        self.steps = 0

    @torch.jit.export
    def __getstate__(self):
        return self.weight * 2, self.steps, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[Tensor, int, bool]):
        self.weight = state[0] * 0.5
        self.steps = state[1]
        self.training = state[2]

    def forward(self, x: Tensor):
        self.steps += 1
        self.weight = self.weight + x
        return self.weight, self.steps


class HoldsPacked(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = Packed()
        self.second = Packed()

    def forward(self, x: Tensor):
        return self.first(x), self.second(x * 3)


@every_route
def test_an_object_with_setstate_is_saved_through_its_getstate(source, target):
    pair = Pair(exported(HoldsPacked(), source))
    x = torch.tensor([1.0, 2.0])
    pair.check("forward", x)
    copy = Pair(saved(pair.models[0], target))
    assert_same(copy.check("forward", x), ((1 + 2 * x, 2), (1 + 6 * x, 2)))


class Aliases(nn.Module):
    def __init__(self):
        super().__init__()
        self.whole = torch.zeros(2, 500)
        self.row = self.whole[1]
        self.same = torch.zeros(1)
        self.first = [1]
        self.second = [2]

    @torch.jit.export
    def join(self):
        self.same = self.whole
        self.second = self.first

    def forward(self):
        self.row.add_(1)
        self.first.append(5)
        return self.whole, self.same is self.whole, self.second


@every_route
def test_what_was_shared_is_written_once_and_shared_again(source, target):
    model = litevm.load(exported(Aliases(), source), threads=1)
    model.run_method("join")
    data = saved(model, target, strip_debug=True)
    copy = Pair(data)
    whole, is_same, second = copy.check("forward")
    assert whole.sum(1).tolist() == [0, 500]
    assert (is_same, second) == (True, [1, 5])
    assert len(data) < 2 * whole.nbytes


class Quantized(nn.Module):
    def __init__(self):
        super().__init__()
        real, scales = torch.rand(2, 4), torch.tensor([0.1, 0.2])
        self.weights = [
            torch.quantize_per_tensor(real, 0.05, 3, torch.quint8),
            torch.quantize_per_channel(real, scales.double(), torch.tensor([1, 2]), 0, torch.qint8),
            torch.quantize_per_channel(real, scales, torch.tensor([0.5, 1.5]), 0, torch.quint8),
        ]

    def forward(self):
        return self.weights


@every_route
def test_quantized_tensors_keep_their_schemes(source, target):
    module = Quantized()
    copy = in_torch(saved(exported(module, source), target))
    for got, want in zip(copy(), module.weights, strict=True):
        assert (got.dtype, got.qscheme()) == (want.dtype, want.qscheme())
        assert torch.equal(got.dequantize(), want.dequantize())


@every_route
def test_extra_files_are_kept_replaced_and_added(source, target):
    own = {"labels/en.txt": "cat", "old": "1"}
    data = exported(nn.ReLU(), source, _extra_files=own)
    data = saved(data, target, extra_files={"old": b"2", "raw": b"\0\xff", "empty": b""})
    want = {"labels/en.txt": b"cat", "old": b"2", "raw": b"\0\xff", "empty": b""}
    assert litevm.load(data).extra_files == want
    got = dict.fromkeys(want, "")
    torch.jit.load(io.BytesIO(data), _extra_files=got)
    assert got == want


class Traced(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)

    def forward(self, x):
        return self.linear(x) + torch.tensor([1.0, 2.0])


@every_route
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_torch_jit_load_still_reads_the_source_constants_and_parameters(source, target):
    module, x = Traced().eval(), torch.randn(4, 3)
    data = saved(exported(torch.jit.trace(module, x), source), target)
    again = torch.jit.load(io.BytesIO(data))
    assert torch.equal(again(x), module(x))
    assert again.linear.weight.requires_grad


def test_tracebacks_survive_unless_they_are_stripped():
    data = export(nn.Sequential(nn.Linear(3, 2)), _save_mobile_debug_info=True)
    wrong = torch.ones(1, 5)

    def report(model):
        return outcome(lambda: in_torch(model)(wrong)).message

    assert "<--- HERE" in report(data)
    assert report(saved(data)) == report(data)
    stripped = saved(data, strip_debug=True)
    assert "<--- HERE" not in report(stripped)
    names = zipfile.ZipFile(io.BytesIO(stripped)).namelist()
    assert not [name for name in names if "debug" in name or "code/" in name]
    Pair(stripped).check_succeeds("forward", torch.ones(1, 3))


def test_debug_handles_pass_through_a_flatbuffer():
    def handles(data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            (name,) = (each for each in archive.namelist() if "mobile_debug_handles" in each)
            return pickle.loads(archive.read(name))

    data = export(nn.Sequential(nn.Linear(3, 2)), _save_mobile_debug_info=True)
    assert handles(saved(saved(data, "flatbuffer"), "zip")) == handles(data)


@every_target
@pytest.mark.parametrize("version", [4, 5, 6, 7])
def test_old_versions_keep_their_meaning(version, target):
    module = script_source("""
def forward(self, x: Tensor, out: Tensor):
    if x.dim() > 1:
        raise ValueError("one dimension, please")
    return torch.add(x, x, out=out), torch.div(x, 2), x.flatten()
""")
    old = _backport_for_mobile_to_buffer(io.BytesIO(export(module)), version)
    data = saved(old, target)
    for result in (data, saved(data, "zip")):
        for x in (torch.randn(3), torch.randn(1, 3)):
            want = outcome(lambda: in_torch(old)(x, torch.empty(3)))  # noqa: B023
            assert_same(Pair(result).check("forward", x, torch.empty(3)), want)
    if target == "zip":
        assert torch.jit.mobile._get_model_bytecode_version(io.BytesIO(data)) == version


class Span(NamedTuple):
    first: int
    last: int


class Spans(nn.Module):
    span: Span

    def __init__(self):
        super().__init__()
        self.span = Span(0, 1)

    def forward(self, last: int):
        before = self.span
        self.span = Span(before.last, last)
        return before.first, before.last


def test_a_named_tuple_is_saved_in_a_zip_and_refused_in_a_flatbuffer():
    model = litevm.load(export(Spans()))
    model(7)
    assert Pair(saved(model)).check("forward", 9) == (1, 7)
    with pytest.raises(litevm.Error, match=r"NamedTuple.*use the zip format") as raised:
        saved(model, "flatbuffer")
    assert raised.value.kind == "save"


class Knot(nn.Module):
    items: list[Any]

    def __init__(self):
        super().__init__()
        self.items = []

    def forward(self):
        self.items.append(self.items)


@every_target
def test_a_list_that_contains_itself_is_refused(target):
    model = litevm.load(export(Knot()))
    model()
    with pytest.raises(litevm.Error, match="contains itself"):
        saved(model, target)


@every_target
def test_packed_weights_are_saved_after_they_have_been_used(target):
    layers = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.ReLU(), torch.nn.Linear(2, 2))
    data = export(optimize_for_mobile(torch.jit.script(layers.eval())))
    image, model = torch.randn(1, 2, 4, 4), litevm.load(data)
    model(image)
    want = Pair(data).check("forward", image)
    assert torch.equal(Pair(saved(model, target)).check("forward", image), want)
