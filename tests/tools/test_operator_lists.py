"""CMake and lite_tool each read operator lists. They must agree, however a list is written."""

import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures/selection"
PTE = ROOT / "tests/fixtures/pte"
INDEX = [line.split() for line in (ROOT / "ops/index.txt").read_text().splitlines()]
# Loading turns these into instructions, so every build lists them.
INTRINSICS = {name for line in INDEX if line[0] == "intrinsic" for name in line[1:]}
NAMES = ["aten::add_.Tensor", "aten::div.Scalar", "aten::softmax.int", "prim::TupleIndex"]
PLAIN = "".join(f"- {name}\n" for name in NAMES)
OURS = f"list_version: 1\nformats:\n- ptl-zip\ncustom_classes: []\noperators:\n{PLAIN}"
ALWAYS = {
    *("aten::__is__", "aten::__isnot__", "aten::__not__", "aten::dim", "aten::format"),
    *("aten::warn", "prim::NumToTensor.Scalar", "prim::device", "prim::dtype", "prim::is_cuda"),
    "prim::tolist",
}
ROWS = {"aten::add.Tensor", "aten::div.Scalar", "aten::div.Scalar_v3", "aten::softmax.int"}


class Selected:
    """What the build makes of a list."""

    def __init__(self, content):
        Path("a list.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        script = ["-DLITEVM_SELECTED_OPS=a list.yaml", "-P", ROOT / "cmake/Selection.cmake"]
        done = subprocess.run(["cmake", *script], capture_output=True, text=True, check=False)
        self.succeeded = done.returncode == 0
        self.messages = " ".join(done.stderr.split())
        self.lines = [line.split() for line in done.stdout.splitlines()]

    def rows(self, kind):
        return {line[2] for line in self.lines if line[1:2] == [kind]} - INTRINSICS

    def has(self, part):
        return ["#define", f"LITEVM_HAS_{part}", "true"] in self.lines


def rows_at_load(lite_tool):
    kept = lite_tool("ops", "--builtin", "--ops", "a list.yaml", "--format", "text").split()
    return {line[1] for line in INDEX if line[0] == "operator"} & set(kept) - INTRINSICS


WAYS_TO_WRITE = {
    "ours": OURS,
    "plain": PLAIN,
    "text": "\n".join(NAMES),
    "text with comments": "\n# more\n".join(NAMES),
    "apostrophes": f"debug_info:\n- 3 'tis\noperators:\n{PLAIN}build_features:\n- it's\n",
    "crlf": OURS.replace("\n", "\r\n"),
    "bom": "\ufeff" + OURS,
    "utf-16": OURS.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": f"\n\n{OURS}\n\n  \n",
    "indented": OURS.replace("\n- ", "\n    -   "),
    "document marks": f"%YAML 1.2\n---\n{OURS}...\n",
    "comments": f"# Ann\u00e9e's list; [not] aten::cos\n{OURS}".replace("int\n", "int  # it's\n"),
    "quoted": "".join(f"- '{name}'\n- \"{name}\"\n" for name in NAMES),
    "flow": f"[{', '.join(NAMES)}]",
    "json list": json.dumps(NAMES),
    "json mapping": json.dumps({"operators": {name: {} for name in NAMES}}, separators=",:"),
    "described": "debug_info: [a]\ninclude_all_operators: false\nnew_key: 1\noperators:\n"
    + "".join(f"  {name}: {{is_root_operator: true}}\n" for name in NAMES)
    + "debug_note: [aten::cos]\n",
}


@pytest.mark.parametrize("way", WAYS_TO_WRITE)
def test_a_list_means_the_same_however_it_is_written(lite_tool, way):
    selected = Selected(WAYS_TO_WRITE[way])
    assert (selected.succeeded, selected.messages) == (True, "")
    assert selected.rows("operator") == rows_at_load(lite_tool) == ROWS | ALWAYS
    assert not selected.rows("quantized") | selected.rows("class")


@pytest.mark.parametrize(
    "content",
    [
        "[]",
        "- aten::add\n- aten::relu_\n",
        "- aten::quantize_per_tensor\n- aten::cat\n",
        "include_all_operators: true\n",
        "operators:\n  aten::mul: {include_all_overloads: false}\n  aten::sub: {}\n",
        "list_version: 1\nquantized_tensors: true\noperators: [aten::sub, aten::mul.*]\n",
        (FIXTURES / "pytorch_described.yaml").read_text(),
    ],
)
def test_the_build_keeps_what_loading_does(lite_tool, content):
    selected = Selected(content)
    assert (selected.succeeded, selected.messages) == (True, "")
    assert selected.rows("operator") == rows_at_load(lite_tool)


def test_the_build_keeps_the_classes_and_parts_that_a_list_asks_for(lite_tool):
    selected = Selected(lite_tool("ops", FIXTURES / "prepacked.ptl"))
    assert selected.rows("class") == {"__torch__.torch.classes.xnnpack.LinearOpContext"}
    parts = ("PTL_ZIP", "PTL_FLATBUFFER", "QUANTIZED", "SAVING", "DIAGNOSTICS")
    assert [selected.has(part) for part in parts] == [True, False, False, False, False]

    selected = Selected(
        "saving: true\ndiagnostics: yes\noperators: [quantized::linear, aten::relu]"
    )
    assert "__torch__.torch.classes.quantized.LinearPackedParamsBase" in selected.rows("class")
    assert not any("xnnpack" in name for name in selected.rows("class"))
    assert "aten::relu" in selected.rows("quantized") <= selected.rows("operator")
    assert all(selected.has(part) for part in parts)


@pytest.mark.parametrize(
    ("name", "parts"),
    [("net", {"PTE"}), ("net_xnnpack", {"PTE", "XNNPACK"}), ("delegate", {"PTE", "DELEGATES"})],
)
def test_the_build_keeps_the_parts_that_a_program_needs(lite_tool, name, parts):
    selected = Selected(lite_tool("ops", PTE / f"{name}.pte"))
    assert (selected.succeeded, selected.messages) == (True, "")
    assert set(filter(selected.has, ("PTL_ZIP", "PTE", "XNNPACK", "DELEGATES"))) == parts
    assert selected.rows("operator") == rows_at_load(lite_tool)


def test_a_list_with_no_formats_is_for_programs_if_it_has_out_forms(lite_tool):
    assert Selected("- aten::add.out\n- dim_order_ops::_to_dim_order_copy.out\n").has("PTE")
    assert lite_tool("verify", PTE / "add.pte", "--ops", "a list.yaml").endswith(": ok\n")
    assert not Selected("- aten::add.Tensor\n").has("PTE")
    assert "the format pte" in lite_tool.error(3, "verify", PTE / "add.pte", "--ops", "a list.yaml")


def test_a_list_that_lacks_a_programs_backend_refuses_it(lite_tool):
    program = PTE / "net_xnnpack.pte"
    listed = lite_tool("ops", program)
    Path("a list.yaml").write_text(listed)
    assert lite_tool("verify", program, "--ops", "a list.yaml").endswith(": ok\n")
    assert not Selected(listed.replace('backends:\n- "XnnpackBackend"\n', "")).has("XNNPACK")
    assert "XnnpackBackend" in lite_tool.error(3, "verify", program, "--ops", "a list.yaml")


def test_the_build_warns_of_each_unknown_name():
    hostile = '"x\\"\\nsaving: true ${y};"'
    selected = Selected(f"{PLAIN}- aten::relu.no\n- app::mine\n- conv2d\n- {hostile}\n")
    assert selected.succeeded
    assert selected.messages.count("litevm has nothing of that name") == 4
    assert all(f"{name} is in" in selected.messages for name in ("relu.no", "app::mine", "conv2d"))
    assert selected.rows("operator") == ROWS | ALWAYS
    assert not selected.has("SAVING")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("name: value\n", "is not an operator list"),
        ("cat\ndog\n", "is not an operator list"),
        (OURS.replace("version: 1", "version: 2"), "has list_version 2, and this litevm reads 1"),
        (OURS + OURS, "has the key list_version twice"),
        (OURS + "diagnostic: true\n", "has the unknown key diagnostic"),
        (OURS.replace("formats", "format"), "has the unknown key format"),
        (OURS.replace("ptl-zip", "zip"), "names the format zip"),
    ],
)
def test_both_refuse_what_is_no_list(lite_tool, content, cause):
    selected = Selected(content)
    assert not selected.succeeded
    assert cause in selected.messages
    assert cause in lite_tool.error(2, "verify", FIXTURES / "talking.ptl", "--ops", "a list.yaml")


def test_a_syntax_error_is_located(lite_tool):
    Path("bad.yaml").write_text("operators:\n- aten::relu\n- [aten::add\n")
    message = lite_tool.error(2, "verify", FIXTURES / "talking.ptl", "--ops", "bad.yaml")
    assert "bad.yaml: line " in message
