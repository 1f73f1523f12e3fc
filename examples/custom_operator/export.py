"""Export brighten.ptl, a model that calls an operator which only the app has."""

from pathlib import Path

import torch

import litevm

# Scripting needs only the schema. The app supplies the function.
library = torch.library.Library("app", "DEF")
library.define("gamma(Tensor image, float exponent=0.5) -> Tensor")


class Brighten(torch.nn.Module):
    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        bright: torch.Tensor = torch.ops.app.gamma(pixels / 100)
        return bright * 100


if __name__ == "__main__":
    saved = torch.jit.script(Brighten().eval())._save_to_buffer_for_lite_interpreter()
    # The debug records would hold this file's full path.
    litevm.convert(saved, Path(__file__).with_name("brighten.ptl"), strip_debug=True)
