"""The exceptions that the extension raises."""

from typing import Literal, NamedTuple

ErrorKind = Literal["load", "argument", "operator", "index", "value", "script", "limit", "save"]


class Frame(NamedTuple):
    """One level of a traceback through the source of the model's author."""

    file: str
    line: int
    function: str
    code: str


class Error(RuntimeError):
    """A model could not be loaded or saved, or a call failed. `str(error)` is the whole report.

    What is not known is empty. The last three attributes need a model that was exported with
    `_save_mobile_debug_info=True`.

    Attributes:
        kind: What went wrong, such as "load" or "argument".
        message: The problem alone, without the operator's name or the traceback.
        operator: The operator that failed, such as "aten::conv2d".
        raised_class: The class that the model raised, such as "builtins.ValueError".
        method: The method that was called.
        module_path: The module that failed, such as "features.0". Empty for the top one.
        hierarchy: The calls that led there, as "top(Net)::<unknown>.stem(Stem)::forward...".
        frames: Those calls in the source, outermost first.
        traceback: PyTorch's report of the hierarchy and the frames.
    """

    __module__ = "litevm"

    kind: ErrorKind
    message: str
    operator: str
    raised_class: str
    method: str
    module_path: str
    hierarchy: str
    frames: tuple[Frame, ...]
    traceback: str

    def __init__(
        self,
        report: str,
        kind: ErrorKind = "operator",
        message: str | None = None,
        operator: str = "",
        raised_class: str = "",
        method: str = "",
        module_path: str = "",
        hierarchy: str = "",
        frames: tuple[Frame, ...] = (),
        traceback: str = "",
    ) -> None:
        super().__init__(report)
        self.kind = kind
        self.message = report if message is None else message
        self.operator = operator
        self.raised_class = raised_class
        self.method = method
        self.module_path = module_path
        self.hierarchy = hierarchy
        self.frames = frames
        self.traceback = traceback


class ScriptError(Error):
    """The model itself ran a `raise` or a failing `assert`."""

    __module__ = "litevm"
