"""Where a model's calls spent their time."""

from dataclasses import dataclass
from pathlib import Path

from litevm import _files, _native


# These are not tuples, which could never gain a field without breaking whoever unpacks them.
@dataclass(frozen=True)
class ProfileEvent:
    """One run of an operator, or of several as one, or one call of a method."""

    __module__ = "litevm"

    name: str
    is_call: bool
    module_path: str
    start_ns: int
    duration_ns: int
    multiply_adds: int
    input_shapes: list[list[int]]
    output_shapes: list[list[int]]
    source: str


@dataclass(frozen=True)
class ProfileTotal:
    """The sum over one operator, one module without its submodules, or all calls."""

    __module__ = "litevm"

    name: str
    runs: int
    time_ns: int
    multiply_adds: int
    gflops: float


class Profile:
    """Made by `Module.profile`, and readable once its `with` block has ended."""

    __module__ = "litevm"

    def __init__(self) -> None:
        self._finished: _native.Profile | None = None

    @property
    def _result(self) -> _native.Profile:
        if self._finished is None:
            raise RuntimeError("a profile can be read only after its `with` block")
        return self._finished

    @property
    def events(self) -> list[ProfileEvent]:
        """The first `max_events` events, in the order in which they started."""
        return [ProfileEvent(*event) for event in self._result.events()]

    @property
    def dropped_events(self) -> int:
        """How many more there were. The totals count them too."""
        return self._result.dropped_events

    @property
    def by_operator(self) -> list[ProfileTotal]:
        """Slowest first."""
        return [ProfileTotal(*total) for total in self._result.by_operator()]

    @property
    def by_module(self) -> list[ProfileTotal]:
        """Slowest first. The name is the module's path."""
        return [ProfileTotal(*total) for total in self._result.by_module()]

    @property
    def calls(self) -> ProfileTotal:
        """Whole calls, so with the time between operators."""
        return ProfileTotal(*self._result.calls())

    def table(self) -> str:
        """The totals, for a person."""
        return self._result.table()

    def chrome_trace(self) -> str:
        """JSON in Chrome's Trace Event Format, which Perfetto opens."""
        return self._result.chrome_trace()

    def save(self, path: _files.FilePath) -> None:
        """Write `chrome_trace()` to a file."""
        Path(_files.checked_path(path)).write_text(self.chrome_trace(), encoding="utf-8")
