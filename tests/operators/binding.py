"""Fits a recorded call to an overload's schema, so that one sample serves every form."""

import functools
import re

import torch

from calls import Call, StoredTensor

# What the dispatcher fills in, and an overload without such a parameter implies.
IMPLIED = {"layout": 0, "device": torch.device("cpu"), "pin_memory": False}
OPERATOR_SYMBOLS = {
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}


class MisfitError(Exception):
    pass


@functools.cache
def torch_schemas():
    return {
        schema.name + (f".{schema.overload_name}" if schema.overload_name else ""): schema
        for schema in torch._C._jit_get_all_schemas()
    }


def sampled_names(name):
    """The operators whose samples also suit `name`: "aten::add" for "aten::add_", and so on."""
    space, _, bare = name.partition("::")
    if symbol := re.fullmatch(r"__i?(and|or|xor|lshift|rshift)__", bare):
        return [name, f"{space}::{OPERATOR_SYMBOLS[symbol[1]]}"]
    plain = bare.removesuffix("_")
    relatives = (bare, plain, plain.removesuffix("_copy"), plain.removeprefix("special_"))
    relatives += ("randn_like",) if bare == "rand_like" else ()
    relatives += ("linalg_slogdet",) if bare == "slogdet" else ()
    return [f"{space}::{each}" for each in dict.fromkeys(relatives)]


def fitted(value, kind, is_chosen):
    """`is_chosen` says that PyTorch itself chose this overload, as it does for a wrapped number."""
    name = kind.kind()
    if name == "OptionalType":
        return None if value is None else fitted(value, kind.getElementType(), is_chosen)
    if name == "ListType" and isinstance(value, list):
        return [fitted(item, kind.getElementType(), is_chosen) for item in value]
    if name == "TensorType" and is_chosen and isinstance(value, int | float | complex):
        return StoredTensor.of(torch.tensor(value))
    if name == "FloatType" and type(value) is int:
        return float(value)
    accepted = {
        "TensorType": (StoredTensor,),
        "BoolType": (bool,),
        "IntType": (int,),
        "SymIntType": (int,),
        "FloatType": (float,),
        "NumberType": (bool, int, float, complex),
        "StringType": (str,),
        "DeviceObjType": (torch.device,),
    }
    if type(value) not in accepted.get(name, ()):
        raise MisfitError
    return value


def bind(call: Call, schema):
    """Every argument but the `out` ones, by name and in order. None if the call does not fit."""
    parameters = [each for each in schema.arguments if not each.is_out]
    names = [each.name for each in parameters]
    if len(call.args) > sum(not each.kwarg_only for each in parameters):
        return None
    given = dict(zip(names, call.args, strict=False))
    for name, value in call.kwargs.items():
        if name in given:
            return None
        if name in names:
            given[name] = value
        elif value is not None and value != IMPLIED.get(name) and name != "out":
            return None
    bound = {}
    for each in parameters:
        value = given.get(each.name, each.default_value if each.has_default_value() else None)
        try:
            bound[each.name] = fitted(value, each.type, call.overload == schema.overload_name)
        except MisfitError:
            return None
    return bound
