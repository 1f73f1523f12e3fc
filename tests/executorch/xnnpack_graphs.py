"""Looks into the XNNPACK graphs of a .pte, and makes graphs that today's exporter does not."""

import dataclasses
import importlib.util
import json
import re
import struct
import tempfile
from pathlib import Path
from unittest import mock

_PACKAGE = next(iter(importlib.util.find_spec("executorch").submodule_search_locations))
# That of ExecuTorch's runtime, which still has the fields of old files.
SCHEMA = Path(_PACKAGE, "backends/xnnpack/serialization/runtime_schema.fbs")
_UNION = re.search(r"union XNodeUnion \{(.*?)\}", SCHEMA.read_text(), re.DOTALL)[1]
ALL_KINDS = re.findall(r"^\s*XNN(\w+)", _UNION, re.MULTILINE)


def kinds_in(path):
    """The kind of every node in the file, by ExecuTorch's names."""
    data = path.read_bytes()

    def number(code, at):
        return struct.unpack_from("<" + code, data, at)[0]

    def follow(at):
        return at + number("I", at)

    def field(table, index):
        return table + number("H", table - number("i", table) + 4 + 2 * index)

    kinds = []
    for mark in re.finditer(rb"XN0[01]", data):
        nodes = follow(field(follow(mark.start() - 4), 1))
        for i in range(number("I", nodes)):
            kinds.append(ALL_KINDS[data[field(follow(nodes + 4 + 4 * i), 0)] - 1])
    return kinds


def with_header(graph, constants):
    """The layout from before named data: the constants follow the graph."""
    from executorch.backends.xnnpack.serialization.xnnpack_graph_serialize import (
        serialize_xnnpack_binary,
    )

    data = bytearray()
    for entry, constant in zip(graph.constant_data, constants, strict=True):
        entry.offset, entry.named_key = len(data), None
        data += constant + bytes(-len(constant) % 16)
    return serialize_xnnpack_binary(graph, data)


def without_header(graph, constants):
    """The first layout: the constants are in the graph."""
    from executorch.exir._serialize._dataclass import _DataclassEncoder
    from executorch.exir._serialize._flatbuffer import _flatc_compile

    fields = json.loads(json.dumps(graph, cls=_DataclassEncoder))
    del fields["constant_data"]
    fields["constant_buffer"] = [{"storage": list(constant)} for constant in constants]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.json").write_text(json.dumps(fields))
        _flatc_compile(folder, str(SCHEMA), f"{folder}/graph.json")
        return Path(folder, "graph.bin").read_bytes()


def rewritten(edit=None, layout=with_header):
    """The `xnnpack` option for a model of one partition, whose graph `edit` changes in place."""

    def partitioners():
        from executorch.backends.xnnpack import xnnpack_preprocess as backend
        from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

        original = backend.XnnpackBackend.preprocess

        def preprocess(*arguments):
            backend.XnnpackBackend.preprocess = staticmethod(original)
            with mock.patch.object(backend, "serialize_xnnpack_binary") as serialize:
                result = original(*arguments)
            graph, store = serialize.call_args.args[0], result.data_store_output
            constants = [b""] + [
                bytes(store.buffers[store.pte_data[entry.named_key].buffer_index])
                for entry in graph.constant_data[1:]
            ]
            if edit:
                edit(graph)
            payload = layout(graph, constants)
            return dataclasses.replace(result, processed_bytes=payload, data_store_output=None)

        backend.XnnpackBackend.preprocess = staticmethod(preprocess)
        return [XnnpackPartitioner()]

    return partitioners
