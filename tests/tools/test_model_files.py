"""A model as users really hold it gives the clean file's result. A near miss is named."""

import json
import shutil
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "examples/digits/digits.ptl"
SAMPLE = ROOT / "examples/digits/sample.npy"
PTE = ROOT / "tests/fixtures/pte"


@pytest.fixture(params=["zip", "flatbuffer", "pte"])
def clean(request, lite_tool):
    """A model and its argument."""
    if request.param == "pte":
        return PTE / "net.pte", PTE / "net_input.npy"
    lite_tool("convert", DIGITS, "clean.ptl", "--format", request.param)
    return Path("clean.ptl"), SAMPLE


def records_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, records, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in records.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "name", ["model", "MODEL.PTL", "a b/mod\u00e8le (1).bin", "e\u0301.pte.pt"]
)
def test_any_name_and_no_right_to_write(lite_run, clean, name):
    model, argument = clean
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    shutil.copy(model, path)
    path.chmod(0o444)
    assert lite_run.json(path, argument) == lite_run.json(model, argument)


def test_from_a_pipe(lite_run, clean):
    model, argument = clean
    piped = lite_run.json("/dev/stdin", argument, input=model.read_bytes())
    assert piped == lite_run.json(model, argument)


@pytest.mark.parametrize("folder", ["", "my model/"])
def test_zipped_again_by_a_desktop_tool(lite_run, lite_tool, folder):
    records = {folder + name: content for name, content in records_of(DIGITS).items()}
    folders = {f"{Path(name).parent}/": b"" for name in records}
    forks = {f"__MACOSX/{Path(name).parent}/._{Path(name).name}": b"\0\5\x16\7" for name in records}
    write_zip("again.zip", forks | folders | records | {".DS_Store": b"0"}, zipfile.ZIP_DEFLATED)
    assert lite_run.json("again.zip", SAMPLE) == lite_run.json(DIGITS, SAMPLE)
    assert lite_tool("verify", "again.zip").endswith(": ok\n")


def test_tensors_that_were_saved_from_a_gpu(lite_run):
    def pickled(text):
        return b"X" + struct.pack("<I", len(text)) + text

    records = records_of(DIGITS)
    (name,) = (each for each in records if each.endswith("/data.pkl"))
    assert pickled(b"cpu") in records[name]
    write_zip(
        "gpu.ptl", records | {name: records[name].replace(pickled(b"cpu"), pickled(b"cuda:0"))}
    )
    assert lite_run.json("gpu.ptl", SAMPLE) == lite_run.json(DIGITS, SAMPLE)


class Sparse:
    """A file in which long runs of zeros take no room."""

    def __init__(self, file):
        self.file = file

    def write(self, content):
        if len(content) >= 2**20 and not any(content[:: 2**12]):
            self.file.seek(len(content), 1)
            return len(content)
        return self.file.write(content)

    def __getattr__(self, name):
        return getattr(self.file, name)


def test_a_record_of_over_4_gib(lite_run):
    """The first weight's record is that long, so every other lies beyond it too."""
    records = records_of(DIGITS)
    (first,) = (each for each in records if each.endswith("/data/0"))
    zeros = bytes(2**26)
    with Path("large.ptl").open("wb") as file, zipfile.ZipFile(Sparse(file), "w") as archive:
        header = zipfile.ZipInfo(first)
        # Aligned as PyTorch aligns it, after the header and its zip64 field.
        padding = -(30 + len(first) + 20 + 4) % 64
        header.extra = b"FB" + struct.pack("<H", padding) + bytes(padding)
        with archive.open(header, "w", force_zip64=True) as record:
            record.write(records.pop(first))
            for _ in range(65):
                record.write(zeros)
        for name, content in records.items():
            archive.writestr(name, content)
    assert Path("large.ptl").stat().st_size > 2**32
    assert lite_run.json("large.ptl", SAMPLE) == lite_run.json(DIGITS, SAMPLE)


def test_a_flipped_bit_in_a_weight_is_noticed(lite_run, lite_tool):
    content = bytearray(DIGITS.read_bytes())
    name, weight = max(records_of(DIGITS).items(), key=lambda record: len(record[1]))
    content[content.index(weight) + len(weight) // 2] ^= 1
    Path("flipped.ptl").write_bytes(content)
    cause = f"record {name.partition('/')[2]} does not match its CRC"
    assert cause in lite_tool.error(3, "verify", "flipped.ptl")
    assert cause in lite_run.error(3, "flipped.ptl", SAMPLE, "--check-crc")
    lite_run("flipped.ptl", SAMPLE)


HEADER = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode()
PAGE = b"<!DOCTYPE html>\n<html><title>404 Not Found</title></html>\n"
NEAR_MISSES = [
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 9\n", "LFS", "lfs pull"),
    (PAGE, "HTML", "download it again"),
    (b"\xef\xbb\xbf\r\n\r\n" + PAGE, "HTML", "download it again"),
    (b"\x08\x08\x12\x07pytorch\x1a\x052.1.0:\x00", "ONNX", "export the PyTorch model"),
    (b"\x1c\0\0\0TFL3" + bytes(40), "TensorFlow Lite", "export the PyTorch model"),
    (struct.pack("<Q", len(HEADER)) + HEADER + bytes(4), "safetensors", "export that"),
]


@pytest.mark.parametrize(("content", "kind", "fix"), NEAR_MISSES, ids=[m[1] for m in NEAR_MISSES])
def test_another_kind_of_file_is_named_with_the_fix(lite_run, content, kind, fix):
    Path("model.ptl").write_bytes(content)
    message = lite_run.error(3, "model.ptl")
    assert kind in message
    assert fix in message


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_download_that_was_cut_off(lite_run, clean, share):
    content = clean[0].read_bytes()
    Path("cut").write_bytes(content[: int(share * len(content))])
    message = lite_run.error(3, "cut")
    assert "truncated" in message
    assert "download it again" in message


@pytest.mark.parametrize(
    "copy",
    [
        lambda content: content.replace(b"\n", b"\r\n"),
        lambda content: content.decode(errors="replace").encode(),
    ],
    ids=["line ends", "decoded"],
)
def test_a_copy_in_text_mode(lite_run, clean, copy):
    Path("copied").write_bytes(copy(clean[0].read_bytes()))
    assert "copied as text, which changes bytes; copy it again in binary mode" in lite_run.error(
        3, "copied"
    )


def test_a_float64_array(lite_run, clean):
    model, argument = clean
    np.save("x.npy", np.load(argument).astype(np.float64))
    assert "Argument 0 is float64, which is numpy's default" in lite_run.error(1, model, "x.npy")


def test_an_image_with_its_channels_last(lite_run, clean):
    model, argument = clean
    np.save("x.npy", np.load(argument).transpose(0, 2, 3, 1))
    assert "transpose(0, 3, 1, 2)" in lite_run.error(1, model, "x.npy")
