"""Seeded tensors in every layout, and a way to try a table of expressions on them."""

import functools

import torch

from oracle import Pair, Raised, script_source

DTYPES = (
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.float32, torch.float64, torch.complex64, torch.complex128),
)


def numbers(*shape, dtype=torch.float32, low=-3, high=9, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(low, high, shape, generator=generator).to(dtype)


# None has a storage offset, since litevm borrows an argument from its first element on.
LAYOUTS = {
    "0-d": numbers(),
    "vector": numbers(5),
    "empty vector": numbers(0),
    "matrix": numbers(3, 4),
    "transposed": numbers(4, 3).t(),
    "strided": numbers(7, 9, 4)[:6:2, :8:2, :3],
    "expanded": numbers(3, 1, 4).expand(3, 5, 4),
    "empty": numbers(3, 0, 4),
    "ones": numbers(1, 3, 1),
    "image": numbers(2, 3, 4, 5),
    "channels-last": numbers(2, 3, 4, 5).contiguous(memory_format=torch.channels_last),
    "permuted": numbers(4, 3, 5, 3).permute(3, 1, 0, 2),
}
EVERY_TENSOR = LAYOUTS | {str(dtype): numbers(3, 4, dtype=dtype) for dtype in DTYPES}


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


class Table:
    """A method for each row, whose body is `template` around the row."""

    def __init__(self, parameters, template, rows):
        self.parameters, self.template, self.rows = parameters, template, rows

    @functools.cached_property
    def pair(self):
        methods = []
        for number, row in enumerate(self.rows):
            body = "".join(f"  {line}\n" for line in self.template.format(row).split("; "))
            methods.append(f"def row{number}(self, {self.parameters}):\n{body}")
        return Pair(script_source("".join(methods)))

    def check(self, row, cases):
        """`cases` maps names to arguments. Returns how many of them gave a result."""
        results = 0
        for name, arguments in cases.items():
            arguments = arguments if isinstance(arguments, tuple) else (arguments,)
            try:
                outcome = self.pair.check(f"row{self.rows.index(row)}", *arguments)
            except AssertionError as error:
                raise AssertionError(f"{row} on {name}: {error}") from error
            results += not isinstance(outcome, Raised)
        return results
