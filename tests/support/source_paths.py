"""How the fixtures' generators keep the full paths of their sources out of what they write."""

import io
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import torch


def import_by_relative_path(name: str) -> ModuleType:
    """Imports NAME.py from the working directory, so that debug records hold only that name."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = f"{name}.py"
    sys.dont_write_bytecode = True
    SourceFileLoader(name, module.__file__).exec_module(module)
    return module


def write_without_debug_records(archive: bytes, path: Path) -> None:
    reader = torch._C.PyTorchFileReader(io.BytesIO(archive))
    writer = torch._C.PyTorchFileWriter(str(path))
    for name in reader.get_all_records():
        if "debug" not in name and "serialization_id" not in name:
            record = reader.get_record(name)
            writer.write_record(name, record, len(record))
    writer.write_end_of_file()
