"""Fronts: for each limit on a gap, a method's most accurate trial within it on validation rows."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.results.intervals import Estimate, paired
from fairbench.results.selection import Rule, worst
from fairbench.results.store import NO_RESULT, VALIDATED, as_judged
from fairbench.results.summary import estimates_of

TUNE = "tune"
FRONTS, DIFFERENCES = "fronts.csv", "differences.csv"
FRONT_COLUMNS = ["dataset", "method", "gap", "limit", "trials", "acc", "achieved"]
FRONT_COLUMNS += ["acc_margin", "achieved_margin", "val_acc", "val_achieved", "seeds", "release", "needs_s"]
FRONT_COLUMNS += ["noise_floor_95", "profile", "number", "trial"]
CHOICE = [
    "dataset",
    "method",
    "gap",
    "limit",
    "trials",
    "seeds",
    "profile",
    "number",
    "val_acc",
    "val_achieved",
]
"""The columns that are settled before any test row is scored."""
DIFFERENCE_COLUMNS = ["dataset", "gap", "limit", "method", "other", "difference", "margin", "paired"]

ANY = 1.0
LIMITS = {
    "eod": (0.02, 0.05, 0.1, 0.2, ANY),
    "dp": (0.01, 0.02, 0.05, 0.1, 0.15, ANY),
    "leakage": (0.55, 0.65, 0.75, 0.85, ANY),
}
GAPS = tuple(LIMITS)


def trial_means(runs: pd.DataFrame) -> pd.DataFrame:
    """By trial number, its validation metrics over its seeds. No test metric gets past here."""
    names = {f"val_{name}": name for name in ("status", *VALIDATED)}
    groups = (
        as_judged(runs).reindex(columns=["number", "weight", *names]).rename(columns=names).groupby("number")
    )
    means = groups[["weight", *VALIDATED]].mean().astype(float)
    return means.assign(status=groups["status"].agg(worst), seeds=groups.size())


def front(trials: pd.DataFrame, gap: str) -> dict[float, int]:
    """The number of the trial for each limit that some trial meets."""
    eligible = trials[Rule(gap).eligible(trials)]
    within = {limit: eligible.loc[eligible[gap] <= limit, "acc"] for limit in LIMITS[gap]}
    return {limit: int(accuracies.idxmax()) for limit, accuracies in within.items() if len(accuracies)}


def contenders(trials: pd.DataFrame, gaps: Sequence[str], slack: float) -> set[int]:
    """Those on a front, and the fairest trial if it is within `slack` of a limit that none meets.

    A trial thus only ever loses to one that meets the same limit, and never for its accuracy alone.
    """
    found: set[int] = set()
    for gap in gaps:
        met = front(trials, gap)
        found |= set(met.values())
        values = trials.loc[Rule(gap).eligible(trials), gap].dropna()
        if any(limit not in met and values.min() <= limit + slack for limit in LIMITS[gap]):
            found.add(int(values.idxmin()))
    return found


class Scores:
    """The test metrics of a folder's chosen trials."""

    def __init__(self, runs: pd.DataFrame, folder: Path) -> None:
        tested = runs[(runs["split"] == "test") & ~runs["status"].str.startswith(NO_RESULT)]
        self.trials = dict(iter(tested.groupby(["dataset", "method", "number"])))
        self.folder = folder
        self.known: dict[Any, dict[str, Estimate]] = {}

    def runs(self, point: dict[str, Any]) -> pd.DataFrame | None:
        """Unless some seed's is missing."""
        found = self.trials.get((point["dataset"], point["method"], point["number"]))
        found = None if found is None else found[found["seed"] < point["seeds"]]
        return found if found is not None and len(found) == point["seeds"] else None

    def estimates(self, point: dict[str, Any]) -> dict[str, Estimate]:
        key = tuple(point[name] for name in ("dataset", "method", "number", "seeds"))
        if key not in self.known:
            self.known[key] = estimates_of(self.runs(point), self.folder)
        return self.known[key]

    def scored(self, point: dict[str, Any]) -> dict[str, Any]:
        if (runs := self.runs(point)) is None:
            return point
        acc, gap = (self.estimates(point)[name] for name in ("acc", point["gap"]))
        first = runs.iloc[0]
        return point | {
            "acc": acc.mean,
            "achieved": gap.mean,
            "acc_margin": acc.margin,
            "achieved_margin": gap.margin,
            "noise_floor_95": runs["noise_floor_95"].mean(),
            **{name: first.get(name) for name in ("release", "needs_s", "trial")},
        }

    def differences(self, fronts: pd.DataFrame) -> Iterator[dict[str, Any]]:
        """In accuracy, between each two methods at one limit."""
        for (dataset, gap, limit), rows in fronts.dropna(subset="acc").groupby(["dataset", "gap", "limit"]):
            points = rows.to_dict("records")
            has_rows = {point["method"]: paired(self.runs(point), self.folder) for point in points}
            for one, other in permutations(points, 2):
                ours, theirs = self.estimates(one)["acc"], self.estimates(other)["acc"]
                names = (one["method"], other["method"])
                values = (ours.mean - theirs.mean, ours.margin_from(theirs), all(map(has_rows.get, names)))
                yield dict(zip(DIFFERENCE_COLUMNS, (dataset, gap, limit, *names, *values), strict=True))


def scored_fronts(
    points: list[dict[str, Any]], runs: pd.DataFrame, folder: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`fronts.csv` and `differences.csv`, from the choices made on validation rows."""
    scores = Scores(as_judged(runs).reindex(columns=runs.columns.union(["split"])), folder)
    fronts = pd.DataFrame(list(map(scores.scored, points))).reindex(columns=FRONT_COLUMNS)
    return fronts, pd.DataFrame(scores.differences(fronts), columns=DIFFERENCE_COLUMNS)


def still_paired(differences: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """A difference that has not changed keeps its paired margin, where the predictions have since gone."""
    key = DIFFERENCE_COLUMNS[:5]
    now = differences.set_index(key)
    before = earlier[earlier["paired"].astype(bool)].set_index(key).reindex(now.index)
    kept = ~now["paired"].astype(bool) & ((now["difference"] - before["difference"]).abs() < 1e-8)
    return now.assign(
        margin=now["margin"].mask(kept, before["margin"]), paired=now["paired"] | kept
    ).reset_index()
