"""Export calculate.pte, a model that leaves a sum to a backend which only the app has."""

from pathlib import Path

import torch
from executorch.exir import to_edge
from executorch.exir.backend.backend_api import to_backend
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult


class DemoBackend(BackendDetails):  # type: ignore[misc]
    """The name of this class is the id that the app registers."""

    @staticmethod
    def preprocess(program: torch.export.ExportedProgram, _specs: object) -> PreprocessResult:
        """Compile a graph of one operator. The payload is that operator's name."""
        (call,) = (node for node in program.graph.nodes if node.op == "call_function")
        return PreprocessResult(call.target.__name__.encode())


class Sum(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return a + b


class Calculate(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        edge = to_edge(torch.export.export(Sum(), (torch.ones(1, 3), torch.ones(1, 3))))
        self.sum = to_backend("DemoBackend", edge.exported_program(), [])

    def forward(self, a: torch.Tensor, b: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        total: torch.Tensor = self.sum(a, b)
        return total * scale


if __name__ == "__main__":
    captured = torch.export.export(Calculate(), tuple(torch.ones(1, 3) for _ in range(3)))
    Path(__file__).with_name("calculate.pte").write_bytes(to_edge(captured).to_executorch().buffer)
