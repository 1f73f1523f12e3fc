"""The programs on ExecuTorch's .pte files."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

PTE = Path(__file__).parents[1] / "fixtures" / "pte"
INPUT = PTE / "net_input.npy"
DATA = PTE / "net_external.ptd"


@pytest.fixture
def lonely():
    """A program that needs a .ptd, with none beside it."""
    return shutil.copy(PTE / "net_external.pte", "model.pte")


@pytest.fixture
def result_of(lite_run):
    def run(*words):
        lite_run(*words, "--output", "result.npz")
        with np.load("result.npz") as archive:
            return archive["0"]

    return run


@pytest.fixture
def given(result_of, fixtures):
    """The tensor that a method of echo.pte is given for these words."""
    return lambda *words: result_of(fixtures / "echo.pte", *words)


def assert_is_the_nets_output(result):
    assert_allclose(result, np.load(PTE / "net_output.npy"), atol=1e-5)


@pytest.mark.parametrize("name", ["net", "net_xnnpack", "net_external", "net_xnnpack_external"])
def test_a_program_runs_with_any_data_that_is_beside_it(result_of, lite_tool, name):
    assert_is_the_nets_output(result_of(PTE / f"{name}.pte", INPUT))
    assert lite_tool("verify", PTE / f"{name}.pte").endswith(".pte: ok\n")


def test_data_may_be_named_anywhere_and_more_than_once(result_of, lite_tool, lonely):
    other = PTE / "net_xnnpack_external.ptd"
    assert_is_the_nets_output(result_of("--data", DATA, lonely, INPUT))
    assert_is_the_nets_output(result_of(lonely, "--data", other, "forward", "--data", DATA, INPUT))
    assert lite_tool("verify", "--data", DATA, lonely) == "model.pte: ok\n"
    assert lite_tool.json("bench", lonely, "--data", DATA, "randn:", "--runs", 2)["runs"] == 2


def test_missing_data_names_the_flag(lite_run, lite_tool, lonely):
    for message in (lite_run.error(3, lonely, INPUT), lite_tool.error(3, "verify", lonely)):
        assert "--data FILE.ptd, or put it at model.ptd" in message
    assert "absent.ptd" in lite_run.error(3, lonely, INPUT, "--data", "absent.ptd")


def test_the_file_beside_a_program_matters_only_if_it_is_needed(lite_run, result_of, lonely):
    Path("model.ptd").write_text("not weights")
    assert "model.ptd was used; name another file with --data" in lite_run.error(3, lonely, INPUT)
    assert_is_the_nets_output(result_of(lonely, INPUT, "--data", DATA))
    shutil.copy(PTE / "net.pte", lonely)
    assert_is_the_nets_output(result_of(lonely, INPUT))


def test_a_ptl_takes_no_data(lite_tool, echo):
    assert "takes no .ptd" in lite_tool.error(3, "verify", echo, "--data", DATA)


def test_methods_take_and_return_more_than_tensors(lite_run):
    assert lite_run.json(PTE / "add.pte", "get_string") == "hello"
    outputs = lite_run.json(PTE / "scalars.pte", "[1, 2]", 3, 0.5, "true")["tuple"]
    assert [outputs[0]["tensor"]["data"], outputs[2]] == [[4, 5], 3]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("net.pte", "randn:1x3x4x4"),
        ("dynamic.pte", "randn:8x3"),
        ("lookup.pte", "randn:2"),
        ("scalars.pte", "randn:2 3 0.5 true"),
    ],
)
def test_the_example_command_has_the_real_inputs_and_runs(lite_run, name, arguments):
    example = lite_run.error(1, PTE / name).splitlines()[1]
    assert example.endswith(f" forward {arguments}")
    lite_run(*shlex.split(example)[1:])


def test_the_example_command_keeps_the_data(lite_run, lonely):
    example = lite_run.error(1, lonely, "--data", DATA).splitlines()[1]
    assert shlex.split(example)[-2:] == ["--data", str(DATA)]


def test_random_numbers_follow_the_input(given):
    halves = given("halves", "randn:")
    assert (halves.dtype, halves.shape) == (np.float16, (2, 3))
    assert len(np.unique(halves)) > 2
    assert given("any_width", "randn:").shape == (1, 3, 4, 12)
    assert given("any_width", "randn:1x3x4x5").shape == (1, 3, 4, 5)
    assert set(given("mask", "randn:").tolist()) == {False, True}


def test_json_takes_the_inputs_dtype_if_that_can_hold_it(given, lite_run, fixtures):
    assert_array_equal(given("small_ints", "[-128, 127]"), np.int8([-128, 127]), strict=True)
    assert given("grey_plane", json.dumps([[[0.1] * 6] * 4]))[0, 0, 0] == 0.1
    for word, dtype in [("[1, 128]", "int64"), ("[1, 0.5]", "float32")]:
        message = lite_run.error(1, fixtures / "echo.pte", "small_ints", word)
        assert f"{dtype} tensor, and the program was exported for int8" in message


def test_a_file_of_numbers_keeps_its_dtype(lite_run, fixtures):
    np.save("x.npy", np.zeros((2, 3), np.float32))
    assert "exported for float16" in lite_run.error(1, fixtures / "echo.pte", "halves", "x.npy")


def test_an_image_takes_the_inputs_layout_and_dtype(given):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    Image.fromarray(pixels).save("x.png")
    assert_allclose(given("x.png"), pixels.transpose(2, 0, 1)[None] / 255, atol=1e-6)
    assert_array_equal(given("bytes_last", "x.png"), pixels[None], strict=True)
    grey = given("grey_plane", "x.png")
    assert grey.dtype == np.float64
    assert_allclose(grey, (pixels @ [0.299, 0.587, 0.114])[None] / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("method", "options", "meaning"),
    [
        ("forward", "", "--resize 4x6"),
        ("forward", "--resize 8", "--resize 8 --crop 4x6"),
        ("forward", "--crop 4x6 --mean 0.5", "--crop 4x6 --mean 0.5"),
        ("any_width", "", "--resize 4x12"),
        ("any_width", "--resize 4x5", "--resize 4x5"),
    ],
)
def test_an_image_takes_the_inputs_size(given, read_tensor, fixtures, method, options, meaning):
    noise = fixtures / "noise.png"
    assert_array_equal(given(method, noise, *options.split()), read_tensor(noise, *meaning.split()))


def test_an_input_outside_its_bound_is_a_failed_call(lite_run):
    message = lite_run.error(1, PTE / "dynamic.pte", "randn:9x3")
    assert re.search(r"input 0 .*\[9, 3\].*bound \[8, 3\]", message)


def test_an_error_has_the_stack_trace(lite_run):
    message = lite_run.error(1, PTE / "lookup.pte", "[0, 3]")
    assert re.search(r'lookup.py", line 24.*lookup.py", line 13', message, re.DOTALL)


def test_info_describes_each_input_and_output(lite_tool):
    info = lite_tool.json("info", PTE / "scalars.pte")
    pair = {"type": "Tensor", "dtype": "float32", "shape": [2], "dynamic": False, "dim_order": [0]}
    (method,) = info["methods"]
    assert method["inputs"] == [
        pair,
        {"type": "int", "exported_value": 3},
        {"type": "float", "exported_value": 0.5},
        {"type": "bool", "exported_value": True},
    ]
    index = {**pair, "dtype": "int64", "shape": [], "dim_order": []}
    assert method["outputs"] == [pair, pair, {"type": "int"}, index]
    assert info["format"] == "pte"
    assert not [key for key in info if "version" in key]
    assert lite_tool.json("info", PTE / "dynamic.pte")["methods"][0]["inputs"][0]["dynamic"]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("dynamic", "    input_0   float32 up to [8, 3]\n    output_0  float32 up to [24]\n"),
        ("channels_last", "    input_0   float32 [1, 3, 2, 2], dim order [0, 2, 3, 1]\n"),
        ("scalars", "    input_1   int, exported as 3\n"),
        ("net_xnnpack", "\ndelegates\n  XnnpackBackend\n"),
        ("delegate", "\ndelegates\n  backend_demo (absent from this build)\n"),
        ("net_external", "\nweights in a .ptd\n  conv.bias\n  conv.weight\n"),
        ("custom", "lacks\n  app::scale.out\n"),
    ],
)
def test_info_for_a_person(lite_tool, name, lines):
    text = lite_tool("info", PTE / f"{name}.pte")
    assert lines in text
    assert "version" not in text


def test_info_lists_what_a_program_needs(lite_tool, lonely):
    for name, missing in [("net_xnnpack", []), ("delegate", ["backend_demo"])]:
        info = lite_tool.json("info", PTE / f"{name}.pte")
        assert (
            info["delegates"] == info["methods"][0]["delegates"] == (missing or ["XnnpackBackend"])
        )
        assert info["missing_delegates"] == missing
    assert "linear.weight" in lite_tool.json("info", lonely)["external_data"]


@pytest.mark.parametrize(("name", "lack"), [("delegate", "backend_demo"), ("custom", "app::scale")])
def test_verify_names_what_is_lacking(lite_tool, name, lack):
    assert lack in lite_tool.error(3, "verify", PTE / f"{name}.pte")


@pytest.mark.parametrize("command", ["verify", "info", "disasm", "bench"])
def test_a_truncated_program_or_a_ptd_is_no_model(lite_tool, command):
    Path("cut.pte").write_bytes((PTE / "net.pte").read_bytes()[:500])
    assert "cut.pte" in lite_tool.error(3, command, "cut.pte")
    assert "it is a .ptd" in lite_tool.error(3, command, DATA)


def test_disasm_needs_no_data_and_shows_source_lines(lite_tool, lonely):
    assert "aten::conv" in lite_tool("disasm", lonely, "forward", "--optimized")
    assert re.search(
        r"lookup.py:13.*\n.*aten::index_select", lite_tool("disasm", PTE / "lookup.pte")
    )


def test_convert_refuses_a_program(lite_tool):
    message = lite_tool.error(3, "convert", PTE / "add.pte", "add.ptl")
    assert re.search(r"cannot convert .*add\.pte: it is an ExecuTorch program", message)
    assert not list(Path().iterdir())


def test_a_profile_has_source_places(lite_run):
    assert "aten::index_select" in lite_run(PTE / "lookup.pte", "[2, 0]", "--profile", "trace.json")
    call, *operators = json.loads(Path("trace.json").read_text(encoding="utf-8"))["traceEvents"]
    assert call["name"] == "forward"
    sources = {event["name"]: event["args"].get("source") for event in operators}
    assert sources["aten::index_select"] == "lookup.py:13"
    assert sources["aten::add.Tensor"] == "lookup.py:25"


def test_a_dump_has_each_operators_tensors(lite_run):
    lite_run(PTE / "lookup.pte", "[2, 0]", "--dump-operators", "dump.npz")
    with np.load("dump.npz") as dump:
        assert dump["0000/-/aten::index_select"].tolist() == [[5, 6], [1, 2]]
        assert dump["0001/-/aten::add.Tensor"].tolist() == [[10, 12], [2, 4]]


def test_help_tells_of_data(lite_run, lite_tool):
    for text in (lite_run("--help"), lite_tool("verify", "--help"), lite_tool("bench", "--help")):
        assert "--data FILE.ptd" in text
