import re
import shlex
from pathlib import Path

import pytest


@pytest.fixture(params=["run", "info", "ops", "disasm", "verify", "bench"])
def load_error(request, lite_run, lite_tool):
    if request.param == "run":
        return lambda model: lite_run.error(3, model)
    return lambda model: lite_tool.error(3, request.param, model)


def test_a_missing_model_is_named(load_error):
    assert re.search(r"absent\.ptl.*No such file", load_error("absent.ptl"))


def test_an_empty_model_is_called_empty(load_error):
    Path("model.ptl").touch()
    assert "empty" in load_error("model.ptl")


def test_a_truncated_model_is_called_so(load_error, digits):
    Path("model.ptl").write_bytes((digits / "digits.ptl").read_bytes()[:20_000])
    assert re.search("truncated|cut short", load_error("model.ptl"))


def test_a_foreign_file_is_called_what_it_is(load_error, digits):
    Path("model.ptl").write_bytes((digits / "sample.png").read_bytes())
    assert "PNG" in load_error("model.ptl")


@pytest.mark.parametrize(
    ("name", "kind"), [("torchscript.pt", "TorchScript"), ("checkpoint.pt", "torch.save")]
)
def test_other_pytorch_files_get_the_line_that_exports_a_ptl(load_error, fixtures, name, kind):
    message = load_error(fixtures / name)
    assert kind in message
    assert "_save_for_lite_interpreter" in message


def test_a_missing_operator_stops_the_load(lite_run, lite_tool, fixtures):
    assert "example::mystery" in lite_run.error(3, fixtures / "unsupported.ptl", "[1]")
    assert "example::mystery" in lite_tool.error(3, "verify", fixtures / "unsupported.ptl")


@pytest.mark.parametrize(
    ("words", "facts"),
    [
        ("predict randn:1x1x8x8", ["predict", "forward"]),
        ("randn:1x3x8x8", ["[16, 1, 3, 3]", "[1, 3, 8, 8]"]),
        ("randn:1x1x28x28", ["512", "6272"]),
        ("[[[[1,2],[3,4]]]]", ["float32", "int64"]),
        ("randn:1x1x8x8 7", ["forward(images: Tensor)", "received 2"]),
    ],
)
def test_a_wrong_call_says_what_was_expected_and_what_arrived(lite_run, digits, words, facts):
    message = lite_run.error(1, digits / "digits.ptl", *words.split())
    assert [fact for fact in facts if fact not in message] == []


def test_too_few_arguments_show_the_signature(lite_run, echo):
    assert "scalars(i: int, f: float, b: bool, s: str)" in lite_run.error(1, echo, "scalars", 1)


def test_what_the_model_raises_is_reported(lite_run, echo):
    assert "not today" in lite_run.error(1, echo, "refuse", "not today")


def test_a_lack_of_memory_is_reported(lite_run, echo):
    assert re.search("memory|allocate", lite_run.error(1, echo, "randn:1000000x1000000x1000"))


@pytest.mark.parametrize(
    "options",
    [
        "--unknown",
        "--threads",
        "--threads 0",
        "--threads -1",
        "--threads many",
        "--threads 99999999999999999999",
        "--top 0",
        "--simd mmx",
        "--labels absent.txt",
        "--resize 0",
        "--crop 1x2x3",
        "--color red",
        "--preset other",
        "--mean 1,2",
        "--mean nan",
        "--std 0",
        "--color grey --std 1,2,3",
    ],
)
def test_wrong_usage_is_decided_before_the_model_is_opened(lite_run, options):
    words = options.split()
    message = lite_run.error(2, "absent.ptl", *words)
    assert any(word in message for word in words if word.startswith("--"))


@pytest.mark.parametrize(
    "words", ["", "unknown", "info", "verify a b", "ops", "ops a --builtin", "ops a --format xml"]
)
def test_wrong_usage_of_lite_tool_points_to_help(lite_tool, words):
    assert "--help" in lite_tool.error(2, *shlex.split(words))


def test_lite_run_needs_a_model(lite_run):
    assert "MODEL" in lite_run.error(2)


@pytest.mark.parametrize("command", ["info", "ops", "disasm", "verify", "bench"])
def test_each_command_has_help_with_an_example(lite_tool, command):
    assert f"Example:\n  lite_tool {command} " in lite_tool(command, "--help")
    assert command in lite_tool("--help")


def test_both_programs_have_help_and_a_version(lite_run, lite_tool):
    for program in (lite_run, lite_tool):
        assert "Example" in program("--help")
        assert re.fullmatch(r"litevm \d+\.\d+\.\d+\n", program("--version"))
