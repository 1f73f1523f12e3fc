"""Compares operators that only ExecuTorch defines with what they mean in PyTorch's own operators.

tests/executorch/ also compares them with ExecuTorch's kernels.
"""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import litevm
from oracle import COMPARED_OPERATORS, assert_same, copied
from quantized_cases import call_litevm


@torch.jit.script
def code_of(dtype: int):
    """TorchScript takes a dtype as its number."""
    return dtype


def call_with_codes(name, args):
    codes = [code_of(each) if isinstance(each, torch.dtype) else each for each in args]
    return call_litevm(name, *codes)


def check_gives(name, args, want, out=None):
    """Checks the operator, and its overload called `out` on tensors that it must resize."""
    assert_same(call_with_codes(name, copied(args, {})), want, name)
    COMPARED_OPERATORS.add(name)
    if out is not None:
        outs = [torch.empty(0, dtype=each.dtype) for each in tree_leaves(want)]
        check_gives(f"{name.partition('.')[0]}.{out}", (*args, *outs), want)


def check_refused(message, name, *args):
    with pytest.raises(litevm.Error, match=message):
        call_with_codes(name, args)
