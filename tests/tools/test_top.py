from pathlib import Path

import pytest

SCORES = "[[0.25, 0.5, 0.125]]"


def classes(result):
    return [[entry["class"] for entry in row] for row in result["top"]]


def test_the_best_classes_are_a_table(lite_run, echo):
    Path("labels.txt").write_text("cat\ngreat dane\nfox\n")
    assert lite_run(echo, SCORES, "--top", 2, "--labels", "labels.txt").splitlines() == [
        "class         score  label",
        "    1      0.500000  great dane",
        "    0      0.250000  cat",
    ]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ("[1, 3, 2]", [[1, 2]]),
        ("[7]", [[0]]),
        ("[[1, 3, 2], [3, 3, 3]]", [[1, 2], [0, 1]]),
        ("[[[[1]], [[3]], [[2]]]]", [[1, 2]]),
        ('["inf", 1, "nan"]', [[2, 0]]),
    ],
)
def test_each_row_is_ranked(lite_run, echo, scores, expected):
    assert classes(lite_run.json(echo, scores, "--top", 2)) == expected


@pytest.mark.parametrize("words", [["3"], ["[]"], ["real"]])
def test_top_needs_scores(lite_run, echo, words):
    assert "--top needs" in lite_run.error(1, echo, *words, "--top", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", ["cat\ncafé\nfox", "cat\r\ncafé\r\nfox\r\n\r\n \r\n", "cat \r\tcafé\rfox\r"]
)
def test_labels_read_the_same_however_they_were_saved(lite_run, echo, text, encoding):
    Path("labels.txt").write_bytes(("\ufeff" + text).encode(encoding))
    (row,) = lite_run.json(echo, SCORES, "--labels", "labels.txt")["top"]
    assert [entry["label"] for entry in row] == ["café", "cat", "fox"]


@pytest.mark.parametrize("count", [2, 4])
def test_labels_must_match_the_classes(lite_run, echo, count):
    Path("labels.txt").write_text("name\n" * count)
    message = lite_run.error(1, echo, SCORES, "--labels", "labels.txt")
    assert f"{count} line(s)" in message
    assert "3 classes" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\n\n", "no labels"), (b"a\ncaf\xe9\n", "line 2 is not UTF-8"), (b"\xff\xfea", "UTF-16")],
)
def test_unreadable_labels_are_wrong_usage(lite_run, echo, content, cause):
    Path("labels.txt").write_bytes(content)
    assert cause in lite_run.error(2, echo, SCORES, "--labels", "labels.txt")


def test_a_label_cannot_command_the_terminal(lite_run, echo):
    Path("labels.txt").write_text("a\x1b[2J\n")
    assert "a\\x1b[2J" in lite_run(echo, "[1]", "--labels", "labels.txt")
