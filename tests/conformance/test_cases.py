"""The checker must fail what is wrong, or its passes mean nothing."""

from argparse import Namespace

import numpy as np
import pytest

import cases
import check_zoo

WANT = np.array([[1, 2], [3, 100]], np.float32)


def test_the_tolerance_is_relative_to_the_largest_element():
    assert cases.compare(WANT + 0.009, WANT, 1e-4, 0).ok
    assert not cases.compare(WANT + 0.011, WANT, 1e-4, 0).ok


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (WANT.astype(np.float64), WANT),
        (WANT.ravel(), WANT),
        (WANT * np.nan, WANT),
        ([WANT], (WANT,)),
        (1, 1.0),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
    ],
)
def test_a_different_type_shape_or_order_fails(got, want):
    assert not cases.compare(got, want, 1.0, 1.0).ok


def test_strides_must_match_wherever_they_are_recorded():
    got = cases.strides_of({"k": (1, WANT.T)})
    assert cases.compare_strides(got, [[1, 2]]).ok
    assert cases.compare_strides(got, [[None, 2]]).ok
    assert not cases.compare_strides(got, [[2, 1]]).ok


def test_a_case_reads_back_as_it_was_written(tmp_path):
    call = cases.Call([3, [WANT]], ({"k": WANT}, None), [[2, None]], executorch=(WANT + 1, 2))
    cases.write_case(tmp_path, cases.Case("forward", "core", "2.10", 0, 0, [call], False))
    case = cases.read_case(tmp_path)
    assert not case.stateful
    assert cases.compare(vars(case.calls[0]), vars(call), 0, 0).ok


@pytest.mark.parametrize(
    ("eager", "executorch", "passes"),
    [(WANT, None, True), (WANT, WANT, True), (WANT, -WANT, False), (-WANT, WANT, False)],
)
def test_a_result_must_match_both_references(tmp_path, monkeypatch, eager, executorch, passes):
    call = cases.Call([WANT], eager, executorch=executorch)
    cases.write_case(tmp_path, cases.Case("forward", "blocks", "2.14", 1e-4, 0, [call]))
    monkeypatch.setitem(check_zoo.RUNTIMES, "echo", lambda *_: lambda _method, x: (x, []))
    assert check_zoo.run_case(Namespace(runtime="echo"), tmp_path)[0] == passes
