"""ExecuTorch programs, through litevm.runtime and litevm.load."""

import gc
import io
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cases
import litevm
from litevm.runtime import Runtime, Verification

PTE = Path(__file__).parents[1] / "fixtures" / "pte"
EXPECTED = json.loads((PTE / "expected.json").read_text(encoding="utf-8"))
DATA = PTE / "net_external.ptd"
PAIR = np.float32([1, 2])
SQUARE = np.float32([[1, 2], [3, 4]])


def load(name, **options):
    return Runtime.get().load_program(PTE / f"{name}.pte", **options)


def from_json(value):
    return np.array(value["values"], value["dtype"]) if isinstance(value, dict) else value


def assert_runs_the_net(forward):
    assert_allclose(
        forward(np.load(PTE / "net_input.npy")), np.load(PTE / "net_output.npy"), atol=1e-5
    )


class Adder:
    def init(self, spec):
        return spec.payload

    def execute(self, handle, method, arguments):
        return [arguments[0] + arguments[1]]


@pytest.fixture
def backends():
    registry = Runtime.get().backend_registry
    yield registry
    litevm.unregister_delegate("backend_demo")


@pytest.mark.parametrize("verification", Verification)
@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {"custom"}))
def test_each_fixture_gives_a_list_of_eager_pytorchs_results(name, verification, backends):
    litevm.register_delegate("backend_demo", Adder())
    data = PTE / f"{name}.ptd"
    program = load(name, verification=verification, data_path=data if data.exists() else None)
    methods = {method: program.load_method(method) for method in program.method_names}
    assert program.method_names == {call["method"] for call in EXPECTED[name]}
    for call in EXPECTED[name]:
        outputs = methods[call["method"]].execute([from_json(each) for each in call["args"]])
        wanted = call["result"] if isinstance(call["result"], list) else [call["result"]]
        assert type(outputs) is list
        for got, want in zip(outputs, map(from_json, wanted), strict=True):
            if isinstance(want, np.ndarray):
                deviation = cases.compare(np.asarray(got), want, 1e-5, 0)
                assert deviation.ok, deviation.detail
            else:
                assert (type(got), got) == (type(want), want)


@pytest.mark.parametrize(
    "source",
    [
        Path,
        str,
        Path.read_bytes,
        lambda path: bytearray(path.read_bytes()),
        lambda path: io.BytesIO(path.read_bytes()),
    ],
)
def test_a_program_and_its_data_come_from_paths_bytes_or_files(source):
    model = PTE / "net_external.pte"
    program = Runtime.get().load_program(source(model), data_path=source(DATA))
    assert_runs_the_net(lambda x: program.load_method("forward").execute(x)[0])
    assert_runs_the_net(litevm.load(source(model), data=source(DATA)))
    several = (source(PTE / "net_xnnpack_external.ptd"), source(DATA))
    assert_runs_the_net(litevm.load(source(model), data=several))


@pytest.mark.parametrize("source", [3, None, ["add.pte"], memoryview(b"ET12"), io.StringIO("")])
def test_any_other_source_is_a_type_error(source):
    with pytest.raises(TypeError):
        Runtime.get().load_program(source)


def test_wrong_options_are_refused():
    with pytest.raises(TypeError, match="verification"):
        load("add", verification=0)
    with pytest.raises(ValueError, match="threads"):
        load("add", threads=-1)
    with pytest.raises(TypeError, match="got int"):
        litevm.load(PTE / "net_external.pte", data=[3])


def test_an_etdump_is_refused_in_favour_of_the_profiler():
    with pytest.raises(RuntimeError, match=r"no ETDump.*profile\(\)"):
        load("add", enable_etdump=True)
    with pytest.raises(RuntimeError, match="no ETDump"):
        load("add", debug_buffer_size=10).write_etdump_result_to_file("a.etdp", "b.bin")


@pytest.mark.parametrize("verification", Verification)
def test_a_file_that_is_no_program_is_refused_in_words(path, verification):
    for source, words in [
        (PTE / "absent.pte", "No such file"),
        (path, "not an ExecuTorch program"),
        (DATA, r"it is a \.ptd"),
        (b"", "empty"),
        ((PTE / "add.pte").read_bytes()[:500], "truncated|cut short"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            Runtime.get().load_program(source, verification=verification)


def test_wrong_data_is_refused_at_once():
    with pytest.raises(RuntimeError, match=r"not a \.ptd"):
        load("net_external", data_path=PTE / "add.pte")


@pytest.mark.parametrize(
    ("name", "lack"),
    [("custom", "app::scale"), ("delegate", "backend_demo"), ("net_external", r"\.ptd")],
)
def test_what_a_method_needs_is_missed_only_when_it_is_loaded(name, lack):
    program = load(name)
    assert program.metadata("forward").num_outputs() == 1
    with pytest.raises(RuntimeError, match=lack):
        program.load_method("forward")


def test_an_unknown_method_is_named_with_those_that_exist():
    with pytest.raises(KeyError, match=r"'backward' is not defined.*forward2"):
        load("add").load_method("backward")
    with pytest.raises(RuntimeError, match=r"'backward' is not defined.*forward2"):
        load("add").metadata("backward")


def test_each_load_gives_an_instance_that_outlives_its_program():
    program = load("counter")
    first, second = program.load_method("forward"), program.load_method("forward")
    assert [first.execute(PAIR)[0].tolist() for _ in range(2)] == [[22, 44], [24, 48]]
    third = program.load_method("forward")
    del program
    gc.collect()
    assert [each.execute(PAIR)[0].tolist() for each in (second, third)] == [[22, 44]] * 2


def test_methods_share_buffers_until_one_is_loaded_again():
    program = load("shared_state")
    (forward, plus), (_, other_plus) = (
        [program.load_method(name) for name in ("forward", "plus")] for _ in range(2)
    )
    forward.execute(PAIR)
    assert plus.execute(PAIR)[0].tolist() == [2, 4]
    assert other_plus.execute(PAIR)[0].tolist() == [1, 2]


def test_outputs_belong_to_the_caller():
    method = load("add").load_method("get_tensor")
    method.execute([])[0][:] = 0
    assert method.execute([])[0].tolist() == [1, 2, 3]


def test_inputs_are_a_sequence_or_one_tensor():
    program = load("add")
    assert_array_equal(program.load_method("forward2").execute(SQUARE)[0], SQUARE + 1)
    forward = program.load_method("forward")
    for inputs in (None, "xy", iter([SQUARE, SQUARE]), {"x": SQUARE}):
        with pytest.raises(TypeError, match="sequence"):
            forward.execute(inputs)
    for inputs, words in [
        ([SQUARE], "input_1"),
        ([SQUARE, 1.0], "expected Tensor"),
        ([SQUARE, SQUARE.astype(np.float64)], "input 1 .* float64"),
        ([PAIR, SQUARE], r"input 0 .*\[2\].*\[2, 2\]"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            forward.execute(inputs)


def test_metadata_describes_tensors_and_names_other_types():
    program = load("scalars")
    meta = program.load_method("forward").metadata
    assert (meta.name(), meta.num_inputs(), meta.num_outputs()) == ("forward", 4, 4)
    pair = "TensorInfo(sizes=[2], dtype=Float, is_memory_planned=True, nbytes=8)"
    index = "TensorInfo(sizes=[], dtype=Long, is_memory_planned=True, nbytes=8)"
    assert repr(meta) == (
        f"MethodMeta(name='forward', num_inputs=4, input_tensor_meta=['{pair}', 'Int', 'Double', "
        f"'Bool'], num_outputs=4, output_tensor_meta=['{pair}', '{pair}', 'Int', '{index}'])"
    )
    for position in (-1, 1, 4):
        with pytest.raises(IndexError, match=f"input tensor meta at {position}"):
            meta.input_tensor_meta(position)
    bound = load("dynamic").metadata("forward").input_tensor_meta(0)
    assert (bound.sizes(), bound.dtype(), bound.nbytes()) == ((8, 3), 6, 96)
    counter = load("counter").metadata("forward")
    assert (counter.num_attributes(), repr(counter.attribute_tensor_meta(0))) == (1, pair)


def test_the_registries(backends):
    assert Runtime.get() is Runtime.get()
    names = Runtime.get().operator_registry.operator_names
    assert {"aten::add.out", "executorch_prim::et_view.default"} <= names
    assert backends.is_available("XnnpackBackend")
    assert not backends.is_available("backend_demo")
    litevm.register_delegate("backend_demo", Adder())
    assert backends.is_available("backend_demo")
    assert backends.registered_backend_names == ["XnnpackBackend", "backend_demo"]


def test_instances_of_a_method_run_at_the_same_time(backends):
    both_inside = threading.Barrier(2, timeout=60)

    class Waiter(Adder):
        def execute(self, *arguments):
            both_inside.wait()
            return super().execute(*arguments)

    litevm.register_delegate("backend_demo", Waiter())
    program, row = load("delegate"), np.float32([[1, 2, 3]])
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda _: program.load_method("forward").execute([row] * 3), range(2))
        assert [outputs[0].tolist() for outputs in results] == [[[2, 8, 18]]] * 2


def test_pytorch_is_not_imported():
    script = f"""
import sys
from litevm.runtime import Runtime
program = Runtime.get().load_program({str(PTE / "add.pte")!r})
(result,) = program.load_method("get_tensor").execute([])
print(type(result).__name__, "torch" in sys.modules)
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(litevm.__file__).parents[1])}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "ndarray False\n"


def test_load_gives_one_value_or_a_tuple_and_lists_the_files_operators():
    model = litevm.load(PTE / "add.pte")
    assert_array_equal(model(SQUARE, input_1=SQUARE), 2 * SQUARE)
    assert model.run_method("get_int") == 42
    assert "aten::add.out" in litevm.export_operator_list(model)
    assert type(litevm.load(PTE / "scalars.pte")(PAIR, 3, 0.5, True)) is tuple
    with pytest.raises(litevm.Error, match="ExecuTorch program"):
        model.save(io.BytesIO())


def test_a_program_can_be_observed_and_profiled_and_has_a_traceback():
    model, seen = litevm.load(PTE / "lookup.pte"), {}
    with model.observe(lambda name, _, outputs: seen.update({name: outputs[0].tolist()})):
        model(np.int64([2, 0]))
    assert seen["aten::index_select"] == [[5, 6], [1, 2]]
    with model.profile() as profile, pytest.raises(litevm.Error) as raised:
        model(np.int64([0, 3]))
    assert [(e.name, e.source) for e in profile.events] == [
        ("forward", ""),
        ("aten::index_select", "lookup.py:13"),
    ]
    assert [frame.line for frame in raised.value.frames] == [24, 13]
