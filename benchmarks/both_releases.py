"""Leakage, like with like: `python -m benchmarks.both_releases`, after `fairbench reproduce table1`.

Scores the runs of FADES and of fades-plus in `runs/table1` from means and from samples, on the test rows.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.releases import scored_both_ways
from fairbench.report.layout import Cell, Table
from fairbench.report.published import DATASETS, TABLE1_DATASETS, title
from fairbench.report.results import HEADLINE, RESULTS, read_results, write_csv
from fairbench.report.tables import NAMES, short

TABLE1, OUT = Path("runs/table1"), Path("runs/both-releases")
METHODS = ("fades", "fades-plus")
METRICS = {name: NAMES[name] for name in HEADLINE} | {"leakage_combined": "Combined"}


def table(records: pd.DataFrame) -> Table:
    cells = records.groupby(["dataset", "release", "method"])
    rows = [
        [
            Cell(text)
            for text in (
                DATASETS[dataset],
                f"{release}s",
                title(method),
                *map(short, runs[list(METRICS)].mean()),
                str(len(runs)),
            )
        ]
        for dataset in TABLE1_DATASETS
        for release in ("mean", "sample")
        for method in METHODS
        for runs in [cells.get_group((dataset, release, method))]
    ]
    heading = ["Dataset", "Code", "Method", *METRICS.values(), "n"]
    return Table("The same runs from means and from samples, on test rows", heading, [rows], prose=True)


if __name__ == "__main__":
    runs = read_results(TABLE1)
    scores: list[dict[str, Any]] = []
    for row in runs[runs["method"].isin(METHODS)].to_dict("records"):
        scores += scored_both_ways(TABLE1, row)
    write_csv(pd.DataFrame(scores)[["dataset", "method", "seed", "release", *METRICS]], OUT / RESULTS)
