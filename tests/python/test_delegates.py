"""Backends that are written in Python. tests/fixtures/delegates/ shows the models."""

import gc
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import litevm

FIXTURES = Path(__file__).parents[1] / "fixtures"
DELEGATES = FIXTURES / "delegates"
COMPOSITE = FIXTURES / "pte" / "delegate.pte"  # (a + b) * s, whose sum is delegated.
INPUTS = [np.float32([row]) for row in ([1, 2, 3], [4, 5, 6], [10, 10, 10])]
RESULT = [[50, 70, 90]]
PAIR = np.float32([1, -2])


class Adder:
    """A handle is a list of the methods that its delegate has run."""

    def __init__(self):
        self.specs, self.destroyed = [], []

    def init(self, spec):
        self.specs.append(spec)
        return []

    def execute(self, handle, method, arguments):
        handle.append(method)
        return [arguments[0] + arguments[1]]

    def destroy(self, handle):
        self.destroyed.append(handle)


def raising(exception):
    def step(*_arguments):
        raise exception

    return step


@pytest.fixture(autouse=True)
def empty_registry():
    yield
    for name in litevm.delegate_names():
        litevm.unregister_delegate(name)


def register(name):
    backend = Adder()
    litevm.register_delegate(name, backend)
    return backend


@pytest.fixture
def demo():
    return register("backend_demo")


@pytest.mark.parametrize("optimize", [False, True])
def test_a_backend_runs_its_part_of_a_program(demo, optimize):
    assert litevm.load(COMPOSITE, optimize=optimize)(*INPUTS).tolist() == RESULT
    (spec,) = demo.specs
    assert (spec.format, spec.payload) == ("pte", b"basic_module_add")
    assert spec.compile_specs == {"precision": b"full"}


def test_only_the_outputs_can_be_written(demo):
    def execute(_handle, _method, arguments):
        assert [each.flags.writeable for each in arguments] == [False, False, True]
        np.add(arguments[0], arguments[1], out=arguments[2])

    demo.execute = execute
    assert litevm.load(COMPOSITE)(*INPUTS).tolist() == RESULT


def test_a_backend_may_return_an_input_or_an_array_that_it_reuses():
    first, second = register("first"), register("second")
    scratch = np.zeros(2, np.float32)
    first.execute = lambda _handle, _method, arguments: arguments[:1]
    second.execute = lambda _handle, _method, arguments: [np.add(scratch, arguments[0], scratch)]
    model = litevm.load(DELEGATES / "chain.pte", data=DELEGATES / "chain.ptd")
    results = [model(PAIR), model(PAIR)]
    assert [each.tolist() for each in results] == [[1, -2], [2, -4]]


def test_named_data_outlasts_the_model():
    first, _ = register("first"), register("second")
    litevm.load(DELEGATES / "chain.pte", data=DELEGATES / "chain.ptd")
    (spec,) = first.specs
    found = [spec.find_data(key) for key in ("inner", "outer", "other")]
    assert found == [b"in the program", b"in the data file", None]
    assert spec.compile_specs == {"options": b"\xff\0"}


def test_each_model_has_a_handle_that_is_destroyed_once_with_it(demo):
    one, other = litevm.load(COMPOSITE), litevm.load(COMPOSITE)
    assert litevm.unregister_delegate("backend_demo")
    results = [model(*INPUTS) for model in (one, one, other)]
    del one
    assert demo.destroyed == [["forward"] * 2]
    del other
    gc.collect()
    assert demo.destroyed == [["forward"] * 2, ["forward"]]
    assert [each.tolist() for each in results] == [RESULT] * 3


def test_a_backend_that_refers_to_its_model_is_collected():
    backend = register("backend_demo")
    backend.model = litevm.load(COMPOSITE)
    destroyed, watched = backend.destroyed, weakref.ref(backend)
    del backend
    gc.collect()
    assert watched().model(*INPUTS).tolist() == RESULT
    litevm.unregister_delegate("backend_demo")
    gc.collect()
    assert (watched(), destroyed) == (None, [["forward"]])


def test_a_failed_init_destroys_only_the_delegates_before_it():
    first, second = register("first"), register("second")
    second.init = raising(OSError("no room"))
    with pytest.raises(litevm.Error, match="'second' failed in init: OSError: no room") as raised:
        litevm.load(DELEGATES / "chain.pte", data=DELEGATES / "chain.ptd")
    assert (raised.value.kind, type(raised.value.__cause__)) == ("load", OSError)
    assert (first.destroyed, second.destroyed) == ([[]], [])


@pytest.mark.parametrize("step", ["is_available", "init", "execute"])
def test_an_exception_is_the_cause_of_an_error_that_names_the_backend(demo, step):
    cause = ValueError("too hot \udcff\0")
    setattr(demo, step, raising(cause))
    with pytest.raises(litevm.Error, match=f"'backend_demo' failed in {step}: ValueE") as raised:
        litevm.load(COMPOSITE)(*INPUTS)
    assert raised.value.__cause__ is cause

    setattr(demo, step, raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        litevm.load(COMPOSITE)(*INPUTS)

    delattr(demo, step)
    assert litevm.load(COMPOSITE)(*INPUTS).tolist() == RESULT


def test_an_exception_from_destroy_is_reported_as_a_finalizers_is(demo, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda event: reported.append(str(event.exc_value)))
    demo.destroy = raising(OSError("stuck"))
    litevm.load(COMPOSITE)
    assert reported == ["stuck"]


@pytest.mark.parametrize(
    ("outputs", "complaint"),
    [
        (INPUTS[0], "must return a list, a tuple or None, got ndarray"),
        ([object()], "failed in execute: .*object"),
        ([None], "gave None as result 0"),
        ([np.zeros((1, 3))], "as result 0, where the program expects"),
        ([np.zeros((1, 1), np.float32)], "as result 0, where the program expects"),
        (INPUTS, r"gave 3 result\(s\)"),
    ],
)
def test_wrong_outputs_are_refused(demo, outputs, complaint):
    demo.execute = lambda *_: outputs
    with pytest.raises(litevm.Error, match=f"'backend_demo'.*{complaint}"):
        litevm.load(COMPOSITE)(*INPUTS)


def test_a_file_is_refused_with_all_that_it_lacks():
    register("second").is_available = lambda: False
    with pytest.raises(litevm.Error) as raised:
        litevm.load(DELEGATES / "vendor.pte")
    assert raised.value.kind == "load"
    assert "the backend 'first', which is not registered" in str(raised.value)
    assert "the backend 'second', which is not available" in str(raised.value)
    assert "vendor::blur.out" in str(raised.value)


@pytest.mark.usefixtures("demo")
def test_the_registry():
    register("Absent").is_available = lambda: False
    names = litevm.delegate_names()
    assert names == ["Absent", "XnnpackBackend", "backend_demo"]
    assert [litevm.is_delegate_available(name) for name in names] == [False, True, True]
    assert not litevm.is_delegate_available("unknown")
    assert not litevm.unregister_delegate("XnnpackBackend")
    for name, complaint in [("backend_demo", "already"), ("XnnpackBackend", "built in")]:
        with pytest.raises(litevm.Error, match=complaint):
            register(name)
    for name, backend in [(1, Adder()), ("other", Adder), ("other", object())]:
        with pytest.raises(TypeError):
            litevm.register_delegate(name, backend)
    assert litevm.delegate_names() == names


def test_a_backend_may_run_another_model_but_not_its_own(demo):
    outer = register("first")
    outer.init = lambda _spec: litevm.load(COMPOSITE)
    outer.execute = lambda inner, _method, _arguments: [inner(*INPUTS)[0, :2]]
    register("second").execute = lambda _handle, _method, arguments: [arguments[0] + 1]
    model = litevm.load(DELEGATES / "chain.pte", data=DELEGATES / "chain.ptd")
    assert model(PAIR).tolist() == [51, 71]
    demo.execute = lambda *_: [model(PAIR)]
    with pytest.raises(litevm.Error, match="from inside one of its own calls"):
        model(PAIR)


def test_models_on_several_threads_run_their_delegates_at_once(demo):
    all_inside = threading.Barrier(3, timeout=60)

    def execute(_handle, _method, arguments):
        all_inside.wait()
        return [arguments[0] + arguments[1]]

    demo.execute = execute
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda _: litevm.load(COMPOSITE)(*INPUTS).tolist(), range(9))
    assert (list(results), len(demo.destroyed)) == ([RESULT] * 9, 9)


class Scaling:
    """What the backend in tests/fixtures/delegates/backend.cpp does."""

    def init(self, spec):
        self.spec = spec
        return spec.payload["scale"]

    def execute(self, scale, method, arguments):
        x, other = arguments
        return (x * other, other + 1) if method == "times" else [(x + other) * scale]


@pytest.mark.parametrize("optimize", [False, True])
def test_a_module_lowered_with_to_backend(optimize):
    backend = Scaling()
    litevm.register_delegate("scaling_demo", backend)
    whole = litevm.load(DELEGATES / "whole_flatbuffer.ptl", optimize=optimize)
    assert whole(PAIR, PAIR).tolist() == [4, -12]
    hosted = litevm.load(DELEGATES / "hosted.ptl", optimize=optimize)
    assert hosted(PAIR).tolist() == [5, -5]
    product, count = hosted.run_method("times", PAIR, 3)
    assert (product.tolist(), count) == ([3, -6], 4)
    assert (backend.spec.format, backend.spec.payload["blob"]) == ("ptl", b"\xff\0demo")
    assert backend.spec.compile_specs["times"] == {"precision": "half"}


def test_a_failure_in_a_lowered_module_points_to_the_authors_call():
    register("scaling_demo").execute = raising(OSError("too hot"))
    with pytest.raises(litevm.Error, match="'scaling_demo' failed in execute") as raised:
        litevm.load(DELEGATES / "hosted.ptl")(PAIR)
    assert raised.value.module_path.startswith("part")
    assert raised.value.frames[0][:2] == ("scaling.py", 25)


def test_a_lowered_module_is_converted_without_its_backend(tmp_path):
    litevm.convert(DELEGATES / "hosted.ptl", tmp_path / "stripped.ptl", strip_debug=True)
    litevm.register_delegate("scaling_demo", Scaling())
    assert litevm.load(tmp_path / "stripped.ptl")(PAIR).tolist() == [5, -5]


EXITING = """
import os, sys, threading, numpy, litevm
entered = threading.Event()
class Backend:
    def init(self, spec):
        return spec
    def execute(self, handle, method, arguments):
        entered.set()
        return arguments[:1]
    def destroy(self, handle, write=os.write):
        write(1, b"destroyed")
backend = Backend()
litevm.register_delegate("backend_demo", backend)
rows = [numpy.ones((1, 3), "float32")] * 3
"""
IN_A_DAEMON_THREAD = """
model = litevm.load(sys.argv[1])
def work():
    while True:
        {}(*rows)
threading.Thread(target=work, daemon=True).start()
entered.wait()
"""


def output_of(ending):
    environment = {**os.environ, "PYTHONPATH": str(Path(litevm.__file__).parents[1])}
    command = [sys.executable, "-c", EXITING + ending, COMPOSITE]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("holder", ["model", "backend.model"])
def test_a_delegate_that_is_alive_at_exit_is_destroyed(holder):
    assert output_of(f"{holder} = litevm.load(sys.argv[1])") == "destroyed"


@pytest.mark.parametrize("model", ["model", "litevm.load(sys.argv[1])"])
def test_python_exits_cleanly_while_a_daemon_thread_is_in_a_backend(model):
    assert output_of(IN_A_DAEMON_THREAD.format(model)).replace("destroyed", "") == ""
