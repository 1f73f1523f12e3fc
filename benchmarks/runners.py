"""The runtimes that are compared, and the driver's end of the processes that run them."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any

from adapters import Job
from suite import ROOT, is_int8, is_model

LIBRARIES = {
    "litevm": "litevm",
    "lite": "Lite interpreter",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "executorch": "ExecuTorch",
    "ncnn": "ncnn",
}
# The libraries of the peers' environment, and the file that each loads.
PEER_FILES = {
    "onnxruntime": "model.onnx",
    "openvino": "openvino.xml",
    "executorch": "model.pte",
    "ncnn": "ncnn.param",
}
INT8_ENGINES = ("qnnpack", "fbgemm", "x86", "onednn")

_AVX2_SWITCHES = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Runner:
    """One way for a library to run a case. A library is credited with its best."""

    library: str
    file: str
    option: str | None = None

    @property
    def has_avx2_switch(self) -> bool:
        # optimize_for_mobile hands the work to XNNPACK, which has none.
        return self.file in ("model.ptl", "openvino.xml")


PTL = Runner("litevm", "model.ptl")
# litevm and ExecuTorch on one file.
ON_XNNPACK_FILE = (Runner("litevm", "model.pte"), Runner("executorch", "model.pte"))
ON_PORTABLE_FILE = (Runner("litevm", "portable.pte"), Runner("executorch", "portable.pte"))
PTE_RUNNERS = (PTL, *ON_XNNPACK_FILE, *ON_PORTABLE_FILE)


def is_tried(library: str, case_name: str) -> bool:
    """These two make int8 models with quantizers of their own, so their weights would differ."""
    return not (is_int8(case_name) and library in ("executorch", "ncnn"))


def runners_of(library: str, case_name: str) -> list[Runner]:
    if library in PEER_FILES:
        return [Runner(library, PEER_FILES[library])]
    if library == "litevm" or not is_model(case_name):
        return [Runner(library, "model.ptl")]
    engines = INT8_ENGINES if is_int8(case_name) else (None,)
    files = ("model.ptl", "optimized.ptl")
    return [Runner(library, file, engine) for file in files for engine in engines]


class RunnerError(Exception):
    """The runtime could not load or run the model."""


class Instance:
    """A model in a process of its own, kept stopped so that its spinning threads disturb no one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._pid: int | None = connection.recv()

    def _signal(self, number: int) -> None:
        if self._pid is not None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)

    def ask(self, request: Job | tuple[str, float]) -> Any:
        """First send the job, and after that a method of worker.Loaded with its argument."""
        self._signal(signal.SIGCONT)
        try:
            self._connection.send(request)
            if not self._connection.poll(_PATIENCE_SECONDS):
                raise RunnerError(f"no answer in {_PATIENCE_SECONDS} s")
            problem, answer = self._connection.recv()
        except (EOFError, ConnectionError):
            self._pid = None
            raise RunnerError("its process died") from None
        finally:
            self._signal(signal.SIGSTOP)
        if problem:
            raise RunnerError(problem)
        return answer

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        self._connection.poll(_PATIENCE_SECONDS)  # Until it has given back its memory.
        self._connection.close()


class Worker:
    """A running worker.py."""

    def __init__(self, library: str, python: Path, variables: dict[str, str], log: IO[str]) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [python, ROOT / "benchmarks/worker.py", library, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                # Otherwise numpy starts threads when it is imported.
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables,
                stdout=log,
                stderr=log,
            )
        # Empty if the library could not be imported.
        self.version = self._control.recv(100).decode()

    def fork(self, owner: ExitStack) -> Instance:
        if not self.version:
            raise RunnerError("the library could not be imported, as runtimes.log explains")
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [b"+"], [theirs.fileno()])
        instance = Instance(Connection(ours.detach()))
        owner.callback(instance.close)
        return instance

    def close(self) -> None:
        self._control.close()
        self._process.wait()


class Workers:
    """Starts each worker when it is first needed. They print to `log`, and end with `owner`."""

    def __init__(self, owner: ExitStack, peers_python: Path, log: IO[str]) -> None:
        self._owner, self._peers_python, self._log = owner, peers_python, log
        self._running: dict[tuple[str, bool, Path | None], Worker] = {}

    def get(self, library: str, held_to_avx2: bool = False, preload: Path | None = None) -> Worker:
        key = (library, held_to_avx2, preload)
        if key not in self._running:
            python = self._peers_python if library in PEER_FILES else Path(sys.executable)
            variables = dict(_AVX2_SWITCHES) if held_to_avx2 else {}
            if preload:
                variables["LD_PRELOAD"] = str(preload)
            self._running[key] = Worker(library, python, variables, self._log)
            self._owner.callback(self._running[key].close)
        return self._running[key]
