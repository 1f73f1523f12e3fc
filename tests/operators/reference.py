"""Sets PyTorch up as a reference that every machine agrees on. Import it before torch."""

import os
import platform

# PyTorch's rounding, and its order for tied elements, follow the instruction set that it picks.
if platform.machine() == "x86_64":
    os.environ.setdefault("ATEN_CPU_CAPABILITY", "avx2")
    os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")
    os.environ.setdefault("MKL_ENABLE_INSTRUCTIONS", "AVX2")

os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")

import torch

torch.set_num_threads(1)

# TorchScript knows an operator by its id(), and PyTorch frees one that gains an overload. An
# attribute that is then given the same address fails with "builtin cannot be used as a value".
_register_builtin = torch.jit._builtins._register_builtin
_registered = []


def _register_and_keep(function, name):
    _registered.append(function)
    _register_builtin(function, name)


torch.jit._builtins._register_builtin = _register_and_keep
