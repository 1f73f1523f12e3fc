import resource
import zipfile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

DUMP = ("--dump-operators", "dump.npz")


@pytest.fixture
def layers(fixtures):
    return fixtures / "layers.ptl"


def dumped():
    with np.load("dump.npz") as archive:
        return {key: archive[key].tolist() for key in archive.files}


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("options", [(), ("--no-optimize",)])
def test_each_output_is_stored_in_order_before_later_operators_change_it(lite_run, layers, options):
    result = lite_run.json(layers, "[-1.0, 3.0]", "[10.0]", *DUMP, "--output", "out.npz", *options)
    assert result["tensor"]["data"] == [10, 16]
    assert list(dumped().items()) == [
        ("0000/stem.0/aten::mul.Tensor", [-2, 6]),
        ("0001/-/aten::relu_", [0, 6]),
        ("0002/-/aten::add.Tensor", [10, 16]),
    ]
    assert files() == ["dump.npz", "out.npz"]


def test_the_tensors_of_one_operator_are_numbered(lite_run, layers):
    lite_run(layers, "pieces", "[1, 2]", *DUMP)
    assert dumped() == {"0000/-/aten::chunk/0": [1], "0000/-/aten::chunk/1": [2]}


def test_what_ran_before_a_failure_is_kept(lite_run, layers):
    assert "aten::add" in lite_run.error(1, layers, "[-1.0, 3.0]", "[1.0, 2.0, 3.0]", *DUMP)
    assert list(dumped().values()) == [[-2, 6], [0, 6]]


def test_the_making_of_a_bundled_input_is_not_recorded(lite_run, fixtures):
    lite_run(fixtures / "bundled.ptl", *DUMP)
    assert dumped() == {"0000/-/aten::mul.Scalar": [3, 6]}


def test_names_from_the_model_stay_one_part_of_a_key(lite_run, layers):
    lite_run(layers, "oddly", "[1.0, 2.0]", *DUMP, "--no-optimize")
    paths = [unquote(path) for _, path, _ in (key.split("/") for key in dumped())]
    assert paths == ["odd./etc/passwd", "odd.a\\b\x1b[2J", *["odd." + "x" * 196] * 2]
    with zipfile.ZipFile("dump.npz") as archive:
        archive.extractall("folder")
    assert len(list(Path("folder").glob("*/*/*.npy"))) == 4


def test_there_may_be_more_steps_than_a_plain_zip_has_entries(lite_run, layers):
    lite_run(layers, "repeat", "[0]", 70_000, *DUMP)
    with np.load("dump.npz") as archive:
        assert len(archive.files) == 70_000
        assert archive["69999/-/aten::add.Scalar"].tolist() == [70_000]


def test_a_dump_that_cannot_be_written_leaves_the_old_one(lite_run, layers):
    Path("dump.npz").write_text("old")
    message = lite_run.error(
        1,
        *(layers, "repeat", "randn:1000", 100, *DUMP),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert message == "error: cannot write dump.npz: File too large\n"
    assert (files(), Path("dump.npz").read_text()) == (["dump.npz"], "old")


def test_the_dump_and_the_result_need_a_file_each(lite_run, layers):
    assert "both name" in lite_run.error(2, layers, *DUMP, "--output", "./dump.npz")
