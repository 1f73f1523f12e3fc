import json
from pathlib import Path

import numpy as np
import pytest

import litevm

DIGITS = Path(__file__).parents[2] / "examples" / "digits"


@pytest.fixture
def model():
    return litevm.load(DIGITS / "digits.ptl", threads=1)


@pytest.fixture
def sample():
    return np.load(DIGITS / "sample.npy")


def test_a_profile_covers_the_calls_in_its_block_and_changes_no_result(model, sample, tmp_path):
    expected = model(sample)
    with model.profile() as profile:
        for _ in range(2):
            np.testing.assert_array_equal(model(sample), expected)
    model(sample)

    operators = [event for event in profile.events if not event.is_call]
    assert profile.calls.runs == 2
    for totals in (profile.by_operator, profile.by_module):
        assert sum(total.runs for total in totals) == len(operators)
        assert sum(total.time_ns for total in totals) == sum(e.duration_ns for e in operators)
    assert profile.by_operator[0].name in profile.table()
    profile.save(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text(encoding="utf-8"))
    assert [each["name"] for each in trace["traceEvents"]] == [e.name for e in profile.events]


def test_a_failed_call_is_profiled_and_events_are_limited(model):
    with pytest.raises(litevm.Error), model.profile(max_events=1) as profile:
        model(np.zeros((1, 5, 8, 8), np.float32))
    assert [event.name for event in profile.events] == ["forward"]
    assert profile.dropped_events == sum(total.runs for total in profile.by_operator) > 0


def test_misuse_is_refused(model, tmp_path):
    earlier = tmp_path / "trace.json"
    earlier.write_text("old")
    with model.profile() as profile:
        with pytest.raises(RuntimeError, match="only after"):
            profile.table()
        with pytest.raises(RuntimeError, match="only after"):
            profile.save(earlier)
        with pytest.raises(litevm.Error, match="already being profiled"), model.profile():
            pass
    assert json.loads(profile.chrome_trace())["traceEvents"] == []
    assert earlier.read_text() == "old"
    with pytest.raises(ValueError, match="max_events"), model.profile(-1):
        pass
