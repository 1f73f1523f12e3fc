"""A name from a model is only ever text: it commands no terminal, and it is never a path."""

import json
import zipfile
from pathlib import Path

import pytest

ESCAPE = "\x1b[2J"
ODD_MODULE = f"odd.a\\b{ESCAPE}"
ODD_CALL = ("oddly", "[1.0, 2.0]", "--no-optimize")


def copy_renaming(source, old, new):
    """Writes model.ptl. A pickle holds each string's length, so the names' must be equal."""
    assert len(old) == len(new)
    with zipfile.ZipFile(source) as original, zipfile.ZipFile("model.ptl", "w") as copy:
        for record in original.namelist():
            copy.writestr(record, original.read(record).replace(old.encode(), new.encode()))
    return "model.ptl"


def assert_escaped(done):
    shown = (done.stdout + done.stderr).decode()
    assert "[2J" in shown
    assert shown.replace("\n", "").isprintable()


@pytest.mark.parametrize("words", ["info", "info --json", "disasm", "disasm --optimized", "bench"])
def test_a_methods_name_cannot_command_the_terminal(lite_tool, echo, words):
    model = copy_renaming(echo, "scalars", f"{ESCAPE}\r\a!")
    command, *options = words.split()
    if command == "bench":
        options = [f"{ESCAPE}\r\a!"]  # It lacks its arguments, so the error has its signature.
    assert_escaped(lite_tool.run(command, model, *options))


@pytest.mark.parametrize(
    "words", ["info", "info --json", "ops", "ops --format text", "disasm", "verify"]
)
def test_an_operators_name_cannot_command_the_terminal(lite_tool, fixtures, words):
    model = copy_renaming(fixtures / "unsupported.ptl", "::mystery", f"::{ESCAPE}\r\a!")
    command, *options = words.split()
    assert_escaped(lite_tool.run(command, model, *options))


def test_a_modules_name_is_escaped_in_the_tree_the_table_and_the_trace(
    lite_run, lite_tool, fixtures
):
    layers = fixtures / "layers.ptl"
    assert_escaped(lite_tool.run("info", layers))
    assert ODD_MODULE in [each["path"] for each in lite_tool.json("info", layers)["modules"]]
    assert_escaped(lite_run.run(layers, *ODD_CALL, "--profile", "trace.json"))
    events = json.loads(Path("trace.json").read_text(encoding="utf-8"))["traceEvents"]
    assert ODD_MODULE in [each["args"]["module"] for each in events if each["cat"] == "operator"]


@pytest.mark.parametrize("form", ["zip", "flatbuffer"])
def test_a_records_name_makes_no_file(lite_run, lite_tool, fixtures, tmp_path, monkeypatch, form):
    inner = tmp_path / "a/b/c"
    inner.mkdir(parents=True)
    monkeypatch.chdir(inner)
    Path("model.ptl").write_bytes((fixtures / "layers.ptl").read_bytes())
    names = ["../../above", f"{tmp_path}/absolute"]
    with zipfile.ZipFile("model.ptl", "a") as archive:
        for name in names:
            archive.writestr(f"layers/extra/{name}", "text")
    lite_tool("convert", "model.ptl", "copy.ptl", "--format", form)
    for model in ("model.ptl", "copy.ptl"):
        lite_tool("verify", model)
        assert lite_run.json(model, "repeat", "[1]", 2)["tensor"]["data"] == [3]
        assert set(names) <= lite_tool.json("info", model)["extra_files"].keys()
    made = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert made == {inner / "model.ptl", inner / "copy.ptl"}
