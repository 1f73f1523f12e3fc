"""torch.Tensor arguments to `litevm.load`'s models."""

import numpy as np
import pytest
import torch

import litevm
from oracle import export, script_source


@pytest.fixture(scope="module")
def probe():
    source = """
def forward(self, x):
    return x * 2.5
def increment(self, x):
    return x.add_(1)
def echo(self, value: Any) -> Any:
    return value
def device(self, value: Device) -> Device:
    return value
"""
    return litevm.load(export(script_source(source)), threads=1)


@pytest.fixture
def echo(probe):
    return lambda value: probe.run_method("echo", value)


def test_the_caller_sees_a_write_to_a_strided_tensor(probe):
    tensor = torch.zeros(2, 4)
    probe.run_method("increment", tensor.t()[1::2])
    assert tensor.tolist() == [[0, 1, 0, 1], [0, 1, 0, 1]]


def test_a_tensor_may_track_gradients(probe):
    assert probe(torch.nn.Parameter(torch.tensor([2.0]))).tolist() == [5]


def test_lazily_conjugated_and_negated_views_have_their_values(echo):
    conjugated = torch.tensor([1 + 2j]).conj()
    assert echo(conjugated).tolist() == [1 - 2j]
    assert echo(conjugated.imag).tolist() == [-2]


def test_bfloat16_comes_back_as_float32(echo):
    result = echo(torch.tensor([1.5, -3.0], dtype=torch.bfloat16))
    assert (result.dtype, result.tolist()) == (np.float32, [1.5, -3.0])


def test_a_device_may_be_pytorchs(probe):
    assert probe.run_method("device", torch.device("cpu")) == "cpu"


def test_a_tensor_without_dense_memory_is_refused(probe):
    for tensor in (torch.eye(2).to_sparse(), torch.empty(2, device="meta")):
        with pytest.raises(litevm.Error, match=r"^argument x of forward"):
            probe(tensor)
