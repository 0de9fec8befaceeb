"""Chooses among encoders by their certificates, and spends the confidence once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from fairbench.results.selection import Rule


@dataclass(frozen=True)
class Candidate:
    method: str
    trial: str
    val_acc: float
    expected_dp: float
    certified_dp: float | None = None
    """None if it was not looked at, or its run failed."""


def in_order(trials: pd.DataFrame) -> list[Hashable]:
    """From validation rows alone: the fairest first, then each that is more accurate than all before it."""
    eligible = trials[Rule("dp").eligible(trials)].dropna(subset="expected_dp")
    ranked = eligible.sort_values(["expected_dp", "acc"], ascending=[True, False], kind="stable")["acc"]
    return list(ranked.index[ranked > ranked.cummax().shift(fill_value=0)])


def passed(bounds: Sequence[float | None], limit: float) -> int:
    """How many are within the limit before the first that is not."""
    return next((place for place, bound in enumerate(bounds) if bound is None or bound > limit), len(bounds))


def rows_needed(rows: int, bound: float, limit: float) -> int:
    """Roughly: a fair encoder's bound is all sampling noise, which falls with the root of the rows."""
    return int(float(f"{rows * (bound / limit) ** 2:.2g}"))
