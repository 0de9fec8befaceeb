"""The rule by which a cell of the papers' tables reproduces, and by which its trial is chosen."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fairbench.catalog.metrics import RECOVERY, is_lower_better
from fairbench.catalog.papers import NULL_TARGETS, PUBLISHED, TARGETS
from fairbench.results.selection import Rule

CELLS = "cells"
TOLERANCES = {
    "acc": 0.01,
    "eod": 0.02,
    "digit_acc": 0.01,
    "color_acc": 0.01,
    "mlp_acc": 0.01,
    "leakage": 0.05,
}
FEWEST_SEEDS = 3


def thresholds(dataset: str, method: str, protocol: str | None = None) -> dict[str, float]:
    """The worst means that still reproduce the published cell, or else any targets of our own."""
    if protocol:
        return NULL_TARGETS.get((dataset, method), {})
    return {
        name: value + (TOLERANCES[name] if is_lower_better(name) else -TOLERANCES[name])
        for name, value in PUBLISHED.get((dataset, method), {}).items()
        if name in TOLERANCES
    } or TARGETS.get((dataset, method), {})


def margins(means: pd.DataFrame, limits: Mapping[str, float]) -> pd.Series:
    """Each row's worst margin to the limits, in tolerances. From 0 up it meets them all."""
    each = {
        name: (limit - means[name] if is_lower_better(name) else means[name] - limit) / TOLERANCES[name]
        for name, limit in limits.items()
    }
    return pd.DataFrame(each).min(axis=1, skipna=False).round(9)


def merits(trials: pd.DataFrame, dataset: str, method: str, protocol: str | None = None) -> pd.Series:
    """Of the eligible trials, the best first. With no thresholds, the best is that of a sweep's rule.

    Under null-sampling some methods never beat the majority class, and their best must still be shown.
    """
    rule = Rule()
    eligible = rule.eligible(trials)
    trials = trials[eligible] if eligible.any() or not protocol else trials
    recovery = trials.reindex(columns=RECOVERY[:2]).mean(axis=1)
    if limits := thresholds(dataset, method, protocol):
        values = margins(trials, limits)
    elif protocol:
        values = trials["acc"]
    elif recovery.notna().any():
        values = recovery
    else:
        shortfall = trials["acc"].max() - rule.tolerance - trials["acc"]
        values = -trials[rule.gap].where(shortfall <= 0, 2 + shortfall)
    return values.dropna().sort_values(ascending=False, kind="stable")


def is_pretrained(runs: pd.DataFrame) -> bool:
    return any(str(name).startswith("timm/") for name in runs.get("backbone", ()))


def standing(runs: pd.DataFrame) -> dict[str, Any]:
    """Of one cell, from its runs in every profile. The profile is chosen on validation rows alone.

    One with too few seeds counts only if there is no other.
    """
    dataset, method = runs.iloc[0][["dataset", "method"]]
    limits, groups = thresholds(dataset, method), runs.groupby("profile")
    tested, seeds = groups[list(limits)].mean(), groups.size()
    validated = groups[[f"val_{name}" for name in limits]].mean().set_axis(list(limits), axis=1)
    candidates = seeds >= min(FEWEST_SEEDS, seeds.max())
    profile = margins(validated[candidates], limits).fillna(-float("inf")).idxmax()
    met = (margins(tested, limits) >= 0) & (seeds >= FEWEST_SEEDS)
    return {
        **{"dataset": dataset, "method": method, "profile": profile, "seeds": seeds[profile]},
        **tested.loc[profile],
        "pretrained": is_pretrained(groups.get_group(profile)),
        "met": met[profile],
        "met_in": list(met.index[met]),
    }


def standings(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell that has thresholds, from finished runs that were scored on test rows."""
    validated = [f"val_{name}" for name in TOLERANCES]
    cells = runs.reindex(columns=runs.columns.union(validated)).groupby(["dataset", "method"])
    return pd.DataFrame([standing(own) for pair, own in cells if thresholds(*pair)])
