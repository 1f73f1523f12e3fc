"""How each library is imported, and how it loads and calls a model at its best in float32.

Each adapter imports its library and returns a loader, so that importing is never timed. It must
start no thread, since the worker forks after it.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Job:
    path: Path
    threads: int
    # litevm's SIMD target, or the lite interpreter's int8 engine.
    option: str | None


# Calls the model on the job's inputs. It returns an output, or a sequence of them.
Call = Callable[[], Any]
Loader = Callable[[Job, list[Any]], Call]


def _as_tensors(inputs: list[Any]) -> list[Any]:
    import torch

    return [torch.from_numpy(each) if isinstance(each, np.ndarray) else each for each in inputs]


def _litevm() -> tuple[str, Loader]:
    import litevm

    def load(job: Job, inputs: list[Any]) -> Call:
        return partial(litevm.load(job.path, job.threads, simd=job.option), *inputs)

    return litevm.__version__, load


def _lite() -> tuple[str, Loader]:
    import torch
    from torch.jit.mobile import _load_for_lite_interpreter

    mode = torch.inference_mode()

    def load(job: Job, inputs: list[Any]) -> Call:
        mode.__enter__()  # For the rest of the process.
        torch.set_num_threads(job.threads)
        if job.option:
            torch.backends.quantized.engine = job.option
        return partial(_load_for_lite_interpreter(str(job.path)), *_as_tensors(inputs))

    return torch.__version__, load


def _onnxruntime() -> tuple[str, Loader]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    def load(job: Job, inputs: list[Any]) -> Call:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = job.threads
        options.inter_op_num_threads = 1
        session = onnxruntime.InferenceSession(job.path, options, ["CPUExecutionProvider"])
        names = [each.name for each in session.get_inputs()]
        return partial(session.run, None, dict(zip(names, inputs, strict=True)))

    return version("onnxruntime"), load


def _openvino() -> tuple[str, Loader]:
    import openvino

    core = openvino.Core()
    core.get_versions("CPU")  # Loads the plug-in, which is part of the library.

    def load(job: Job, inputs: list[Any]) -> Call:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": job.threads,
            "NUM_STREAMS": 1,
            # Otherwise two threads become one where the two processors share a core.
            "ENABLE_HYPER_THREADING": job.threads > 1 and len(os.sched_getaffinity(0)) <= 2,
        }
        request = core.compile_model(job.path, "CPU", settings).create_infer_request()
        return lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()

    return version("openvino"), load


def _executorch() -> tuple[str, Loader]:
    # The public module over these bindings imports the exporter too, which doubles the memory.
    import_module("torch")
    bindings = import_module("executorch.extension.pybindings._C")

    def load(job: Job, inputs: list[Any]) -> Call:
        bindings._unsafe_reset_threadpool(job.threads)
        method = bindings._load_program(str(job.path)).load_method("forward")
        return partial(method.call, _as_tensors(inputs), clone_outputs=False)

    return version("executorch"), load


def _ncnn() -> tuple[str, Loader]:
    import ncnn

    def load(job: Job, inputs: list[Any]) -> Call:
        net = ncnn.Net()
        net.opt.num_threads = job.threads
        net.opt.use_vulkan_compute = False
        for setting in dir(net.opt):
            if setting.startswith(("use_fp16", "use_bf16")):
                setattr(net.opt, setting, False)
        if net.load_param(str(job.path)) or net.load_model(str(job.path.with_suffix(".bin"))):
            raise RuntimeError("pnnx wrote layers that ncnn does not have")
        # ncnn has no batch dimension, and no 64-bit integers.
        arrays = [
            each[0].astype(np.int32) if each.dtype == np.int64 else each[0] for each in inputs
        ]
        outputs = sorted(name for name in net.output_names() if name.startswith("out"))

        def call() -> Any:
            with net.create_extractor() as extractor:
                for index, array in enumerate(arrays):
                    extractor.input(f"in{index}", ncnn.Mat(array))
                results = [extractor.extract(name) for name in outputs]
            if any(status for status, _ in results):
                raise RuntimeError("a layer failed")
            return [result for _, result in results]

        return call

    return version("ncnn"), load


ADAPTERS = {
    "litevm": _litevm,
    "lite": _lite,
    "onnxruntime": _onnxruntime,
    "openvino": _openvino,
    "executorch": _executorch,
    "ncnn": _ncnn,
}
