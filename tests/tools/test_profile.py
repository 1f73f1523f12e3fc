import json
from pathlib import Path


def operators_in(path):
    trace = json.loads(Path(path).read_text(encoding="utf-8"))
    for event in trace["traceEvents"]:
        assert event["ph"] == "X"
        assert min(event["ts"], event["dur"]) >= 0
    return [event for event in trace["traceEvents"] if event["cat"] == "operator"]


def test_a_profile_is_a_trace_and_a_table_after_the_result(lite_run, digits):
    call = (digits / "digits.ptl", digits / "sample.npy")
    printed = lite_run(*call, "--profile", "trace.json")
    assert printed.startswith(lite_run(*call))
    first = next(each for each in operators_in("trace.json") if "conv2d" in each["name"])
    assert first["name"].startswith("aten::conv2d + ")
    assert first["args"]["inputs"].startswith("[1, 1, 8, 8], ")
    for part in ("GFLOP/s", first["name"], f"  {first['args']['module']}\n"):
        assert part in printed


def test_the_table_leaves_json_alone(lite_run, lite_tool, digits):
    call = (digits / "digits.ptl", digits / "sample.npy")
    done = lite_run.run(*call, "--json", "--profile", "once.json")
    assert json.loads(done.stdout) == lite_run.json(*call)
    assert b"GFLOP/s" in done.stderr

    done = lite_tool.run("bench", *call, "--runs", 3, "--json", "--profile", "warm.json")
    assert json.loads(done.stdout)["runs"] == 3
    assert done.stderr.startswith(b"3 calls in ")
    assert len(operators_in("warm.json")) == 3 * len(operators_in("once.json"))


def test_a_failing_call_leaves_its_profile(lite_run, digits):
    message = lite_run.error(1, digits / "digits.ptl", "randn:1x5x8x8", "--profile", "trace.json")
    assert "error: aten::conv2d" in message
    assert operators_in("trace.json")[-1]["name"] == "aten::conv2d"


def test_a_trace_that_cannot_be_written_is_an_error(lite_run, digits):
    call = (digits / "digits.ptl", digits / "sample.npy")
    assert "cannot write absent/t.json" in lite_run.error(1, *call, "--profile", "absent/t.json")
    assert "both name" in lite_run.error(2, *call, "--profile", "same", "--output", "same")
    assert not list(Path().iterdir())
