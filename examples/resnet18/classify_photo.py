"""Exports a pretrained ResNet-18 and has lite_run print the top five classes of a photograph.

The export needs torch, torchvision, huggingface_hub and safetensors, and the default photograph
comes with scikit-learn. README.md credits the weights and the photograph.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torchvision.models import ResNet18_Weights, resnet18

BUILD = Path(__file__).resolve().parents[2] / "build"


def pretrained_classifier() -> torch.nn.Module:
    network = resnet18()
    network.load_state_dict(
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    return torch.nn.Sequential(network, torch.nn.Softmax(dim=1)).eval()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="a JPEG or PNG")
    parser.add_argument(
        "--out", type=Path, default=BUILD / "resnet18", help="where the model and labels go"
    )
    parser.add_argument(
        "--lite-run",
        default=shutil.which("lite_run") or BUILD / "release/bin/lite_run",
        help="the program to run (default: %(default)s)",
    )
    options = parser.parse_args()
    if not shutil.which(options.lite_run):
        parser.error(f"there is no {options.lite_run}: build litevm, or pass --lite-run")
    photo = options.photo or files("sklearn.datasets.images") / "china.jpg"

    model, labels = options.out / "resnet18.ptl", options.out / "labels.txt"
    options.out.mkdir(parents=True, exist_ok=True)
    torch.jit.script(pretrained_classifier())._save_for_lite_interpreter(str(model))
    labels.write_text("\n".join(ResNet18_Weights.IMAGENET1K_V1.meta["categories"]) + "\n")

    command = [str(word) for word in (options.lite_run, model, "forward", photo)]
    command += ["--preset", "imagenet", "--top", "5", "--labels", str(labels)]
    print(shlex.join(command), flush=True)
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
