"""Writes a lite file instruction by instruction, to reach overloads that no source selects."""

import functools
import io
import struct
import zipfile
from dataclasses import dataclass

from oracle import export, script_source


@dataclass(frozen=True)
class Parameter:
    """One of the tensors that the method is given."""

    index: int


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple


@dataclass(frozen=True)
class Container:
    """A list, or a dict with its keys and values in turn."""

    annotation: str
    items: tuple


class Method:
    def __init__(self, tensor_count=0):
        self.tensor_count = tensor_count
        self.register_count = 0
        self.tables = {"instructions": [], "operators": [], "constants": [], "types": []}
        self.parameters = self.store(1 + tensor_count)[1:]

    def emit(self, opcode, x=0, n=0):
        self.tables["instructions"].append((opcode, x, n))

    def entry(self, table, item):
        self.tables[table].append(item)
        return len(self.tables[table]) - 1

    def store(self, count):
        """Moves the top of the stack into new registers, and returns their numbers."""
        first = self.register_count + 1
        self.register_count += count
        if count > 0:
            self.emit("STOREN", first, count)
        return list(range(first, first + count))

    def push(self, value):
        if isinstance(value, Parameter):
            self.emit("LOAD", self.parameters[value.index])
        elif isinstance(value, complex):
            self.push(Call("aten::Complex.float_float", (value.real, value.imag)))
        elif isinstance(value, Call):
            self.push_each(value.arguments)
            self.call(value.name, len(value.arguments))
        elif isinstance(value, Container):
            self.push_each(value.items)
            opcode = "LIST_CONSTRUCT" if value.annotation.startswith("List") else "DICT_CONSTRUCT"
            self.emit(opcode, self.entry("types", value.annotation), len(value.items))
        elif isinstance(value, tuple):
            self.push_each(value)
            self.emit("TUPLE_CONSTRUCT", len(value))
        else:
            self.emit("LOADC", self.entry("constants", value))

    def push_each(self, values):
        for value in values:
            self.push(value)

    def call(self, full_name, count, is_variadic=False):
        name, _, overload = full_name.partition(".")
        index = self.entry("operators", (name, overload, -1 if is_variadic else count))
        self.emit(*(("OPN", index, count) if is_variadic else ("OP", index)))

    def return_top(self, count):
        self.emit("TUPLE_CONSTRUCT", count)
        self.emit("RET")

    def record(self, name):
        def slot(name, annotation):
            return (("name", name), ("type", annotation), ("default_value", None))

        tensors = [slot(f"t{i}", "Tensor") for i in range(self.tensor_count)]
        arguments = [slot("self", "__torch__.oracle.Source"), *tensors]
        code = [*self.tables.items(), ("register_size", self.register_count)]
        signature = (("arguments", arguments), ("returns", [slot("", "Any")]))
        return (f"__torch__.oracle.Source.{name}", code, signature)


def pickled(value):
    """The pickle module would write a large int in a form that PyTorch does not read."""
    if isinstance(value, tuple | list):
        return b"(" + b"".join(map(pickled, value)) + b"t"
    if isinstance(value, str):
        return b"X" + struct.pack("<I", len(value.encode())) + value.encode()
    if isinstance(value, bool):
        return b"\x88" if value else b"\x89"
    if isinstance(value, int):
        return b"\x8a\x08" + struct.pack("<q", value)
    return b"N" if value is None else b"G" + struct.pack(">d", value)


@functools.cache
def records_of_empty_module():
    archive = zipfile.ZipFile(io.BytesIO(export(script_source("def f(self):\n  return 0\n"))))
    # The exporter mangles the class's name once it has scripted another of the same name.
    root = b"\x80\x02c__torch__.oracle\nSource\n)\x81}b."
    names = archive.namelist()
    return {name: root if name.endswith("/data.pkl") else archive.read(name) for name in names}


def file_with(methods):
    """`methods` maps names to Methods."""
    records = [method.record(name) for name, method in methods.items()]
    bytecode = b"\x80\x02" + pickled([8, *records]) + b"."
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in records_of_empty_module().items():
            archive.writestr(name, bytecode if name.endswith("/bytecode.pkl") else content)
    return data.getvalue()
