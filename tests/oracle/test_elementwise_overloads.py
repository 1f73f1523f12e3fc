"""Calls by name the element-wise and random overloads that PyTorch's own samples do not reach."""

import re

import pytest
import torch

from expressions import check_each
from hand_written import Container, Method, Parameter, file_with
from litevm import _native
from oracle import Pair, Raised
from tensor_cases import numbers

WITH_A_NUMBER = """
    __i?(and|or|xor|lshift|rshift)__ bitwise_.* (true_|floor_)?divide fmod remainder multiply
    gt greater.* less.* not_equal xlogy special_(xlogy|xlog1py|zeta) where clamp_max
"""
EVERY_OVERLOAD = """
    float_power polygamma complex _add_relu rand.* uniform normal exponential geometric cauchy
    log_normal bernoulli poisson binomial _standard_gamma _sample_dirichlet native_dropout
"""
SETTINGS = {
    "from": 2,
    "low": 2,
    "to": 9,
    "high": 9,
    "n": 4,
    "p": 0.25,
    "mean": 1.0,
    "std": 0.5,
    "train": True,
    "rounding_mode": "floor",
    "generator": None,
    "dtype": None,
    "size": Container("List[int]", (2, 2)),
}


def chosen_schemas():
    for name in _native.operator_names():
        stem, _, overload = name.removeprefix("aten::").partition(".")
        whole, partly = (
            any(re.fullmatch(f"{pattern}_?", stem) for pattern in patterns.split())
            for patterns in (EVERY_OVERLOAD, WITH_A_NUMBER)
        )
        if whole or partly:
            for schema in torch._C._jit_get_schemas_for_operator(f"aten::{stem}"):
                kinds = {str(each.type) for each in schema.arguments}
                is_wanted = whole and not kinds <= {"int", "float", "bool", "complex"}
                if schema.overload_name == overload and (
                    is_wanted or {"Tensor", "number"} <= kinds
                ):
                    yield pytest.param(name, schema, id=name)


def tensor_for(argument, dtype, seed):
    if argument.is_out:
        return None
    if argument.name == "condition":
        return numbers(4, seed=seed) > 2
    if argument.name == "high":
        return torch.tensor(9)
    tensor = numbers(4, dtype=dtype, low=1, seed=seed)
    return tensor / 8 if dtype.is_floating_point else tensor


def setting_for(argument):
    if str(argument.type) == "number":
        return 3
    if argument.name in SETTINGS and not (
        argument.name in ("from", "to") and str(argument.type) == "float"
    ):
        return SETTINGS[argument.name]
    return argument.default_value


def pair_for(name, schema, tensors):
    method = Method(len(tensors))
    method.push(11)
    method.call("aten::manual_seed", 1)
    for argument in schema.arguments:
        is_tensor = argument in tensors
        method.push(Parameter(tensors.index(argument)) if is_tensor else setting_for(argument))
    method.call(name, len(schema.arguments))
    method.return_top(len(schema.returns))
    return Pair(file_with({"run": method}))


@pytest.mark.parametrize(("name", "schema"), list(chosen_schemas()))
def test_the_overload_agrees_on_floats_or_on_integers(name, schema):
    tensors = [each for each in schema.arguments if str(each.type) == "Tensor"]
    pair = pair_for(name, schema, tensors)
    outcomes = []
    for dtype in (torch.float64, torch.int64):
        arguments = [tensor_for(each, dtype, seed) for seed, each in enumerate(tensors)]
        shape = (2, 2) if any(each.name == "size" for each in schema.arguments) else (4,)
        out_dtypes = {
            "aten::complex.out": [torch.complex128],
            "aten::native_dropout.out": [dtype, torch.bool],
        }
        outs = (torch.zeros(shape, dtype=each) for each in out_dtypes.get(name, [dtype]))
        arguments = [next(outs) if each is None else each for each in arguments]
        outcomes.append(pair.check("run", *arguments))
    assert not all(isinstance(each, Raised) for each in outcomes), outcomes


def test_the_builtin_abs_takes_a_tensor():
    check_each("abs(x)", "x", [(numbers(4),)])
