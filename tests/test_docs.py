"""The docs agree with the committed records and with the code."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.publish import PAGES, RECORDS, details, headline
from fairbench.report.build import Report
from tests.people import people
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


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def run_commands(page, fairbench):
    """As written, but for three steps each."""
    brief = {"fit": ["--trainer.max_steps=3"], "transform": []}
    for line in "".join(blocks(page, "sh")).splitlines():
        _, command, *args = shlex.split(line)
        fairbench(command, *args, *brief.get(command, ["--set=trainer.max_steps=3"]))


def test_the_page_on_own_data_works_as_written(fairbench, in_process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people().to_csv("people.csv", index=False)
    run_commands("own-data.md", fairbench)
    assert len(pd.read_csv("runs/people/results.csv")) == 13
    names = {}
    exec("".join(blocks("own-data.md", "python")), names)
    assert list(names["preparation"]["categories"]) == ["city"]
    assert names["model"].score(names["X"], names["people"].hired) > 0.8


def test_the_example_joins_table1_and_reruns_when_changed(fairbench, in_process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_commands("adding-a-method.md", fairbench)
    assert "| laftr † |" in (tmp_path / "runs/table1/table.md").read_text("utf-8")
    source = (ROOT / "docs" / "laftr.py").read_text("utf-8")
    assert len(source.splitlines()) < 40
    for ending in ("", "", "# changed"):
        (tmp_path / "mine.py").write_text(source + ending)
        fairbench("fit", *fit_args("runs", "mine.LAFTR"))
    assert len(list(tmp_path.glob("runs/planted/laftr/*/metrics.json"))) == 2
