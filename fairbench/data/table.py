"""Turns table columns into a network's inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor


@dataclass(frozen=True)
class TableEncoding:
    """Standardised numeric columns, then one-hot categorical ones. An unseen category is all zeros."""

    moments: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> "TableEncoding":
        numeric = frame.select_dtypes("number")
        return cls(
            {
                name: (float(numeric[name].mean()), float(numeric[name].std(ddof=0)) or 1.0)
                for name in numeric
            },
            {name: sorted(frame[name].unique()) for name in frame if name not in numeric},
        )

    @property
    def widths(self) -> list[int]:
        return [len(values) for values in self.categories.values()]

    def __call__(self, frame: pd.DataFrame) -> Tensor:
        x = np.zeros((len(frame), len(self.moments) + sum(self.widths)), np.float32)
        for column, (name, (mean, deviation)) in enumerate(self.moments.items()):
            x[:, column] = (frame[name] - mean) / deviation
        start = len(self.moments)
        for name, values in self.categories.items():
            codes = pd.Index(values).get_indexer(frame[name])
            seen = np.flatnonzero(codes >= 0)
            x[seen, start + codes[seen]] = 1
            start += len(values)
        return torch.from_numpy(x)
