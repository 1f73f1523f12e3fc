"""Calls every built-in on edge cases, in PyTorch and in litevm."""

import math
import random
import re

import pytest
import torch

import litevm
from hand_written import Call, Container, Method, Parameter, file_with
from oracle import Pair, Raised, outcome

CASES_PER_OPERATOR = 24
LOWEST, HIGHEST = -(2**63), 2**63 - 1

EXCLUDED = {
    "the file format has no such type": r"Await|Future|RRef|AnyEnumType|Generator|get_gradients",
    "only PyTorch's own compilers, profilers and autograd make it": (
        r"^prim::(rpc_|Autograd|Bailout|Broadcast|Chunk|Constant|Differentiable|Fallback|Fus|MM"
        r"|oneDNN|profile|Reduction|RequiresGrad|Static|TypeCheck|TimePoint|AddStat)|sym_constrain"
    ),
    "it calls back into Python": r"PythonOp",
    "a model may not write files": r"^aten::save\(",
    "it describes PyTorch's build": r"_cufft_|_get_cpu_capability",
    "it works on tensors": r"tolist|dequantize",
    "it is an instruction": (
        r"prim::(Tuple|RaiseException|Uninitialized|unchecked_)|__getitem__\.Dict"
    ),
}
TESTED_SEPARATELY = (
    r"\.\.\.|prim::id|ModuleContainerIndex|aten::(warn|_print|manual_seed|set_grad_enabled)\("
    r"|_nnpack_available"
    # PyTorch fails an internal assertion, returns an int for a bool, or overwrites its argument.
    r"|sum.complex|device.with_index|aten::dict.*inputs|is(nan|inf)\.float"
)
OVER_TENSORS = (
    r"Dict\(Tensor|\.(Tensor_list|list_Tensor)\(|^aten::dict\("
    r"|^aten::(sort|sorted|count|remove)\.Tensor\("
)
SCHEMAS = [
    schema
    for schema in sorted(torch._C._jit_get_all_schemas(), key=str)
    if schema.name.startswith(("aten::", "prim::"))
    and ("Tensor" not in str(schema) or re.search(OVER_TENSORS, str(schema)))
    and not re.search("|".join(EXCLUDED.values()), str(schema))
]

TENSORS = [torch.tensor(x) for x in (2.0, [2], -1.5, [[True]], math.nan, [1.0, 2.0], [])]
SMALL_INTS = [0, 1, -1, 2, -2, 3, -3, 4, 5, 7, -7, 12, 65]
POOLS = {
    "bool": [False, True],
    "int": [*SMALL_INTS, 255, 10**9 + 7, -(2**40), 2**53 + 1, LOWEST, HIGHEST],
    "float": [
        *(0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 0.1, 1.5, 2.5, -2.5, 3.0, -7.25, 1e-5, 123456.789),
        *(1e15, 1e17, -1e300, 5e-324, 2.0**63, math.inf, -math.inf, math.nan),
    ],
    "complex": [0j, 1 + 0j, 1j, -2 + 0j, 0.5 - 0.25j, -3 + 4j, 2 + 2j, complex(math.inf, 1)],
    "str": [
        *("", "a", "b", " ", "ab", "aa", "aaaaa", "abcabcab", "A", "Hello World", "hELLO wORLD 2x"),
        *("  a b\t c \n", "a,b,,c,", ",", "12", "-12", " 7", "1.5e3", "1e999", "x_1", "a1", "nan"),
        *("a\tbc\n\td", "a\nb\r\nc\r\rd\x0b\x1c", "\n", "AB C", "naïve ü", "ü", "9" * 20, "a\0b"),
    ],
    "Tensor": [Parameter(i) for i in range(len(TENSORS))],
    "Device": [Call("aten::device", (name,)) for name in ("cpu", "cpu:0", "cuda", "cuda:1")],
}
POOLS["number"] = POOLS["int"] + POOLS["float"]

# Narrower pools, for parameters that would exhaust PyTorch's memory or stack, or that are codes.
DEVICES = ["cpu", "cuda", "cuda:1", "mps", "meta", "cpu:", "cpu:01", "cuda:-1", "gpu", ""]
NARROWED = {
    r"(center|just|zfill|rangelist|expandtabs)$": {"int": [0, 1, 2, 5, 6, 13, 14, 20]},
    r"mul\.(left|right)": {"int": [0, 1, 2, 5]},
    r"mul_|factorial|_infer_size|ldexp": {"int": SMALL_INTS},
    # PyTorch cuts these ints to 32 bits.
    r"sum.int": {"int": SMALL_INTS},
    r"Complex|divmod.(int_|float_)": {"int": [*SMALL_INTS, 10**9 + 7]},
    r"(Int|floor|ceil|neg|abs)\.Scalar": {"number": [*SMALL_INTS, 0.1, -2.5, 123456.789, math.nan]},
    r"pow.*complex": {"float": [0.0, 1.0, -1.0, 0.5, -2.5, 3.0], "complex": POOLS["complex"][:-1]},
    r"__range_length": {"int": [*SMALL_INTS, 2**40]},
    r"aten::device": {"str": DEVICES},
    r"get_autocast_dtype": {"str": ["cpu", "cuda", "gpu"]},
    r"promote_types|can_cast": {"int": [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 15]},
    r"chr": {"int": [-1, 0, 10, 65, 127, 0x110000]},
    # Python cannot receive part of a character.
    r"getitem__.str|StringIndex|slice.str|aten::list$": {
        "str": [text for text in POOLS["str"] if text.isascii()]
    },
}


def has_no_single_order(items):
    """Whether they include NaN, or tensors that are equal."""
    tensors = [TENSORS[item.index] for item in items if isinstance(item, Parameter)]
    numbers = [tensor.sum().item() for tensor in tensors]
    return any(item != item for item in [*items, *numbers]) or len(set(numbers)) < len(numbers)


def int_division_overflows(a, b):
    return isinstance(a, int) and isinstance(b, int) and (a, b) == (LOWEST, -1)


def int_remainder_is_undefined(a, b):
    return isinstance(a, int) and isinstance(b, int) and (b == 0 or abs(b) > 2**62 or a == LOWEST)


# Where PyTorch crashes, hangs or is undefined. tests/ops/builtins_test.cpp covers these.
UNDEFINED = {
    r"aten::(floordiv|divmod)": int_division_overflows,
    r"round_to_zero": lambda a, b: b == 0 or int_division_overflows(a, b),
    r"aten::remainder": int_remainder_is_undefined,
    r"gcd": lambda a, b: LOWEST in (a, b),
    r"aten::(floor|ceil)\.": lambda a: a == 2.0**63 or (isinstance(a, int) and abs(a) > 2**53),
    r"aten::(count|replace|rsplit)$": lambda text, part, *rest: part == "",
    r"aten::sort": lambda items, *rest: has_no_single_order(items.items),
}


def full_name(schema):
    return f"{schema.name}.{schema.overload_name}".rstrip(".")


def matching(table, name):
    return [entry for pattern, entry in table.items() if re.search(pattern, name)]


class Sampler:
    def __init__(self, name):
        self.random = random.Random(name)
        self.pools = dict(POOLS)
        for narrowed in matching(NARROWED, name):
            self.pools |= narrowed

    def arguments(self, schema):
        self.item_type = self.random.choice(["int", "str", "float", "Tuple[int, str]"])
        if schema.name.startswith("aten::sort"):
            self.item_type = "Tuple[int, str]"
        self.drawn = {}
        return [
            each.default_value
            if each.has_default_value() and self.random.random() < 0.4
            else self.draw(each.type)
            for each in schema.arguments
        ]

    def annotation(self, kind):
        return re.sub(r"\b(t|t1|t2|tVal|Any)\b", self.item_type, kind.annotation_str)

    def draw(self, kind):
        count = self.random.randrange(5)
        if isinstance(kind, torch.OptionalType):
            return self.draw(kind.getElementType()) if count > 1 else None
        if isinstance(kind, torch.TupleType):
            return tuple(map(self.draw, kind.elements()))
        if isinstance(kind, torch.ListType | torch.DictType):
            items = [self.draw(part) for _ in range(count) for part in kind.containedTypes()]
            return Container(self.annotation(kind), tuple(items))
        name = self.annotation(kind)
        return (self.leaf("int"), self.leaf("str")) if name.startswith("Tuple") else self.leaf(name)

    def leaf(self, name):
        """Often a repeat or a part of an earlier value, so that searches find something."""
        earlier = self.drawn.setdefault(name, [])
        is_repeat = earlier and self.random.random() < 0.35
        earlier.append(self.random.choice(earlier if is_repeat else self.pools[name]))
        if is_repeat and name == "str" and self.random.random() < 0.5:
            start = self.random.randrange(len(earlier[-1]) + 1)
            return earlier[-1][start : start + self.random.randint(1, 2)]
        return earlier[-1]


def method_calling(schema, arguments, tensor_count):
    """Returns the results, their text, and the arguments as the call left them."""
    method = Method(tensor_count)
    method.push_each(arguments)
    inputs = method.store(len(arguments))
    for register in inputs:
        method.emit("LOAD", register)
    method.call(full_name(schema), len(arguments))
    outputs = method.store(len(schema.returns))
    for register, declared in zip(outputs + inputs, schema.returns + schema.arguments, strict=True):
        method.emit("LOAD", register)
        if str(declared.type).startswith("Dict[Tensor"):
            method.call("aten::items.Tensor", 1)
    # The text shows every bit of a float. Complex functions agree only to within rounding.
    printed = [] if re.search("complex|polar", str(schema)) else outputs
    for register in printed:
        method.emit("LOAD", register)
        method.call("aten::str", 1)
        method.push_each(["-nan", "nan"])  # The sign of a NaN depends on the C library.
        method.call("aten::replace", 3)
    method.return_top(len(outputs + inputs + printed))
    return method


def test_every_builtin_is_registered_or_excluded():
    def is_missing(schema):
        method = Method()
        method.push_each([None] * len(schema.arguments))
        method.call(full_name(schema), len(schema.arguments), "..." in str(schema))
        method.return_top(len(schema.returns))
        result = outcome(lambda: litevm.load(file_with({"forward": method}), threads=1)())
        return isinstance(result, Raised) and "this build" in result.message

    assert is_missing(torch._C.parse_schema("aten::no_such_operator(int a) -> int"))
    assert [full_name(schema) for schema in SCHEMAS if is_missing(schema)] == []


@pytest.mark.parametrize(
    "schema",
    [each for each in SCHEMAS if not re.search(TESTED_SEPARATELY, str(each))],
    ids=full_name,
)
def test_results_changes_and_errors_are_pytorchs(schema):
    name = full_name(schema)
    sampler = Sampler(name)
    count = CASES_PER_OPERATOR * (len(schema.arguments) ** 2 if "str self" in str(schema) else 1)
    cases = {repr(each): each for each in (sampler.arguments(schema) for _ in range(count))}
    tensors = TENSORS if "Tensor" in name else []
    methods = {
        f"case{i}": (arguments, method_calling(schema, arguments, len(tensors)))
        for i, arguments in enumerate(cases.values())
        if not any(is_undefined(*arguments) for is_undefined in matching(UNDEFINED, name))
    }
    pair = Pair(file_with({key: method for key, (_, method) in methods.items()}))
    outcomes = []
    for key, (arguments, _) in methods.items():
        try:
            outcomes.append(pair.check(key, *tensors))
        except AssertionError as error:
            raise AssertionError(f"{name}{arguments}: {error}") from None
    assert not all(isinstance(each, Raised) for each in outcomes), outcomes[0]
