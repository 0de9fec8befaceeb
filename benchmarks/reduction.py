"""A front of six points for DP on `acs-ca`, against fairlearn's reduction: `python -m benchmarks.reduction`.

Both sides have the same boosted trees, the same inputs and one thread. The time is that of the six fits.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.certified import metrics
from fairbench.data import ACSIncomeCA
from fairbench.machine import threads
from fairbench.methods import FairLearn, FairScore
from fairbench.report.layout import Cell, Table
from fairbench.report.tables import short
from fairbench.results.store import RESULTS, write_csv

OUT = Path("runs/reduction")
STRENGTHS = (300, 10, 3, 1.2, 0.5, 0.1)
BOUNDS = (0.002, 0.008, 0.016, 0.025, 0.035, 0.045)


def points() -> Iterator[dict[str, Any]]:
    data = ACSIncomeCA()
    train, test = data.splits.train, data.splits.test
    for strength, bound in zip(STRENGTHS, BOUNDS, strict=True):
        ours, theirs = (
            FairScore(data.description, strength),
            FairLearn(data.description, bound, learner="trees"),
        )
        for method, weight in ((ours, strength), (theirs, bound)):
            start = time.process_time()
            method.fit_once(train, 0)
            seconds = time.process_time() - start
            score = (ours.encode(test).numpy() if method is ours else theirs.scores(test))[:, -1]
            yield {"method": method.name, "weight": weight, "seconds": seconds} | metrics(score, test, data)


def table(results: pd.DataFrame) -> Table:
    ours, theirs = (
        results[results["method"] == name].sort_values("dp") for name in ("fair-score", "fairlearn")
    )
    rows = [
        [
            Cell(own["method"].iloc[0]),
            *(Cell(f"{row.acc:.4f} ({short(row.dp)})".removeprefix("0")) for row in own.itertuples()),
            Cell(f"{own['seconds'].sum():.1f} s"),
        ]
        for own in (ours, theirs)
    ]
    gains = np.interp(theirs["dp"], ours["dp"], ours["acc"]) - theirs["acc"]
    note = (
        f"At fairlearn's six gaps, the line through our points is {gains.min():+.4f} to {gains.max():+.4f} "
        f"from its accuracy. fairlearn takes"
        f" {theirs['seconds'].sum() / ours['seconds'].sum():.0f} times as long."
    )
    heading = ["Method", *map(str, range(1, 7)), "Time"]
    return Table("ACS California: test accuracy (DP) at six settings, one seed", heading, [rows], [note])


if __name__ == "__main__":
    with threads(1):
        write_csv(pd.DataFrame(points()), OUT / RESULTS)
