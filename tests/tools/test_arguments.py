import shlex
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("""scalars -3 -0.5 true '"a b"'""", {"tuple": [-3, -0.5, True, "a b"]}),
        ("scalars 9223372036854775807 2 false 3", {"tuple": [2**63 - 1, 2.0, False, "3"]}),
        ("real", 2.5),
        ("real -1e3", -1000.0),
        ("real -.5", -0.5),
        ("real nan", {"float": "nan"}),
        ("real -inf", {"float": "-inf"}),
        ("text 'héllo, world'", "héllo, world"),
        ("text ''", ""),
        ("text null", "null"),
        ("text '[CLS] a, b [SEP]'", "[CLS] a, b [SEP]"),
        ("text '{}'", "{}"),
        ("text randn:3", "randn:3"),
        ("optional null", None),
        ("optional 12", "12"),
        ("either 3", 3),
        ("either 3.0", 3.0),
        ("""either '["a", "b"]'""", {"list": ["a", "b"]}),
        ("either []", {"list": []}),
        ("anything word", "word"),
        ("anything '[1, 2.5, null]'", {"list": [1, 2.5, None]}),
        ("""anything '{"b": 1, "a": [true]}'""", {"dict": [["b", 1], ["a", {"list": [True]}]]}),
        (
            """table '{"7": [1], "-2": []}'""",
            {"dict": [[7, {"list": [1.0]}], [-2, {"list": []}]]},
        ),
        ("point '[1, 2]'", {"tuple": [1, 2.0]}),
        ("""point '{"y": 2, "x": 1}'""", {"tuple": [1, 2.0]}),
    ],
)
def test_a_word_is_read_as_the_declared_type(lite_run, echo, words, expected):
    # repr() tells 2 from 2.0 and 1 from True, which == does not.
    assert repr(lite_run.json(echo, *shlex.split(words))) == repr(expected)


def test_text_that_looks_like_an_option_follows_two_dashes(lite_run, echo):
    assert lite_run(echo, "text", "--", "--json") == "'--json'\n"


def test_text_that_names_a_file_stays_text(lite_run, echo):
    Path("notes.txt").touch()
    assert lite_run.json(echo, "text", "notes.txt") == "notes.txt"


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        ("[[1, 2], [3, 4]]", np.array([[1, 2], [3, 4]], np.int64)),
        ("[9007199254740993]", np.array([2**53 + 1], np.int64)),
        ('[1, 0.5, "inf"]', np.array([1, 0.5, np.inf], np.float32)),
        ("[true, false]", np.array([True, False])),
        ("-2.5", np.array(-2.5, np.float32)),
        ("[[], []]", np.zeros((2, 0), np.float32)),
    ],
)
def test_nested_lists_make_a_tensor(read_tensor, literal, expected):
    assert_array_equal(read_tensor(literal), expected, strict=True)


def test_any_takes_a_tensor_by_name(read_tensor):
    assert read_tensor("anything", "randn:2x3").shape == (2, 3)


def test_randn_is_normal_and_follows_its_seed(read_tensor):
    values = read_tensor("randn:2x100x100")
    assert (values.shape, values.dtype) == ((2, 100, 100), np.float32)
    assert abs(values.mean()) < 0.03
    assert abs(values.std() - 1) < 0.03
    assert_array_equal(read_tensor("randn:2x100x100"), values)
    assert not np.array_equal(read_tensor("randn:2x100x100", "--seed", 1), values)


def test_the_seed_is_also_the_models_own(lite_run, fixtures):
    def throw(*words):
        lite_run(fixtures / "dice.ptl", *words, "--output", "out.npz")
        with np.load("out.npz") as archive:
            return archive["0"]

    assert_array_equal(throw("--seed", 5), np.load(fixtures / "dice_seed_5.npy"))
    assert not np.array_equal(throw(), throw())


def test_two_randn_arguments_differ(lite_run, echo):
    lite_run(echo, "nested", '["randn:4", 0]', '{"a": ["randn:4"]}', "--output", "out.npz")
    assert not np.array_equal(np.load("out.npz")["0"], np.load("out.npz")["1"])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("scalars 1.5 1 true a", "expected int, got 1.5"),
        ("scalars 9223372036854775808 1 true a", "64-bit"),
        ("scalars 1 x.npy true a", 'expected float, got "x.npy"'),
        ("scalars 1 1 True a", "expected true or false"),
        ("either '[1]'", "expected Union["),
        ("""table '{"a": []}'""", 'expected int, got "a"'),
        ("point '[1]'", "got [1]"),
        ("forward '[[1], [2, 3]]'", "row of length 1, got [2,3]"),
        ("forward '[1, [2]]'", "a number for a Tensor"),
        ("forward '[1, 2'", "not valid JSON"),
        ("forward missing.npy", "missing.npy: cannot open"),
        ("missing.npy", "missing.npy: cannot open"),
        ("forward .", "directory"),
        ("randn:2x-3", "expected a shape"),
        ("randn:4611686018427387904x4", "randn:4611686018427387904x4"),
        pytest.param("anything " + "[" * 50_000, "levels deep", id="deep"),
    ],
)
def test_a_word_that_does_not_fit_names_the_argument_and_the_cause(lite_run, echo, words, cause):
    message = lite_run.error(1, echo, *shlex.split(words))
    assert "argument '" in message
    assert cause in message


def test_without_arguments_the_first_bundled_input_is_used(lite_run, fixtures):
    assert lite_run.json(fixtures / "bundled.ptl")["tensor"]["data"] == [1 * 3, 2 * 3]
    assert lite_run.json(fixtures / "bundled.ptl", "other") == "first"


def test_a_bundled_input_is_preferred_to_none_but_not_to_a_default(lite_run, fixtures, echo):
    assert lite_run.json(fixtures / "bundled.ptl", "optional") == {"tuple": ["bundled", 1]}
    assert lite_run.json(fixtures / "bundled.ptl", "optional", "null") == {"tuple": [None, None]}
    assert lite_run.json(fixtures / "bundled.ptl", "defaulted") == 4
    assert lite_run.json(echo, "optional") is None


@pytest.mark.parametrize("method", ["forward", "scalars", "table", "nested", "point", "either"])
def test_without_a_bundled_input_the_message_gives_a_command_that_works(lite_run, echo, method):
    Path("it's a model.ptl").write_bytes(echo.read_bytes())
    np.save("input.npy", np.zeros(1))
    signature, example, _ = lite_run.error(1, "it's a model.ptl", method).splitlines()
    assert f"{method}(" in signature
    program, *words = shlex.split(example)
    assert program == "lite_run"
    assert lite_run(*words)
