"""The selection rule, which chooses a method's setting and a comparison's pick on validation rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.catalog.entries import reference
from fairbench.catalog.metrics import HEADLINE, RECOVERY
from fairbench.errors import FairbenchError
from fairbench.results.account import Account
from fairbench.results.store import as_judged, read_results

FAIR_RULE = "val/score"
"""A sweep with this metric is decided by the `Rule`. Any other metric is simply optimised."""

KEPT = 0.75
"""The share of the baseline's balanced accuracy above chance that a candidate must keep."""


def keeps_signal(balanced: pd.Series, classes: int, baseline: str | None = None) -> pd.Series:
    """Where one class is rare, a classifier that hardly ever predicts it has small gaps and loses little
    accuracy, and would win without this. The baseline is by default the best.
    """
    above_chance = balanced.fillna(1) - 1 / classes
    return above_chance >= KEPT * above_chance.get(baseline, above_chance.max())


@dataclass(frozen=True)
class Rule:
    """The lowest `gap` among the eligible candidates within `tolerance` of the baseline's accuracy.

    Candidates are the rows of a frame of mean metrics, with a `status`.
    """

    gap: str = "eod"
    tolerance: float = 0.01
    classes: int | None = None
    """If given, a candidate must also keep most of the baseline's balanced accuracy."""
    baseline: str | None = None
    """A candidate's label. By default the most accurate eligible one."""

    def eligible(self, candidates: pd.DataFrame) -> pd.Series:
        is_sound = candidates["status"].str.match("ok" if self.gap == "eod" else "ok|undefined")
        eligible = is_sound & (candidates["acc"] > candidates["majority_acc"])
        if "weight" in candidates:  # A fairness weight of 0 belongs on the curve, but it is not the method.
            eligible &= candidates["weight"] != 0
        if self.classes and "balanced_acc" in candidates:
            eligible &= keeps_signal(candidates["balanced_acc"], self.classes, self.baseline)
        return eligible

    def winner(self, candidates: pd.DataFrame) -> Any:
        """Its label. Of equal gaps, the most accurate: leakage ties wherever the lookup attacker is best."""
        eligible = candidates[self.eligible(candidates)].sort_values("acc", ascending=False, kind="stable")
        lowest = candidates["acc"].get(self.baseline, eligible["acc"].max()) - self.tolerance
        gaps = eligible.loc[eligible["acc"] >= lowest, self.gap].dropna()
        return gaps.idxmin() if len(gaps) else None


def worst(statuses: pd.Series) -> str:
    """Of several seeds: the first that rules a candidate out under any gap, or else any that is not `ok`."""
    return min(statuses, key=lambda status: (status == "ok", status.startswith("undefined")))


def choose(
    runs: pd.DataFrame, rule: Rule, objective: str = FAIR_RULE, goal: str = "maximize"
) -> pd.DataFrame:
    """One row for each trial of a search, with its mean metrics, `eligible`, and `chosen` for the winner."""
    metric = objective.removeprefix("val/")
    optional = [name for name in (*RECOVERY, "balanced_acc") if name in runs]
    metrics = list(dict.fromkeys([*HEADLINE, "majority_acc", *optional, metric]))
    runs = runs.reindex(columns=list(dict.fromkeys([*runs, *metrics, "dial", "weight"])))
    groups = runs.groupby(["dataset", "method", "profile", "trial"], sort=False)
    facts = groups.agg(
        dial=("dial", "first"), weight=("weight", "first"), seeds=("seed", "size"), status=("status", worst)
    )
    trials = facts.join(groups[metrics].mean()).reset_index()
    trials["eligible"] = rule.eligible(trials)
    if objective == FAIR_RULE:
        winners = [rule.winner(trials)]
    else:
        values = trials.loc[trials["eligible"], metric].dropna()
        winners = list((values.nlargest(1) if goal == "maximize" else values.nsmallest(1)).index)
    return trials.assign(chosen=trials.index.isin(winners))


def rule_of(account: Account, runs: pd.DataFrame, baseline: str | None = None) -> Rule:
    return Rule(account.gap(runs), account.tolerance, len(account.classes), baseline)


def pick(results: pd.DataFrame, account: Account, encoder: bool = False) -> str | None:
    """The method whose classifier a comparison recommends, or whose `encoder`. Neither reads s."""
    if certificate := account.certificate:
        return (
            certificate["candidates"][certificate["passed"] - 1]["method"] if certificate["passed"] else None
        )
    rule = rule_of(account, results, reference())
    metrics = ["acc", "majority_acc", "balanced_acc", rule.gap]
    columns = ["method", "release", "needs_s", *(f"val_{name}" for name in ("status", *metrics))]
    runs = as_judged(results).reindex(columns=columns).rename(columns=lambda name: name.removeprefix("val_"))
    runs = runs[~runs["needs_s"].eq(True)].dropna(subset=["status", "release"] if encoder else "status")
    if runs.empty:
        return None
    groups = runs.groupby("method")
    winner = rule.winner(groups[metrics].mean().assign(status=groups["status"].agg(worst)))
    return None if winner is None else str(winner)


def run_folder(folder: Path, encoder: bool = True) -> Path:
    """The folder itself or, if it is a comparison's, that of the first seed of its pick."""
    if not (account := Account.read(folder)):
        return folder
    results = read_results(folder)
    if not (method := pick(results, account, encoder)):
        thing = "encoder" if encoder else "classifier"
        raise FairbenchError(f"The comparison in {folder} picked no {thing}. Name one run's folder instead.")
    return folder / results.loc[results["method"] == method, "run"].dropna().iloc[0]
