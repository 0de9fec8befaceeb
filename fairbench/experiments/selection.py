"""Chooses among a method's settings, on validation figures averaged over seeds."""

import pandas as pd

from fairbench.report.results import HEADLINE, RECOVERY
from fairbench.report.verdict import keeps_signal

FAIR_RULE = "val/score"
"""A sweep with this metric is decided by the protocol's rule. Any other metric is simply optimised."""

TOLERANCE = 0.01


def summarise(runs: pd.DataFrame, metric: str, gap: str) -> pd.DataFrame:
    """One row a setting, with its mean figures and whether it may be chosen."""
    figures = [*HEADLINE, "majority_acc", *(name for name in RECOVERY if name in runs), metric]
    figures = list(dict.fromkeys(figures))
    runs = runs.reindex(columns=list(dict.fromkeys([*runs, *figures, "dial", "weight"])))
    groups = runs.groupby(["dataset", "method", "profile", "trial"], sort=False)
    trials = groups.agg(
        dial=("dial", "first"),
        weight=("weight", "first"),
        seeds=("seed", "size"),
        status=("status", lambda statuses: next((status for status in statuses if status != "ok"), "ok")),
    ).join(groups[figures].mean())
    sound = trials["status"].str.match("ok" if gap == "eod" else "ok|undefined")
    # A fairness weight of 0 belongs on the curve, but it is not the method.
    trials["eligible"] = sound & (trials["acc"] > trials["majority_acc"]) & (trials["weight"] != 0)
    return trials.reset_index()


def choose(
    runs: pd.DataFrame,
    objective: str,
    goal: str,
    gap: str = "eod",
    tolerance: float = TOLERANCE,
    classes: int | None = None,
) -> pd.DataFrame:
    """The trials, with `chosen` true for the winner if there is one.

    The protocol's rule takes the lowest EOD among the settings within one point of the best accuracy. Given
    the number of `classes`, a setting must also keep most of the best balanced accuracy, as a pick must.
    """
    metric = objective.removeprefix("val/")
    trials = summarise(runs, metric, gap)
    if classes and "balanced_acc" in runs:
        balanced = trials["trial"].map(runs.groupby("trial")["balanced_acc"].mean())
        trials["eligible"] &= keeps_signal(balanced, classes)
    eligible = trials[trials["eligible"]]
    if objective == FAIR_RULE:
        cost = eligible.loc[eligible["acc"] >= eligible["acc"].max() - tolerance, gap]
    else:
        cost = eligible[metric] * (-1 if goal == "maximize" else 1)
    return trials.assign(chosen=trials.index.isin(cost.dropna().nsmallest(1).index))
