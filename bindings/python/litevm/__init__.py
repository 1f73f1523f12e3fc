"""Run PyTorch Mobile (.ptl) and ExecuTorch (.pte) models without PyTorch.

model = litevm.load("model.ptl")
scores = model(numpy.zeros((1, 3, 224, 224), numpy.float32))
"""

from litevm import _native
from litevm._backends import Choice, backend_names, choose_backend
from litevm._delegates import (
    DelegateBackend,
    DelegateSpec,
    delegate_names,
    is_delegate_available,
    register_delegate,
    unregister_delegate,
)
from litevm._errors import Error, Frame, ScriptError
from litevm._files import convert
from litevm._module import Module, export_operator_list, load, simd_targets
from litevm._profile import Profile, ProfileEvent, ProfileTotal

__all__ = [
    "Choice",
    "DelegateBackend",
    "DelegateSpec",
    "Error",
    "Frame",
    "Module",
    "Profile",
    "ProfileEvent",
    "ProfileTotal",
    "ScriptError",
    "backend_names",
    "choose_backend",
    "convert",
    "delegate_names",
    "export_operator_list",
    "is_delegate_available",
    "load",
    "register_delegate",
    "simd_targets",
    "unregister_delegate",
]
__version__: str = _native.version()
