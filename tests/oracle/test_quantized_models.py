"""Whole models, quantized and exported in the ways that PyTorch's tutorials show."""

import pytest
import torch
from torch import nn
from torch.ao import quantization
from torch.ao.quantization import quantize_fx
from torch.utils.mobile_optimizer import optimize_for_mobile

from oracle import Pair, export, saved
from quantized_cases import quiet, using_engine

pytestmark = quiet


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.depthwise = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.Hardswish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.widen = nn.ConvTranspose2d(16, 4, 2, 2)
        self.head = nn.Linear(64, 5)

    def forward(self, x):
        x = self.stem(x)
        y = self.depthwise(x)
        y = torch.relu(x + y * self.gate(y))
        return self.head(self.widen(torch.cat([x, y], 1)).flatten(2))


def calibrated(x):
    mapping = quantization.get_default_qconfig_mapping("qnnpack")
    return quantize_fx.prepare_fx(Network().eval(), mapping, (x,))


def trained(x):
    mapping = quantization.get_default_qat_qconfig_mapping("qnnpack")
    return quantize_fx.prepare_qat_fx(Network(), mapping, (x,))


@pytest.mark.parametrize(
    ("prepare", "finish"), [(calibrated, optimize_for_mobile), (trained, torch.jit.freeze)]
)
def test_a_model_runs_as_exported_and_after_each_conversion(prepare, finish):
    x = torch.randn(2, 3, 8, 8)
    with using_engine("qnnpack"):
        observed = prepare(x)
        observed(x)
        files = [export(finish(torch.jit.script(quantize_fx.convert_fx(observed.eval())).eval()))]
        for target in ["flatbuffer", "zip"]:
            files.append(saved(files[-1], target))
        for data in files:
            Pair(data).check_succeeds("forward", x)
