"""Writes the models that these tests run, beside this file."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

sys.path.append(str(Path(__file__).resolve().parents[2] / "support"))

from source_paths import write_without_debug_records

HERE = Path(__file__).parent

torch.library.define("bridge::scale", "(Tensor x, float by) -> Tensor")
torch.library.define("bridge::ends", "(Tensor x, int[] skip, int[]? more) -> (Tensor, int)")
torch.library.define("bridge::label", "(str name, int? number) -> str")


class Bridge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.calls = 0

    def forward(self, x: Tensor, gain: float = 2.0) -> Tensor:
        return x * gain + 1

    @torch.jit.export
    def count(self) -> int:
        self.calls += 1
        return self.calls

    @torch.jit.export
    def detect(self, images: list[Tensor]) -> tuple[str, list[dict[str, Tensor]]]:
        return "found", [{"sum": image.sum(), "turned": image.t()} for image in images]

    @torch.jit.export
    def lists(self, n: int) -> tuple[list[int], list[float], list[bool], list[str], list[Tensor]]:
        numbers = list(range(n))
        return (
            numbers,
            [i / 2 for i in numbers],
            [i > 0 for i in numbers],
            [str(i) for i in numbers],
            [torch.full([1], i) for i in numbers],
        )

    @torch.jit.export
    def total(self, table: dict[str, int], pair: tuple[int, str], extra: int | None) -> int:
        return table[pair[1]] + pair[0] + (0 if extra is None else extra)

    @torch.jit.export
    def change(self, x: Tensor, numbers: list[int]) -> Tensor:
        numbers.append(7)
        return x.add_(1)

    @torch.jit.export
    def refuse(self, n: int) -> int:
        if n < 0:
            raise ValueError("n is negative")
        return n

    @torch.jit.export
    def square(self, x: Tensor) -> Tensor:
        return torch.mm(x, x)


class Custom(nn.Module):
    def forward(self, x: Tensor) -> tuple[Tensor, int, str]:
        last, skipped = torch.ops.bridge.ends(torch.ops.bridge.scale(x, 3.0), [1, 2], [40, 500])
        return last, skipped, torch.ops.bridge.label("item", skipped)


def main() -> None:
    for module, name in (Bridge(), "bridge.ptl"), (Custom(), "custom.ptl"):
        archive = torch.jit.script(module.eval())._save_to_buffer_for_lite_interpreter(
            _extra_files={"labels.txt": "cat\ndog"}
        )
        write_without_debug_records(archive, HERE / name)


if __name__ == "__main__":
    main()
