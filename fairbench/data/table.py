"""Turns table columns into a network's inputs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fairbench.data.cells import category_key
from fairbench.data.columns import most_categories

OTHER = "(all others)"


@dataclass(frozen=True)
class TableEncoding:
    """Standardised numeric columns, a flag for each of them that has gaps, then one-hot categorical ones.

    A missing number is the mean. Categories match whatever their case. One that is rare or unseen is `OTHER`
    if the column has that, and otherwise all zeros.
    """

    moments: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]
    gaps: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, frame: pd.DataFrame, rows: np.ndarray | slice = slice(None)) -> "TableEncoding":
        """On these rows alone."""
        encoding, most = cls({}, {}), most_categories(frame)
        for name, whole in frame.items():
            column = whole.iloc[rows]
            if column.dtype.kind in "iuf":
                mean, deviation = np.nan_to_num([column.mean(), column.std(ddof=0)]).tolist()
                encoding.moments[name] = mean, deviation or 1.0
                encoding.gaps.extend([name] * bool(column.isna().any()))
            else:
                counts = column.value_counts(sort=False).sort_values(ascending=False, kind="stable")
                common = counts.index[counts > 0].tolist()
                encoding.categories[name] = sorted(common[:most], key=category_key) + [OTHER] * (
                    len(common) > most
                )
        return encoding

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TableEncoding":
        return cls(state["moments"], state["categories"], state.get("gaps", []))

    @property
    def description(self) -> dict[str, Any]:
        return {"numeric": self.numeric, "categories": self.widths}

    @property
    def numeric(self) -> int:
        return len(self.moments) + len(self.gaps)

    @property
    def widths(self) -> list[int]:
        return [len(values) for values in self.categories.values()]

    def __call__(self, frame: pd.DataFrame) -> Tensor:
        x = np.zeros((len(frame), self.numeric + sum(self.widths)), np.float32)
        for column, (name, (mean, deviation)) in enumerate(self.moments.items()):
            x[:, column] = ((frame[name] - mean) / deviation).fillna(0)
        x[:, len(self.moments) : self.numeric] = frame[self.gaps].isna()
        start = self.numeric
        for name, values in self.categories.items():
            places = {category_key(value): place for place, value in enumerate(values)}
            rows, found = frame[name].factorize()
            codes = np.array([places.get(category_key(value), places.get(OTHER, -1)) for value in found])[
                rows
            ]
            seen = np.flatnonzero(codes >= 0)
            x[seen, start + codes[seen]] = 1
            start += len(values)
        return torch.from_numpy(x)
