"""What a release stored opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

RELEASED = Path(__file__).resolve().parents[1] / "fixtures/released"


@pytest.fixture(params=sorted(path.parent.name for path in RELEASED.glob("*/expected.json")))
def release(request):
    return RELEASED / request.param


def check_result(lite_run, release, name, *options):
    expected = json.loads((release / "expected.json").read_text())
    result = lite_run.json(release / name, json.dumps(expected["image"]), *options)
    np.testing.assert_allclose(result["tensor"]["data"], expected["result"], rtol=1e-5)


@pytest.mark.parametrize("name", ["zip.ptl", "flatbuffer.ptl"])
def test_a_saved_model_keeps_its_weights_state_and_extra_files(lite_run, lite_tool, release, name):
    check_result(lite_run, release, name)
    assert "note.txt" in lite_tool("info", release / name)


@pytest.mark.parametrize("name", ["net", "net_xnnpack_external"])
def test_a_program_that_ran_still_does(lite_run, release, name):
    data = [word for path in release.glob(f"{name}.ptd") for word in ("--data", path)]
    lite_run(release / f"{name}.pte", release / "net_input.npy", "--output", "out.npz", *data)
    with np.load("out.npz") as results:
        np.testing.assert_allclose(results["0"], np.load(release / "net_output.npy"), rtol=1e-5)


def test_an_operator_list_still_covers_its_model(lite_run, release, digits):
    check_result(lite_run, release, "zip.ptl", "--ops", release / "operators.yaml")
    assert "lacks" in lite_run.error(3, digits / "digits.ptl", "--ops", release / "operators.yaml")


def test_a_tuning_file_keeps_its_entries_and_is_followed(lite_tool, release):
    (old,) = json.loads((release / "tuning.json").read_text())["entries"]
    tuning = Path(shutil.copy(release / "tuning.json", "tuning.json"))
    lite_tool("tune", release / "zip.ptl", "randn:1x1x5x5", "--out", tuning)
    entries = json.loads(tuning.read_text())["entries"]
    assert old in entries
    (new,) = (entry for entry in entries if entry != old)

    # As if this machine had written it, and had found the slowest way to be the best.
    stored = json.loads((release / "tuning.json").read_text())
    stored["entries"][0]["cpu"] = new["cpu"]
    stored["entries"][0]["ranking"] = [
        {**old["ranking"][0], "backend": "reference", "simd": "portable"}
    ]
    tuning.write_text(json.dumps(stored))
    done = lite_tool.run(
        "bench", release / "zip.ptl", "randn:1x1x4x4", "--runs", 1, "--tuning", tuning
    )
    assert (done.returncode, b"using reference" in done.stderr) == (0, True)
