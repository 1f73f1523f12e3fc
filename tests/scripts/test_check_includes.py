from pathlib import Path

import pytest

from check_includes import violations


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text=""):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        return Path(name)

    for header in ("core/a.h", "ops/b.h", "vm/c.h", "include/litevm/d.h"):
        write(header)
    return lambda name, line: list(violations(write(name, f"// A file.\n{line}\n")))


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("ops/nn/x.cpp", '#include "core/a.h"'),
        ("ops/x.cpp", '#include "b.h"'),
        ("core/x.cpp", "#include <fmt/core.h>"),
        ("tools/x.cpp", "#include <litevm/d.h>"),
        ("include/litevm/x.h", "#include <string_view>"),
        ("tests/x.cpp", '#include "vm/c.h"'),
        ("core/x.cpp", '// #include "vm/c.h"'),
    ],
)
def test_an_include_down_the_layers_passes(check, file, line):
    assert check(file, line) == []


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("vm/x.cpp", '#include "ops/b.h"', "vm/x.cpp:2: vm/ may not include ops/b.h"),
        ("core/x.h", '#include "../vm/c.h"', "core/ may not include vm/c.h"),
        ("tools/x.cpp", "#  include <core/a.h>", "tools/ may not include core/a.h"),
        ("include/litevm/x.h", "#include <fmt/core.h>", "the dependency fmt/core.h"),
        ("gpu/x.cpp", "", "gpu/ has no row"),
    ],
)
def test_any_other_include_is_reported(check, file, line, complaint):
    (found,) = check(file, line)
    assert complaint in found
