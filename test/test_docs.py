import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_generated_pages_are_up_to_date():
    pytest.importorskip("gymnasium")
    generator = runpy.run_path(str(ROOT / "docs" / "make_parameters.py"))
    pages = generator["pages"]().items()
    is_current = all(path.read_text(encoding="utf-8") == text for path, text in pages)
    assert is_current, "run python docs/make_parameters.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
