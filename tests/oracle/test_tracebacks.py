"""An error's report is PyTorch's, byte for byte, however the model was exported or optimised."""

import io
import zipfile
from typing import List

import pytest
import torch
from torch import Tensor, nn
from torch.jit.mobile import _load_for_lite_interpreter

import litevm
from oracle import export, script_source


def scaled(x: Tensor, gain: Tensor) -> Tensor:
    # A blank line, an accent (é) and a range of several lines each move the markers.

    return torch.mul(
        x,
        gain,
    )


class Block(nn.Module):
    def __init__(self, norm_channels):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3, padding=1)
        self.norm = nn.BatchNorm2d(norm_channels)

    def join(self, x: Tensor, skip: Tensor) -> Tensor:
        return torch.relu(self.norm(self.conv(x)) + skip)

    def forward(self, x: Tensor, skip: Tensor, gain: Tensor) -> Tensor:
        return scaled(self.join(x, skip), gain)


class Stage(nn.Module):
    def __init__(self, norm_channels):
        super().__init__()
        self.block = Block(norm_channels)

    def forward(self, x: Tensor, skip: Tensor, gain: Tensor) -> Tensor:
        return self.block(x, skip, gain)


class Net(nn.Module):
    def __init__(self, norm_channels=4):
        super().__init__()
        self.stage = Stage(norm_channels)

    def forward(self, x: Tensor, skip: Tensor, gain: Tensor) -> Tensor:
        return self.stage(x, skip, gain) + 1


@torch.jit.interface
class Stagelike(nn.Module):
    def forward(self, x: Tensor, skip: Tensor, gain: Tensor) -> Tensor:
        pass


class ThroughInterface(nn.Module):
    stage: Stagelike

    def __init__(self):
        super().__init__()
        self.stage = Stage(4)

    def forward(self, x: Tensor, skip: Tensor, gain: Tensor) -> Tensor:
        return self.stage.forward(x, skip, gain) + 1


GOOD = (torch.ones(1, 3, 5, 5), torch.ones(1, 4, 5, 5), torch.ones(5))
# By what fails: the convolution, the add that is fused into it, a function's multiply.
BAD = {
    "conv": (torch.ones(1, 2, 5, 5), *GOOD[1:]),
    "add": (GOOD[0], torch.ones(7), GOOD[2]),
    "mul": (*GOOD[:2], torch.ones(7)),
}


def through_interface():
    torch._C._enable_mobile_interface_call_export()
    return torch.jit.script(ThroughInterface().eval())


STYLES = {
    "scripted": lambda: torch.jit.script(Net().eval()),
    "traced": lambda: torch.jit.trace(Net().eval(), GOOD),
    "frozen": lambda: torch.jit.freeze(torch.jit.script(Net().eval())),
    "reloaded": lambda: torch.jit.load(io.BytesIO(torch.jit.script(Net().eval()).save_to_buffer())),
    "interface": through_interface,
}


@pytest.fixture(scope="module", params=STYLES)
def styled(request):
    return request.param, export(STYLES[request.param](), _save_mobile_debug_info=True)


def failure(data, args, optimize=True, method="forward"):
    with pytest.raises(litevm.Error) as caught:
        litevm.load(data, threads=1, optimize=optimize).run_method(method, *args)
    return caught.value


def assert_report_is_pytorchs(data, args, optimize):
    with pytest.raises(RuntimeError) as caught:
        _load_for_lite_interpreter(io.BytesIO(data))(*args)
    _, start, rest = str(caught.value).partition("Module hierarchy:")
    expected = (start + rest).removesuffix("\n  ")
    assert "Traceback of TorchScript" in expected
    error = failure(data, args, optimize)
    assert error.traceback == expected
    assert str(error).endswith("\n\n  " + expected)
    return error


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("failing", BAD)
def test_the_report_equals_pytorchs(styled, failing, optimize):
    style, data = styled
    error = assert_report_is_pytorchs(data, BAD[failing], optimize)
    if style in ("scripted", "reloaded", "interface"):
        assert error.module_path == ("stage.block.conv" if failing == "conv" else "stage.block")


@pytest.mark.parametrize("optimize", [True, False])
def test_a_batch_norm_that_cannot_be_folded_fails_as_itself(optimize):
    data = export(Net(norm_channels=5).eval(), _save_mobile_debug_info=True)
    error = assert_report_is_pytorchs(data, GOOD, optimize)
    assert (error.operator, error.module_path) == ("aten::batch_norm", "stage.block.norm")


@pytest.mark.parametrize(
    "source",
    [
        "def forward(self, a, b):\n  return a + b\n",
        "def forward(self, a, b):\n  return a + b\n\n\n",
        "def forward(self, a, b):\n  c = (a\n\n    + b\n  )\n\n  d = c\n  e = d\n  return e\n",
        "def forward(self, a, b):\n  for i in range(2):\n    a += b\n  return a\n",
        "def forward(self, a, b):\n  return torch.add(a, \n  b)  # end\n",
    ],
)
def test_ranges_at_the_edges_of_the_source_are_underlined_alike(source):
    data = export(script_source(source), _save_mobile_debug_info=True)
    assert_report_is_pytorchs(data, (torch.ones(2), torch.ones(3)), True)


@pytest.mark.parametrize("version", [4, 5, 6, 7])
def test_old_versions_give_the_same_report(version):
    newest = io.BytesIO(export(Net().eval(), _save_mobile_debug_info=True))
    data = torch.jit.mobile._backport_for_mobile_to_buffer(newest, version)
    assert_report_is_pytorchs(data, BAD["add"], True)


def test_frames_name_each_call_outermost_first():
    data = export(Net().eval(), _save_mobile_debug_info=True)
    frames = failure(data, BAD["add"]).frames
    assert [(frame.function, frame.code) for frame in frames] == [
        ("<unknown>", "self.stage"),
        ("forward", "self.block"),
        ("forward", "self.join"),
        ("join", "self.norm(self.conv(x)) + skip"),
    ]
    assert {frame.file for frame in frames} == {__file__}
    assert frames[-1].line == Block.join.__code__.co_firstlineno + 1


def test_a_traced_model_gives_the_line_that_was_traced():
    data = export(STYLES["traced"](), _save_mobile_debug_info=True)
    frame = failure(data, BAD["add"]).frames[-1]
    assert (frame.file, frame.line) == (__file__, Block.join.__code__.co_firstlineno + 1)


class Picky(nn.Module):
    def forward(self, sizes: List[int]) -> int:
        assert len(sizes) != 1, "not one"
        return sizes[5]


def test_a_raise_and_a_bad_index_get_the_traceback_that_pytorch_omits():
    data = export(Picky(), _save_mobile_debug_info=True)
    assert failure(data, ([1],)).frames[-1].code.startswith("assert len(sizes) != 1")
    assert failure(data, ([1, 2],)).frames[-1].code == "sizes[5]"


@pytest.mark.parametrize("flatbuffer", [False, True])
@pytest.mark.parametrize("optimize", [True, False])
def test_without_debug_records_the_weights_reveal_the_module(optimize, flatbuffer):
    data = export(Net().eval(), _use_flatbuffer=flatbuffer)
    error = failure(data, BAD["conv"], optimize)
    assert (error.method, error.module_path) == ("forward", "stage.block.conv")
    assert (error.traceback, list(error.frames)) == ("", [])
    for part in (
        "aten::conv2d(float32[1, 2, 5, 5], float32[4, 3, 3, 3]",
        "_save_mobile_debug_info=True",
    ):
        assert part in str(error)
    assert "test_tracebacks.py" not in str(error)


@pytest.mark.parametrize(
    "record", ["callstack_debug_map.pkl", "mobile_debug_handles.pkl", ".debug_pkl"]
)
def test_damaged_debug_records_cost_only_the_source_lines(record):
    damaged = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(export(Net().eval(), _save_mobile_debug_info=True))) as source,
        zipfile.ZipFile(damaged, "w") as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            target.writestr(
                name, content[: len(content) // 2] if name.endswith(record) else content
            )
    assert litevm.load(damaged.getvalue())(*GOOD).shape == (1, 4, 5, 5)
    error = failure(damaged.getvalue(), BAD["conv"])
    assert (error.operator, error.module_path) == ("aten::conv2d", "stage.block.conv")
