"""How a case is described before it is exported, and the catalogs that collect descriptions."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.mobile_optimizer import optimize_for_mobile

Args = tuple[Any, ...]

FLOAT_RTOL = 1e-4


@dataclass(frozen=True)
class Inputs:
    """The calls to record, and a probe whose result must be far from that of the first call.

    The probe has the shapes of the first call and other values. Without one, the second call
    serves as the probe.
    """

    calls: list[Args]
    probe: Args | None = None

    @staticmethod
    def drawn(first: Callable[[], Args], second: Callable[[], Args]) -> "Inputs":
        return Inputs([first(), second()], probe=first())


@dataclass(frozen=True)
class Export:
    """A TorchScript module, what to call it with, and how to save it."""

    module: torch.jit.ScriptModule
    inputs: Inputs
    method: str = "forward"
    rtol: float = FLOAT_RTOL
    atol: float = 1e-6
    flatbuffer: bool = False
    bytecode_version: int | None = None


Builder = Callable[[], Any]  # Gives an Export, or its like for another format.


@dataclass(frozen=True)
class Recipe:
    name: str
    group: str
    build: Builder
    needs: tuple[str, ...]

    def skip_reason(self) -> str | None:
        return next(filter(None, map(_why_missing, self.needs)), None)


class Catalog:
    """The recipes of one group."""

    def __init__(self, group: str) -> None:
        self.group = group
        self.recipes: list[Recipe] = []

    def add(self, name: str, build: Builder, *needs: str) -> None:
        """Register a recipe. Each need is a package name or "optimize_for_mobile"."""
        self.recipes.append(Recipe(name, self.group, build, needs))

    def case(self, *needs: str) -> Callable[[Builder], Builder]:
        """Decorator form of `add`; the function's name becomes the case's name."""

        def register(build: Builder) -> Builder:
            self.add(build.__name__, build, *needs)
            return build

        return register


def _why_missing(need: str) -> str | None:
    if need != "optimize_for_mobile":
        return None if importlib.util.find_spec(need) else f"{need} is not installed"
    try:
        optimize_for_mobile(torch.jit.script(torch.nn.Conv2d(1, 1, 1).eval()))
    except (AttributeError, RuntimeError):
        return f"optimize_for_mobile does not work in torch {torch.__version__}"
    return None
