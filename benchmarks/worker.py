"""The process in which one library runs: worker.py LIBRARY SOCKET

It imports the library once, and then forks a process for each model that it is asked to load. So
each model starts as if in a new program that has just done its imports, a peer that crashes takes
nothing with it, and nobody waits for PyTorch to be imported again.
"""

import ctypes
import gc
import math
import mmap
import os
import signal
import socket
import sys
import time
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from adapters import ADAPTERS, Call, Job, Loader
from suite import Array, Case, brief

_PR_SET_PDEATHSIG = 1


def memory_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(f"{field}:")[2].split()[0])


def resident_library_pages() -> list[int]:
    """The addresses of the pages of mapped files that this process has touched."""
    addresses: list[int] = []
    with Path("/proc/self/pagemap").open("rb", buffering=0) as page_map:
        for line in Path("/proc/self/maps").read_text().splitlines():
            span, access, _, _, inode, *_ = line.split()
            if inode != "0" and access.startswith("r"):
                first, end = (int(each, 16) // mmap.PAGESIZE for each in span.split("-"))
                entries = os.pread(page_map.fileno(), 8 * (end - first), 8 * first)
                is_present = np.frombuffer(entries, np.uint64) >> np.uint64(63)
                addresses += ((first + np.flatnonzero(is_present)) * mmap.PAGESIZE).tolist()
    return addresses


def relative_error(result: Any, expected: list[Array]) -> float:
    """The largest difference in any output, as a share of that output's largest magnitude."""
    outputs = result if isinstance(result, tuple | list) else [result]
    errors = [
        np.abs(np.asarray(output).reshape(wanted.shape) - wanted).max() / np.abs(wanted).max()
        for output, wanted in zip(outputs, expected, strict=True)
    ]
    return float(np.nan_to_num(np.max(errors), nan=math.inf))


class Loaded:
    """A model after its first call. The driver asks for its methods by name."""

    def __init__(self, load: Loader, job: Job) -> None:
        case = Case(job.path.parent)
        inputs = case.inputs()
        self._imported_bytes = memory_bytes("VmRSS")
        start = time.perf_counter()
        self._call: Call = load(job, inputs)
        loaded = time.perf_counter()
        result = self._call()
        self._times = (loaded - start, time.perf_counter() - start)
        self._peak_bytes = memory_bytes("VmHWM")
        self._error = relative_error(result, case.expected())

    def start_up(self) -> tuple[float, float, int, int, float]:
        """The fields of figures.StartUp."""
        return *self._times, self._peak_bytes, self._peak_bytes - self._imported_bytes, self._error

    def best_seconds(self, turn_seconds: float) -> float:
        """The fastest of the calls that fit in a turn, of which there is at least one."""
        best, end = math.inf, time.perf_counter() + turn_seconds
        while True:
            start = time.perf_counter()
            self._call()
            now = time.perf_counter()
            best = min(best, now - start)
            if now >= end:
                return best

    def count_allocations(self, calls: int) -> int:
        """Needs count_allocations.cpp to be preloaded."""
        count = ctypes.CDLL(None).count_large_allocations
        before = count()
        for _ in range(calls):
            self._call()
        return int(count() - before)


def serve_model(driver: Connection, load: Loader, library_pages: list[int]) -> None:
    """Answers each request with (None, result), or with (reason, None)."""
    # fork() leaves these out. Faulting them in again would be charged to the model.
    for address in library_pages:
        ctypes.string_at(address, 1)
    driver.send(os.getpid())
    try:
        model = Loaded(load, driver.recv())
        driver.send((None, model.start_up()))
        while True:
            method, argument = driver.recv()
            driver.send((None, getattr(model, method)(argument)))
    except EOFError:
        pass
    except Exception as error:
        driver.send((brief(error), None))


def main() -> None:
    warnings.simplefilter("ignore")  # Some libraries warn that they are deprecated or experimental.
    library, control = sys.argv[1], socket.socket(fileno=int(sys.argv[2]))
    version, load = ADAPTERS[library]()
    gc.disable()
    library_pages = resident_library_pages()
    control.send(version.encode())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody waits for the children.
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        if os.fork() == 0:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                # A stopped process would not notice that the driver has gone.
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
                serve_model(Connection(descriptors[0]), load, library_pages)
            finally:
                os._exit(0)
        os.close(descriptors[0])


if __name__ == "__main__":
    main()
