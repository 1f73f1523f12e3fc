"""Backends for the delegates of a .pte, and for a .ptl that was lowered with `to_backend`."""

import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from litevm import _native
from litevm._convert import to_numpy


@dataclass(frozen=True)
class DelegateSpec:
    """What the file holds for one delegate, as copies.

    Attributes:
        format: The kind of file.
        payload: In a .pte, bytes. In a .ptl, whatever the backend's `preprocess` returned, with
            arrays for tensors and bytes for a str that is not UTF-8.
        compile_specs: In a .pte, each is bytes. In a .ptl, the keys are the module's methods.
        find_data: Gives what a .pte or its .ptd files hold under a name, or None.
    """

    __module__ = "litevm"

    format: Literal["pte", "ptl"]
    payload: Any = field(repr=False)
    compile_specs: dict[str, Any]
    find_data: Callable[[str], bytes | None] = field(repr=False)


class DelegateBackend(Protocol):
    """What `register_delegate` takes. It may also have `is_available()` and `destroy(handle)`."""

    def init(self, spec: DelegateSpec, /) -> Any:
        """Make one delegate of one module ready, and return any object as its handle."""

    def execute(self, handle: Any, method: str, arguments: list[Any], /) -> Sequence[Any] | None:
        """Return the outputs in a list or tuple.

        In a .pte, `method` is "forward" and the inputs are followed by a placeholder of each
        output. Those may be written instead, with None as the result.
        """


# The objects stay on this side, where the interpreter can free them when it exits.
_backends: dict[str, DelegateBackend] = {}
_changing = threading.RLock()


def _checked_id(id: str) -> str:
    if not isinstance(id, str):
        raise TypeError(f"a backend's id must be a str, got {type(id).__name__}")
    return id


def register_delegate(id: str, backend: DelegateBackend) -> None:
    """Let every later load run the delegates of this id. Raises `Error` if the id is taken."""
    if isinstance(backend, type):
        raise TypeError(f"a backend must be an instance, got the class {backend.__name__}")
    for name in ("init", "execute"):
        if not callable(getattr(backend, name, None)):
            raise TypeError(f"a backend needs a method {name}, and {backend!r} has none")
    with _changing:
        _native.register_delegate(_checked_id(id))
        _backends[id] = backend


def unregister_delegate(id: str) -> bool:
    """Returns whether it had been registered. Modules that use it go on working."""
    with _changing:
        _native.unregister_delegate(_checked_id(id))
        removed = _backends.pop(id, None)  # Kept past the lock, since it may have a finalizer.
    return removed is not None


def delegate_names() -> list[str]:
    """The registered ids and the built-in "XnnpackBackend", sorted."""
    return _native.delegate_names()


def is_delegate_available(id: str) -> bool:
    """Whether there is such a backend, and it can run on this machine."""
    return _native.is_delegate_available(_checked_id(id))


# The extension calls the rest.


def ask_if_available(id: str) -> bool:
    backend = _backends.get(id)
    return backend is not None and bool(getattr(backend, "is_available", lambda: True)())


class RunningDelegate:
    """Only its module refers to it. A finalizer runs while any cycle through that is intact."""

    _backend: DelegateBackend | None = None
    # Looked up early: when Python exits, the finalizer may run after the builtins have gone.
    _destroy: Callable[[Any], object] | None = None

    def __init__(self, id: str, spec: DelegateSpec) -> None:
        backend = _backends[id]
        self._handle = backend.init(spec)
        self._backend, self._destroy = backend, getattr(backend, "destroy", None)

    def __del__(self) -> None:
        destroy = self._destroy
        self._backend = self._destroy = None
        if destroy is not None:
            destroy(self._handle)


def execute(running: RunningDelegate, method: str, arguments: list[Any]) -> Sequence[Any]:
    backend, handle = running._backend, running._handle
    del running  # Or an exception's traceback would keep it from being destroyed.
    if backend is None:
        raise RuntimeError("the garbage collector has destroyed this delegate")
    outputs = backend.execute(handle, method, arguments)
    if outputs is not None and not isinstance(outputs, list | tuple):
        raise TypeError(
            f"execute must return a list, a tuple or None, got {type(outputs).__name__}"
        )
    return outputs or ()


def to_read_only(tensor: _native.Tensor) -> NDArray[Any]:
    array = to_numpy(tensor)
    array.flags.writeable = False
    return array


def to_writable(tensor: _native.Tensor) -> NDArray[Any]:
    # numpy has no bfloat16, and a write to the float32 copy would be lost.
    return to_read_only(tensor) if tensor.dtype == "bfloat16" else to_numpy(tensor)


def describe_exception(exception: BaseException) -> bytes:
    text = "".join(traceback.format_exception_only(exception)).strip().replace("\0", "\\x00")
    return text.encode(errors="backslashreplace")
