import numpy as np
import pytest
from numpy.testing import assert_allclose


@pytest.mark.parametrize("sample", ["sample.png", "sample.npy"])
@pytest.mark.parametrize("options", ["", "--no-optimize", "--threads 2", "--simd portable"])
def test_the_sample_gets_pytorchs_probabilities(lite_run, digits, fixtures, sample, options):
    result = lite_run.json(digits / "digits.ptl", "forward", digits / sample, *options.split())
    expected = np.load(fixtures / "digits_output.npy")
    assert result["tensor"]["shape"] == list(expected.shape)
    assert_allclose(result["tensor"]["data"], expected[0], rtol=1e-4)


def test_the_sample_is_a_seven(lite_run, digits):
    words = (digits / "sample.png", "--top", 3, "--labels", digits / "labels.txt")
    _, best, *others = lite_run(digits / "digits.ptl", *words).splitlines()
    assert best.endswith("seven")
    assert len(others) == 2


def test_the_cpp_example_reads_its_drawing_of_a_three(classify_digit, digits):
    assert classify_digit(digits / "digits.ptl").startswith("digit 3,")
