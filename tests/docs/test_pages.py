"""Checks what the manual names, and that each of its blocks has a setting. It needs no build."""

import json
import re

import pytest

from manual import PAGES, ROOT, blocks, prose, read
from sample_kinds import NotRun
from sample_settings import SETTINGS

PARTS = re.search(r"all_parts=\((.*?)\)", read(".ci/full"), re.DOTALL)[1].split()
PRESETS = [preset["name"] for preset in json.loads(read("CMakePresets.json"))["configurePresets"]]
FOLDERS = [".ci", *(path.name for path in ROOT.glob("[a-z]*/") if not path.match("build*"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unknown_names(code):
    """The paths, presets and parts that some code names, and the checkout lacks."""
    paths = re.findall(rf"(?<![\w/.-])(?:{'|'.join(map(re.escape, FOLDERS))})/[\w./-]*", code)
    presets = re.findall(r"(?:cmake|ctest) (?:--build )?--preset ([a-z][\w-]*)", code)
    parts = " ".join(re.findall(r"\.ci/full((?: [a-z][\w-]*)+)", code)).split()
    return [
        *(path for path in paths if not (ROOT / path.partition("NAME")[0]).exists()),
        *(preset for preset in presets if preset not in PRESETS),
        *(part for part in parts if part not in PARTS),
    ]


@pytest.mark.parametrize("page", sorted({*PAGES, *SETTINGS}))
def test_blocks_and_settings_pair_up(page):
    keys = list(SETTINGS.get(page, {}))
    for block in blocks(page):
        count = sum(key in block.text for key in keys)
        assert count == 1, f"{block} has {count} settings in tests/docs/sample_settings.py"
    for key in keys:
        count = sum(key in block.text for block in blocks(page))
        assert count == 1, f"the setting {key!r} fits {count} blocks"
    assert not re.search("```|~~~", prose(page)), "a fence is of a form that is not read"


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_paths_presets_and_parts_exist(page):
    code = re.findall(r"`([^`]+)`", prose(page))
    code += [block.text for block in blocks(page) if block.language == "sh"]
    for setting in SETTINGS.get(page, {}).values():
        is_listed = isinstance(setting, NotRun)
        reasons = [setting.reason] if is_listed else getattr(setting, "without", {}).values()
        code += re.findall(r"`([^`]+)`", " ".join(reasons))
    assert unknown_names("\n".join(code)) == []


def test_the_readme_links_every_page_of_the_manual():
    readme = read("README.md")
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in readme] == []


def test_every_part_is_described():
    assert [part for part in PARTS if f"\n| `{part}` |" not in read("docs/testing.md")] == []
