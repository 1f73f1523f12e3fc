import pytest

import public_surface


@pytest.fixture(scope="module")
def surface():
    return public_surface.surface()


def test_nothing_that_was_promised_has_gone(surface):
    assert sorted(public_surface.pinned() - surface) == []


def test_all_that_is_public_is_pinned(surface):
    advice = "to keep these for ever, run tests/compatibility/public_surface.py"
    assert sorted(surface - public_surface.pinned()) == [], advice
