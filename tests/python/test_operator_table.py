from pathlib import Path

from operator_table import operator_table


def test_the_manual_lists_the_operators_of_this_build():
    page = Path(__file__).resolve().parents[2] / "docs/operator-table.md"
    is_current = page.read_text(encoding="utf-8") == operator_table()
    assert is_current, f"{page.name} is out of date; the command that writes it is at its top"
