import pytest


@pytest.fixture
def model(digits):
    return digits.parent / "delegate/calculate.pte"


def test_the_example_scales_the_sum_that_its_backend_gives(calculate, model):
    assert calculate(model).split() == ["50", "70", "90"]


def test_a_program_without_the_backend_names_it(lite_run, model):
    assert "the backend 'DemoBackend'" in lite_run.error(3, model, "forward", *["randn:1x3"] * 3)
