"""Each layer of torch.nn, from module_db's samples: scripted and traced, then run as a file."""

import contextlib
import itertools
import random

import pytest
import torch
from torch.testing._internal.common_modules import module_db

from harvest import module_samples
from oracle import Pair, export


def exports(module, arguments):
    """Those that PyTorch can make. Scripting, for one, refuses layers that take *args."""
    for convert in (torch.jit.script, lambda m: torch.jit.trace(m, arguments, check_trace=False)):
        with contextlib.suppress(Exception):
            yield export(convert(module))


def is_positional(sample):
    _, inputs = sample
    return not inputs.kwargs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("info", module_db, ids=lambda info: info.name)
def test_a_layer_gives_pytorchs_result(info, request):
    samples = list(filter(is_positional, module_samples(info)))
    if not request.config.getoption("--all"):
        random.Random(info.name).shuffle(samples)
    files = (
        (file, inputs.args) for module, inputs in samples for file in exports(module, inputs.args)
    )
    chosen = list(files if request.config.getoption("--all") else itertools.islice(files, 2))
    assert chosen, "PyTorch exported no sample"
    for file, arguments in chosen:
        Pair(file).check("forward", *arguments)
