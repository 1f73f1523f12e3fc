"""litevm.torch.VMModule."""

import copy
import gc
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import List

import numpy as np
import pytest
import torch
import torchvision
from torch import nn
from torch.testing import assert_close

import litevm
from litevm import _vm_module
from litevm.torch import VMModule

PTE = Path(__file__).parents[1] / "fixtures/pte"
IN_A_NEW_PROCESS = """
import sys, torch, litevm.torch
folder = sys.argv[1]
outputs = torch.jit.load(f"{folder}/saved.pt")(torch.load(f"{folder}/inputs.pt"))
torch.save(outputs, f"{folder}/outputs.pt")
"""


@pytest.fixture
def wrap(tmp_path):
    def wrapped(module, *arguments, **options):
        path = tmp_path / "model.ptl"
        torch.jit.script(module.eval())._save_for_lite_interpreter(str(path))
        made = VMModule(path, *arguments, **options)
        path.unlink()
        return made

    return wrapped


class Counter(nn.Module):
    def __init__(self, step=1.0):
        super().__init__()
        self.step = step
        self.register_buffer("count", torch.zeros(1))

    def forward(self, x):
        self.count.add_(self.step)
        return x + self.count


class Host(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return self.inner([x])[0] + self.inner([x])[0]


@torch.no_grad()
def test_mobilenet_v2_before_and_after_a_round_trip(wrap, tmp_path):
    network, image = torchvision.models.mobilenet_v2(), torch.randn(2, 3, 224, 224)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    network(image)  # Gives the batch norms statistics, without which every result is about 0.
    module = wrap(network)
    want = network(image)
    close = {"rtol": 0, "atol": 1e-4 * float(want.abs().max())}
    assert_close(module([image]), [want], **close)

    torch.jit.script(module).save(tmp_path / "saved.pt")
    torch.save([image], tmp_path / "inputs.pt")
    environment = os.environ | {"PYTHONPATH": str(Path(litevm.__file__).parents[1])}
    if preload := os.environ.get("LITEVM_PRELOAD"):
        environment["LD_PRELOAD"] = f"{preload} libstdc++.so.6"
    subprocess.run([sys.executable, "-c", IN_A_NEW_PROCESS, tmp_path], env=environment, check=True)
    assert_close(torch.load(tmp_path / "outputs.pt"), [want], **close)
    assert bytes(tmp_path) not in (tmp_path / "saved.pt").read_bytes()


COPIES = {
    "pickle": lambda module: pickle.loads(pickle.dumps(module)),
    "deepcopy": copy.deepcopy,
    "script": lambda module: torch.jit.script(copy.deepcopy(module)),
    "freeze": lambda module: torch.jit.freeze(torch.jit.script(copy.deepcopy(module).eval())),
}


@pytest.mark.parametrize("way", COPIES)
def test_a_copy_of_a_host_has_its_own_state_from_the_file(wrap, way):
    host, zero = Host(wrap(Counter())), torch.zeros(1)
    assert host(zero).item() == 1 + 2
    copied = COPIES[way](host)
    assert [copied(zero).item() for _ in range(3)] == [1 + 2, 3 + 4, 5 + 6]
    assert host(zero).item() == 3 + 4


def test_the_loaded_model_goes_with_its_buffer(wrap):
    gc.collect()
    before = len(_vm_module._cache)
    module = wrap(Counter())
    assert len(_vm_module._cache) == before + 1
    del module
    gc.collect()
    assert len(_vm_module._cache) == before


def test_new_bytes_in_the_buffer_are_loaded(wrap):
    module, x = wrap(nn.ReLU()), [torch.ones(2)]
    first, second = wrap(nn.Linear(2, 2)), wrap(nn.Linear(2, 2))
    module.load_state_dict(first.state_dict())
    assert_close(module(x), first(x))
    module.model.resize_as_(second.model).copy_(second.model)
    assert_close(module(x), second(x))


def test_results_are_flattened_and_a_list_is_passed_whole(wrap):
    class Nested(nn.Module):
        def forward(self, parts: List[torch.Tensor]):
            return parts[0] + 1, {"rest": parts[1:]}, None

        @torch.jit.export
        def count(self, x):
            return x.numel()

    parts = list(torch.randn(3, 2))
    assert_close(wrap(Nested())(parts), [parts[0] + 1, *parts[1:]])
    with pytest.raises(RuntimeError, match="gives only tensors, and the model returned a int"):
        wrap(Nested(), "count")(parts[:1])
    with pytest.raises(ValueError, match="method must be one of"):
        wrap(Nested(), "absent")


def test_a_pte_with_its_weights_on_another_backend():
    module = VMModule(PTE / "net_external.pte", data=PTE / "net_external.ptd", backend="xnnpack")
    (scores,) = torch.jit.script(module)([torch.from_numpy(np.load(PTE / "net_input.npy"))])
    np.testing.assert_allclose(scores, np.load(PTE / "net_output.npy"), atol=1e-5)


def test_it_runs_in_any_gradient_mode(wrap):
    with torch.inference_mode():
        module = copy.deepcopy(wrap(nn.ReLU()))
        assert module([torch.ones(1)])[0].item() == 1
    assert not module([torch.ones(1, requires_grad=True)])[0].requires_grad


def test_it_stays_on_the_cpu_with_its_bytes_unchanged(wrap):
    module = wrap(nn.ReLU())
    assert module.to("cpu") is module.cpu().half().type(torch.float64) is module
    for move in (lambda m: m.to("meta"), lambda m: m.to("cuda:0"), lambda m: m.cuda()):
        for moved in (module, Host(module)):
            with pytest.raises(RuntimeError, match="litevm runs only on the CPU"):
                move(moved)
    with pytest.raises(RuntimeError, match="an input cannot be on 'meta'"):
        module([torch.ones(1, device="meta")])
    assert module([torch.ones(1)])[0].item() == 1
