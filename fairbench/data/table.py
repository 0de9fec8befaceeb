"""Turns table columns into a network's inputs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fairbench.data.description import Description
from fairbench.data.reading.limits import count_outside, limits_of
from fairbench.data.reading.values import category_key, most_categories

OTHER = "(all others)"
UNLIMITED = 1e6
"""In deviations, the limit of an encoding that has none."""


@dataclass(frozen=True)
class TableEncoding:
    """Standardised numeric columns, a flag for each of them that has gaps, then one-hot categorical ones.

    A missing number is the mean. One far from the others is clipped, or it alone would set its column's
    scale. Categories match whatever their case. One that is rare or unseen is `OTHER` if the column has
    that, and otherwise all zeros.
    """

    moments: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]
    gaps: list[str] = field(default_factory=list)
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, rows: np.ndarray | slice = slice(None), rarest: float | None = None
    ) -> "TableEncoding":
        """On these rows alone. With `rarest`, all categories of at least that share are kept."""
        encoding, most = cls({}, {}), most_categories(frame)
        for name, whole in frame.items():
            column = whole.iloc[rows]
            if column.dtype.kind in "iuf":
                encoding.limits[name] = limits_of(column.to_numpy(float))
                column = pd.Series(column.to_numpy(float).clip(*encoding.limits[name]), copy=False)
                mean, deviation = np.nan_to_num([column.mean(), column.std(ddof=0)]).tolist()
                encoding.moments[name] = mean, deviation or 1.0
                if column.hasnans:
                    encoding.gaps.append(name)
            else:
                counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
                common = counts.index[counts > 0].tolist()
                if rarest is not None:
                    most = int((counts >= rarest * len(column)).sum())
                pool = [OTHER] if len(common) > most else []
                encoding.categories[name] = sorted(common[:most], key=category_key) + pool
        return encoding

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TableEncoding":
        return cls(state["moments"], state["categories"], state.get("gaps", []), state.get("limits", {}))

    def describe(self, classes: int, groups: int) -> Description:
        return Description(classes, groups, numeric=self.numeric, categories=tuple(self.widths))

    @property
    def numeric(self) -> int:
        return len(self.moments) + len(self.gaps)

    @property
    def widths(self) -> list[int]:
        return [len(values) for values in self.categories.values()]

    def bounds(self) -> Tensor:
        """(2, inputs): the lowest and the highest that each input can be."""
        bounds = np.repeat([[0.0], [1.0]], self.numeric + sum(self.widths), 1)
        for column, (name, (mean, deviation)) in enumerate(self.moments.items()):
            limits = np.array(self.limits.get(name, (-np.inf, np.inf)))
            bounds[:, column] = ((limits - mean) / deviation).clip(-UNLIMITED, UNLIMITED)
        return torch.from_numpy(bounds).float()

    def places(self, name: str, values: pd.Series) -> np.ndarray:
        """Each row's place among its column's categories, or -1 if it has none of its own."""
        known = {category_key(value): place for place, value in enumerate(self.categories[name])}
        # A spreadsheet turns the postcode 02134 into 2134.
        known = {
            key.lstrip("0"): place for key, place in known.items() if key.isdecimal() and key.strip("0")
        } | known
        rows, found = values.factorize()
        return np.array([known.get(category_key(value), -1) for value in found], int)[rows]

    def __call__(self, frame: pd.DataFrame) -> Tensor:
        x = np.zeros((len(frame), self.numeric + sum(self.widths)), np.float32)
        lowest, highest = self.bounds().numpy()
        for column, (name, (mean, deviation)) in enumerate(self.moments.items()):
            standardised = np.nan_to_num((frame[name].to_numpy(float) - mean) / deviation)
            x[:, column] = standardised.clip(lowest[column], highest[column])
        x[:, len(self.moments) : self.numeric] = frame[self.gaps].isna()
        start = self.numeric
        for name, values in self.categories.items():
            places = self.places(name, frame[name])
            if OTHER in values:
                places[places < 0] = values.index(OTHER)
            seen = np.flatnonzero(places >= 0)
            x[seen, start + places[seen]] = 1
            start += len(values)
        return torch.from_numpy(x)

    def clipped(self, frame: pd.DataFrame) -> dict[str, int]:
        """The count of numbers past the limits, for each column that has some."""
        counts = {name: count_outside(frame[name].to_numpy(), limits) for name, limits in self.limits.items()}
        return {name: count for name, count in counts.items() if count}

    def notes(self, frame: pd.DataFrame) -> list[str]:
        """What in these new rows is unlike the training rows."""
        unseen = {name: np.count_nonzero(self.places(name, frame[name]) < 0) for name in self.categories}
        return [
            f"{count:,} row(s) have a value of '{name}' that training seldom or never saw."
            for name, count in unseen.items()
            if count
        ] + [
            f"{count:,} row(s) have a value of '{name}' far from those of training. "
            "It was clipped; check its unit."
            for name, count in self.clipped(frame).items()
        ]
