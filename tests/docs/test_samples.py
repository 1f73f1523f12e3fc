"""Runs the manual's samples. It needs PyTorch, and a build with Java: see part_docs in .ci/."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from manual import ROOT, blocks
from sample_kinds import NotRun, bash
from sample_settings import SETTINGS

BUILD = Path(os.environ.get("LITEVM_BUILD_DIR", ROOT / "build/release")).resolve()
# Samples call these from their own folder.
PYTHONS = {"torch-python": sys.executable, "peers-python": ROOT / "scripts/peers-python"}
FIXTURES = {
    "model.pte": "tests/fixtures/pte/net_external.pte",
    "weights.ptd": "tests/fixtures/pte/net_external.ptd",
    "input.npy": "tests/fixtures/pte/net_input.npy",
}
SAMPLES = [
    pytest.param(setting, block.text, id=str(block))
    for page, settings in SETTINGS.items()
    for key, setting in settings.items()
    for block in blocks(page)
    if key in block.text and not isinstance(setting, NotRun)
]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Installs the build where the shell, CMake and pkg-config find it."""
    prefix = tmp_path_factory.mktemp("prefix")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFIX", str(prefix))
        patch.setenv("CHECKOUT", str(ROOT))
        patch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
        patch.setenv("CMAKE_PREFIX_PATH", str(prefix))
        patch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
        patch.setenv("PYTHONPATH", str(BUILD / "python"))
        bash("cmake --install . --prefix $PREFIX", BUILD)
        yield


@pytest.fixture(scope="module")
def stand_ins(installed, tmp_path_factory):
    """A folder that looks like a built checkout, with the files that many samples name."""
    folder = tmp_path_factory.mktemp("stand_ins")
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("build"))
    for name, source in FIXTURES.items():
        shutil.copy(ROOT / source, folder / name)
    for name in ("build", "scripts"):
        (folder / name).mkdir()
    (folder / "build/release").symlink_to(BUILD)
    (folder / ".venv").symlink_to(ROOT / ".venv")
    for name, python in PYTHONS.items():
        script = folder / "scripts" / name
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python))} "$@"\n')
        script.chmod(0o755)
    shutil.copy(ROOT / "tests/docs/model.py", folder)
    bash("scripts/torch-python model.py", folder)
    return folder


@pytest.mark.parametrize(("setting", "text"), SAMPLES)
def test_a_sample_works(setting, text, stand_ins, tmp_path):
    shutil.copytree(stand_ins, tmp_path, symlinks=True, dirs_exist_ok=True)
    setting.check(text, tmp_path)
