import re
from pathlib import Path

TESTS = Path(__file__).parent


def test_each_row_of_the_fault_table_names_a_test():
    page = (TESTS.parent / "docs" / "faults.md").read_text(encoding="utf-8")
    sources = "".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", page))
    assert named
    assert named - set(re.findall(r"def (test_\w+)", sources)) == set()
