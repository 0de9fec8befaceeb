"""The docs agree with the committed records and with the code."""

import re
from pathlib import Path

import pytest

from benchmarks.publish import FOLDERS, RECORDS, marked, passages, without_intervals
from fairbench.catalog.recipes import recipe_at

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", FOLDERS)
def test_the_documented_tables_are_the_committed_records(name):
    for page, mark, text in passages(RECORDS / name):
        documented = marked(mark).search((ROOT / page).read_text("utf-8"))[0]
        assert without_intervals(documented) == without_intervals(text)


def test_links_and_config_paths_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        text = page.read_text("utf-8")
        paths = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
        paths += [ROOT / path for path in re.findall(r"configs/[a-z/_-]+\.yaml", text) if not recipe_at(path)]
        assert [path for path in paths if not path.exists()] == []
