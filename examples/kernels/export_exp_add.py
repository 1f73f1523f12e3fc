"""Export exp_add.ptl, a model that leaves its arithmetic to a compiled kernel."""

from pathlib import Path

import torch

import litevm

# Scripting needs only the schema. Its name and arguments are those of the kernel.
library = torch.library.Library("compiled", "FRAGMENT")
library.define("exp_add(Tensor x, Tensor y, Tensor(a!) out) -> ()")


class ExpAdd(torch.nn.Module):
    def forward(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        out = torch.empty(x.shape)
        torch.ops.compiled.exp_add(x, y, out)
        return out


if __name__ == "__main__":
    saved = torch.jit.script(ExpAdd().eval())._save_to_buffer_for_lite_interpreter()
    # The debug records would hold this file's full path.
    litevm.convert(saved, Path(__file__).with_name("exp_add.ptl"), strip_debug=True)
