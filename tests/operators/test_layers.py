"""Each layer of torch.nn, from module_db's samples: scripted and traced, then run as a file."""

import contextlib
import inspect
import io
import itertools
import random

import pytest
import torch
from torch.jit.mobile import _load_for_lite_interpreter
from torch.testing._internal.common_modules import module_db
from torch.utils import _pytree

from harvest import module_samples
from oracle import Pair, Raised, export


class TensorsOnly(torch.nn.Module):
    """A trace takes and returns only tensors, so the layer's other arguments are fixed."""

    def __init__(self, layer, arguments):
        super().__init__()
        self.layer, self.arguments = layer, arguments

    def forward(self, *tensors):
        given = iter(tensors)
        arguments = _pytree.tree_map_only(torch.Tensor, lambda _: next(given), self.arguments)
        return tensors_in(self.layer(*arguments))


def tensors_in(value):
    return tuple(each for each in _pytree.tree_leaves(value) if isinstance(each, torch.Tensor))


def scripted(layer, arguments):
    return torch.jit.script(layer), arguments


def traced(layer, arguments):
    tensors = tensors_in(arguments)
    return torch.jit.trace(
        TensorsOnly(layer, arguments).eval(), tensors, check_trace=False
    ), tensors


def runnable_files(convert, samples):
    """Leaves out what PyTorch cannot export or load, such as a scripted LSTM that is not frozen."""
    for layer, inputs in samples:
        bound = inspect.signature(layer.forward).bind(*inputs.args, **inputs.kwargs)
        bound.apply_defaults()
        with contextlib.suppress(Exception):
            layer.float()(*bound.args)  # A lazy layer makes its weights now.
            module, arguments = convert(layer, bound.args)
            # Arguments of the wrong type are refused here, but can crash the lite interpreter.
            module(*arguments)
            file = export(module)
            _load_for_lite_interpreter(io.BytesIO(file))
            yield file, arguments


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("info", module_db, ids=lambda info: info.name)
def test_a_layer_gives_pytorchs_result(info, request):
    samples = list(module_samples(info))
    random.Random(info.name).shuffle(samples)
    count = None if request.config.getoption("--all") else 1
    outcomes = [
        Pair(file).check("forward", *arguments)
        for convert in (scripted, traced)
        for file, arguments in itertools.islice(
            runnable_files(convert, samples[: count and 4]), count
        )
    ]
    assert any(not isinstance(each, Raised) for each in outcomes)
