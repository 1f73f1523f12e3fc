"""Every operator in ExecuTorch's registry, called by an exported program."""

import importlib

import pytest
import torch

import litevm
import operator_cases
from exporting import assert_close
from litevm import _native
from operator_programs import PROGRAMS

# ExecuTorch's remainder has the sign of the dividend, and it copies only to and from real devices.
EAGER_ONLY = {*operator_cases.EAGER_ONLY, "negative_items", "device_copies"}
# The exporter has no name for these. tests/oracle compares them with Python.
NOT_EXPORTABLE = {"executorch_prim::floordiv.int", "executorch_prim::mod.int"}


@pytest.fixture
def registered():
    from executorch.runtime import Runtime

    importlib.import_module("executorch.kernels.quantized")
    names = set(Runtime.get().operator_registry.operator_names)
    assert {"aten::add.out", "quantized_decomposed::add.out"} <= names
    # Importing the language models' library adds its operators.
    return {name for name in names if not name.startswith(("llama::", "preprocess::"))}


def tolerance(name):
    return 2 * torch.finfo(torch.float16).eps if name in operator_cases.HALVES else 1e-5


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_eager_pytorchs_results(name):
    PROGRAMS[name]().check(tolerance(name), executorch=name not in EAGER_ONLY)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_strides_of_inputs_change_no_result(name):
    def reversed_in_memory(tensor):
        order = list(reversed(range(tensor.dim())))
        return torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype).copy_(tensor)

    exported = PROGRAMS[name]()
    module = litevm.load(exported.path)
    for call, want in zip(exported.calls, exported.expected, strict=True):
        got = module.run_method(call.method, *map(reversed_in_memory, call.args))
        assert_close(got, want, tolerance(name))


def test_litevm_has_every_operator_that_executorch_has(registered):
    assert sorted(registered - set(_native.operator_names())) == []


def test_the_programs_call_every_operator_that_executorch_has(registered):
    from executorch.codegen.tools import selective_build

    called = set()
    for export in PROGRAMS.values():
        torch.manual_seed(0)
        contents = export().path.read_bytes()
        program = selective_build._get_program_from_buffer(contents)
        called.update(selective_build._get_program_operators(program))
    assert registered - called == NOT_EXPORTABLE
