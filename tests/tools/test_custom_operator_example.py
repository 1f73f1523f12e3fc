import pytest


@pytest.fixture
def model(digits):
    return digits.parent / "custom_operator/brighten.ptl"


def test_the_example_takes_square_roots(brighten, model):
    assert [float(line) for line in brighten(model).split()] == pytest.approx([0, 20, 50, 100])


def test_a_program_without_the_operator_names_it(lite_run, model):
    assert "app::gamma" in lite_run.error(3, model, "forward", "randn:2")
