"""`lite_tool tune`, and the choices that follow its file."""

import json
import os
import pty
import shutil
from pathlib import Path

import pytest

import litevm

FIXTURES = Path(__file__).parents[1] / "fixtures"
NET = FIXTURES / "pte/net.pte"
WORKER = FIXTURES / "c/worker.ptl"
FILE = Path("tuning.json")
tuned = {}


@pytest.fixture
def tuning(lite_tool):
    """A real file for NET, with a ranking that does not depend on this machine's speed."""
    if not tuned:
        lite_tool("tune", NET, "randn:", "--out", "real.json", "--threads", 1)
        tuned["text"] = Path("real.json").read_text()
    content = json.loads(tuned["text"])
    simd = litevm.simd_targets()[0]
    content["entries"][0]["ranking"] = [
        {"backend": backend, "threads": threads, "simd": simd, "milliseconds": place + 1}
        for place, (backend, threads) in enumerate([("xnnpack", 3), ("native", 2), ("native", 1)])
    ]
    save(content)
    return content


def save(content):
    FILE.write_text(json.dumps(content, indent=1))


def chosen(model=NET, *name, **wishes):
    choice = litevm.choose_backend(model, *name, tuning=FILE, **wishes)
    return choice.backend, choice.settings["threads"]


def note_of(lite_run, *words):
    done = lite_run.run(*words)
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


def test_every_backend_and_thread_count_is_ranked_and_recorded(lite_tool):
    printed = lite_tool.json("tune", NET, "randn:", "--out", FILE)
    content = json.loads(FILE.read_text())
    (entry,) = content["entries"]
    info = lite_tool.json("info", NET)
    assert (content["format"], content["version"]) == ("litevm-tuning", 1)
    assert (entry["model_name"], entry["method"], entry["cpu"]) == (
        "net.pte",
        "forward",
        info["cpu"],
    )
    assert entry["input_shapes"] == [info["methods"][0]["inputs"][0]["shape"]]
    tried = [(each["backend"], each["threads"]) for each in entry["ranking"]]
    counts = {1, info["cpu"]["cores"]}
    assert set(tried) >= {(name, count) for name in ("native", "xnnpack") for count in counts}
    assert tried == [(each["backend"], each["threads"]) for each in printed["ranking"]]
    times = [each["milliseconds"] for each in entry["ranking"]]
    assert times == sorted(times)
    assert chosen() == tried[0]


def test_a_backend_with_nothing_to_do_is_dropped(lite_tool, echo):
    printed = lite_tool("tune", echo, "randn:2", "--out", FILE, "--threads", 1)
    assert "dropped: it takes none of the model's layers" in printed


def test_a_terminal_is_shown_a_progress_bar(lite_tool, echo):
    screen, terminal = pty.openpty()
    done = lite_tool.run("tune", echo, "randn:2", "--out", FILE, "--threads", 1, stderr=terminal)
    shown = os.read(screen, 1 << 16).decode()
    for each in (screen, terminal):
        os.close(each)
    assert done.returncode == 0
    assert f"[{'.' * 40}]   0%" in shown
    assert f"[{'#' * 40}] 100%" in shown


def test_tuning_again_replaces_only_its_own_entry(lite_tool, tuning):
    (own,) = tuning["entries"]
    others = [own | {"cpu": own["cpu"] | {"name": "Another"}}, own | {"input_shapes": [[7]]}]
    save(tuning | {"entries": [own, *others]})
    before = FILE.stat().st_ino
    lite_tool("tune", NET, "randn:", "--out", FILE, "--threads", 1)
    *kept, new = json.loads(FILE.read_text())["entries"]
    assert kept == others
    assert {each["threads"] for each in new["ranking"]} == {1}
    assert FILE.stat().st_ino != before
    assert not [each for each in Path().iterdir() if each.suffix != ".json"]


def test_auto_follows_the_file_and_says_so(lite_run, lite_tool, tuning):
    for words in (["--backend", "auto", "--tuning", FILE], ["--tuning", FILE]):
        note = note_of(lite_run, NET, "randn:", *words)
        assert note == (
            "note: using xnnpack on 3 thread(s): the fastest that fits in tuning.json, at 1 ms\n"
        )
    done = lite_tool.run("bench", NET, "randn:", "--tuning", FILE, "--runs", 1, "--json")
    figures = json.loads(done.stdout)
    assert (figures["backend"], figures["threads"]) == ("xnnpack", 3)
    assert "no tuning file was given" in note_of(lite_run, NET, "randn:", "--backend", "auto")


def test_wishes_override_the_ranking(tuning):
    assert chosen(backend="native") == ("native", 2)
    assert chosen(settings={"threads": 1}) == ("native", 1)
    assert chosen(settings={"threads": 5}) == ("xnnpack", 5)
    assert chosen(backend="reference")[0] == "reference"
    unmeasured = litevm.choose_backend(NET, tuning=FILE, settings={"threads": 5})
    assert "at 1 ms on 3 thread(s) with" in unmeasured.reason


def test_a_file_that_cannot_be_written_is_named(lite_tool):
    message = lite_tool.error(1, "tune", NET, "randn:", "--out", "absent/tuning.json")
    assert "cannot write the tuning file absent/tuning.json" in message


def test_a_backend_that_this_build_lacks_is_passed_over(tuning):
    tuning["entries"][0]["ranking"][0]["backend"] = "elsewhere"
    save(tuning)
    assert chosen() == ("native", 2)


def test_the_model_is_known_by_its_content(tuning):
    shutil.copy(NET, "renamed.bin")
    assert chosen("renamed.bin") == chosen(NET.read_bytes()) == ("xnnpack", 3)


def test_in_a_folder_the_measured_file_is_preferred(tuning):
    shutil.copy(NET, "net.pte")
    shutil.copy(WORKER, "net.ptl")
    assert litevm.choose_backend(".", "net").path.suffix == ".ptl"
    assert litevm.choose_backend(".", "net", tuning=FILE).path.suffix == ".pte"


def test_shapes_are_needed_only_to_tell_entries_apart(tuning):
    (own,) = tuning["entries"]
    save(tuning | {"entries": [own, own | {"input_shapes": [[7]], "ranking": own["ranking"][1:]}]})
    assert chosen(input_shapes=own["input_shapes"]) == ("xnnpack", 3)
    assert chosen(input_shapes=[(7,)]) == ("native", 2)
    assert "several input shapes" in litevm.choose_backend(NET, tuning=FILE).reason


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_content": "0"}, "has no entry for this model's content"),
        ({"cpu": {"name": "M4", "features": [], "cores": 4}}, "only on another CPU (M4, 4 cores)"),
        ({"method": "encode"}, "only for the method encode"),
        ({"input_shapes": [[9, 9]]}, "only for other input shapes ([9, 9])"),
        ({"ranking": []}, "ranks no backend that fits"),
    ],
)
def test_with_no_matching_entry_it_is_native_and_says_why(lite_run, tuning, change, cause):
    save(tuning | {"entries": [tuning["entries"][0] | change]})
    note = note_of(lite_run, NET, "randn:", "--backend", "auto", "--tuning", FILE)
    assert note.startswith("note: using native")
    assert cause in note


SPOILED = {
    "cut off": (lambda text: text[:200], "is damaged: parse error at line"),
    "other JSON": (lambda _: '{"a": 1}', 'its "format" is not'),
    "deep": (lambda _: "[" * 100_000 + "]" * 100_000, "is damaged"),
    "missing key": (lambda text: text.replace('"method"', '"x"'), "key 'method' not found"),
    "wrong type": (lambda text: text.replace('"threads": 3', '"threads": -3'), "from 1 to 1024"),
    "newer": (lambda _: '{"format": "litevm-tuning", "version": 2}', "version 2, which is newer"),
    "huge": (lambda text: text + " " * 2**24, "larger than 16 MiB"),
}


@pytest.mark.parametrize("way", SPOILED)
def test_a_damaged_or_newer_file_is_neither_followed_nor_replaced(lite_run, lite_tool, tuning, way):
    spoil, cause = SPOILED[way]
    text = spoil(FILE.read_text())
    FILE.write_text(text)
    note = note_of(lite_run, NET, "randn:", "--tuning", FILE)
    assert note.startswith("note: using native")
    assert cause in note
    assert cause in lite_tool.error(1, "tune", NET, "randn:", "--out", FILE)
    assert FILE.read_text() == text


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text + "\n\n \n",
    ],
    ids=["byte-order mark", "CRLF", "blank lines"],
)
def test_a_file_that_an_editor_saved_is_followed(tuning, resave):
    FILE.write_bytes(resave(FILE.read_text()).encode())
    assert chosen() == ("xnnpack", 3)


def test_an_empty_file_has_no_entries(lite_tool, echo):
    FILE.touch()
    assert "has no entry" in litevm.choose_backend(NET, tuning=FILE).reason
    lite_tool("tune", echo, "randn:2", "--out", FILE, "--threads", 1)
    assert len(json.loads(FILE.read_text())["entries"]) == 1


def test_an_unknown_backend_is_a_usage_error(lite_run):
    assert "{native,reference,xnnpack,auto}" in lite_run.error(2, NET, "--backend", "cuda")


def test_info_shows_the_machine_and_each_backends_share(lite_tool):
    info = lite_tool.json("info", NET)
    shares = {each["name"]: (each["operators"], each["of_operators"]) for each in info["backends"]}
    total = shares["native"][1]
    assert shares == {"native": (total, total), "reference": (total, total), "xnnpack": (4, total)}
    text = lite_tool("info", NET)
    assert f"xnnpack         takes 4 of {total} calls" in text
    assert info["cpu"]["name"] in text
    assert ("avx2" in info["cpu"]["features"]) == ("avx2" in litevm.simd_targets())
