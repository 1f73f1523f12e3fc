import re

import numpy as np
import pytest

import litevm

X = np.ones(2, np.float32)


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -(2**63),
        0.5,
        1 - 2j,
        "naïve\0text",
        [],
        (),
        {},
        [1, "a"],
        {"b": (1, [2.0]), "a": 3},
    ],
)
def test_a_value_comes_back_as_it_went(echo, value):
    assert repr(echo(value)) == repr(value)


def test_numbers_widen_to_the_declared_type(probe):
    assert repr(probe.run_method("scalars", 1, True, 3, "", 2)) == "(True, 1, 3.0, '', (2+0j))"


def test_numpy_scalars_are_numbers(probe):
    scalars = np.bool_(False), np.int32(7), np.float32(0.5), np.str_("a"), np.complex64(1j)
    assert repr(probe.run_method("scalars", *scalars)) == "(False, 7, 0.5, 'a', 1j)"


def test_the_items_of_containers_get_their_declared_types(probe):
    rows, table = probe.run_method("containers", ([1, 2.5], ()), {"k": [3, X]})
    assert repr(rows) == "[[1.0, 2.5], []]"
    assert type(table["k"]) is tuple
    assert table["k"][0] == 3
    assert np.shares_memory(table["k"][1], X)


def test_an_undeclared_list_has_the_type_of_its_items(probe):
    assert probe.run_method("is_int_list", [1, 2])
    assert not probe.run_method("is_int_list", [1.0, 2.0])


def test_a_named_tuple_has_its_names(probe):
    assert repr(probe.run_method("span", (1, 2))) == "Span(first=1, weight=2.0)"


def test_a_union_converts_only_when_it_must(probe):
    results = [probe.run_method("either", value) for value in (1, 1.5, [1])]
    assert repr(results) == "[1, 1.5, [1.0]]"


def test_a_device_is_its_name(probe):
    assert probe.run_method("device", "cpu") == "cpu"


@pytest.mark.parametrize(
    ("method", "args", "where", "problem"),
    [
        ("forward", ([1.0],), "x", "expected Tensor, got list"),
        ("forward", (None,), "x", "expected Tensor, got None"),
        ("forward", (X, "2"), "scale", "expected float, got str"),
        ("forward", (X, 10**400), "scale", "too large"),
        ("scalars", (True, 1.0, 1.0, "", 1j), "count", "expected int, got float"),
        ("scalars", (True, 2**63, 1.0, "", 1j), "count", "does not fit in 64 bits"),
        ("refuse", ("\ud800",), "reason", "surrogates"),
        ("refuse", (b"text",), "reason", "expected str, got bytes"),
        ("containers", ([[], [1, None]], {}), "rows[1][1]", "expected float, got None"),
        ("containers", ([], {"k": (1,)}), "table['k']", "got 1 item(s)"),
        ("containers", ([], {1: (1, X)}), "table", "in a key, expected str, got int"),
        ("either", ("1",), "value", "got str"),
        ("echo", ([{1, 2}],), "value[0]", "got set"),
    ],
)
def test_a_wrong_argument_is_named(probe, method, args, where, problem):
    pattern = f"^argument {re.escape(where)} of {method}.*{re.escape(problem)}"
    with pytest.raises(litevm.Error, match=pattern) as raised:
        probe.run_method(method, *args)
    assert raised.value.kind == "argument"


def test_an_argument_that_contains_itself_is_refused(echo):
    loop = []
    loop.extend([loop, loop])
    with pytest.raises(litevm.Error, match="contains itself"):
        echo(loop)


def test_a_result_that_is_too_deep_is_refused(probe):
    with pytest.raises(litevm.Error, match="nested over 200 levels") as raised:
        probe.run_method("wrap", 100_000)
    assert raised.value.kind == "limit"


def test_a_container_that_a_result_repeats_is_converted_once(probe):
    first, second = probe.run_method("wrap", 100)
    is_same = first is second  # Kept out of the assertion, which would print both on failure.
    assert is_same
