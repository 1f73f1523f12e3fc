"""The benchmark's models and programs in PyTorch, made from the conformance suite's recipes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torchvision
from torch import Tensor, nn

from models import huggingface, yolo
from models.imaging import torchvision_model
from models.quantizing import quantized_classifier
from models.sequence_nets import LstmTagger
from recipes import FLOAT_RTOL
from samples import images, padded_tokens
from suite import MODELS, is_int8
from weights import for_images, randomized

IMAGE = (1, 3, 224, 224)
INT8_TOLERANCE = 0.04


@dataclass(frozen=True)
class Network:
    model: nn.Module
    inputs: tuple[Any, ...]
    is_traced: bool = False
    tolerance: float = FLOAT_RTOL
    # The same result for these inputs, from layers that ncnn has.
    for_ncnn: nn.Module | None = None


class SentenceTagger(nn.Module):
    """The conformance suite's LSTM without its packed sequences, which few converters take."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        layers = LstmTagger(vocabulary)
        self.tokens, self.lstm, self.tags = layers.tokens, layers.lstm, layers.tags

    def forward(self, ids: Tensor) -> Tensor:
        states, _ = self.lstm(self.tokens(ids))
        tags: Tensor = self.tags(states)
        return tags


class WithFixedMask(nn.Module):
    """BERT with its attention mask worked out beforehand, as numbers to add to the scores."""

    def __init__(self, model: nn.Module, mask: Tensor) -> None:
        super().__init__()
        self.model = model
        self.penalties = torch.where(mask > 0, 0.0, -1e4).repeat(1, 1, mask.shape[1], 1)

    def forward(self, ids: Tensor, _mask: Tensor) -> Any:
        return self.model(ids, self.penalties)


class IntegerLoop(nn.Module):
    def forward(self, count: int) -> int:
        total = 0
        for step in range(count):
            if step % 3 == 0:
                total += step
            else:
                total -= 1
        return total


class TensorLoop(nn.Module):
    def forward(self, x: Tensor, count: int) -> Tensor:
        for _ in range(count):
            x = torch.relu(x * 0.5 + 1.0)
        return x


class Chain(nn.Module):
    """Traced, it is straight-line code of `length` operators, each needing those before it."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length

    def forward(self, x: Tensor) -> Tensor:
        state = x
        for step in range(self.length // 4):
            state = torch.tanh(state * (1 / (step + 2)) + x).flip(0)
        return state


def _image_network(model: nn.Module, shape: tuple[int, ...], is_traced: bool = False) -> Network:
    return Network(model, (images(*shape),), is_traced)


def _minilm() -> Network:
    model = huggingface.minilm("last_hidden_state")
    ids, mask = padded_tokens(huggingface.VOCABULARY, [96], 128)
    return Network(model, (ids, mask), is_traced=True, for_ncnn=WithFixedMask(model, mask).eval())


def _vit_tiny() -> Network:
    model = torchvision.models.VisionTransformer(
        224, 16, num_layers=12, num_heads=3, hidden_dim=192, mlp_dim=768
    )
    return _image_network(model, IMAGE)


_NETWORKS: dict[str, Callable[[], Network]] = {
    "vit_tiny": _vit_tiny,
    "minilm": _minilm,
    "lstm": lambda: Network(randomized(SentenceTagger(2000)), (torch.randint(3, 2000, (1, 32)),)),
    "yolov8n": lambda: _image_network(yolo.AnchorFreeDetector(), (1, 3, 640, 640), is_traced=True),
    "integer_loop": lambda: Network(IntegerLoop(), (200_000,), tolerance=0),
    "tensor_loop": lambda: Network(TensorLoop(), (torch.randn(4), 5_000)),
    "chain_1000": lambda: Network(Chain(1_000), (torch.randn(16),), is_traced=True),
    "chain_10000": lambda: Network(Chain(10_000), (torch.randn(16),), is_traced=True),
    "mobilenet_v2_batch_10": lambda: _classifier("mobilenet_v2", (10, 3, 224, 224)),
    "mobilenet_v2_708x708": lambda: _classifier("mobilenet_v2", (1, 3, 708, 708)),
}


def _classifier(name: str, shape: tuple[int, ...] = IMAGE) -> Network:
    # Scripted, some of torchvision's others return their auxiliary heads too.
    return _image_network(torchvision_model(name), shape, is_traced=name not in MODELS)


def is_known(name: str) -> bool:
    if is_int8(name):
        return f"quantized_{name.removesuffix('_int8')}" in torchvision.models.list_models()
    return name in _NETWORKS or name in torchvision.models.list_models(torchvision.models)


def outline(name: str) -> Network:
    """A float network whose weights are still to be fitted."""
    network = _NETWORKS[name]() if name in _NETWORKS else _classifier(name)
    network.model.eval()
    return network


def fitted(name: str) -> Network:
    """A float network with random weights under which activations neither vanish nor explode."""
    network = outline(name)
    if any(isinstance(layer, nn.Conv2d) for layer in network.model.modules()):
        for_images(network.model, IMAGE)
    return network


def quantized(name: str) -> Network:
    """One of torchvision's quantizable classifiers, quantized for phones."""
    export = quantized_classifier(name, lambda model, _example: model, INT8_TOLERANCE)
    return Network(export.module, export.inputs.calls[0], name not in MODELS, export.rtol)
