"""Exports a module as a .pte file, and compares what runs the file with eager PyTorch.

    exported = export(Net().eval(), [(x,), (y,)], xnnpack=True)
    exported.check()

Importing the exporter takes far longer than a test, so files are kept under build/ and named by a
fingerprint of the model. An option that needs the exporter's classes may be a function that imports
them, which is called only when the file is missing.
"""

import copy
import importlib
import importlib.metadata
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves, tree_map_only

import cases
from fingerprint import fingerprint

CACHE = Path(os.environ.get("LITEVM_EXPORTS", Path(__file__).parents[2] / "build" / "exported"))
RTOL, ATOL = 1e-4, 1e-6  # Those of the conformance suite.
PROGRAM_FILE = "model.pte"
_REVISION = 1  # Raise it when a change here would alter the exported files.

Model = torch.nn.Module | ExportedProgram


@dataclass(frozen=True)
class Call:
    """A call of one of a module's methods. The first of each is the example that is exported."""

    method: str
    args: tuple[Any, ...] = ()
    dynamic_shapes: Any = None


@dataclass(frozen=True)
class Options:
    # True, the arguments of XnnpackPartitioner, or a function that gives a list of partitioners.
    xnnpack: bool | dict[str, Any] | Callable[[], list[Any]] = False
    # PT2E quantization, calibrated on the calls: the arguments of XNNPACK's
    # get_symmetric_quantization_config, or a function that gives a quantizer.
    quantize: dict[str, Any] | Callable[[], Any] | None = None
    # Makes the module to export from a copy of the given one, as with torchao's quantize_.
    prepare: Callable[[torch.nn.Module], torch.nn.Module] | None = None
    # The arguments of ExecutorchBackendConfig, or a function that gives them.
    config: dict[str, Any] | Callable[[], dict[str, Any]] | None = None
    # The arguments of EdgeCompileConfig and of MemoryPlanningPass.
    edge_config: dict[str, Any] | None = None
    memory_planning: dict[str, Any] | None = None
    # Parts of the names of the mutable buffers whose initial values are saved. Others start at 0.
    initialized: Sequence[str] = ()
    constant_methods: dict[str, Any] | None = None
    # Puts the weights in a .ptd file.
    external_weights: bool = False


def _copied(args: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda tensor: tensor.detach().clone(), args)


def as_result(outputs: Sequence[Any]) -> Any:
    """A method's flat outputs as litevm gives them: None, one value, or a tuple."""
    return tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None


def _with_forward(module: torch.nn.Module, method: str) -> torch.nn.Module:
    if method == "forward":
        return module
    view = copy.copy(module)
    view.forward = getattr(view, method)
    return view


def _examples(calls: list[Call]) -> dict[str, Call]:
    return {
        name: next(call for call in calls if call.method == name)
        for name in dict.fromkeys(call.method for call in calls)
    }


def _capture(module: Model, call: Call) -> ExportedProgram:
    if isinstance(module, ExportedProgram):
        return module
    return torch.export.export(
        _with_forward(module, call.method), _copied(call.args), dynamic_shapes=call.dynamic_shapes
    )


def _quantized(module: Model, calls: list[Call], how: Any) -> torch.nn.Module:
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    if callable(how):
        quantizer = how()
    else:
        settings = xnnpack.get_symmetric_quantization_config(**how)
        quantizer = xnnpack.XNNPACKQuantizer().set_global(settings)
    observed = prepare_pt2e(_capture(module, calls[0]).module(), quantizer)
    for call in calls:
        observed(*_copied(call.args))
    return convert_pt2e(observed)


def _partitioners(how: Any) -> list[Any]:
    if callable(how):
        return how()
    if how is False:
        return []
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner

    return [XnnpackPartitioner(**({} if how is True else how))]


def _backend_config(options: Options) -> Any:
    from executorch.exir import ExecutorchBackendConfig
    from executorch.exir.passes import MemoryPlanningPass
    from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass

    config = dict(options.config() if callable(options.config) else options.config or {})
    if options.memory_planning:
        config["memory_planning_pass"] = MemoryPlanningPass(**options.memory_planning)
    if options.initialized:
        initializing = InitializedMutableBufferPass(list(options.initialized))
        config["passes"] = [*config.get("passes", ()), initializing]
    if options.external_weights:
        config["external_constants"] = lambda _node: "weights"
    return ExecutorchBackendConfig(**config)


def _tag_delegates_weights(graph_module: torch.fx.GraphModule) -> Any:
    from torch.fx.passes.infra.pass_base import PassResult

    for node in graph_module.graph.find_nodes(op="placeholder"):
        node.meta["custom"] = {"delegate_constant_tag": "weights"}
    return PassResult(graph_module, True)


def write_program(
    folder: Path, module: Model, calls: list[Call], options: Options
) -> torch.nn.Module:
    """Write model.pte and any .ptd files. Returns the eager module that they should agree with."""
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

    if not isinstance(module, ExportedProgram):
        module = copy.deepcopy(module)
    if options.prepare:
        module = options.prepare(module)
    if options.quantize is not None:
        module = _quantized(module, calls, options.quantize)
    if options.quantize is not None or options.prepare:
        _load_quantized_kernels()
    edge_config = {"_check_ir_validity": False, **(options.edge_config or {})}
    program = to_edge_transform_and_lower(
        {name: _capture(module, call) for name, call in _examples(calls).items()},
        transform_passes=[_tag_delegates_weights] if options.external_weights else None,
        partitioner=_partitioners(options.xnnpack),
        constant_methods=options.constant_methods,
        compile_config=EdgeCompileConfig(**edge_config),
    ).to_executorch(_backend_config(options))
    (folder / PROGRAM_FILE).write_bytes(program.buffer)
    program.write_tensor_data_to_file(str(folder))
    return module.module() if isinstance(module, ExportedProgram) else module


@torch.no_grad()
def run_eager(module: torch.nn.Module, calls: list[Call]) -> list[Any]:
    """The result of each call in turn, flattened as an exported method's is."""
    return [
        as_result(_copied(tree_leaves(getattr(module, call.method)(*_copied(call.args)))))
        for call in calls
    ]


def _load_quantized_kernels() -> None:
    # The first provides the registry to which the second adds.
    importlib.import_module("executorch.extension.pybindings.portable_lib")
    importlib.import_module("executorch.kernels.quantized")


def run_executorch(path: Path, calls: list[Call], data: Sequence[Path] = ()) -> list[Any]:
    """The result of each call in turn on ExecuTorch's own runtime."""
    from executorch.runtime import Runtime

    if b"quantized_decomposed::" in path.read_bytes():
        _load_quantized_kernels()
    (data_path,) = data or [None]
    program = Runtime.get().load_program(path, data_path=data_path)
    return [
        as_result(program.load_method(call.method).execute(tree_leaves(_copied(call.args))))
        for call in calls
    ]


def run_litevm(path: Path, calls: list[Call], data: Sequence[Path] = (), **settings: Any) -> list:
    """The result of each call in turn on one module, loaded with litevm.load's settings."""
    import litevm

    module = litevm.load(path, data=list(data), **settings)
    return [module.run_method(call.method, *tree_leaves(_copied(call.args))) for call in calls]


def assert_close(got: Any, want: Any, rtol: float = RTOL, atol: float = ATOL, by: str = "") -> None:
    """Types, dtypes and shapes must be equal, and max|got - want| <= atol + rtol * max|want|."""
    deviation = cases.compare(got, want, rtol, atol)
    assert deviation.ok, f"{by} {deviation.detail}".strip()


@dataclass(frozen=True)
class Exported:
    """A .pte file, its .ptd files, and calls with eager PyTorch's result for each."""

    path: Path
    data: list[Path]
    calls: list[Call]
    expected: list[Any]

    def run_executorch(self) -> list[Any]:
        return run_executorch(self.path, self.calls, self.data)

    def run_litevm(self, **settings: Any) -> list[Any]:
        return run_litevm(self.path, self.calls, self.data, **settings)

    def check(self, rtol: float = RTOL, atol: float = ATOL, executorch: bool = True) -> None:
        """Compare litevm, with the optimiser off and on, with eager PyTorch and with ExecuTorch."""
        references = {"eager PyTorch": self.expected}
        if executorch:
            references["ExecuTorch"] = self.run_executorch()
        for optimize in (False, True):
            got = self.run_litevm(optimize=optimize)
            for name, want in references.items():
                assert_close(got, want, rtol, atol, f"against {name}, with {optimize=}:")


def as_calls(calls: Any, dynamic_shapes: Any = None) -> list[Call]:
    """From forward's arguments, or from a list of such tuples and of Calls."""
    listed = [calls] if isinstance(calls, (tuple, Call)) else calls
    return [c if isinstance(c, Call) else Call("forward", c, dynamic_shapes) for c in listed]


class Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.forward = function


def export(model: Any, calls: Any, dynamic_shapes: Any = None, **options: Any) -> Exported:
    """Export a module or a function, with `Options`, unless the same was exported before.

    `calls` is as for `as_calls`, and `dynamic_shapes` are those of forward. Neither the model nor
    the arguments are changed.
    """
    module = model if isinstance(model, torch.nn.Module) else Function(model)
    calls = as_calls(calls, dynamic_shapes)
    versions = [importlib.metadata.version("executorch"), str(torch.__version__)]
    folder = CACHE / fingerprint([_REVISION, versions, module, calls, options])
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=CACHE, prefix="unfinished-"))
        try:
            with torch.random.fork_rng():  # What a test draws next must not depend on the cache.
                reference = write_program(scratch, module, calls, Options(**options))
                torch.save(run_eager(reference, calls), scratch / "expected.pt")
            if not folder.exists():  # Another process may have finished it meanwhile.
                scratch.rename(folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    calls = [replace(call, args=_copied(call.args)) for call in calls]
    expected = torch.load(folder / "expected.pt")
    return Exported(folder / PROGRAM_FILE, sorted(folder.glob("*.ptd")), calls, expected)
