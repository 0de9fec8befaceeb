"""Leakage, like with like: `python -m benchmarks.both_releases`, after `fairbench reproduce table1`.

Scores the runs of FADES and of fades-plus in `runs/table1` from means and from samples, on the test rows.
A row whose checkpoints are not there keeps its records.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.measure import RECORDS
from benchmarks.releases import scored_both_ways
from fairbench.catalog.entries import dataset_title, method_title
from fairbench.catalog.metrics import HEADINGS, HEADLINE
from fairbench.catalog.papers import TABLE1_DATASETS
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.records import CHECKPOINT
from fairbench.results.store import RESULTS, read_csv, read_results, write_csv

TABLE1, OUT = Path("runs/table1"), Path("runs/both-releases")
METHODS = ("fades", "fades-plus")
METRICS = {name: HEADINGS[name] for name in (*HEADLINE, "leakage_combined")}


def table(records: pd.DataFrame) -> Table:
    cells = records.groupby(["dataset", "release", "method"])
    rows = [
        [
            Cell(text)
            for text in (
                dataset_title(dataset),
                f"{release}s",
                method_title(method),
                *map(short, runs[list(METRICS)].mean()),
                str(len(runs)),
            )
        ]
        for dataset in TABLE1_DATASETS
        for release in ("mean", "sample")
        for method in METHODS
        for runs in [cells.get_group((dataset, release, method))]
    ]
    heading = ["Dataset", "Release", "Method", *METRICS.values(), "n"]
    return Table("The same runs from means and from samples, on test rows", heading, [rows], prose=True)


if __name__ == "__main__":
    runs = read_results(TABLE1)
    scores: list[dict[str, Any]] = []
    for row in runs[runs["method"].isin(METHODS)].to_dict("records"):
        if (TABLE1 / row["run"] / CHECKPOINT).exists():
            scores += scored_both_ways(TABLE1, row)
    found, recorded = pd.DataFrame(scores), read_csv(RECORDS / OUT.name / RESULTS)
    old, new = (pd.MultiIndex.from_frame(frame[["dataset", "method"]]) for frame in (recorded, found))
    others = recorded[~old.isin(new)]
    write_csv(pd.concat([others, found[others.columns]]), OUT / RESULTS)
