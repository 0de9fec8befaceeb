"""Makes the results under `runs/` the documented ones: `python -m benchmarks.publish`.

It copies each folder's records to `benchmarks/results/`, and rewrites the tables between the
`<!-- NAME -->` marks of the README and of the docs. Intervals are computed here, while the runs'
predictions are at hand, since those are too large to commit. Marks that rest on no folder of `runs/` stay.
"""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import (
    ablation,
    both_releases,
    certified,
    erasers,
    held_out,
    label_free,
    planted,
    reduction,
    search_cost,
    soundness,
    speed_tables,
    targets,
)
from benchmarks.measure import RECORDS, ROOT
from fairbench.catalog.entries import dataset_title
from fairbench.catalog.papers import NULL_SAMPLING
from fairbench.report import cells, front_plots, fronts, layout, notes, plots, tables
from fairbench.report.build import Report, front_parts
from fairbench.results.fronts import DIFFERENCES, FRONTS
from fairbench.results.standings import Standings
from fairbench.results.store import RESULTS, TRIALS, read_csv, read_results

README, RESULTS_PAGE, PLUS_PAGE = "README.md", "docs/results.md", "docs/fades-plus.md"
TUNING_PAGE, CERTIFICATES_PAGE = "docs/tuning.md", "docs/certificates.md"
OWN_TABLES = {
    "label-free": (RESULTS_PAGE, label_free.table),
    "planted": (RESULTS_PAGE, planted.table),
    "both-releases": (RESULTS_PAGE, both_releases.table),
    "reduction": (TUNING_PAGE, reduction.table),
    "search-cost": (TUNING_PAGE, search_cost.table),
    "certified": (CERTIFICATES_PAGE, certified.tables),
    "soundness": (CERTIFICATES_PAGE, soundness.table),
    "erasers": ("docs/erasure.md", erasers.tables),
}
"""The page of each benchmark that lays out its own records, as one table or several."""
CMI = ("cmi", "cmi-correlated")
FOLDERS = (
    "table1",
    "table1-64px",
    "table2",
    NULL_SAMPLING,
    "transfer",
    "ablation",
    "table2-pooled",
    "figure5",
    "fronts",
    *CMI,
    *OWN_TABLES,
    "benchmark",
    "gpu-check",
)


def markdown(shown: Iterable[layout.Table | None]) -> str:
    return "\n".join(layout.markdown(table, level=3) for table in shown if table)


def fronts_passage(standings: Standings) -> str:
    title = dataset_title(standings.dataset)
    picture = f"![Accuracy against each gap on {title}](pictures/fronts-{standings.dataset}.png)"
    said = "\n".join(f"- {layout.escape(text)}" for text in fronts.sentences(standings))
    shown = markdown(part.table for part in front_parts(standings, is_detail=False))
    return (
        f"### {title}\n\n{picture}\n\n{said}\n\n<details><summary>Tables</summary>\n\n{shown}\n</details>\n"
    )


def draw(name: str, figure: Callable[[], Any]) -> None:
    with plots.style():
        (ROOT / "docs" / "pictures" / f"{name}.png").write_bytes(plots.render(figure()))


def both_tables(file: str = RESULTS) -> pd.DataFrame:
    return pd.concat([read_csv(RECORDS / name / file) for name in ("table1", "table2")])


def passages(folder: Path) -> Iterator[tuple[str, str, str]]:
    """The page, the mark and the text of each passage that this folder's records give."""
    if folder.name == "ablation":
        yield PLUS_PAGE, "ablation", markdown(ablation.tables(read_results(folder)))
        return
    if folder.name in speed_tables.RECORDS:
        yield from (("docs/speed.md", mark, markdown(shown)) for mark, shown in speed_tables.tables(folder))
        return
    if folder.name in OWN_TABLES:
        page, lay_out = OWN_TABLES[folder.name]
        shown = lay_out(read_csv(folder / RESULTS))
        yield page, folder.name, markdown([shown] if isinstance(shown, layout.Table) else shown)
        return
    if folder.name == "fronts":
        yield TUNING_PAGE, folder.name, "\n".join(map(fronts_passage, Standings.read(folder)))
        return
    if folder.name in CMI:
        shown = [fronts.front_table(one, gap) for one in Standings.read(folder) for gap in ("eod", "dp")]
        yield RESULTS_PAGE, folder.name, markdown(shown)
        return
    report = Report.read(folder)
    transfers = markdown(map(tables.transfer, report.columns))
    if folder.name == "table1":
        beside = cells.beside_paper(report.columns)
        yield README, "table1", markdown([replace(beside, notes=beside.notes[:2])])
        yield RESULTS_PAGE, "guide", "\n\n".join(report.guide) + "\n"
        yield RESULTS_PAGE, "table1", markdown(part.table for part in report.parts if part.column)
        yield PLUS_PAGE, "image-transfer", transfers
    elif folder.name == "table1-64px":
        yield RESULTS_PAGE, folder.name, markdown(part.table for part in report.parts if part.column)
    elif folder.name == "transfer":
        yield PLUS_PAGE, "transfer", transfers
    elif folder.name == NULL_SAMPLING:
        yield "docs/null-sampling.md", "guide", report.guide[0] + "\n"
        yield "docs/null-sampling.md", NULL_SAMPLING, markdown(report.tables)
    elif folder.name == "table2-pooled":
        yield PLUS_PAGE, folder.name, markdown([replace(report.tables[0], notes=[])])
    elif folder.name == "figure5":
        sweep = report.tables[0]  # Its last column names a winner, and this sweep chooses nothing.
        rows = [row[:-1] for row in sweep.sections[0]]
        table = layout.Table("FADES on UTKFace, validation rows", sweep.heading[:-1], [rows])
        yield RESULTS_PAGE, folder.name, markdown([table])
    else:
        yield RESULTS_PAGE, folder.name, markdown(report.tables)
    if folder.name in ("table1", "table2"):
        yield PLUS_PAGE, "targets", markdown([targets.table(both_tables())])


def marked(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def without_intervals(text: str) -> list[str]:
    """Intervals and ties need the runs' predictions, which are not committed."""
    return [re.sub(r" ±[\d.]+|\*\*", "", line) for line in text.splitlines() if not line.startswith("- ")]


def updated(documented: str, text: str) -> str:
    """A table with unchanged figures, whose runs' predictions have gone, keeps its paired intervals."""
    known = {tuple(without_intervals(table)): table for table in re.split("(?m)^(?=### )", documented)}
    return "".join(
        known.get(tuple(without_intervals(table)), table) if notes.UNPAIRED in table else table
        for table in re.split("(?m)^(?=### )", text)
    )


def publish(folder: Path) -> None:
    (RECORDS / folder.name).mkdir(parents=True, exist_ok=True)
    for name in (RESULTS, TRIALS, FRONTS, DIFFERENCES, *speed_tables.RECORDS.values()):
        if (folder / name).exists():
            shutil.copy(folder / name, RECORDS / folder.name)
    for page, mark, text in passages(folder):
        whole = (ROOT / page).read_text("utf-8")
        found = marked(mark).search(whole)
        (ROOT / page).write_text(
            whole[: found.start()] + updated(found[0], text) + whole[found.end() :], "utf-8"
        )
    if folder.name == "table1":
        adult = next(column for column in Report.read(folder).columns if column.dataset == "adult")
        draw("adult", partial(front_plots.of_column, adult))
    if folder.name in ("table1", "table2"):
        draw("held-out", partial(held_out.figure, both_tables(), both_tables(TRIALS)))
    for standings in Standings.read(folder) if folder.name == "fronts" else ():
        draw(f"fronts-{standings.dataset}", partial(front_plots.of_fronts, standings, in_paper=True))


if __name__ == "__main__":
    for table in FOLDERS:
        if (ROOT / "runs" / table / speed_tables.RECORDS.get(table, RESULTS)).exists():
            publish(ROOT / "runs" / table)
