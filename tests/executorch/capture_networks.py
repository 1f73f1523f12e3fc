"""Saves the graphs of real networks for make_cases.py: capture_networks.py [NAME...]

Only the environment of scripts/torch-python has torchvision and transformers, so this runs there,
and torch.export's files carry the networks to ExecuTorch's.
"""

import sys
import warnings
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parents[1] / "conformance"))

from models import huggingface
from models.imaging import FIRST_SHAPE, torchvision_model
from models.quantizing import damp_inverted_residuals
from samples import images, padded_tokens
from weights import calibrate, for_images, randomized

CAPTURED = Path(__file__).parents[2] / "build" / "captured"


def image():
    return (images(*FIRST_SHAPE),)


def sentence():
    return padded_tokens(huggingface.VOCABULARY, [96], 128)


def _classifier(name):
    return for_images(torchvision_model(name), FIRST_SHAPE)


def _mobilenet_v2_for_int8():
    model = randomized(torchvision_model("mobilenet_v2"))
    damp_inverted_residuals(model)
    calibrate(model, lambda: model(images(6, *FIRST_SHAPE[1:])))
    return model


def _vit():
    from torchvision.models import VisionTransformer

    return randomized(
        VisionTransformer(224, 16, num_layers=4, num_heads=3, hidden_dim=192, mlp_dim=768)
    )


# By name: what makes the network, and what draws its arguments.
NETWORKS = {
    "mobilenet_v2": (lambda: _classifier("mobilenet_v2"), image),
    "mobilenet_v2_for_int8": (_mobilenet_v2_for_int8, image),
    "mobilenet_v3_small": (lambda: _classifier("mobilenet_v3_small"), image),
    "resnet18": (lambda: _classifier("resnet18"), image),
    "vit": (_vit, image),
    "minilm": (lambda: huggingface.minilm("last_hidden_state", "pooler_output"), sentence),
}


@torch.no_grad()
def main():
    warnings.simplefilter("ignore")
    CAPTURED.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or NETWORKS:
        torch.manual_seed(0)
        build, draw = NETWORKS[name]
        torch.export.save(torch.export.export(build(), draw()), CAPTURED / f"{name}.pt2")
        print(f"captured {name}", flush=True)


if __name__ == "__main__":
    main()
