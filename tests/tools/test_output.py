import os
import resource
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

NESTED = ("nested", "[[1, 2], 5]", '{"b": [[0.5], true], "a": []}')


def test_a_small_tensor_is_printed_whole(lite_run, echo):
    assert lite_run(echo, "[[1.5, 2], [3, -4]]") == "float32 [2, 2]\n[[1.5, 2],\n [3, -4]]\n"


def test_a_large_tensor_is_abridged(lite_run, echo):
    np.save("x.npy", np.arange(1000))
    assert lite_run(echo, "x.npy") == "int64 [1000]\n[0, 1, 2, ..., 997, 998, 999]\n"
    assert len(lite_run(echo, "randn:" + "x".join("2" * 16))) < 10_000


def test_containers_are_printed_as_a_tree(lite_run, echo):
    assert lite_run(echo, "nested", "[[1, 2], 5]", '{"a": []}').splitlines() == [
        "tuple of 2",
        "0: tuple of 2",
        "  0: int64 [2]",
        "    [1, 2]",
        "  1: 5",
        "1: {'a': []}",
    ]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_json_gives_every_float_back_exactly(lite_run, echo, dtype):
    limits = np.finfo(dtype)
    special = [np.nan, np.inf, -np.inf, limits.max, limits.smallest_subnormal, -0.0]
    values = np.array([*special, *np.random.default_rng(0).normal(size=500)], dtype)
    np.save("x.npy", values)
    tensor = lite_run.json(echo, "x.npy")["tensor"]
    assert tensor["dtype"] == dtype
    assert np.array([float(x) for x in tensor["data"]], dtype).tobytes() == values.tobytes()


def test_json_gives_complex_numbers_as_pairs(lite_run, echo):
    np.save("x.npy", np.array([1 - 2j], np.complex64))
    assert lite_run.json(echo, "x.npy")["tensor"]["data"] == [[1, -2]]


def test_json_keeps_any_string(lite_run, echo):
    text = 'a"\\\n\x1b\x9b\u202e😀'
    assert lite_run.json(echo, "text", text) == text
    for broken in (b"a\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xe2\x82"):
        assert lite_run.json(echo, "text", broken) == {"bytes": broken.hex()}


@pytest.mark.parametrize("words", [["text"], ["text", "--json"], ["refuse"]])
def test_text_from_a_model_cannot_command_the_terminal(lite_run, echo, words):
    done = lite_run.run(echo, *words, "mark\x1b[2J\r\x07\x9b\u202e")
    shown = (done.stdout + done.stderr).decode()
    assert "mark" in shown
    assert shown.replace("\n", "").isprintable()


def test_output_stores_tensors_depth_first(lite_run, echo):
    lite_run(echo, *NESTED, "--output", "out.npz")
    stored = {key: array.tolist() for key, array in np.load("out.npz").items()}
    assert stored == {"0": [1, 2], "1": [0.5], "2": True}
    assert [path.name for path in Path().iterdir()] == ["out.npz"]


def test_output_without_tensors_is_an_empty_archive(lite_run, echo):
    lite_run(echo, "real", "--output", "out.npz")
    assert not np.load("out.npz").files


def test_output_writes_through_a_link(lite_run, echo):
    Path("real.npz").touch()
    Path("link.npz").symlink_to("real.npz")
    lite_run(echo, "[1]", "--output", "link.npz")
    assert_array_equal(np.load("real.npz")["0"], [1])


@pytest.mark.parametrize("count", [100, 100_000])
def test_a_failed_write_leaves_the_old_file(lite_run, echo, count):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    Path("out.npz").write_text("old")
    words = (echo, f"randn:{count}", "--output", "out.npz")
    assert "out.npz: File too large" in lite_run.error(1, *words, preexec_fn=limit_files)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.npz": "old"}


def test_output_needs_a_folder_and_replaces_only_regular_files(lite_run, echo):
    os.mkfifo("pipe")
    assert "not a regular file" in lite_run.error(1, echo, "[1]", "--output", "pipe")
    assert "No such file" in lite_run.error(1, echo, "[1]", "--output", "missing/out.npz")


@pytest.mark.parametrize("count", [1, 100_000])
def test_a_closed_pipe_ends_the_run_quietly(lite_run, echo, count):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert lite_run.error(1, echo, f"randn:{count}", "--json", stdout=pipe) == ""


def test_a_full_disk_is_reported(lite_run, echo):
    with Path("/dev/full").open("wb") as full:
        assert "No space left" in lite_run.error(1, echo, "[1]", stdout=full)
