"""Where a model is read from, and how it is written."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, Literal

from litevm import _native

FilePath = str | os.PathLike[str]
ModelSource = FilePath | bytes | bytearray | memoryview | BinaryIO
DataSources = ModelSource | Sequence[ModelSource] | None
FileFormat = Literal["zip", "flatbuffer"]
ExtraFiles = Mapping[str, str | bytes]


def checked_path(path: FilePath) -> FilePath:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected a path, got {type(path).__name__}")
    if "\0" in os.fsdecode(path):
        raise ValueError("a path may not hold a null character; pass a model's data as bytes")
    return path


def require_binary(file: object) -> None:
    if hasattr(file, "encoding"):
        raise TypeError('a model file must be opened in binary mode, "rb" or "wb"')


def open_source(source: Any) -> _native.Source:
    if isinstance(source, str | os.PathLike):
        return _native.Source.file(checked_path(source))
    name = "the buffer"
    if hasattr(source, "read"):
        require_binary(source)
        name = str(getattr(source, "name", name))
        source = source.read()
    if not isinstance(source, bytes):
        try:
            source = memoryview(source).tobytes()
        except TypeError:
            expected = "a path, bytes or a binary file"
            raise TypeError(f"expected {expected}, got {type(source).__name__}") from None
    return _native.Source.memory(source, os.fsencode(name))


def open_data(data: DataSources) -> list[_native.Source]:
    if data is None:
        return []
    if isinstance(data, str | bytes | bytearray | memoryview) or not isinstance(data, Sequence):
        return [open_source(data)]
    return [open_source(each) for each in data]


def save_options(
    format: FileFormat | None, strip_debug: bool, extra_files: ExtraFiles | None
) -> _native.SaveOptions:
    if format not in (None, "zip", "flatbuffer"):
        raise ValueError(f'format must be "zip", "flatbuffer" or None, got {format!r}')
    options = _native.SaveOptions(format, bool(strip_debug))
    for name, content in (extra_files or {}).items():
        if not isinstance(name, str) or not isinstance(content, str | bytes):
            found = f"{type(name).__name__} to {type(content).__name__}"
            raise TypeError(f"extra_files must map str to str or bytes, got {found}")
        options.add_extra_file(name, content.encode() if isinstance(content, str) else content)
    return options


def convert(
    source: ModelSource,
    target: FilePath,
    *,
    format: FileFormat | None = None,
    strip_debug: bool = False,
    extra_files: ExtraFiles | None = None,
) -> None:
    """Rewrite a model without running any of it, so even one whose operators this build lacks.

    The options are those of `Module.save`. The target is replaced whole or not at all, and may
    be the source's own file.
    """
    options = save_options(format, strip_debug, extra_files)
    _native.convert(open_source(source), checked_path(target), options)
