"""Each limit gives an error that names it, and the model then goes on working."""

import io
import zipfile
from pathlib import Path

import pytest

import litevm
from litevm.runtime import Runtime

FIXTURES = Path(__file__).parents[1] / "fixtures"
GREEDY = FIXTURES / "limits/greedy.ptl"
MEGABYTE = 2**20


def assert_stopped(model, cause, method, *arguments):
    for _ in range(2):
        with pytest.raises(litevm.Error, match=cause) as raised:
            model.run_method(method, *arguments)
        assert (raised.value.kind, raised.value.method or method) == ("limit", method)
        assert model.run_method("numbers", 2, 3) == 2


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("call", [("forward",), ("product", 6000), ("fill", 2**30)])
def test_time(call, optimize):
    model = litevm.load(GREEDY, 2, optimize, limits={"time": 0.2}, simd="portable")
    assert_stopped(model, "the time limit", *call)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        ("huge",),
        ("numbers", 10**9, 1000),
        ("numbers", 1, 10**7),
        ("words", 10**9),
        ("pieces", 10**6),
    ],
)
def test_memory(call, optimize):
    model = litevm.load(GREEDY, 1, optimize, limits={"memory": 16 * MEGABYTE})
    assert_stopped(model, f"the memory limit of {16 * MEGABYTE}", *call)


def test_what_has_been_freed_does_not_count():
    model = litevm.load(GREEDY, limits={"memory": MEGABYTE})
    for _ in range(3):
        assert model.run_method("garbage", 5000) == 5000 * 2001


def test_nesting_of_a_result():
    assert litevm.load(GREEDY, limits={"nesting": 6}).run_method("nested") == [[[[[[1]]]]]]


@pytest.mark.parametrize(
    ("model", "limits", "cause"),
    [
        ("limits/slow.ptl", {"time": 0.05}, "the time limit"),
        ("limits/greedy.ptl", {"memory": 1000}, "the memory limit of 1000"),
        ("limits/greedy.ptl", {"nesting": 3}, "at most 3 levels of nesting"),
        ("tools/layers.ptl", {"nesting": 1}, "nested more than 1 deep"),
        *(
            (model, {name: 2}, f"{name}, and the limit is 2")
            for name in ("instructions", "registers")
            for model in ("c/worker.ptl", "c/worker_flatbuffer.ptl", "pte/net.pte")
        ),
    ],
)
def test_while_loading(model, limits, cause):
    with pytest.raises(litevm.Error, match=cause) as raised:
        litevm.load(FIXTURES / model, limits=limits)
    assert raised.value.kind == "load"


def test_a_zip_bomb_is_refused_before_it_is_inflated():
    bomb = io.BytesIO(GREEDY.read_bytes())
    with zipfile.ZipFile(bomb, "a", zipfile.ZIP_DEFLATED) as archive:
        root = archive.namelist()[0].partition("/")[0]
        archive.writestr(f"{root}/extra/zeros", bytes(8 * MEGABYTE))
    assert len(litevm.load(bomb.getvalue()).extra_files["zeros"]) == 8 * MEGABYTE
    with pytest.raises(litevm.Error, match=f"decompress to more than the limit of {MEGABYTE}"):
        litevm.load(bomb.getvalue(), limits={"decompressed": MEGABYTE})


def test_the_other_loaders_take_limits():
    program = Runtime.get().load_program(FIXTURES / "pte/net.pte", limits={"instructions": 2})
    with pytest.raises(litevm.Error, match="the limit is 2"):
        program.load_method("forward")
    assert "the limit is 2" in litevm.choose_backend(GREEDY, limits={"instructions": 2}).reason


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"speed": 1}, "there is no limit 'speed'"),
        ({"time": 0}, "more than 0"),
        ({"time": float("nan")}, "more than 0"),
        ({"memory": 1.5}, "must be whole"),
        ({"nesting": 201}, "at most 200"),
    ],
)
def test_a_bad_limit_is_refused(limits, cause):
    with pytest.raises(litevm.Error, match=cause):
        litevm.load(GREEDY, limits=limits)
