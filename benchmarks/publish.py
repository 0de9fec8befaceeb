"""Makes the results under `runs/` the documented ones: `python -m benchmarks.publish`.

It copies each table's records to `benchmarks/results/`, and rewrites the tables between the
`<!-- NAME -->` marks of the README and of the docs. Intervals are computed here, while the runs'
predictions are at hand, since those are too large to commit.
"""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from fairbench.report import layout, plots
from fairbench.report.build import Report
from fairbench.report.published import NULL_SAMPLING
from fairbench.report.results import RESULTS, TRIALS

ROOT = Path(__file__).parents[1]
RECORDS = ROOT / "benchmarks" / "results"
PAGES = {"table1": "results.md", "table2": "results.md", NULL_SAMPLING: "null-sampling.md"}


def splice(page: Path, name: str, text: str) -> None:
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda match: match[1] + text + match[2], page.read_text("utf-8")), "utf-8")


def headline(report: Report) -> str:
    return layout.markdown(replace(report.tables[0], notes=[]), level=3)


def details(report: Report) -> str:
    """Table 1's overview is the README's."""
    return "\n".join(layout.markdown(table, level=3) for table in report.tables[report.name == "table1" :])


def publish(folder: Path) -> None:
    report = Report.read(folder)
    (RECORDS / report.name).mkdir(parents=True, exist_ok=True)
    for name in (RESULTS, TRIALS):
        shutil.copy(folder / name, RECORDS / report.name)
    splice(ROOT / "docs" / PAGES[report.name], report.name, details(report))
    if report.name == NULL_SAMPLING:
        splice(ROOT / "docs" / PAGES[report.name], "guide", report.guide[0] + "\n")
    if report.name == "table1":
        splice(ROOT / "README.md", report.name, headline(report))
        splice(ROOT / "docs" / "results.md", "guide", "\n\n".join(report.guide) + "\n")
        adult = next(column for column in report.columns if column.dataset == "adult")
        with plots.style():
            (ROOT / "docs" / "pictures" / "adult.png").write_bytes(
                plots.render(plots.trade_off(adult, "eod"))
            )


if __name__ == "__main__":
    for table in PAGES:
        if (ROOT / "runs" / table / RESULTS).exists():
            publish(ROOT / "runs" / table)
