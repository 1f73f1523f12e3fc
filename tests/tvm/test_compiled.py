"""Kernels that TVM compiles. These need PyTorch here, and apache-tvm in .venv."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import litevm
import litevm.torch

ROOT = Path(__file__).parents[2]
LITE_RUN = Path(litevm.__file__).parents[2] / "bin/lite_run"
EXP_ADD = ROOT / "examples/kernels/exp_add.ptl"
X, Y = (np.random.default_rng(0).random(shape, np.float32) for shape in [(10, 5), (1, 5)])
RELOADING = """
import sys, numpy, torch, litevm.torch
module = torch.jit.load("saved.pt")
for library in sys.argv[1:]:
    litevm.torch.load_kernels(library)
inputs = [torch.from_numpy(numpy.load(name)) for name in ("x.npy", "y.npy")]
numpy.save("out.npy", module(inputs)[0])
"""

library = torch.library.Library("stages", "DEF")
library.define("staged(Tensor x, Tensor(a!) out) -> Tensor(a!)")


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    scripts = {
        "mod": "examples/kernels/compile_kernels.py",
        "staged": "tests/tvm/compile_staged.py",
    }
    for name, script in scripts.items():
        subprocess.run(
            [ROOT / ".venv/bin/python", ROOT / script, folder / f"{name}.so"], check=True
        )
    return folder


@pytest.fixture(autouse=True)
def with_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("y.npy", Y)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_is_exp_add(result):
    assert_allclose(result, np.exp(X + Y), rtol=1e-5, atol=1e-5)


def test_through_lite_run(libraries):
    words = ["x.npy", "y.npy", "--kernels", libraries / "mod.so", "--output", "out.npz"]
    assert run(LITE_RUN, EXP_ADD, *words).stderr == ""
    assert_is_exp_add(np.load("out.npz")["0"])


def test_through_a_vm_module_that_is_scripted_saved_and_loaded(libraries):
    litevm.torch.load_kernels(libraries / "mod.so")
    module = litevm.torch.VMModule(EXP_ADD)
    scripted = torch.jit.script(module)
    for each in (module, scripted):
        assert_is_exp_add(each([torch.from_numpy(X), torch.from_numpy(Y)])[0])
    scripted.save("saved.pt")
    assert b"mod.so" not in Path("saved.pt").read_bytes()
    assert "lacks: compiled::exp_add" in run(sys.executable, "-c", RELOADING).stderr
    assert run(sys.executable, "-c", RELOADING, libraries / "mod.so").returncode == 0
    assert_is_exp_add(np.load("out.npy"))


@pytest.mark.parametrize(
    ("name", "x", "cause"),
    [
        ("absent.so", "x.npy", "absent.so: cannot open shared object file"),
        ("staged.so", "x.npy", "compiled::exp_add (the symbol __tvm_ffi_exp_add), which is not"),
        ("mod.so", "randn:3x5", "ValueError: Invalid x.shape[0] on argument #0"),
    ],
)
def test_a_failure_names_its_cause(libraries, name, x, cause):
    assert cause in run(LITE_RUN, EXP_ADD, x, "y.npy", "--kernels", libraries / name).stderr


@pytest.mark.parametrize("threads", [1, 3])
def test_a_kernel_is_given_scratch_memory_and_threads(libraries, threads):
    class Staged(torch.nn.Module):
        def forward(self, x):
            return torch.ops.stages.staged(x, torch.empty(100, 64))

    saved = torch.jit.script(Staged())._save_to_buffer_for_lite_interpreter()
    model = litevm.load(saved, threads, kernels=[libraries / "mod.so", libraries / "staged.so"])
    # Not aligned, which its vector loads need.
    x = np.random.default_rng(1).random(6401, np.float32)[1:].reshape(100, 64)
    assert_allclose(model(x), (x + 1) * (x[::-1] + 1), rtol=1e-6)
