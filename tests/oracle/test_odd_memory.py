"""Operators that meet, or could give away, memory that ordinary tensors do not show."""

import numpy as np
import torch
from torch import nn

import litevm
from oracle import Pair, export, script_source


def run(source, *arguments):
    return litevm.load(export(script_source(source)), threads=1).run_method("forward", *arguments)


def test_lstsq_clears_the_rows_below_its_solution():
    source = """
def forward(self, a, b):
    solution = torch.linalg.lstsq(a, b)[0]
    return solution.as_strided([38], [1], 2)
"""
    rest = run(source, torch.randn(40, 2).double(), torch.randn(40, 1).double())
    np.testing.assert_array_equal(rest, np.zeros(38))


def test_any_byte_but_zero_is_true_in_a_mask():
    source = """
def forward(self, x, bytes):
    mask = torch.view_copy(bytes, torch.bool)
    nested = torch._nested_tensor_from_mask(x.unsqueeze(-1), mask)
    return torch._masked_softmax(x, mask, 1, 2), nested.to_padded_tensor(0.)
"""
    x = torch.tensor([[1.0, 2, 3, 4]])
    weights, padded = run(source, x, torch.tensor([[1, 2, 255, 0]], dtype=torch.uint8))
    assert weights.tolist() == [[0, 0, 0, 1]]
    assert padded.tolist() == [[[1], [2], [3]]]


def test_attention_ignores_the_strides_of_empty_keys():
    source = """
def forward(self, query, stride: int):
    keys = query.as_strided([3, 0, 2], [stride, 2, 1])
    return torch.ops.aten.scaled_dot_product_attention(query, keys, keys)
"""
    np.testing.assert_array_equal(run(source, torch.ones(3, 1, 2), 2**62), np.zeros((3, 1, 2)))


class Rebinding(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.zeros(2)
        self.second = torch.ones(2)

    def forward(self):
        before = self.first.is_set_to(self.second)
        self.first.set_(self.second)
        return before, self.first.is_set_to(self.second)


def test_is_set_to_sees_a_buffer_move():
    assert Pair(Rebinding().eval()).check("forward") == (False, True)
