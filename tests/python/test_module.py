import io
import os
import pickle
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import litevm

X = np.array([2, 4], np.float32)


@pytest.mark.parametrize(
    "as_source",
    [
        str,
        Path,
        Path.read_bytes,
        lambda path: bytearray(path.read_bytes()),
        lambda path: memoryview(path.read_bytes()),
        lambda path: io.BytesIO(path.read_bytes()),
    ],
)
def test_a_model_loads_from_a_path_bytes_or_a_file(path, as_source):
    assert litevm.load(as_source(path))(X).tolist() == [5, 10]


def test_a_buffer_may_change_once_loaded(path):
    data = bytearray(path.read_bytes())
    model = litevm.load(data)
    data[:] = b"\xff" * len(data)
    assert model.run_method("swap", X).tolist() == [0]


def test_a_file_name_need_not_be_utf8(path, tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9 1.ptl")
    with pytest.raises(litevm.Error, match="caf"):
        litevm.load(odd)
    shutil.copy(path, odd)
    assert litevm.load(odd).find_method("forward")


def test_what_is_no_model_is_a_load_error(path, tmp_path):
    for source in (tmp_path / "absent.ptl", tmp_path, b"", b"text", path.read_bytes()[:500]):
        with pytest.raises(litevm.Error) as raised:
            litevm.load(source)
        assert raised.value.kind == "load"


def test_misuse_of_load_is_explained(path):
    with pytest.raises(TypeError, match="a path, bytes or a binary file, got int"):
        litevm.load(3)
    with path.open() as text, pytest.raises(TypeError, match="binary mode"):
        litevm.load(text)
    with pytest.raises(ValueError, match="null character"):
        litevm.load(f"{path}\0")
    with pytest.raises(ValueError, match=r"threads must be .* got -1"):
        litevm.load(path, threads=-1)
    with pytest.raises(ValueError, match=r"portable.*got 'mmx'"):
        litevm.load(path, simd="mmx")


def test_options_reach_the_module(path):
    model = litevm.load(path, threads=2, optimize=False, simd="portable")
    assert (model.threads, model.simd) == (2, "portable")
    assert model(X).tolist() == [5, 10]


def test_every_way_of_calling_takes_defaults_and_keywords(probe):
    assert probe.forward(X).tolist() == [5, 10]
    assert probe(scale=3, x=X).tolist() == [6, 12]
    assert probe.run_method("forward", X, name=X).tolist() == [7, 14]


def test_a_model_describes_itself(probe):
    assert probe.find_method("echo") is True
    assert probe.find_method("absent") is False
    assert probe.signatures["count"] == "count() -> int"
    assert {"aten::mul.Scalar", "aten::transpose.int"} <= litevm.export_operator_list(probe)
    assert re.fullmatch(r"\d+\.\d+\.\d+", litevm.__version__)


@pytest.mark.parametrize(
    ("method", "args", "kwargs", "words"),
    [
        ("absent", (), {}, "absent"),
        ("forward", (), {}, "x"),
        ("forward", (X, 1.0, None, 4), {}, "4"),
        ("forward", (X,), {"size": 1}, "size"),
        ("forward", (X,), {"x": X}, "x"),
    ],
)
def test_a_call_that_does_not_fit_is_an_argument_error(probe, method, args, kwargs, words):
    with pytest.raises(litevm.Error, match=rf"\b{words}\b") as raised:
        probe.run_method(method, *args, **kwargs)
    assert raised.value.kind == "argument"


def test_an_operator_names_itself_when_it_fails(probe):
    with pytest.raises(RuntimeError, match=r"^aten::add") as raised:
        probe(X, name=np.zeros(3, np.float32))
    assert type(raised.value) is litevm.Error
    assert (raised.value.kind, raised.value.operator) == ("operator", "aten::add")


def test_without_debug_records_an_error_names_the_module_by_its_weight(layers):
    with pytest.raises(litevm.Error) as raised:
        layers(np.zeros(3, np.float32), X)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.method, error.module_path) == ("forward", "stem.0")
    assert (error.hierarchy, error.frames, error.traceback) == ("", (), "")


def test_a_method_has_its_bundled_inputs(tool_fixtures, probe):
    model = litevm.load(tool_fixtures / "bundled.ptl")
    first, second = model.bundled_inputs()
    assert model(*first).tolist() == [3, 6]
    assert model(*second).tolist() == [[35] * 40] * 40
    assert model.bundled_inputs("other") == [("first",), ("second",)]
    assert probe.bundled_inputs() == []
    with pytest.raises(ValueError, match="got 'absent'"):
        model.bundled_inputs("absent")


def test_a_raise_in_the_model_is_a_script_error_that_survives_pickling(probe):
    with pytest.raises(litevm.ScriptError) as raised:
        probe.run_method("refuse", "no {thanks} %s")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.kind, error.raised_class) == ("script", "builtins.ValueError")
    assert "no {thanks} %s" in error.message
    assert str(error) == str(raised.value)


def test_calls_from_many_threads_take_turns(probe):
    def work(_):
        probe.run_method("swap", np.zeros(4))  # Frees another thread's array without the GIL.
        return probe.run_method("count")

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(work, range(400))) == list(range(1, 401))


def test_python_runs_while_the_model_does(probe):
    counter, times = np.zeros(1, np.int64), 100_000
    seen_midway = threading.Event()

    def work():
        for _ in range(500):
            if not seen_midway.is_set():
                probe.run_method("increment", counter, times)

    with ThreadPoolExecutor(1) as pool:
        calls = pool.submit(work)
        while not calls.done():
            if counter[0] % times:
                seen_midway.set()
    assert seen_midway.is_set()


IN_A_DAEMON_THREAD = """
def work():
    while True:
        {}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""


@pytest.mark.parametrize(
    "ending",
    [
        "model.run_method('swap', numpy.ones(3)); assert 'torch' not in sys.modules",
        IN_A_DAEMON_THREAD.format("model.run_method('increment', numpy.ones(3), 1000)"),
        IN_A_DAEMON_THREAD.format("model.run_method('echo', [numpy.ones(3) for _ in range(9999)])"),
        IN_A_DAEMON_THREAD.format("litevm.load(sys.argv[1])"),
        "model.set_observer(lambda *event: None)"
        + IN_A_DAEMON_THREAD.format("model.run_method('increment', numpy.ones(3), 1000)"),
    ],
    ids=["holding an array", "running", "converting", "loading", "observing"],
)
def test_python_exits_cleanly_while_a_model_is_in_use(path, ending):
    program = (
        "import sys, threading, time, numpy, litevm; model = litevm.load(sys.argv[1])\n" + ending
    )
    environment = {**os.environ, "PYTHONPATH": str(Path(litevm.__file__).parents[1])}
    result = subprocess.run(
        [sys.executable, "-c", program, path], env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
