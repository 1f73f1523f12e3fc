import pytest


@pytest.fixture
def model(digits):
    return digits / "digits.ptl"


@pytest.fixture
def operators(fixtures):
    return (fixtures / "digits_operators.txt").read_text().split()


def test_info_describes_the_model(lite_tool, model, operators):
    info = lite_tool.json("info", model)
    assert (info["format"], info["bytecode_version"]) == ("ptl-zip", 8)
    assert [method["signature"] for method in info["methods"]] == [
        "forward(images: Tensor) -> Tensor"
    ]
    assert info["operators"] == operators
    assert info["simd"] in {"portable", "neon", "avx2", "avx512"}
    first_convolution = next(module for module in info["modules"] if module["path"] == "scores.0")
    assert first_convolution["class"] == "Conv2d"
    assert first_convolution["weight_bytes"] == (16 * 3 * 3 + 16) * 4
    assert info["weight_bytes"] >= sum(module["weight_bytes"] for module in info["modules"])


def test_info_for_a_person_has_the_methods_and_the_module_tree(lite_tool, model):
    text = lite_tool("info", model)
    assert "  forward(images: Tensor) -> Tensor\n" in text
    assert "  Digits\n    scores: Sequential\n      0: Conv2d (640 bytes)\n" in text


def test_info_lists_extra_files_without_their_control_characters(lite_tool, echo):
    assert lite_tool.json("info", echo)["extra_files"] == {"notes.txt": 5, "\x1b[2J.txt": 0}
    assert "  \\x1b[2J.txt (0 bytes)\n" in lite_tool("info", echo)


def test_info_names_the_operators_that_this_build_lacks(lite_tool, fixtures):
    unsupported = fixtures / "unsupported.ptl"
    assert lite_tool.json("info", unsupported)["missing_operators"] == ["example::mystery"]
    assert lite_tool("info", unsupported).count("lacks\n  example::mystery\n\n") == 1


def test_ops_lists_what_pytorch_lists(lite_tool, model, operators):
    assert lite_tool("ops", model, "--format", "text").splitlines() == operators
    listed = lite_tool("ops", model).partition("operators:\n")[2]
    assert listed.splitlines() == [f"- {name}" for name in operators]


def test_ops_merges_several_models(lite_tool, model, operators, fixtures):
    listed = lite_tool("ops", model, fixtures / "unsupported.ptl", model, "--format", "text")
    assert listed.splitlines() == [*operators, "example::mystery"]


def test_ops_lists_this_build(lite_tool):
    names = lite_tool("ops", "--builtin", "--format", "text").splitlines()
    assert names == sorted(set(names))
    assert {"aten::conv2d", "aten::add.Tensor"} <= set(names)


def test_disasm_shows_the_code_before_and_after_the_optimiser(lite_tool, model):
    plain = lite_tool("disasm", model, "forward")
    assert "aten::batch_norm" in plain
    assert len(lite_tool("disasm", model, "forward", "--optimized")) < len(plain)


def test_disasm_shows_one_method_or_all(lite_tool, echo):
    assert "scalars" in lite_tool("disasm", echo)
    assert "scalars" not in lite_tool("disasm", echo, "text")
    assert "absent" in lite_tool.error(1, "disasm", echo, "absent")


def test_verify_accepts_a_sound_model(lite_tool, model):
    assert lite_tool("verify", model) == f"{model}: ok\n"


def test_bench_reports_its_figures(lite_tool, model):
    words = ("bench", model, "randn:1x1x8x8", "--runs", 3, "--threads", 2, "--simd", "portable")
    figures = lite_tool.json(*words)
    assert (figures["runs"], figures["threads"], figures["simd"]) == (3, 2, "portable")
    assert 0 < figures["min_ms"] <= figures["median_ms"]
    assert min(figures["load_ms"], figures["first_ms"]) > 0
    assert figures["peak_rss_bytes"] > model.stat().st_size
    assert [line.split()[0] for line in lite_tool(*words).splitlines()] == list(figures)


def test_bench_takes_arguments_as_lite_run_does(lite_tool, fixtures, echo):
    assert lite_tool.json("bench", fixtures / "bundled.ptl")["runs"] >= 5
    assert lite_tool.json("bench", echo, "point", "[-1, 2]", "--runs", 1)["runs"] == 1
    assert lite_tool.json("bench", echo, "text", "info", "--runs", 1)["runs"] == 1
    assert lite_tool("bench", echo, "--runs", 1, "text", "--", "-x").startswith("load_ms")
    assert "lite_tool bench " in lite_tool.error(1, "bench", echo)
