"""PyTorch's lite interpreter, the reference runtime, behind a numpy interface."""

import importlib
import importlib.util
import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.jit import mobile

from cases import Strides, strides_of, to_numpy

REFERENCE_ENGINE = "qnnpack"


def to_torch(value: Any) -> Any:
    """Deep-copy a value, turning numpy arrays into tensors."""
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy())
    if isinstance(value, (tuple, list)):
        return type(value)(to_torch(item) for item in value)
    if isinstance(value, dict):
        return {key: to_torch(item) for key, item in value.items()}
    return value


class LiteModel:
    """One loaded file. The int8 engine is process-wide, so use one engine at a time."""

    def __init__(self, path: Path, engine: str = REFERENCE_ENGINE) -> None:
        if importlib.util.find_spec("torchvision"):
            importlib.import_module("torchvision")  # Registers the torchvision:: operators.
        torch.backends.quantized.engine = engine
        # From a path, PyTorch maps a flatbuffer read-only and crashes if the model writes a tensor.
        self._module = mobile._load_for_lite_interpreter(io.BytesIO(path.read_bytes()))

    def run_method(self, method: str, *args: Any) -> Any:
        return self.run_with_strides(method, *args)[0]

    def run_with_strides(self, method: str, *args: Any) -> tuple[Any, Strides]:
        with torch.no_grad():
            result = self._module.run_method(method, *to_torch(to_numpy(args)))
        return to_numpy(result), strides_of(result)

    def operators(self) -> set[str]:
        return set(mobile._export_operator_list(self._module))
