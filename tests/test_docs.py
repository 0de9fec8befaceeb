"""The docs agree with the committed records and with the code."""

import re
from pathlib import Path

import pytest

from benchmarks.publish import PAGES, RECORDS, details, headline
from fairbench.report.build import Report
from tests.planted import fit_args

ROOT = Path(__file__).parents[1]


def without_intervals(text):
    """Intervals and ties need the runs' predictions, which are not committed."""
    return [re.sub(r" ±[\d.]+|\*\*", "", line) for line in text.splitlines() if line.startswith("|")]


@pytest.mark.parametrize("name", PAGES)
def test_the_documented_tables_are_the_committed_records(name):
    page = (ROOT / "docs" / PAGES[name]).read_text("utf-8")
    documented = page.split(f"<!-- {name} -->")[1].split("<!-- end -->")[0]
    assert without_intervals(documented) == without_intervals(details(Report.read(RECORDS / name)))


def test_the_readme_shows_the_committed_table1():
    assert headline(Report.read(RECORDS / "table1")) in (ROOT / "README.md").read_text("utf-8")


def test_links_and_config_paths_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        text = page.read_text("utf-8")
        paths = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
        paths += [ROOT / path for path in re.findall(r"configs/[a-z/_-]+\.yaml", text)]
        assert [path for path in paths if not path.exists()] == []


def test_the_example_method_runs_and_runs_again_when_its_file_changes(fairbench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = (ROOT / "docs" / "architecture.md").read_text("utf-8").split("```python")[1].split("```")[0]
    for ending in ("", "", "# changed"):
        (tmp_path / "mine.py").write_text(source + ending)
        fairbench("fit", *fit_args("runs", "mine.Mine", "--model.weight=3"))
    assert len(list(tmp_path.glob("runs/planted/mine/*/metrics.json"))) == 2
