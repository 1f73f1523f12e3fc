"""Random weights that behave enough like trained ones to expose a wrong kernel."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import nn

from samples import Shape, images

ModuleT = TypeVar("ModuleT", bound=nn.Module)

_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


def _draw(owner: nn.Module, name: str, parameter: nn.Parameter) -> None:
    if isinstance(owner, (nn.Embedding, nn.EmbeddingBag)):
        return
    if "weight" in name and parameter.dim() > 1:
        gain = 2.0 if parameter.dim() > 2 else 1.0
        parameter.normal_(0.0, (gain / parameter[0].numel()) ** 0.5)
    elif name == "weight" and not isinstance(owner, nn.PReLU):
        parameter.uniform_(0.6, 1.2)
    elif name == "bias" and isinstance(owner, _BATCH_NORMS):
        # With zero shifts a deep batch-norm net is chaotic and rounding noise swamps the signal.
        parameter.uniform_(0.3, 1.3)
    elif "bias" in name:
        parameter.normal_(0.0, 0.1)
    elif parameter.min() == parameter.max():  # Layer scales, class tokens, PReLU slopes.
        parameter.uniform_(0.1, 0.5)


@torch.no_grad()
def randomized(model: ModuleT) -> ModuleT:
    """Redraw the parameters so that none is a neutral zero or one, and switch to eval mode."""
    for owner in model.modules():
        for name, parameter in owner.named_parameters(recurse=False):
            _draw(owner, name, parameter)
    return model.eval()


@torch.no_grad()
def calibrate(model: nn.Module, run_batch: Callable[[], object], passes: int = 3) -> None:
    """Set batch-norm statistics to their average over a few calls of `run_batch`."""
    norms = [module for module in model.modules() if isinstance(module, _BATCH_NORMS)]
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None
        norm.train()
    for _ in range(passes if norms else 0):
        run_batch()
    for norm in norms:
        norm.momentum = 0.1
        norm.eval()


def for_images(model: ModuleT, shape: Shape) -> ModuleT:
    """Randomize an image model and calibrate it for NCHW inputs of the given shape."""
    calibrate(randomized(model), lambda: model(images(6, *shape[1:])))
    return model
