import io
import shutil
import zipfile

import numpy as np
import pytest

import litevm


@pytest.mark.parametrize("format", [None, "zip", "flatbuffer"])
def test_a_saved_model_has_the_format_and_the_extra_files_asked_for(layers, format, tmp_path):
    target = tmp_path / "saved.ptl"
    layers.save(target, format=format, extra_files={"text": "café", "data": b"\0\xff"})
    assert zipfile.is_zipfile(target) == (format != "flatbuffer")
    saved = litevm.load(target)
    assert saved(*np.ones((2, 2), np.float32)).tolist() == [3, 3]
    assert saved.extra_files == {"text": "café".encode(), "data": b"\0\xff"}
    assert layers.extra_files == {}


def test_a_model_saves_its_current_state_to_a_binary_file(probe):
    file = io.BytesIO()
    probe.run_method("count")
    probe.save(file)
    assert litevm.load(file.getvalue()).run_method("count") == 2


def test_a_model_that_cannot_run_converts_onto_its_own_file(tool_fixtures, tmp_path):
    target = shutil.copy(tool_fixtures / "unsupported.ptl", tmp_path)
    litevm.convert(target, target, format="flatbuffer")
    assert not zipfile.is_zipfile(target)
    with pytest.raises(litevm.Error, match="example::mystery"):
        litevm.load(target)


def test_converting_adds_to_the_extra_files(tool_fixtures, tmp_path):
    source = (tool_fixtures / "echo.ptl").read_bytes()
    litevm.convert(source, tmp_path / "echo.ptl", extra_files={"more": "text"})
    files = litevm.load(tmp_path / "echo.ptl").extra_files
    assert (files["notes.txt"], files["more"]) == (b"hello", b"text")


def test_a_target_that_cannot_be_written_is_a_save_error(probe, tmp_path):
    with pytest.raises(litevm.Error, match="absent") as raised:
        probe.save(tmp_path / "absent" / "model.ptl")
    assert raised.value.kind == "save"


def test_misuse_of_saving_is_explained(probe, path, tmp_path):
    target = tmp_path / "model.ptl"
    with pytest.raises(ValueError, match=r"flatbuffer.*got 'onnx'"):
        probe.save(target, format="onnx")
    with pytest.raises(TypeError, match="got str to int"):
        probe.save(target, extra_files={"version": 3})
    with pytest.raises(TypeError, match="binary mode"):
        probe.save(io.StringIO())
    with pytest.raises(TypeError, match="a path or a binary file, got int"):
        probe.save(3)
    with pytest.raises(ValueError, match="null character"):
        probe.save(f"{target}\0")
    with pytest.raises(TypeError, match="a path, got BytesIO"):
        litevm.convert(path, io.BytesIO())
    assert not target.exists()
