"""Classifies sample.npy from Python. Needs only litevm and numpy."""

from pathlib import Path

import numpy as np

import litevm

HERE = Path(__file__).parent

model = litevm.load(HERE / "digits.ptl")
probabilities = model(np.load(HERE / "sample.npy"))[0]

labels = (HERE / "labels.txt").read_text().splitlines()
best = int(probabilities.argmax())
print(f"{labels[best]} ({probabilities[best]:.1%})")
