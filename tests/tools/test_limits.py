"""The options for limits, and what tests/python/test_limits.py leaves out."""

from pathlib import Path

import pytest

import litevm

LIMITS = Path(__file__).parents[1] / "fixtures/limits"
GREEDY = LIMITS / "greedy.ptl"


def test_an_endless_loop_is_stopped(lite_run):
    assert "the time limit was reached" in lite_run.error(1, GREEDY, "--timeout", 0.1)


def test_an_endless_load_is_stopped(lite_tool):
    assert "the time limit" in lite_tool.error(3, "verify", LIMITS / "slow.ptl", "--timeout", 0.1)


def test_a_tensor_of_14_gb_is_refused(lite_run):
    message = lite_run.error(1, GREEDY, "huge", "--max-memory", 268435456)
    assert "allocating 14000000000 bytes" in message
    assert "the memory limit of 268435456" in message


def test_any_limit_may_be_named(lite_run):
    words = ["--limit", "call_depth=5", "--limit", "instructions=3"]
    assert "instructions, and the limit is 3" in lite_run.error(3, GREEDY, *words)


@pytest.mark.parametrize(
    "words", ["--timeout soon", "--max-memory -1", "--limit nesting", "--limit depth=3"]
)
def test_a_bad_limit_is_wrong_usage(lite_run, words):
    assert words.split()[0] in lite_run.error(2, GREEDY, *words.split())


def test_a_module_goes_on_after_a_result_that_is_too_deep():
    model = litevm.load(LIMITS.parent / "python/probe.ptl", limits={"nesting": 6})
    for _ in range(2):
        with pytest.raises(litevm.Error, match="nested more than 6 deep") as raised:
            model.run_method("wrap", 6)
        assert raised.value.kind == "limit"
        assert model.run_method("wrap", 1) == [[], []]


def test_an_argument_that_is_too_deep_is_refused():
    model = litevm.load(LIMITS.parent / "python/probe.ptl", limits={"nesting": 6})
    with pytest.raises(litevm.Error, match="nested more than 6 deep"):
        model.run_method("is_int_list", [[[[[[[1]]]]]]])
    assert model.run_method("is_int_list", [1]) is True
