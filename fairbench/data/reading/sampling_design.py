"""The columns that say how rows are split and weighed, and are never inputs."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairbench.data.parts import TEST, TRAIN, VAL
from fairbench.data.reading.columns import Format, kind_of
from fairbench.data.reading.numbers import Notation
from fairbench.data.reading.values import Column, category_key
from fairbench.errors import FairbenchError

PARTS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), VAL),
    **dict.fromkeys(("test", "testing", "holdout"), TEST),
}
ROLES = {"split": "the given split", "time": "the time, which splits the rows", "weight": "the rows' weights"}
REMEDY = "Correct it, or empty the cell."


def read_role(role: str, column: Column, notation: Notation) -> pd.Series:
    """As numbers, with NaN for a row that must be left out."""
    if role == "split":
        names = column.categories()
        known = {name: PARTS.get(category_key(name), np.nan) for name in names.cat.categories}
        if unknown := [name for name, part in known.items() if name and np.isnan(part)]:
            raise FairbenchError(f"'{column.name}' holds '{unknown[0]}'. --split takes train, val and test.")
        return names.astype(object).map(known).astype(float)
    kind = "numbers" if role == "weight" else kind_of(column)
    if kind == "categories":
        raise FairbenchError(f"--time needs dates or numbers, and '{column.name}' holds other text.")
    values = Format(kind, column.missing).read(column, notation, REMEDY)[1]
    if role == "weight" and (values < 0).any():
        raise FairbenchError(f"'{column.name}' holds the weight {values.min():g}, and none may be negative.")
    return values.where(values > 0) if role == "weight" else values


def latest_fifth(times: np.ndarray) -> np.ndarray:
    """As nearly as can be, with equal times on one side."""
    values, counts = np.unique(times, return_counts=True)
    later = counts[::-1].cumsum()[::-1][1:]
    return times >= values[1:][np.abs(later / len(times) - 0.2).argmin()] if len(later) else times > times


@dataclass(frozen=True)
class Design:
    parts: np.ndarray | None = None
    """Each row's split, if the file gives it. Without any VAL, those are drawn from the training rows."""
    weights: np.ndarray | None = None
    """With a mean of 1."""

    @classmethod
    def of(cls, columns: pd.DataFrame, labels: pd.DataFrame) -> "Design":
        """From what `read_role` gave for the rows of `labels`, by role."""
        parts = columns["split"].to_numpy(np.int8) if "split" in columns else None
        if "time" in columns:
            times = columns["time"].to_numpy()
            parts = np.where(latest_fifth(times), TEST, TRAIN).astype(np.int8)
            earlier = np.flatnonzero(parts == TRAIN)
            parts[earlier[latest_fifth(times[earlier])]] = VAL
        if parts is not None:
            option = "--time" if "time" in columns else "--split"
            for part, name in ((TRAIN, "training"), (VAL, "validation"), (TEST, "test")):
                own = labels[parts == part]
                if (len(own) or part != VAL) and (own.nunique() < labels.nunique().clip(upper=2)).any():
                    raise FairbenchError(
                        f"{option} leaves {len(own):,} {name} rows, which lack two classes or two groups."
                    )
        weights = columns["weight"].to_numpy() if "weight" in columns else None
        return cls(
            parts,
            None if weights is None else (weights * len(weights) / math.fsum(weights)).astype(np.float32),
        )

    def content(self) -> bytes:
        """For a fingerprint."""
        return b"".join(part.tobytes() for part in (self.parts, self.weights) if part is not None)

    def note(self, units: np.ndarray | None) -> str | None:
        if self.parts is None or units is None:
            return None
        is_test = self.parts == TEST
        seen = np.isin(units[is_test], units[~is_test]).sum()
        return (
            f"{seen:,} test row(s) share a person, or all inputs, with a row outside the test rows."
            if seen
            else None
        )
