"""Converts recorded cases for the peers: export_peers.py FOLDER/FILE...

It runs in the peers' environment. FILE says which converter to use, and each starts from a graph
that export_ptl.py left in FOLDER, so every runtime has the same weights.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import torch

from suite import Case


def _inputs(case: Case) -> tuple[torch.Tensor, ...]:
    return tuple(map(torch.from_numpy, case.inputs()))


def _traced(case: Case) -> Any:
    return torch.jit.load(case.file("traced.pt"))


def to_onnx(case: Case, path: Path) -> None:
    # Unlike the newer exporter, this one takes quantized models too.
    torch.onnx.export(_traced(case), _inputs(case), path, dynamo=False, opset_version=17)


def to_openvino(case: Case, path: Path) -> None:
    import openvino

    inputs = _inputs(case)
    shapes = [list(each.shape) for each in inputs]
    model = openvino.convert_model(_traced(case), example_input=inputs, input=shapes)
    openvino.save_model(model, path, compress_to_fp16=False)
    path.with_suffix(".bin").rename(case.folder / "openvino.bin")


def to_executorch(case: Case, path: Path) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.backends.xnnpack.utils import configs
    from executorch.exir import to_edge_transform_and_lower

    lowered = to_edge_transform_and_lower(
        torch.export.load(case.file("exported.pt2")),
        transform_passes=configs.get_transform_passes(),
        partitioner=[XnnpackPartitioner()],
        compile_config=configs.get_xnnpack_edge_compile_config(),
    )
    path.write_bytes(lowered.to_executorch().buffer)


def to_portable_executorch(case: Case, path: Path) -> None:
    from executorch.exir import to_edge

    path.write_bytes(to_edge(torch.export.load(case.file("exported.pt2"))).to_executorch().buffer)


def to_ncnn(case: Case, path: Path) -> None:
    graph = case.file("for_ncnn.pt" if case.has_outcome("for_ncnn.pt") else "traced.pt")
    command = [
        str(distribution("pnnx").locate_file("pnnx/pnnx")),
        "model.pt",
        "fp16=0",
        f"input={','.join(map(str, case.arrays('input')))}",
        f"ncnnparam={path}",
        f"ncnnbin={case.folder / 'ncnn.bin'}",
    ]
    # pnnx leaves several more files beside the model.
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.pt").symlink_to(graph)
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"pnnx failed: {done.stderr.strip()[-150:]}")


CONVERTERS = {
    "model.onnx": to_onnx,
    "openvino.xml": to_openvino,
    "model.pte": to_executorch,
    "portable.pte": to_portable_executorch,
    "ncnn.param": to_ncnn,
}


def main() -> None:
    warnings.simplefilter("ignore")  # TorchScript warns at every step that it is deprecated.
    torch.backends.quantized.engine = "qnnpack"
    for path in map(Path, sys.argv[1:]):
        print(f"Converting {path.parent.name} to {path.name}", file=sys.stderr)
        case = Case(path.parent)
        with torch.no_grad():
            case.make(path.name, partial(CONVERTERS[path.name], case))


if __name__ == "__main__":
    main()
