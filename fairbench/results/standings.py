"""One dataset's fronts as a folder holds them, and who leads at each limit."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from fairbench.catalog.entries import dataset_order, method_order
from fairbench.results.fronts import DIFFERENCES, FRONTS, GAPS
from fairbench.results.store import RESULTS, read_csv


@dataclass(frozen=True)
class Lead:
    limit: float
    release: str | None
    """Leakage is compared only between like releases."""
    method: str
    acc: float
    ties: list[str]


@dataclass(frozen=True)
class Standings:
    dataset: str
    fronts: pd.DataFrame
    differences: pd.DataFrame
    runs: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> list["Standings"]:
        if not all((folder / name).exists() for name in (FRONTS, DIFFERENCES, RESULTS)):
            return []
        frames = [read_csv(folder / name) for name in (FRONTS, DIFFERENCES, RESULTS)]
        return [
            cls(name, *(frame[frame["dataset"] == name] for frame in frames))
            for name in sorted(frames[0]["dataset"].unique(), key=dataset_order)
        ]

    @property
    def gaps(self) -> list[str]:
        return [gap for gap in GAPS if gap in set(self.fronts["gap"])]

    @property
    def methods(self) -> list[str]:
        return sorted(self.fronts["method"].unique(), key=method_order)

    @cached_property
    def points(self) -> pd.DataFrame:
        """The rows of `fronts` that have a trial. One `misses` if its test gap is clearly over the limit."""
        points = self.fronts.dropna(subset="acc")
        return points.assign(
            misses=points["achieved"] - points["achieved_margin"] > points["limit"],
            needs_s=points["needs_s"].astype(bool),
            release=points["release"].astype(object).fillna("mean"),
        )

    def leads(self, gap: str) -> list[Lead]:
        """Among the rows that need no s and hold their limit. Controls count."""
        points = self.points[(self.points["gap"] == gap) & ~self.points["misses"] & ~self.points["needs_s"]]
        differences = self.differences[self.differences["gap"] == gap].set_index(["limit", "method", "other"])
        is_tie = (differences["difference"].abs() <= differences["margin"]).to_dict()
        leads = []
        for (release, limit), rows in points.groupby([points["release"] * (gap == "leakage"), "limit"]):
            ranked = rows.sort_values("acc", ascending=False, kind="stable")
            best, *others = ranked["method"]
            ties = [other for other in others if is_tie[limit, best, other]]
            leads.append(Lead(limit, release or None, best, ranked["acc"].iloc[0], ties))
        return leads
