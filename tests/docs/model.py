"""Writes the stand-ins that need PyTorch into the current folder.

docs/errors.md shows this file's name, and two of its line numbers.
"""

from collections import OrderedDict

import torch
from PIL import Image
from torch import nn


class Gate(nn.Module):
    def forward(self, x, y):
        return x * y


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate = Gate()

    def forward(self, x, y):
        return self.gate(x, y) + x


class Flagged(nn.Module):
    def __init__(self):
        super().__init__()
        self.bias = torch.ones(2)

    def forward(self, x, flag: bool):
        if flag:
            x = x + self.bias
        return x.relu()


def classifier():
    """Of RGB images of any size, into 1,000 classes. Class 7 always scores about 100."""
    torch.manual_seed(0)
    stem = nn.Sequential(OrderedDict(conv=nn.Conv2d(3, 4, 3), pool=nn.AdaptiveAvgPool2d(1)))
    head = nn.Linear(4, 1000)
    head.bias.data[7] = 100
    return nn.Sequential(OrderedDict(stem=stem, flatten=nn.Flatten(), head=head)).eval()


def export(module, name, debug=True):
    torch.jit.script(module)._save_for_lite_interpreter(name, _save_mobile_debug_info=debug)


if __name__ == "__main__":
    export(classifier(), "model.ptl")
    export(classifier(), "no_records.ptl", debug=False)
    export(Net(), "gated.ptl")
    export(Flagged(), "flagged.ptl", debug=False)
    torch.jit.script(classifier()).save("model.pt")
    Image.new("RGB", (12, 8), "orange").save("photo.jpg")
