"""--kernels. tests/oracle has the calling convention, and tests/tvm what TVM compiles."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).parents[2]
EXP_ADD = ROOT / "examples/kernels/exp_add.ptl"


@pytest.fixture
def kernels(lite_run):
    return lite_run.path.parents[1] / "tests/kernels.so"


def test_a_library_in_this_folder_may_have_any_name(lite_run, kernels):
    shutil.copy(kernels, "my kernels.bin")
    lite_run(
        EXP_ADD, "[[0, 1.0]]", "[[0, 1.0]]", "--kernels", "my kernels.bin", "--output", "out.npz"
    )
    assert_allclose(np.load("out.npz")["0"], np.exp([[0, 2]]), rtol=1e-6)


def test_a_pte_gives_a_kernel_its_planned_output(lite_run, kernels):
    result = lite_run.json(ROOT / "tests/fixtures/pte/custom.pte", "[1, 2]", "--kernels", kernels)
    assert result["tensor"]["data"] == [1 * 3 + 1, 2 * 3 + 1]


def test_verify_and_tune_take_kernels(lite_tool, kernels):
    assert "compiled::exp_add" in lite_tool.error(3, "verify", EXP_ADD)
    assert lite_tool("verify", EXP_ADD, "--kernels", kernels).endswith(": ok\n")
    words = ["randn:2x2", "randn:2", "--kernels", kernels, "--threads", 1, "--out", "tuning.json"]
    assert len(lite_tool.json("tune", EXP_ADD, *words)["ranking"]) == 2


def test_each_failure_names_its_cause(lite_run, kernels):
    message = lite_run.error(3, EXP_ADD, "--kernels", "absent.so")
    assert "cannot open the kernel library absent.so" in message
    assert "No such file" in message
    assert "invalid ELF header" in lite_run.error(3, EXP_ADD, "--kernels", EXP_ADD)
    message = lite_run.error(
        3, ROOT / "examples/custom_operator/brighten.ptl", "--kernels", kernels
    )
    assert f"app::gamma (the symbol __tvm_ffi_gamma), which is not exported by {kernels}" in message
    message = lite_run.error(1, EXP_ADD, "randn:2x3", "randn:2", "--kernels", kernels)
    assert "ValueError: y must have one value for each column of x" in message
