"""Trains a small classifier of handwritten digits, and writes it and a sample beside this file.

Needs torch, scikit-learn and pillow. README.md credits the data.
"""

from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

HERE = Path(__file__).parent
LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
EPOCHS = 30
BATCH_SIZE = 64
SAMPLE_DIGIT = 7


def convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]


class Digits(nn.Module):
    """Maps grey images [N, 1, 8, 8], from 0 (paper) to 1 (ink), to ten probabilities each."""

    def __init__(self) -> None:
        super().__init__()
        self.scores = nn.Sequential(
            *convolution(1, 16),
            *convolution(16, 32),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Dropout(0.25),
            nn.Linear(32 * 4 * 4, len(LABELS)),
        )

    def forward(self, images: Tensor) -> Tensor:
        return torch.softmax(self.scores(images), dim=1)


def train(images: Tensor, digits: Tensor) -> Digits:
    model = Digits()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model.scores(images[batch]), digits[batch]).backward()
            optimizer.step()
    return model.eval()


def write_without_debug_records(archive: bytes, path: Path) -> None:
    """Those records hold the full paths of source files, which a published model should not."""
    reader = torch._C.PyTorchFileReader(BytesIO(archive))
    writer = torch._C.PyTorchFileWriter(str(path))
    for name in reader.get_all_records():
        if "debug" not in name and "serialization_id" not in name:
            record = reader.get_record(name)
            writer.write_record(name, record, len(record))
    writer.write_end_of_file()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    data = load_digits()
    # Rounded to what a PNG can hold, so that sample.png and sample.npy are the same image.
    pixels = np.round(data.images / 16 * 255).astype(np.uint8)
    images = torch.from_numpy(pixels).unsqueeze(1) / 255
    digits = torch.from_numpy(data.target)
    seen, held_out = train_test_split(
        np.arange(len(digits)), test_size=0.25, stratify=data.target, random_state=0
    )

    model = train(images[seen], digits[seen])
    correct = int((model(images[held_out]).argmax(1) == digits[held_out]).sum())
    print(f"{correct} of {len(held_out)} held-out images are right")

    archive = torch.jit.script(model)._save_to_buffer_for_lite_interpreter()
    write_without_debug_records(archive, HERE / "digits.ptl")
    sample = next(index for index in held_out if digits[index] == SAMPLE_DIGIT)
    Image.fromarray(pixels[sample]).save(HERE / "sample.png")
    np.save(HERE / "sample.npy", images[sample].unsqueeze(0).numpy())
    (HERE / "labels.txt").write_text("\n".join(LABELS) + "\n")


if __name__ == "__main__":
    main()
