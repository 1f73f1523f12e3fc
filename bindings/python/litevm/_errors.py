"""The exceptions that the extension raises."""

from typing import Literal

ErrorKind = Literal["load", "argument", "operator", "index", "value", "script", "limit", "save"]


class Error(RuntimeError):
    """A model could not be loaded, or a call failed. `str(error)` is the whole report.

    Attributes:
        kind: What went wrong, such as "load" or "argument".
        message: The problem alone, without the operator's name or the traceback.
        operator: The operator that failed, such as "aten::conv2d", or "".
        raised_class: The class that the model raised, such as "builtins.ValueError", or "".
    """

    __module__ = "litevm"

    def __init__(
        self,
        report: str,
        kind: ErrorKind = "operator",
        message: str | None = None,
        operator: str = "",
        raised_class: str = "",
    ) -> None:
        super().__init__(report)
        self.kind = kind
        self.message = report if message is None else message
        self.operator = operator
        self.raised_class = raised_class


class ScriptError(Error):
    """The model itself ran a `raise` or a failing `assert`."""

    __module__ = "litevm"
