"""The same calls on executorch.runtime and on litevm.runtime."""

import inspect
import io
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from executorch import runtime as theirs

from exporting import assert_close, export
from litevm import runtime as ours

FIXTURES = Path(__file__).parents[1] / "fixtures"
PTE = FIXTURES / "pte"
EXPECTED = json.loads((PTE / "expected.json").read_text(encoding="utf-8"))
# Those need an app's own operator or backend, and a kernel that mixes dim orders.
RUNNABLE = sorted(set(EXPECTED) - {"custom", "delegate", "channels_last"})


def load_both(path, **options):
    return [api.Runtime.get().load_program(path, **options) for api in (ours, theirs)]


def from_json(value):
    if not isinstance(value, dict):
        return value
    return torch.tensor(value["values"], dtype=getattr(torch, value["dtype"]))


def assert_same_outputs(got, want):
    assert type(got) is type(want)
    assert [type(each) for each in got] == [type(each) for each in want]
    assert_close(tuple(got), tuple(want))
    for mine, other in zip(got, want, strict=True):
        if isinstance(other, torch.Tensor):
            assert mine.stride() == other.stride()


def described(meta):
    def tensor(find, index):
        try:
            info = find(index)
        except IndexError as error:
            return str(error).partition(":")[0]
        return repr(info), info.sizes(), info.dtype(), info.nbytes(), info.is_memory_planned()

    kinds = [
        (meta.input_tensor_meta, meta.num_inputs()),
        (meta.output_tensor_meta, meta.num_outputs()),
        (meta.attribute_tensor_meta, meta.num_attributes()),
    ]
    tensors = [[tensor(f, i) for i in range(n + 1)] for f, n in kinds]
    # ExecuTorch cannot print the metadata of a method that takes anything but tensors.
    can_print = not any(isinstance(each, str) for each in tensors[0][:-1])
    return can_print and repr(meta), meta.name(), tensors


@pytest.mark.parametrize("name", RUNNABLE)
def test_results_agree(name):
    data = PTE / f"{name}.ptd"
    programs = load_both(PTE / f"{name}.pte", data_path=data if data.exists() else None)
    methods = [{each: p.load_method(each) for each in p.method_names} for p in programs]
    for call in EXPECTED[name]:
        got, want = (
            loaded[call["method"]].execute([from_json(each) for each in call["args"]])
            for loaded in methods
        )
        assert_same_outputs(got, want)


@pytest.mark.parametrize(
    "path", [*sorted(PTE.glob("*.pte")), FIXTURES / "tools/echo.pte"], ids=lambda path: path.stem
)
def test_metadata_agrees(path):
    mine, other = load_both(path)
    assert mine.method_names == other.method_names
    for name in other.method_names:
        assert described(mine.metadata(name)) == described(other.metadata(name))


def test_unplanned_inputs_and_an_output_of_none_agree():
    x = torch.randn(2, 3)
    unplanned = {"alloc_graph_input": False, "alloc_graph_output": False}
    exported = export(lambda x: (x.sin(), None), (x,), memory_planning=unplanned)
    mine, other = (program.load_method("forward") for program in load_both(exported.path))
    assert described(mine.metadata) == described(other.metadata)
    assert_same_outputs(mine.execute([x]), other.execute([x]))


def test_a_channels_last_input_agrees_and_equals_a_contiguous_one():
    x = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    exported = export(torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last), (x,))
    mine, other = (program.load_method("forward") for program in load_both(exported.path))
    want = other.execute([x])
    assert_close(want, exported.expected)
    assert_same_outputs(mine.execute([x]), want)
    assert_same_outputs(mine.execute([x.contiguous()]), want)


def test_an_input_outside_its_bounds_fails_and_the_method_still_runs():
    mine, other = (program.load_method("forward") for program in load_both(PTE / "dynamic.pte"))
    with pytest.raises(RuntimeError):
        other.execute([torch.ones(9, 3)])
    with pytest.raises(RuntimeError, match=r"input 0 .*\[9, 3\].*bound \[8, 3\]"):
        mine.execute([torch.ones(9, 3)])
    assert_same_outputs(mine.execute(torch.ones(8, 3)), other.execute(torch.ones(8, 3)))


@pytest.mark.parametrize("api", [ours, theirs], ids=["litevm", "executorch"])
def test_sources_and_exceptions(api):
    runtime, path, x = api.Runtime.get(), PTE / "add.pte", torch.ones(2, 2)
    content = path.read_bytes()
    for source in (path, str(path), content, bytearray(content), io.BytesIO(content)):
        program = runtime.load_program(source, verification=api.Verification.Minimal)
        forward = program.load_method("forward")
        assert torch.equal(forward.execute((x, x))[0], x + x)
    scalars = runtime.load_program(PTE / "scalars.pte").load_method("forward")
    with pytest.raises(TypeError, match=r"^Expected data to be bytes, .* but got int\.$"):
        runtime.load_program(3)
    for exception, action in [
        (TypeError, lambda: runtime.load_program(memoryview(content))),
        (TypeError, lambda: runtime.load_program(path, verification=1)),
        (RuntimeError, lambda: runtime.load_program(PTE / "absent.pte")),
        (RuntimeError, lambda: runtime.load_program(content[:100])),
        (RuntimeError, lambda: runtime.load_program(path, data_path=path)),
        (RuntimeError, lambda: runtime.load_program(PTE / "custom.pte").load_method("forward")),
        (RuntimeError, lambda: program.write_etdump_result_to_file("", "")),
        (KeyError, lambda: program.load_method("absent")),
        (RuntimeError, lambda: program.metadata("absent")),
        (TypeError, lambda: forward.execute(None)),
        (RuntimeError, lambda: forward.execute([x])),
        (RuntimeError, lambda: forward.execute([x, x, x])),
        (RuntimeError, lambda: forward.execute([x, x.double()])),
        (RuntimeError, lambda: scalars.execute([x[0], 4, 0.5, True])),
    ]:
        with pytest.raises(exception):
            action()


def test_numpy_arrays_give_numpy_arrays_unless_a_tensor_is_among_them():
    forward = ours.Runtime.get().load_program(PTE / "add.pte").load_method("forward")
    array = np.ones((2, 2), np.float32)
    assert type(forward.execute([array, array])[0]) is np.ndarray
    assert type(forward.execute([array, torch.ones(2, 2)])[0]) is torch.Tensor


@pytest.mark.parametrize(
    "name", ["Runtime", "Program", "Method", "MethodMeta", "BackendRegistry", "OperatorRegistry"]
)
def test_every_public_name_is_there_with_its_parameters(name):
    for attribute, other in inspect.getmembers(getattr(theirs, name)):
        if attribute.startswith("_"):
            continue
        mine = getattr(getattr(ours, name), attribute)
        assert isinstance(mine, property) == isinstance(other, property)
        if inspect.isfunction(other):
            wanted = list(inspect.signature(other).parameters)
            assert list(inspect.signature(mine).parameters)[: len(wanted)] == wanted


def test_verification_has_the_same_members():
    mine, other = (
        [(repr(v), str(v), int(v), v.name, v.value) for v in api.Verification.__members__.values()]
        for api in (ours, theirs)
    )
    assert mine == other


def test_the_registry_has_every_aten_operator_and_primitive():
    mine, other = (api.Runtime.get().operator_registry.operator_names for api in (ours, theirs))
    assert {name for name in other if name.startswith(("aten::", "executorch_prim::"))} <= mine
