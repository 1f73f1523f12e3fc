"""Files hold no schemas, so a default that differs from the reference would go unseen."""

import torch
import torchvision  # noqa: F401 (it registers its operators)

import litevm
from binding import torch_schemas
from litevm import _native


def parameters_of(name):
    try:
        return _native.operator_signature(name)[0]
    except litevm.Error:  # An instruction, not a function.
        return None


def test_every_operator_has_pytorchs_parameters_and_defaults():
    wrong = []
    for name in _native.operator_names():
        schema, parameters = torch_schemas().get(name), parameters_of(name)
        if schema is None or parameters is None or "(...)" in str(schema):
            continue
        want = [[each.default_value] * each.has_default_value() for each in schema.arguments]
        got = [default for _, _, *default in parameters]
        if got != want:
            wrong.append(f"{name}: {got} != {want}")
    assert not wrong, "\n".join(wrong)


def test_pytorchs_core_operators_are_all_built():
    def is_core(schema):
        tags = torch._C._get_operation_overload(schema.name, schema.overload_name)[2]
        return torch.Tag.core in tags and "backward" not in schema.name

    core = {name for name, each in torch_schemas().items() if "aten::" in name and is_core(each)}
    assert len(core) > 150
    assert sorted(core - set(_native.operator_names())) == []
