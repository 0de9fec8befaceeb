"""Runs to a table's columns: each method's estimates on one dataset."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from fairbench.catalog.entries import dataset_order, dataset_title, is_control, method_order, method_title
from fairbench.catalog.metrics import RECOVERY, TRIPLE, is_lower_better
from fairbench.catalog.papers import PUBLISHED, TABLE1, TABLE2
from fairbench.results.intervals import Estimate, auc_estimate, classifier_estimates, paired, share_estimate
from fairbench.results.store import BIASES, NO_RESULT, as_judged


@dataclass(frozen=True)
class Entry:
    """One method on one dataset."""

    method: str
    runs: pd.DataFrame
    """Those that finished."""
    problems: list[str]
    estimates: dict[str, Estimate]
    published: dict[str, float]
    trials: int
    caveat: str = ""

    @property
    def title(self) -> str:
        return method_title(self.method)

    @property
    def is_control(self) -> bool:
        return is_control(self.method)

    @cached_property
    def sound(self) -> bool:
        """Whether every run is `ok` and the probe beats the majority, so that its gaps mean something."""
        return self.beats_majority and (self.runs["status"] == "ok").all()

    @cached_property
    def beats_majority(self) -> bool:
        runs = self.runs
        return (
            len(runs) > 0
            and runs["acc"].mean() > runs["majority_acc"].mean()
            and "collapsed" not in set(runs["status"])
        )

    def fact(self, name: str) -> object:
        """A column that all of its runs share, or None."""
        known = self.runs[name].dropna() if name in self.runs else []
        return known.iloc[0] if len(known) else None  # type: ignore[union-attr]


@dataclass(frozen=True)
class Column:
    dataset: str
    profile: str
    entries: list[Entry]
    runs: pd.DataFrame
    paired: bool
    trials: pd.DataFrame
    bias: float | None = None
    """Its sigma or eta, under the three-way protocol."""
    bias_name: str = "eta"

    @property
    def title(self) -> str:
        name = dataset_title(self.dataset)
        return name if self.bias is None else f"{name}, {self.bias_name} {self.bias:g}"

    @property
    def recovers(self) -> bool:
        """Whether oracles scored its reconstructions, as in Table 2."""
        return any(RECOVERY[0] in entry.estimates for entry in self.entries)

    @cached_property
    def best(self) -> dict[str, set[str]]:
        """By metric, the best method and those that cannot be told apart from it. Controls are not ranked."""
        return {metric: self.leaders(metric) for metric in (*TRIPLE, *RECOVERY)}

    def leaders(self, metric: str) -> set[str]:
        ranked = {
            entry.method: entry.estimates[metric]
            for entry in self.entries
            if not entry.is_control and metric in entry.estimates and (entry.sound or metric in RECOVERY)
        }
        if len(ranked) < 2:
            return set()
        top = (min if is_lower_better(metric) else max)(ranked.values(), key=lambda estimate: estimate.mean)
        return {method for method, estimate in ranked.items() if estimate is top or estimate.ties(top)}


def is_in_paper(method: str) -> bool:
    return any(method == published for _, published in PUBLISHED)


def estimates_of(runs: pd.DataFrame, folder: Path) -> dict[str, Estimate]:
    """Of the seeds of one setting."""
    estimates = classifier_estimates(runs, folder)
    scored = int(runs[f"{runs['split'].iloc[0]}_rows"].iloc[0])
    first = runs.iloc[0].dropna()
    rows_a_unit = first["test_rows"] / first.get("test_units", first["test_rows"])
    for name in ("leakage", *RECOVERY):
        if name in runs and runs[name].notna().all():
            values = runs[name]
            estimates[name] = (
                share_estimate(values, scored)
                if name in RECOVERY
                else auc_estimate(values, runs["counts"].iloc[0], rows_a_unit)
            )
    return estimates


def entry_of(method: str, rows: pd.DataFrame, trials: pd.DataFrame, folder: Path) -> Entry:
    runs = rows[~rows["status"].str.startswith(NO_RESULT)]
    estimates = estimates_of(runs, folder) if len(runs) else {}
    problems = [
        f"{status} ({count} of {len(rows)} runs)"
        for status, count in rows["status"].value_counts().items()
        if status != "ok"
    ]
    # Other folders may hold any task, which the paper's results would not describe.
    in_paper = rows["table"].iloc[0] in (TABLE1, TABLE2)
    published = PUBLISHED.get((rows["dataset"].iloc[0], method), {}) if in_paper else {}
    caveats = (
        ["Not in the FADES paper."] if in_paper and not is_in_paper(method) and not is_control(method) else []
    )
    caveats += list(runs["caveat"].dropna()[:1]) if "caveat" in runs else []
    searched = int((trials["method"] == method).sum())
    return Entry(method, runs, problems, estimates, published, searched, " ".join(caveats))


def columns_of(results: pd.DataFrame, trials: pd.DataFrame, folder: Path) -> list[Column]:
    results = as_judged(results)
    biases = results.reindex(columns=BIASES).max(axis=1)
    columns = []
    for (profile, dataset, bias), rows in results.groupby(["profile", "dataset", biases], dropna=False):
        searched = trials[(trials["dataset"] == dataset) & (trials["profile"] == profile)]
        entries = [
            entry_of(method, rows[rows["method"] == method], searched, folder)
            for method in sorted(rows["method"].unique(), key=method_order)
        ]
        runs = rows[~rows["status"].str.startswith(NO_RESULT)]
        is_paired = len(runs) == 0 or paired(runs, folder)
        bias_name = "sigma" if "sigma" in rows and rows["sigma"].notna().any() else "eta"
        bias = None if pd.isna(bias) else bias
        columns.append(Column(dataset, profile, entries, runs, is_paired, searched, bias, bias_name))
    return sorted(columns, key=lambda column: (column.profile, dataset_order(column.dataset)))
