"""A check on generality: public architectures that no operator or pass was written for."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.mobile_optimizer import optimize_for_mobile

from models import huggingface, yolo
from models.imaging import Converter, image_export, optimized, scripted, torchvision_model, traced
from models.quantizing import quantized_classifier
from recipes import Catalog, Export, Inputs
from samples import Shape, images, padded_tokens, waveforms
from weights import calibrate

catalog = Catalog("architectures")

SMALL = (1, 3, 128, 128)
USUAL = (1, 3, 224, 224)
PHOTO = (1, 3, 320, 320)


def traced_for_mobile(model: nn.Module, example: Tensor) -> torch.jit.ScriptModule:
    return optimize_for_mobile(torch.jit.trace(model, example, check_trace=False, strict=False))


def from_torchvision(name: str, convert: Converter, shape: Shape, **options: Any) -> Export:
    return image_export(torchvision_model(name, **options), convert, shape, shape)


def from_timm(name: str, convert: Converter, shape: Shape) -> Export:
    import timm

    return image_export(timm.create_model(name), convert, shape, shape)


for _name, _convert, _shape, _options in (
    ("densenet121", traced, SMALL, {}),
    ("googlenet", traced_for_mobile, SMALL, {"aux_logits": False, "init_weights": False}),
    ("mnasnet0_5", scripted, SMALL, {}),
    ("regnet_y_400mf", optimized, SMALL, {}),
    ("swin_v2_t", scripted, SMALL, {}),
    ("maxvit_t", traced, USUAL, {}),
):
    catalog.add(_name, partial(from_torchvision, _name, _convert, _shape, **_options))

for _name, _convert, _shape in (
    ("mobilevit_xxs", traced_for_mobile, SMALL),
    ("levit_128s", traced, USUAL),
    ("ghostnetv2_100", scripted, SMALL),
    ("resnest14d", scripted, SMALL),
    ("gmlp_ti16_224", traced, USUAL),
    ("edgenext_xx_small", traced, SMALL),
    ("poolformer_s12", scripted, SMALL),
    ("mobilenetv4_conv_small", scripted, SMALL),
    ("xcit_nano_12_p16_224", traced, USUAL),
    ("tf_efficientnet_lite0", optimized, SMALL),
):
    catalog.add(_name, partial(from_timm, _name, _convert, _shape), "timm")


@catalog.case()
def shufflenet_v2_int8() -> Export:
    return quantized_classifier("shufflenet_v2_x0_5", scripted, rtol=0.02)


class LastFlow(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = torchvision_model("raft_small")

    def forward(self, frames: Tensor) -> Tensor:
        return self.model(frames, frames.roll(3, -1), num_flow_updates=2)[-1]


@catalog.case()
def raft_small() -> Export:
    return image_export(LastFlow(), scripted, SMALL, (1, 3, 128, 160))


class FirstOutput(nn.Module):
    """Passes its inputs to a transformers model under the given names."""

    def __init__(self, model: nn.Module, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def from_transformers(name: str, inputs: dict[str, Any], **settings: Any) -> Export:
    import transformers

    model_class = getattr(transformers, name)
    model = FirstOutput(model_class(model_class.config_class(**settings)), *inputs)

    def draw() -> tuple[Tensor, ...]:
        return tuple(make() for make in inputs.values())

    calibrate(huggingface.damped(model), lambda: model(*draw()))
    return Export(torch.jit.trace(model, draw(), check_trace=False), Inputs([draw(), draw()]))


def _ids() -> Tensor:
    return torch.randint(3, 1000, (2, 24))


_TEXT = {"input_ids": _ids, "attention_mask": lambda: padded_tokens(1000, [24, 15], 24)[1]}
_SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
_ENCODER = _SIZES | {"vocab_size": 1000, "intermediate_size": 128}
_SPEECH = {"input_features": lambda: torch.randn(2, 80, 100), "decoder_input_ids": _ids}

for _name, _class, _inputs, _settings in (
    ("distilbert", "DistilBertModel", _TEXT, _SIZES | {"vocab_size": 1000, "hidden_dim": 128}),
    ("mobilebert", "MobileBertModel", _TEXT, _ENCODER | {"intra_bottleneck_size": 32}),
    (
        "deberta_v2",
        "DebertaV2Model",
        _TEXT,
        _ENCODER
        | {"relative_attention": True, "position_buckets": 8, "pos_att_type": ["p2c", "c2p"]},
    ),
    ("llama", "LlamaForCausalLM", _TEXT, _ENCODER | {"num_key_value_heads": 2, "use_cache": False}),
    (
        "t5",
        "T5Model",
        _TEXT | {"decoder_input_ids": _ids},
        _SIZES | {"d_ff": 128, "use_cache": False},
    ),
    (
        "whisper",
        "WhisperModel",
        _SPEECH,
        {"d_model": 96, "max_source_positions": 50, "use_cache": False},
    ),
    ("hubert", "HubertModel", {"input_values": lambda: waveforms(1, 8000)}, _ENCODER),
    (
        "segformer",
        "SegformerForSemanticSegmentation",
        {"pixel_values": lambda: images(2, 3, 96, 96)},
        {},
    ),
):
    catalog.add(_name, partial(from_transformers, _class, _inputs, **_settings), "transformers")


@catalog.case()
def yolov5n() -> Export:
    return image_export(yolo.AnchoredDetector(), traced_for_mobile, PHOTO, PHOTO)


@catalog.case()
def yolov8n() -> Export:
    # After optimize_for_mobile, PyTorch's own result no longer matches the model's.
    return image_export(yolo.AnchorFreeDetector(), traced, PHOTO, PHOTO)
