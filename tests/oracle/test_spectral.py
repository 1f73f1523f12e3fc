"""What PyTorch's own samples leave out: long and awkward lengths, windows, and old files."""

import numpy as np
import pytest
import torch

from expressions import check_each, sample
from oracle import Pair, assert_same, script_source

# Powers of two, small odd factors, and primes on either side of where Bluestein takes over.
LENGTHS = [1, 2, 3, 6, 47, 53, 94, 106, 400, 512, 1009, 2 * 3 * 5 * 7 * 11]


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_every_kind_of_length(name):
    dtype = torch.float64 if name in ("rfft", "ihfft") else torch.complex128
    calls = [(sample((3, n), dtype), n) for n in LENGTHS]
    check_each(f"torch.fft.{name}(x, n)", "x, n: int", calls)


def test_a_large_prime_length_is_not_quadratic():
    check_each("torch.fft.rfft(x)", "x", [(sample((200_003,), torch.float64),)])


@pytest.mark.parametrize(
    "expression",
    [
        "torch._fft_r2c(x, [0, 2], 1, False)",
        "torch._fft_r2c(x, [2, 1], 2, True)",
        "torch._fft_c2c(torch.complex(x, x * x), [1, 0], 0, False)",
        "torch._fft_c2r(torch.complex(x, x * x), [0, 2], 2, 9)",
        "torch.ops.aten._fft_r2c(x, [2], 0, True, out=torch.complex(x, x).new_empty(0))",
        "torch.ops.aten._fft_c2c(x * 1j, [2], 0, True, out=torch.complex(x, x).new_empty(0))",
        "torch.ops.aten._fft_c2r(x * 1j, [2], 0, 8, out=x.new_empty(0))",
    ],
)
def test_primitive_transforms(expression):
    check_each(expression, "x", [(sample((3, 4, 5)),), (sample((5, 3, 4)).permute(1, 2, 0),)])


@pytest.mark.parametrize(
    "arguments",
    [
        "400, 160, 400, torch.hann_window(400), True, 'reflect', False, True, True",
        "512, 128, 320, torch.arange(320).float() / 64, True, 'constant', True, None, False",
        "63, None, 20, None, True, 'circular', False, False, True",
        "64, 7, 20, None, False, 'replicate', False, None, True, True",
        "64, 16, 64, torch.hann_window(64) * (1 + 2j), False, 'reflect', False, None, True",
    ],
)
def test_short_time_transform(arguments):
    signals = [sample((4000,)), sample((2, 1601), torch.float64), sample((1700, 2)).t()]
    check_each(f"torch.ops.aten.stft(x, {arguments})", "x", [(x,) for x in signals])


@pytest.mark.parametrize(
    "arguments",
    [
        "64, 16, 64, torch.hann_window(64)",
        "64, 16, 40, torch.hamming_window(40), True, True, None, 100",
        "65, 20, None, None, False, False, True, 400",
        "33, 8, 33, torch.hann_window(33) * (1 + 2j), True, False, False, None, True",
    ],
)
def test_inverse_short_time_transform(arguments):
    spectra = [sample((33, 9), torch.complex64), sample((2, 33, 12), torch.complex64)]
    check_each(f"torch.istft(x, {arguments})", "x", [(x,) for x in spectra])


def test_the_real_pairs_of_torch_1_13_are_accepted():
    source = "def forward(self, x):\n  y = torch.ops.aten.stft(x, 16)\n"
    source += "  return y, torch.istft(y, 16, center=False)\n"
    x = sample((2, 64))
    spectra, restored = Pair(script_source(source)).models[0].run_method("forward", x)
    assert_same(spectra, torch.stft(x, 16, center=False, return_complex=False))
    np.testing.assert_allclose(restored, x, atol=1e-5)


WINDOWS = [
    *(f"{name}_window(n" for name in ("hann", "hamming", "blackman", "bartlett", "kaiser")),
    *(f"{name}_window(n, False" for name in ("hann", "hamming", "blackman", "bartlett", "kaiser")),
    "hamming_window(n, True, 0.6",
    "hamming_window(n, False, 0.6, 0.3",
    "kaiser_window(n, True, 5.5",
    "fft_fftfreq(n, 0.25",
    "fft_rfftfreq(n, 0.25",
]


@pytest.mark.parametrize("call", WINDOWS)
def test_windows_and_frequencies(call):
    name = f"torch.ops.aten.{call}"
    expression = f"{name}), {name}, dtype=torch.float64), {name}, out=torch.zeros(0))"
    check_each(expression, "n: int", [(n,) for n in (0, 1, 2, 7, 400, -1)])
