"""What is measured, and the folder in which each case keeps its exports.

Both Python environments import this, so it needs only numpy.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[1]

MODELS = {
    "mobilenet_v2": "MobileNetV2",
    "mobilenet_v3_small": "MobileNetV3-Small",
    "efficientnet_b0": "EfficientNet-B0",
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "minilm": "MiniLM BERT",
    "lstm": "LSTM",
    "yolov8n": "YOLOv8n shape",
    "mobilenet_v2_int8": "MobileNetV2 int8",
    "resnet18_int8": "ResNet-18 int8",
}
# Those of which --pte times ExecuTorch's files.
PTE_MODELS = ("mobilenet_v2", "mobilenet_v3_small", "resnet18", "vit_tiny", "minilm")
LOOPS = {"integer_loop": "Integer loop", "tensor_loop": "Loop on 4 floats"}
# A case, and the same with ten times as much of one thing.
SCALINGS = {
    "batch": ("mobilenet_v2", "mobilenet_v2_batch_10"),
    "instructions": ("chain_1000", "chain_10000"),
    "pixels": ("mobilenet_v2", "mobilenet_v2_708x708"),
}


def title(name: str) -> str:
    return (MODELS | LOOPS | {"vit_tiny": "ViT-Tiny"}).get(name, name)


def is_model(name: str) -> bool:
    """Whether the case is one on which every runtime is compared."""
    return name not in LOOPS and (
        name in MODELS or all(name not in pair for pair in SCALINGS.values())
    )


def is_int8(name: str) -> bool:
    return name.endswith("_int8")


class NotExportedError(Exception):
    """A converter could not write the file, for the reason given."""


@dataclass(frozen=True)
class Facts:
    multiply_adds: int
    weight_bytes: int
    # The largest error allowed in an output, as a share of its largest expected magnitude.
    tolerance: float


@dataclass(frozen=True)
class Case:
    """A model with one input. Each export is a file here, or a note of why there is none."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def facts(self) -> Facts:
        return Facts(**json.loads((self.folder / "facts.json").read_text()))

    def is_recorded(self) -> bool:
        return (self.folder / "facts.json").exists()

    def record(self, inputs: list[Array], expected: list[Array], facts: Facts) -> None:
        for kind, arrays in (("input", inputs), ("expected", expected)):
            for index, array in enumerate(arrays):
                np.save(self.folder / f"{kind}_{index}.npy", array)
        # Last, so that an interrupted export is done again.
        (self.folder / "facts.json").write_text(json.dumps(asdict(facts)))

    def arrays(self, kind: str) -> list[Path]:
        return sorted(self.folder.glob(f"{kind}_?.npy"))

    def inputs(self) -> list[Any]:
        """Arrays, except that one of no dimensions stands for a Python number."""
        arrays = map(np.load, self.arrays("input"))
        return [array if array.ndim else array.item() for array in arrays]

    def expected(self) -> list[Array]:
        return [np.load(path) for path in self.arrays("expected")]

    def failure_note(self, file: str) -> Path:
        return self.folder / f"{file}.failed"

    def file(self, file: str) -> Path:
        """The path of an export that was made."""
        if (note := self.failure_note(file)).exists():
            raise NotExportedError(note.read_text())
        return self.folder / file

    def has_outcome(self, file: str) -> bool:
        return (self.folder / file).exists() or self.failure_note(file).exists()

    def make(self, file: str, write: Callable[[Path], object]) -> None:
        """Keeps either the whole file or the reason why a converter could not write it."""
        draft = self.folder / f"draft_{file}"
        try:
            write(draft)
            draft.rename(self.folder / file)
        except Exception as error:
            draft.unlink(missing_ok=True)
            self.failure_note(file).write_text(brief(error))


def brief(error: BaseException) -> str:
    """The start of an exception's message, on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:200]
