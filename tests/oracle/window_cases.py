"""Seeded inputs and settings for operators that slide a window."""

import random

from expressions import sample


def picker(spatial):
    """A seeded function that draws one setting for each spatial dimension."""
    generator = random.Random(spatial)
    return lambda *choices: generator.choices(choices, k=spatial)


def images(channels, sizes, dtype):
    """Contiguous, channels-last, sliced and empty batches, and two inputs without a batch."""
    last = sample((2, *sizes, channels), dtype).movedim(-1, 1)
    plain = sample((2, channels, *sizes), dtype)
    return [
        plain,
        last,
        sample((3, channels + 1, *sizes), dtype)[1:, 1:],
        plain[:0],
        plain[1],
        last[1],
    ]
